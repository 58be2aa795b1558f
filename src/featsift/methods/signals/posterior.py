"""Draws of the model, from among the terms that the pilot found promising."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsift.methods.signals.geometry import orthonormal
from featsift.methods.signals.pilot import Pilot, best_places, promising_pairs
from featsift.methods.signals.prior import Prior, build_model, price
from featsift.methods.signals.question import Question
from featsift.methods.signals.sampler import draw_models
from featsift.methods.signals.tails import handicaps
from featsift.methods.signals.terms import FINE_CURVES, Shape, Terms
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.blocks import run_blocks

_POOL, _POOL_PER_CHOSEN, _POOL_PER_REFINED = 1_400, 25, 10
_CHAINS, _WARM_SWEEPS, _SWEEPS = 8, 16, 32


@dataclass(frozen=True, eq=False)
class Posterior:
    """`draws` has a row per draw: positions in the `pool`, and then -1. `odds` are prior odds."""

    pool: Terms
    odds: Floats
    draws: Ints

    @classmethod
    def draw(cls, question: Question, pilot: Pilot, scales: Floats, seed: int) -> Posterior:
        prior = Prior(question.terms, scales > 0)
        pool = _pool(question, pilot, prior, scales)
        plain_odds, entry = prior.odds(pool), prior.entry(pool)
        residuals, geometry = question.residuals, question.geometry
        hurdle = price(1 / len(scales), len(residuals))
        odds = plain_odds * np.exp(-handicaps(pool, residuals, geometry, hurdle).clip(max=500))
        model = build_model(pool, odds, entry, _uncorrelated(residuals, pilot.residuals), geometry)

        def run_chain(chain: int, _stop: int) -> Ints:
            return draw_models(model, question.most_terms, _WARM_SWEEPS, _SWEEPS, [seed, chain])

        return cls(pool, entry * plain_odds, np.vstack(run_blocks(run_chain, _CHAINS, 1)))

    @cached_property
    def shares(self) -> Floats:
        """Per term, the share of the draws that have it."""
        return np.bincount(self.draws[self.draws >= 0], minlength=len(self.pool)) / len(self.draws)

    def hits(self) -> tuple[Ints, Mask]:
        """The columns that any draw has, and for each of them the draws that do."""
        draws, places = np.nonzero(self.draws >= 0)
        columns, local = np.unique(self.pool.columns[self.draws[draws, places]], False, True)
        hits = np.zeros((len(columns), len(self.draws)), bool)
        hits[local.reshape(-1, 2), draws[:, None]] = True
        return columns, hits

    @cached_property
    def leading_terms(self) -> Ints:
        """Per column, up to the last in the pool, the term through which it most often acts."""
        leading = np.zeros(self.pool.columns.max() + 1, np.int64)
        for term in np.argsort(self.shares, kind="stable")[-np.count_nonzero(self.shares) :]:
            leading[self.pool.columns[term]] = term
        return leading

    def usual_terms(self, sets: list[Ints]) -> Ints:
        """Each set's leading term, and those that most draws have."""
        leads = np.array([self.leading_term(members) for members in sets], np.int64)
        return np.union1d(leads, np.flatnonzero(self.shares > 0.5))

    def leading_term(self, columns: Ints) -> int:
        terms = self.leading_terms[columns]
        return int(terms[self.shares[terms].argmax()])


def _uncorrelated(residuals: Floats, noise: Floats) -> Floats:
    """Turn the outputs so that this noise is uncorrelated, as the sampler assumes."""
    basis = orthonormal(residuals)
    turned = np.linalg.lstsq(residuals @ basis.T, noise)[0]
    return np.asarray(np.linalg.eigh(turned @ turned.T)[1].T @ basis)


def _pool(question: Question, pilot: Pilot, prior: Prior, scales: Floats) -> Terms:
    """The terms to draw from: each column's side by side, and then any products."""
    terms, geometry, owners = question.terms, question.geometry, question.terms.columns[:, 0]
    size = max(_POOL, _POOL_PER_CHOSEN * len(pilot.chosen))
    places = best_places(pilot, prior.odds(terms) * (scales > 0), size)
    column_places = np.full(question.n_columns, size)
    np.minimum.at(column_places, owners, places)
    # A column's other terms follow its best one at a distance, to complete its curve.
    places = np.minimum(places, 4 * column_places[owners] + 1)
    best = np.argsort(np.where(scales > 0, places, np.inf), kind="stable")
    best = best[: min(size, np.count_nonzero(scales))]

    leaders = np.argsort(column_places, kind="stable")
    leaders = leaders[prior.can_curve[leaders]][: size // _POOL_PER_REFINED]
    pairs = promising_pairs(terms, column_places, geometry.pull_back(pilot.residuals))
    pool = terms.take(best).joined(
        *(terms.curves(leaders, shape) for shape in FINE_CURVES),
        terms.products(pairs, orthonormal(question.covariates)),
    )
    order = np.lexsort((pool.shapes, pool.columns[:, 0], pool.shapes == Shape.PRODUCT))
    return pool.take(order[geometry.scales(pool.matrix)[order] > 0])
