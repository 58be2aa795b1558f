"""Draws of the model, from among the terms that the pilot found promising."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsift.methods.signals.pilot import Pilot, best_places, promising_pairs
from featsift.methods.signals.prior import build_model, product_entry, term_odds
from featsift.methods.signals.question import Question
from featsift.methods.signals.sampler import draw_models
from featsift.methods.signals.terms import Terms
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.blocks import run_blocks

_POOL, _POOL_PER_CHOSEN = 1_500, 25
_CHAINS, _WARM_SWEEPS, _SWEEPS = 8, 16, 32


@dataclass(frozen=True, eq=False)
class Posterior:
    """`draws` has a row per draw: positions in the `pool`, and then -1. `odds` are prior odds."""

    pool: Terms
    odds: Floats
    draws: Ints

    @classmethod
    def draw(cls, question: Question, pilot: Pilot, scales: Floats, seed: int) -> "Posterior":
        pool, odds, entry = _pool(question, pilot, scales)
        model = build_model(pool, odds, entry, question.residuals, question.geometry)

        def run_chain(chain: int, _stop: int) -> Ints:
            return draw_models(model, question.most_terms, _WARM_SWEEPS, _SWEEPS, [seed, chain])

        return cls(pool, odds * entry, np.vstack(run_blocks(run_chain, _CHAINS, 1)))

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


def _pool(question: Question, pilot: Pilot, scales: Floats) -> tuple[Terms, Floats, Floats]:
    """The terms to draw from, each with its `odds` and `entry`."""
    terms, owners = question.terms, question.terms.columns[:, 0]
    odds, entry = term_odds(terms, scales > 0)
    size = max(_POOL, _POOL_PER_CHOSEN * len(pilot.chosen))
    places = best_places(pilot, odds, size)
    column_places = np.full(owners.max() + 1, size)
    np.minimum.at(column_places, owners, places)
    # A column's other terms follow its best one at a distance, to complete its curve.
    places = np.minimum(places, 4 * column_places[owners] + 1)
    best = np.argsort(np.where(odds > 0, places, np.inf), kind="stable")
    best = best[: min(size, np.count_nonzero(odds))]
    best = best[np.lexsort((best, owners[best]))]

    pairs = promising_pairs(terms, column_places, question.geometry.pull_back(pilot.residuals))
    products = terms.products(pairs)
    products = products.take(np.flatnonzero(question.geometry.scales(products.matrix)))
    ones = np.ones(len(products))
    return (
        terms.take(best).joined(products),
        np.append(odds[best], ones),
        np.append(entry[best], ones * product_entry(len(column_places))),
    )
