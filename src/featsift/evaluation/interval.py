"""How far a cross-validated score, and its gain over a baseline, may be from the truth.

The folds' own standard error is far too small: folds share training rows, so their errors move
together. On noise that doubles the variance, so the resampled variance of the test rows is doubled.
"""

from collections.abc import Sequence
from typing import NamedTuple, SupportsFloat

import numpy as np
from scipy import special

from featsift.evaluation.folds import Fold, retests, runs_forward
from featsift.evaluation.judge import Outcome
from featsift.evaluation.metrics import Formula, Metric
from featsift.runtime.arrays import Floats, Ints
from featsift.table.rows import Rows
from featsift.table.targets.base import Target

Z, OVERLAP = 1.96, 2
_RESAMPLES, _FEW_UNITS = 100, 50
_MOST_RESAMPLED_ROWS = 5_000


class Estimate(NamedTuple):
    """A mean `score` and that of no column, with 95% intervals for it and for their difference."""

    score: float
    chance: float
    interval: tuple[float, float]
    gain_interval: tuple[float, float]


def estimate(
    metric: Metric,
    rows: Rows,
    folds: Sequence[Fold],
    outcomes: Sequence[Outcome],
    baselines: Sequence[Outcome],
    seed: int,
) -> Estimate:
    """`baselines` are the outcomes, on the same folds, of the model with no chosen column."""
    scores, base = (np.array([each.score for each in side]) for side in (outcomes, baselines))
    score, formula = float(scores.mean()), metric.formula
    if not np.isfinite(score):
        raise ValueError(f"{metric.name} is undefined on some test rows; set scoring or cv.")
    if formula is None:  # Under f1, say, guessing at random does better than any constant.
        base = max(base, np.array([each.shuffled for each in outcomes]), key=np.mean)
        overlap = np.mean([len(test) / len(train) for train, test in folds])
        reach, gain_reach = (overlap_margin(own, overlap) for own in (scores, scores - base))
        chance = float(base.mean())
        return Estimate(score, chance, _around(score, reach), _around(score - chance, gain_reach))

    units, tested = rows.units(), np.flatnonzero(np.bincount(np.concatenate([t for _, t in folds])))
    n_units, rng = _count(units[tested]), np.random.default_rng(seed)
    variances = np.var([scores, scores - base], axis=1, ddof=1) if len(folds) > 1 else np.zeros(2)
    # Resampling sees no doubt in a fold of one group, so few groups are resampled as rows too.
    for draws in [units, *[np.arange(len(units))] * (n_units < min(_FEW_UNITS, len(tested)))]:
        found = [
            _resampled_variances(formula, rows.take(test), pair, draws[test], rng)
            for (_, test), *pair in zip(folds, outcomes, baselines, strict=True)
        ]
        variances = np.maximum(variances, OVERLAP * np.mean(found, axis=0))
    # Rows that follow each other in time are no independent draws, and only the periods are.
    n_draws = len(folds) if runs_forward(rows, folds) and len(folds) > 1 else n_units
    variances *= (special.stdtrit(max(n_draws - 1, 1), 0.975) / Z) ** 2
    variances *= retests(folds) / len(folds)

    reach, gain_reach = (Z * np.sqrt(variances)).tolist()
    interval = score - reach, min(formula.best, score + reach)
    if formula.is_share:
        most = _most_certainty(metric, rows.y.take(tested), units[tested])
        if rows.weights is not None:  # Kish's share: uneven weights leave fewer rows that count.
            own = np.bincount(units[tested], rows.weights[tested] / rows.weights.max())
            most *= float(own.sum() ** 2 / (own @ own)) / n_units
        interval = _wilson(score, variances[0], most)
    chance = max(float(base.mean()), formula.least_chance)
    gain_interval = _around(score - chance, gain_reach)
    if chance > base.mean() or np.isclose(reach, gain_reach, atol=0) or not gain_reach:
        gain_interval = interval[0] - chance, interval[1] - chance  # Chance is a fixed number.
    return Estimate(score, chance, interval, gain_interval)


def overlap_margin(values: Floats, overlap: SupportsFloat) -> float:
    """Half a 95% interval for the mean of a value per split (Nadeau and Bengio 2003).

    `overlap` is a split's test rows over its training rows.
    """
    if len(values) < 2:
        return np.inf
    variance = values.var(ddof=1) * (1 / len(values) + float(overlap))
    return float(special.stdtrit(len(values) - 1, 0.975) * np.sqrt(variance))


def _count(units: Ints) -> int:
    return int(np.count_nonzero(np.bincount(units)))


def _around(centre: float, reach: float) -> tuple[float, float]:
    return float(centre - reach), float(centre + reach)


def _wilson(score: float, variance: float, most: float) -> tuple[float, float]:
    """Wilson's interval stays inside 0 to 1, and has a width even for a perfect score."""
    score = min(score, 1.0)
    size = min(most, score * (1 - score) / variance) if variance > 1e-20 else most / 2
    centre, widening = score + Z**2 / (2 * size), 1 + Z**2 / size
    reach = Z * np.sqrt(score * (1 - score) / size + (Z / (2 * size)) ** 2)
    return float(max(0, (centre - reach) / widening)), float(min(1, (centre + reach) / widening))


def _most_certainty(metric: Metric, target: Target, units: Ints) -> float:
    """The number of coin tosses that the rows are worth. A group with one label is one toss."""
    if not target.n_classes:
        return _count(units)
    truth, bound = target.values, target.n_classes
    labels = np.unique_counts(units * bound + truth).values % bound
    if len(labels) > 1.5 * _count(units):
        labels = truth
    per_class = np.unique(labels, return_counts=True)[1]
    return float(
        len(labels) if metric.name == "accuracy" else len(per_class) ** 2 / (1 / per_class).sum()
    )


def _resampled_variances(
    formula: Formula, rows: Rows, pair: Sequence[Outcome], units: Ints, rng: np.random.Generator
) -> Floats:
    """Of an outcome's score, and of its lead over the baseline's on the same draws."""
    names, units = np.unique(units, return_inverse=True)
    count = _RESAMPLES if len(units) <= _MOST_RESAMPLED_ROWS else _RESAMPLES // 4
    draws = rng.integers(len(names), size=(count, len(names)))
    copies = np.array([np.bincount(each, minlength=len(names)) for each in draws], np.float64)
    truth, weights = rows.y, copies.take(units, axis=1)
    if rows.weights is not None:
        weights *= rows.weights
    own, base = (formula.compute(truth, formula.takes(o.prediction, truth), weights) for o in pair)
    both = np.array([own, own - base])[:, np.isfinite(own - base)]
    if both.shape[1] < 2:
        return np.zeros(2)
    return np.asarray(both.var(axis=1, ddof=1) * len(names) / max(1, len(names) - 1))
