"""Whether held-out predictions put the rows in the right order more often than luck would.

Ranks give no weight to a heavy tail, and do not care how the model is calibrated or scored.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from featsift.evaluation.folds import Fold, retests, runs_forward
from featsift.evaluation.interval import OVERLAP, Z
from featsift.evaluation.judge import Outcome
from featsift.evaluation.metrics import outputs, probabilities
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


def weigh_evidence(rows: Rows, folds: Sequence[Fold], outcomes: Sequence[Outcome]) -> Evidence:
    units, is_ordered = rows.units(), runs_forward(rows, folds)
    agreement = variance = most = 0.0
    for (_, test), outcome in zip(folds, outcomes, strict=True):
        truth, guess = _centred_ranks(rows.y.take(test), outcome)
        own = _variance_by_luck(truth, guess, units[test])
        if is_ordered:
            order = np.argsort(test if rows.times is None else rows.times[test], kind="stable")
            own *= _persistence(truth[order], guess[order])
        agreement += np.vdot(truth, guess)
        most += np.linalg.norm(truth) * np.linalg.norm(guess)
        variance += OVERLAP * retests(folds) * own
    if not variance > 0:
        return Evidence(0.0, 0.0)
    return Evidence(float(agreement / most), float(agreement / np.sqrt(variance)))


def _centred_ranks(target: Target, outcome: Outcome) -> tuple[Floats, Floats]:
    """Of the truth and of the prediction: one column, or one per class or target."""
    prediction = outcome.prediction
    truth = (target if target.values.ndim > 1 else target.stand_in()).values
    if target.n_classes > 2:
        present = np.unique(truth)
        truth, guess = truth[:, None] == present, probabilities(prediction, target)[:, present]
    else:
        guess = prediction.margins() if target.n_classes else outputs(prediction, target)
    truth, guess = truth.reshape(len(truth), -1), guess.reshape(len(truth), -1)
    middle = (len(truth) + 1) / 2
    return stats.rankdata(truth, axis=0) - middle, stats.rankdata(guess, axis=0) - middle


def _variance_by_luck(truth: Floats, guess: Floats, units: Ints) -> float:
    """Of the sum of products, if whole units were shuffled, and rows within their units."""
    n_rows, units = len(units), np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(units)
    averaging = sparse.csr_array((1 / sizes[units], (units, np.arange(n_rows))))
    means = (averaging @ truth)[units], (averaging @ guess)[units]
    n_effective = n_rows**2 / np.square(sizes).sum()
    between = _paired_spread(*means) / max(n_effective - 1, 1)
    within = _paired_spread(truth - means[0], guess - means[1]) / max(n_rows - len(sizes), 1)
    if len(sizes) == n_rows:
        return between
    # Rows of a unit may also move together, and then the units' own sums differ more.
    products = (truth * guess).sum(axis=1)
    return max(between + within, np.square(np.bincount(units, products - products.mean())).sum())


def _paired_spread(first: Floats, second: Floats) -> float:
    return float(np.vdot(first.T @ first, second.T @ second))


def _persistence(truth: Floats, guess: Floats) -> float:
    """How many rows in a row are worth one, by Bartlett's formula."""
    spectra = (np.fft.fft(each, 2 * len(each), axis=0) for each in (truth, guess))
    own, other = (np.square(np.abs(each)).sum(axis=1) for each in spectra)
    independent = own.mean() * other.mean()
    return max(1.0, float((own * other).mean() / independent)) if independent > 0 else 1.0
