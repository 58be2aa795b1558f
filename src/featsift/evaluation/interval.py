"""How far a cross-validated score may be from the truth.

The folds' own standard error is far too small: folds share training rows, so their errors move
together. On noise that doubles the variance, so the resampled variance of the test rows is doubled.
"""

from collections.abc import Sequence
from typing import SupportsFloat

import numpy as np
from scipy import special

from featsift.evaluation.folds import Fold
from featsift.evaluation.judge import Outcome
from featsift.evaluation.metrics import Metric
from featsift.runtime.arrays import Array, Floats, Ints

_Z = 1.96
_RESAMPLES, _FEW_UNITS = 200, 50
_MOST_RESAMPLED_ROWS = 20_000


def score_interval(
    metric: Metric,
    truth: Array,
    units: Ints,
    folds: Sequence[Fold],
    outcomes: Sequence[Outcome],
    seed: int,
) -> tuple[float, float]:
    """A 95% interval for the mean score. Rows with the same number in `units` are one draw."""
    scores = np.array([outcome.score for outcome in outcomes])
    score = float(scores.mean())
    if metric.formula is None:
        reach = overlap_margin(scores, np.mean([len(test) / len(train) for train, test in folds]))
        return score - reach, score + reach

    tested = np.concatenate([test for _, test in folds])
    n_units = len(np.unique(units[tested]))
    rng = np.random.default_rng(seed)
    variance = scores.var(ddof=1) if len(scores) > 1 else 0.0
    # Resampling sees no doubt in a fold of one group, so few groups are resampled as rows too.
    for draws in [units, *[np.arange(len(units))] * (n_units < min(_FEW_UNITS, len(tested)))]:
        variances = [
            _resampled_variance(metric, truth[test], outcome.prediction, draws[test], rng)
            for (_, test), outcome in zip(folds, outcomes, strict=True)
        ]
        variance = max(variance, 2 * np.mean(variances))
    variance *= (special.stdtrit(max(n_units - 1, 1), 0.975) / _Z) ** 2 / len(scores)
    if metric.name == "r2":
        reach = float(_Z * np.sqrt(variance))
        return score - reach, min(1.0, score + reach)

    # Wilson's interval stays inside 0 to 1, and has a width even for a perfect score.
    most = _most_certainty(metric, truth[tested], units[tested])
    size = min(most, score * (1 - score) / variance) if variance > 0 else most / 2
    centre, widening = score + _Z**2 / (2 * size), 1 + _Z**2 / size
    reach = _Z * np.sqrt(score * (1 - score) / size + (_Z / (2 * size)) ** 2)
    return float(max(0, (centre - reach) / widening)), float(min(1, (centre + reach) / widening))


def _most_certainty(metric: Metric, truth: Array, units: Ints) -> float:
    """The number of coin tosses that the rows are worth. A group with one label is one toss."""
    labels = np.unique([truth, units], axis=1)[0]
    if len(labels) > 1.5 * len(np.unique(units)):
        labels = truth
    per_class = np.unique(labels, return_counts=True)[1]
    return float(
        len(labels) if metric.name == "accuracy" else len(per_class) ** 2 / (1 / per_class).sum()
    )


def overlap_margin(values: Floats, overlap: SupportsFloat) -> float:
    """Half a 95% interval for the mean of a value per split (Nadeau and Bengio 2003).

    `overlap` is a split's test rows over its training rows.
    """
    if len(values) < 2:
        return np.inf
    variance = values.var(ddof=1) * (1 / len(values) + float(overlap))
    return float(special.stdtrit(len(values) - 1, 0.975) * np.sqrt(variance))


def _resampled_variance(
    metric: Metric, truth: Array, prediction: Array | None, units: Ints, rng: np.random.Generator
) -> float:
    assert metric.formula is not None
    assert prediction is not None
    names, units = np.unique(units, return_inverse=True)
    # The variance from a share of the units, times that share, is the variance from all.
    n_drawn = max(min(len(names), 200), int(len(names) * min(1, _MOST_RESAMPLED_ROWS / len(units))))
    scores = []
    for _ in range(_RESAMPLES):
        copies = np.bincount(rng.integers(len(names), size=n_drawn), minlength=len(names))
        rows = np.repeat(np.arange(len(units)), copies[units])
        scores.append(metric.formula(truth[rows], prediction[rows]))
    return float(np.nanvar(scores) * n_drawn / max(1, len(names) - 1))
