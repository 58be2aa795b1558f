"""How far a cross-validated score may be from the truth.

The folds' own standard error is far too small: folds share training rows, so their errors move
together. On noise that doubles the variance, so the resampled variance of the test rows is doubled.
"""

from collections.abc import Sequence
from typing import SupportsFloat

import numpy as np
from scipy import special

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.validation.folds import Fold
from featsift.validation.judge import Outcome
from featsift.validation.metrics import Metric

_Z = 1.96
_RESAMPLES = 200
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

    rng = np.random.default_rng(seed)
    variances = [
        _resampled_variance(metric, truth[test], outcome.prediction, units[test], rng)
        for (_, test), outcome in zip(folds, outcomes, strict=True)
    ]
    between_folds = scores.var(ddof=1) if len(scores) > 1 else 0.0
    variance = max(2 * np.mean(variances), between_folds) / len(scores)
    tested = np.concatenate([test for _, test in folds])
    n_units = len(np.unique(units[tested]))
    if metric.name == "r2":
        reach = float(special.stdtrit(max(n_units - 1, 1), 0.975) * np.sqrt(variance))
        return score - reach, min(1.0, score + reach)
    # Resampling sees no doubt where a fold has one group, or one row of a class.
    most = float(n_units)
    if metric.name != "accuracy":
        per_class = np.unique(
            np.unique([truth[tested], units[tested]], axis=1)[0], return_counts=True
        )[1]
        most = min(most, len(per_class) ** 2 / (1 / per_class).sum())
    # A perfect score has no variance, so Wilson's interval stands in for the normal one.
    size = min(most, score * (1 - score) / variance) if variance > 0 else most / 2
    centre, widening = score + _Z**2 / (2 * size), 1 + _Z**2 / size
    reach = _Z * np.sqrt(score * (1 - score) / size + (_Z / (2 * size)) ** 2)
    return float(max(0, (centre - reach) / widening)), float(min(1, (centre + reach) / widening))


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
