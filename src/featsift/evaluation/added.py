"""What the covariates leave of the truth and of held-out predictions, for the evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from featsift.evaluation.folds import Fold
from featsift.evaluation.judge import Outcome
from featsift.evaluation.metrics import outputs, probabilities
from featsift.models.base import Outputs, Prediction
from featsift.models.covariates import Span
from featsift.runtime.arrays import Floats
from featsift.table.rows import Rows
from featsift.table.targets.base import Target
from featsift.table.targets.loss import derivatives

_NOTHING_LEFT = 1e-7  # Of a standard deviation.


def as_columns(target: Target, prediction: Prediction) -> tuple[Floats, Floats]:
    """The truth and the prediction: one column, or one per class or target."""
    truth = (target if target.values.ndim > 1 else target.stand_in()).values
    if target.n_classes > 2:
        truth = truth[:, None] == np.arange(target.n_classes)
        guess = probabilities(prediction, target)
    else:
        guess = prediction.margins() if target.n_classes else outputs(prediction, target)
    return truth.reshape(len(truth), -1) * 1.0, guess.reshape(len(truth), -1) * 1.0


def left_by_covariates(
    rows: Rows, folds: Sequence[Fold], outcomes: Sequence[Outcome], baselines: Sequence[Outcome]
) -> list[tuple[Floats, Floats]]:
    """Per fold, where the covariates' model errs, and what the columns add to it.

    Both lose all that is linear in the covariates and in that model's own predictions. A column
    that only follows the covariates then agrees with nothing, however poor their model was.
    """
    parts = [
        _parts(rows.take(test), outcome.prediction, baseline.prediction)
        for (_, test), outcome, baseline in zip(folds, outcomes, baselines, strict=True)
    ]
    truth, guess, base = map(np.vstack, zip(*parts, strict=True))
    sizes = [len(test) for _, test in folds]
    tested = rows.take(np.concatenate([test for _, test in folds]))
    known = tested.covariates
    assert known is not None
    values = np.column_stack([known.values, base, np.repeat(np.arange(len(folds)), sizes)])
    levels = known.levels | {values.shape[1] - 1: np.arange(len(folds))}
    wider = replace(known, values=values, names=range(values.shape[1]), levels=levels)
    span, found = Span(replace(tested, covariates=wider)), []
    for side in (truth, guess):
        span.remove(left := side.T.copy())
        found.append(np.split(left.T * side.std(axis=0), np.cumsum(sizes)[:-1]))
    return list(zip(*found, strict=True))


def _parts(rows: Rows, full: Prediction, base: Prediction) -> tuple[Floats, Floats, Floats]:
    (truth, guess), said = as_columns(rows.y, full), as_columns(rows.y, base)[1]
    if isinstance(full, Outputs) and full.raw:
        loss, (offsets, added) = rows.loss(), full.raw
        truth = (-derivatives(loss, np.ascontiguousarray(offsets))[0] / loss.weights).T
        guess = added.T * (np.ptp(added, axis=1) > _NOTHING_LEFT * np.ptp(offsets, axis=1))
    # Amounts may have a heavy tail. The errors in classes are bounded as they are.
    return truth if rows.y.n_classes else _ranks(truth), _ranks(guess), _ranks(said)


def _ranks(values: Floats) -> Floats:
    return np.asarray((stats.rankdata(values, axis=0) - 0.5) / len(values))
