"""Fit a model on some columns of a fold's training rows, and score it on the test rows."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config

from featsift.evaluation.folds import Fold
from featsift.evaluation.metrics import Metric, as_metric
from featsift.models.adjusted import fit_adjusted
from featsift.models.base import FittedModel, Model, Prediction
from featsift.models.estimator import EstimatorModel
from featsift.models.names import as_model
from featsift.runtime.arrays import Floats, Ints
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
    def of(
        cls, model: Any, scoring: Any, target: Target, seed: int, is_weighted: bool = False
    ) -> Judge:
        metric = as_metric(scoring, target)
        found = as_model(model, target, metric.name, seed)
        if metric.needs_probabilities > found.gives_probabilities:
            raise ValueError(
                f"scoring (--scoring) {scoring!r} needs probabilities, which {found.description} "
                "does not give. Choose another model (--model)."
            )
        if isinstance(found, EstimatorModel):
            found.check(target, is_weighted)
        if is_weighted and not metric.takes_weights:
            raise ValueError(f"scoring (--scoring) {metric.name!r} takes no sample_weight.")
        return cls(found, metric)

    def fit(self, table: Table, rows: Ints, subsets: Sequence[Ints]) -> Kept:
        """The model for each subset of the columns. With no column, it has only any covariates."""
        columns = np.unique(np.concatenate(subsets))
        places = [columns.searchsorted(subset) for subset in subsets]
        training = table.take_columns(columns).take_rows(rows)
        return Kept(columns, fit_adjusted(self.model, training, places))

    def outcomes(self, table: Table, fold: Fold, subsets: Sequence[Ints]) -> list[Outcome]:
        """An outcome per subset of the table's columns."""
        if (filled := [each for each in subsets if len(each)]) and len(filled) < len(subsets):
            found = iter(self.outcomes(table, fold, filled))
            return [next(found) if len(each) else self.baseline(table, fold) for each in subsets]
        predictions = self.fit(table, fold[0], subsets).predict(table, fold[1])
        truth = table.rows.take(fold[1])
        return [self.score(prediction, truth.y, truth.weights) for prediction in predictions]

    def baseline(self, table: Table, fold: Fold) -> Outcome:
        """The outcome of the model with no chosen column."""
        return self.outcomes(table, fold, [np.arange(0)])[0]

    def score(
        self, prediction: Prediction, truth: Target, weights: Floats | None = None
    ) -> Outcome:
        if (formula := self.metric.formula) is not None:
            if weights is None and formula.plain is not None:
                return Outcome(formula.plain(truth, formula.takes(prediction, truth)), prediction)
            weights = np.ones(len(truth.values)) if weights is None else weights
            scores = formula.compute(truth, formula.takes(prediction, truth), weights[None])
            return Outcome(float(scores[0]), prediction)
        labels, rng = truth.estimator_labels, np.random.default_rng(0)
        y = truth.values if labels is None else labels[truth.values]
        estimator, X = prediction.as_estimator(labels)
        truths = [y, *(rng.permutation(y) for _ in range(self.n_shuffles))]
        scorer = self.metric.scorer
        scorer = scorer if weights is None else _weighted(scorer, weights)
        try:
            score, *shuffled = (float(scorer(estimator, X, each)) for each in truths)
        except ValueError as flaw:
            hint = " A small class may be missing from it." * (labels is not None)
            raise ValueError(
                f"scoring (--scoring) {self.metric.name!r} failed on a fold: {flaw}{hint}"
            ) from flaw
        return Outcome(score, prediction, float(np.mean(shuffled or -np.inf)))


def _weighted(scorer: Any, weights: Floats) -> Any:
    if get_config()["enable_metadata_routing"] and hasattr(scorer, "set_score_request"):
        scorer = copy(scorer).set_score_request(sample_weight=True)
    return partial(scorer, sample_weight=weights)


def score_fold(shared: tuple[Table, Judge], task: tuple[Fold, Sequence[Ints]]) -> list[float]:
    table, judge = shared
    return [outcome.score for outcome in judge.outcomes(table, *task)]
