"""Fit a model on some columns of a fold's training rows, and score it on the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from featsift.evaluation.folds import Fold
from featsift.evaluation.metrics import Metric, as_metric
from featsift.models.base import ConstantModel, FittedModel, Model, Prediction
from featsift.models.names import as_model
from featsift.runtime.arrays import Ints
from featsift.table.table import Table
from featsift.table.targets.base import Target


class Outcome(NamedTuple):
    """A fold's `score`, and the `prediction` for its test rows.

    A general scorer also gives `shuffled`: its mean score against shuffled test labels.
    """

    score: float
    prediction: Prediction
    shuffled: float = -np.inf


class Kept(NamedTuple):
    """A `model` that was fitted on sets of a table's `columns`."""

    columns: Ints
    model: FittedModel

    def predict(self, table: Table, rows: Ints) -> list[Prediction]:
        return self.model.predict(table.take_columns(self.columns).take_rows(rows))


@dataclass(frozen=True)
class Judge:
    model: Model
    metric: Metric
    n_shuffles: int = 0

    @classmethod
    def of(cls, model: Any, scoring: Any, target: Target, seed: int) -> "Judge":
        metric = as_metric(scoring, target)
        found = as_model(model, target, metric.name, seed)
        if metric.needs_probabilities > found.gives_probabilities:
            raise ValueError(
                f"scoring (--scoring) {scoring!r} needs probabilities, which {found.description} "
                "does not give. Choose another model (--model)."
            )
        return cls(found, metric)

    def fit(self, table: Table, rows: Ints, subsets: Sequence[Ints]) -> Kept:
        """The model for each subset of the columns. With no column, it is a constant guess."""
        columns = np.unique(np.concatenate(subsets))
        model = self.model if len(columns) else ConstantModel()
        places = [columns.searchsorted(subset) for subset in subsets]
        return Kept(columns, model.fit(table.take_columns(columns).take_rows(rows), places))

    def outcomes(self, table: Table, fold: Fold, subsets: Sequence[Ints]) -> list[Outcome]:
        """An outcome per subset of the table's columns."""
        if (filled := [each for each in subsets if len(each)]) and len(filled) < len(subsets):
            found = iter(self.outcomes(table, fold, filled))
            return [next(found) if len(each) else self.baseline(table, fold) for each in subsets]
        predictions = self.fit(table, fold[0], subsets).predict(table, fold[1])
        truth = table.y.take(fold[1])
        return [self.score(prediction, truth) for prediction in predictions]

    def baseline(self, table: Table, fold: Fold) -> Outcome:
        """The outcome of the model with no chosen column."""
        return self.outcomes(table, fold, [np.arange(0)])[0]

    def score(self, prediction: Prediction, truth: Target) -> Outcome:
        if (formula := self.metric.formula) is not None:
            taken, weights = formula.takes(prediction, truth), np.ones((1, len(truth.values)))
            return Outcome(float(formula.compute(truth, taken, weights)[0]), prediction)
        labels, rng = truth.estimator_labels, np.random.default_rng(0)
        y = truth.values if labels is None else labels[truth.values]
        estimator, X = prediction.as_estimator(labels)
        truths = [y, *(rng.permutation(y) for _ in range(self.n_shuffles))]
        try:
            score, *shuffled = (float(self.metric.scorer(estimator, X, each)) for each in truths)
        except ValueError as flaw:
            hint = " A small class may be missing from it." * (labels is not None)
            raise ValueError(
                f"scoring (--scoring) {self.metric.name!r} failed on a fold: {flaw}{hint}"
            ) from flaw
        return Outcome(score, prediction, float(np.mean(shuffled or -np.inf)))


def score_fold(shared: tuple[Table, Judge], task: tuple[Fold, Sequence[Ints]]) -> list[float]:
    table, judge = shared
    return [outcome.score for outcome in judge.outcomes(table, *task)]
