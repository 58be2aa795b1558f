"""Fit a model on some columns of a fold's training rows, and score it on the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier

from featsift.runtime.arrays import Array, Ints
from featsift.table.table import Table
from featsift.table.target import Target
from featsift.validation.encoding import Encoded, encode
from featsift.validation.folds import Fold
from featsift.validation.metrics import Metric, as_metric, model_labels
from featsift.validation.models import Model, as_model
from featsift.validation.nearest import nearest_rows


class Outcome(NamedTuple):
    """`prediction` is what the metric's formula took; a general scorer leaves none.

    Such a scorer gives `shuffled` instead: its mean score against shuffled test labels.
    """

    score: float
    prediction: Array | None
    shuffled: float = -np.inf


@dataclass(frozen=True)
class Judge:
    model: Model
    metric: Metric
    n_shuffles: int = 0

    @classmethod
    def of(cls, model: Any, scoring: Any, target: Target, seed: int) -> "Judge":
        metric = as_metric(scoring, target)
        found = as_model(model, target, metric, seed)
        is_named = isinstance(scoring, str)
        if (
            is_named
            and metric.needs_probabilities
            and not hasattr(found.estimator, "predict_proba")
        ):
            raise ValueError(
                f"scoring (--scoring) {scoring!r} needs probabilities, which {found.description} "
                "does not give. Choose another model (--model)."
            )
        return cls(found, metric)

    def outcomes(self, table: Table, fold: Fold, subsets: Sequence[Ints]) -> list[Outcome]:
        """An outcome per subset of the table's columns."""
        if self.model.style is None:
            frames = (table.take_columns(np.sort(subset)).to_frame() for subset in subsets)
            return [self._fit(f.iloc[fold[0]], f.iloc[fold[1]], table.y, fold) for f in frames]
        encoded = encode(table, np.unique(np.concatenate(subsets)), fold, self.model.style)
        if self.model.is_nearest_neighbour and self.metric.formula is not None:
            truth, known = table.y.values[fold[1]], table.y.values[fold[0]]
            predictions = (known[rows] for rows in _nearest_per_subset(encoded, subsets))
            return [Outcome(self.metric.formula(truth, each), each) for each in predictions]
        return [
            self._fit(encoded.train[variables].T, encoded.test[variables].T, table.y, fold)
            for variables in map(encoded.variables, subsets)
        ]

    def _fit(self, train: Any, test: Any, target: Target, fold: Fold) -> Outcome:
        labels = model_labels(target)
        y = target.values if labels is None else labels[target.values]
        with config_context(assume_finite=True):
            fitted = clone(self.model.estimator).fit(train, y[fold[0]])
            if self.metric.formula is None:
                return self._by_scorer(fitted, test, y[fold[1]])
            if self.metric.name != "roc_auc":
                prediction = np.ravel(fitted.predict(test))
                prediction = prediction if labels is None else labels.searchsorted(prediction)
            elif hasattr(fitted, "decision_function"):
                prediction = fitted.decision_function(test)
            else:
                prediction = fitted.predict_proba(test)[:, -1]
        return Outcome(self.metric.formula(target.values[fold[1]], prediction), prediction)

    def _by_scorer(self, fitted: Any, test: Any, truth: Array) -> Outcome:
        rng = np.random.default_rng(0)
        truths = [truth, *(rng.permutation(truth) for _ in range(self.n_shuffles))]
        try:
            score, *shuffled = (float(self.metric.scorer(fitted, test, each)) for each in truths)
        except ValueError as flaw:
            hint = " A small class may be missing from it." * is_classifier(fitted)
            raise ValueError(
                f"scoring (--scoring) {self.metric.name!r} failed on a fold: {flaw}{hint}"
            ) from flaw
        return Outcome(score, None, float(np.mean(shuffled or -np.inf)))


def _nearest_per_subset(encoded: Encoded, subsets: Sequence[Ints]) -> list[Ints]:
    """Each run of subsets in which one extends the last takes a single pass."""
    found: list[Ints] = []
    start = 0
    for stop in range(1, len(subsets) + 1):
        last = subsets[stop - 1]
        if stop < len(subsets) and _extends(subsets[stop], last):
            continue
        firsts, ends = (encoded.owners.searchsorted(last, side) for side in ("left", "right"))
        counts = np.cumsum(ends - firsts)
        variables = np.arange(counts[-1]) + np.repeat(ends - counts, ends - firsts)
        sizes = counts[[len(subset) - 1 for subset in subsets[start:stop]]]
        found.extend(nearest_rows(encoded.train, encoded.test, variables, sizes))
        start = stop
    return found


def _extends(longer: Ints, shorter: Ints) -> bool:
    return len(longer) > len(shorter) and longer[: len(shorter)].tobytes() == shorter.tobytes()
