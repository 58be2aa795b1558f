"""The score of a fixed model on new rows. No folds overlap, so only the rows are in doubt."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from featsift.evaluation.evidence import weigh_evidence
from featsift.evaluation.interval import OVERLAP, Z, _wilson
from featsift.evaluation.judge import Judge, Outcome
from featsift.evaluation.metrics import Metric
from featsift.models.base import ConstantModel, Prediction
from featsift.runtime.arrays import Floats
from featsift.table.rows import Rows
from featsift.table.table import Table

_LEAST_RESAMPLES, _MOST_RESAMPLES, _MOST_CELLS = 50, 500, 5_000_000


class CohortScore(NamedTuple):
    score: float
    interval: tuple[float, float]
    chance: float
    beats_chance: bool
    rank_score: float | None


def score_cohort(
    metric: Metric, table: Table, prediction: Prediction, baseline: Prediction | None
) -> CohortScore:
    """`baseline` is that of any covariates alone. Without one, it is the best constant guess."""
    rows, everything = table.rows, np.arange(table.n_rows)
    scored, ones = _scoring(metric, rows, prediction), np.ones(table.n_rows)
    if not np.isfinite(score := scored(ones)):
        raise ValueError(f"{metric.name} is undefined on these rows.")
    baselines = [] if baseline is None else [Outcome(np.nan, baseline)]
    baseline = baseline or ConstantModel().fit(table, [everything[:0]]).predict(table)[0]
    evidence = weigh_evidence(
        rows, [(everything, everything)], [Outcome(score, prediction)], baselines
    )
    return CohortScore(
        score,
        _interval(metric, rows, scored, score),
        _scoring(metric, rows, baseline)(ones),
        bool(evidence.strength * np.sqrt(OVERLAP) > Z),
        None if rows.y.n_classes else evidence.correlation,
    )


def _scoring(metric: Metric, rows: Rows, prediction: Prediction) -> Callable[[Floats], float]:
    """The score, given how many copies of each row there are."""
    truth, weights = rows.y, 1.0 if rows.weights is None else rows.weights
    if (formula := metric.formula) is not None:
        taken = formula.takes(prediction, truth)
        return lambda copies: float(formula.compute(truth, taken, (copies * weights)[None])[0])

    def by_scorer(copies: Floats) -> float:
        drawn = np.repeat(np.arange(len(copies)), copies.astype(np.int64))
        if not (own := rows.take(drawn)).y.varies():
            return np.nan
        return (
            Judge(ConstantModel(), metric).score(prediction.take(drawn), own.y, own.weights).score
        )

    return by_scorer


def _interval(
    metric: Metric, rows: Rows, scored: Callable[[Floats], float], score: float
) -> tuple[float, float]:
    units, rng, formula = rows.units(), np.random.default_rng(0), metric.formula
    if (n_units := units.max() + 1) < 2:
        return -np.inf, np.inf
    count = int(np.clip(_MOST_CELLS // len(units), _LEAST_RESAMPLES, _MOST_RESAMPLES))
    draws = (rng.integers(n_units, size=n_units) for _ in range(count))
    scores = np.array(
        [scored(np.bincount(d, minlength=n_units)[units].astype(float)) for d in draws]
    )
    scores = scores[np.isfinite(scores)]
    widening = special.stdtrit(n_units - 1, 0.975) / Z * np.sqrt(n_units / (n_units - 1))
    if formula is not None and formula.is_share:
        return _wilson(score, float(scores.var() * widening**2), float(len(units)) * _worth(rows))
    reach = Z * scores.std() * np.array([-1, 1])
    if count == _MOST_RESAMPLES:  # On few rows a score is skewed, and reaches further on one side.
        reach = np.quantile(scores, [0.025, 0.975]) - np.median(scores)
    low, high = score + widening * reach
    return float(low), float(high if formula is None else min(high, formula.best))


def _worth(rows: Rows) -> float:
    """What a row is worth as a coin toss: less than one where some class is rare."""
    if not rows.y.n_classes:
        return 1.0
    sizes = np.unique(rows.y.values, return_counts=True)[1]
    return float(len(sizes) ** 2 / (1 / sizes).sum() / sizes.sum())
