"""Whether held-out predictions put the rows in the right order more often than luck would.

Ranks give no weight to a heavy tail, and do not care how the model is calibrated or scored.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsift.evaluation.added import as_columns, left_by_covariates
from featsift.evaluation.folds import Fold, retests, runs_forward
from featsift.evaluation.interval import OVERLAP, Z
from featsift.evaluation.judge import Outcome
from featsift.runtime.arrays import Floats, Ints
from featsift.table.rows import Rows
from featsift.table.targets.base import Target


class Evidence(NamedTuple):
    """The rank `correlation` of prediction and truth within folds, and that in standard errors."""

    correlation: float
    strength: float

    @property
    def beats_chance(self) -> bool:
        return self.strength > Z


def weigh_evidence(
    rows: Rows,
    folds: Sequence[Fold],
    outcomes: Sequence[Outcome],
    baselines: Sequence[Outcome] = (),
) -> Evidence:
    """With covariates, it is the evidence for what the columns add to their `baselines`."""
    units, is_ordered = rows.units(), runs_forward(rows, folds)
    weights = np.ones(len(units)) if rows.weights is None else rows.weights / rows.weights.max()
    if rows.covariates is not None and baselines:
        pairs = left_by_covariates(rows, folds, outcomes, baselines)
    else:
        pairs = [
            _centred_ranks(rows.y.take(test), outcome, weights[test])
            for (_, test), outcome in zip(folds, outcomes, strict=True)
        ]
    agreement = variance = most = 0.0
    for (_, test), (truth, guess) in zip(folds, pairs, strict=True):
        own = _variance_by_luck(truth, guess, units[test], weights[test])
        if rows.covariates is not None:  # Both may spread most in the same rows, such as a batch's.
            products = weights[test] * (truth * guess).sum(axis=1)
            own = max(own, np.square(np.bincount(units[test], products - products.mean())).sum())
        if is_ordered:
            order = np.argsort(test if rows.times is None else rows.times[test], kind="stable")
            own *= _persistence(truth[order], guess[order])
        truth, guess = (each * np.sqrt(weights[test, None]) for each in (truth, guess))
        agreement += np.vdot(truth, guess)
        most += np.linalg.norm(truth) * np.linalg.norm(guess)
        variance += OVERLAP * retests(folds) * own
    if not variance > 0:
        return Evidence(0.0, 0.0)
    return Evidence(float(agreement / most), float(agreement / np.sqrt(variance)))


def _centred_ranks(target: Target, outcome: Outcome, weights: Floats) -> tuple[Floats, Floats]:
    truth, guess = as_columns(target, outcome.prediction)
    if target.n_classes > 2:
        truth, guess = truth[:, truth.any(axis=0)], guess[:, truth.any(axis=0)]
    return _midranks(truth, weights), _midranks(guess, weights)


def _midranks(values: Floats, weights: Floats) -> Floats:
    """In each column, half the weight below a row's value less half of that above it."""
    found = np.empty(values.shape)
    for j, column in enumerate(values.T):
        places = np.unique(column, return_inverse=True)[1]
        sizes = np.bincount(places, weights)
        upto = sizes.cumsum()
        found[:, j] = (upto - sizes / 2 - upto[-1] / 2)[places]
    return found


def _variance_by_luck(truth: Floats, guess: Floats, units: Ints, weights: Floats) -> float:
    """Of the weighted sum of products, if whole units were shuffled, and rows within them."""
    n_rows, units = len(units), np.unique(units, return_inverse=True)[1]
    sizes, roots = np.bincount(units, weights), np.sqrt(weights[:, None])
    averaging = sparse.csr_array((weights / sizes[units], (units, np.arange(n_rows))))
    means = (averaging @ truth)[units], (averaging @ guess)[units]
    n_effective = sizes.sum() ** 2 / np.square(sizes).sum()
    between = _paired_spread(roots * means[0], roots * means[1]) / max(n_effective - 1, 1)
    within = _paired_spread(roots * (truth - means[0]), roots * (guess - means[1]))
    within /= max(n_rows - len(sizes), 1)
    if len(sizes) == n_rows and not np.ptp(weights):
        return between
    # Rows of a unit may also move together, and then the units' own sums differ more.
    products = (truth * guess).sum(axis=1)
    products = weights * (products - np.average(products, weights=weights))
    return float(max(between + within, np.square(np.bincount(units, products)).sum()))


def _paired_spread(first: Floats, second: Floats) -> float:
    return float(np.vdot(first.T @ first, second.T @ second))


def _persistence(truth: Floats, guess: Floats) -> float:
    """How many rows in a row are worth one, by Bartlett's formula."""
    spectra = (np.fft.fft(each, 2 * len(each), axis=0) for each in (truth, guess))
    own, other = (np.square(np.abs(each)).sum(axis=1) for each in spectra)
    independent = own.mean() * other.mean()
    return max(1.0, float((own * other).mean() / independent)) if independent > 0 else 1.0
