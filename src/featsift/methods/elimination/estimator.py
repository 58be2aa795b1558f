"""The user's estimator for the elimination."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from featsift.methods.elimination.halves import halves
from featsift.methods.elimination.search import Refit
from featsift.models.base import FittedModel, Model, Outputs
from featsift.models.linear import LinearScorer
from featsift.runtime.arrays import Floats, Ints
from featsift.table.table import Table
from featsift.table.targets.loss import row_losses

_LEAST_CHANCE = 1e-4


class ModelFits:
    share = 1.0

    def __init__(self, table: Table, model: Model, seed: int) -> None:
        self._model, self._seed = model, seed
        self._halves = [table.take_rows(rows) for rows in halves(table.rows, table.n_rows, seed)]

    def importance(self, columns: Ints) -> Floats:
        """The estimator's own, if it has one per variable, or else that of shuffling a column."""
        total = np.zeros(len(columns))
        for fitted, test in self._fits(columns):
            own = _own_importance(fitted, test)
            total += self._shuffled_importance(fitted, test) if own is None else own
        return total

    def refit(self, columns: Ints) -> Refit:
        """It leaves the importances at 0, so every column is tried."""
        losses = np.concatenate([_row_losses(*each) for each in self._fits(columns)])
        return Refit(losses, np.zeros(len(columns)))

    def promising(self, columns: Ints, others: Ints) -> Ints:
        """In the order of step one. But the best alone is often the first to leave."""
        if len(columns) > 1:
            return others
        return others[np.argsort([self.refit(own).losses.sum() for own in others[:, None]])]

    def _fits(self, columns: Ints) -> list[tuple[FittedModel, Table]]:
        first, second = (half.take_columns(columns) for half in self._halves)
        every = [np.arange(len(columns))]
        return [(self._model.fit(first, every), second), (self._model.fit(second, every), first)]

    def _shuffled_importance(self, fitted: FittedModel, test: Table) -> Floats:
        test, rng = test.compact(dense=True), np.random.default_rng(self._seed)
        rises = np.full(test.n_columns, -_row_losses(fitted, test).mean())
        for j in range(test.n_columns):
            cells = test.source.copy(order="F")
            cells[:, j] = rng.permutation(cells[:, j])
            rises[j] += _row_losses(fitted, replace(test, source=cells)).mean()
        return rises


def _row_losses(fitted: FittedModel, test: Table) -> Floats:
    """The target's loss, or for a classifier without probabilities its errors."""
    (prediction,), truth, labels = fitted.predict(test), test.y.values, test.y.estimator_labels
    if isinstance(prediction, Outputs) and prediction.raw:
        return row_losses(test.rows.loss(), prediction.raw[0] + prediction.raw[1])
    estimator, X = prediction.as_estimator(labels)
    if labels is None:
        losses = np.square(prediction.answers() - truth)
    elif hasattr(estimator, "predict_proba"):
        chances = estimator.predict_proba(X) * (labels[truth, None] == estimator.classes_)
        losses = -np.log(np.maximum(chances.sum(axis=1), _LEAST_CHANCE))
    else:
        losses = prediction.answers() != truth
    return np.asarray(losses * test.rows.loss().weights)


def _own_importance(fitted: Any, test: Table) -> Floats | None:
    if isinstance(scorer := getattr(fitted, "scorers", [None])[0], LinearScorer):
        variables = fitted.encoder.transform(fitted.effects.transform(test))
        return np.asarray(variables.per_column(np.square(scorer.coef[:, 1:]).sum(axis=0)))
    estimator, X = fitted.predict(test)[0].as_estimator(test.y.estimator_labels)
    if isinstance(estimator, Pipeline):
        return None  # Its steps may have rescaled or mixed the columns.
    if hasattr(estimator, "feature_importances_"):
        values = np.asarray(estimator.feature_importances_, np.float64)
    elif hasattr(estimator, "coef_"):
        values = np.square(np.atleast_2d(estimator.coef_)).sum(axis=0) * np.nanvar(X, axis=0)
    else:
        return None
    values = values if fitted.encoder is None else fitted.encoder.transform(test).per_column(values)
    return np.asarray(values / (values.sum() or 1))
