"""A scikit-learn estimator as a model."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline

from featsift.models.base import ConstantModel, FittedModel, Model, Outputs, Prediction
from featsift.models.boosters import (
    booster_frame,
    fit_booster,
    is_booster,
    numbers_classes,
    unfitted,
)
from featsift.models.nearest import FittedNearest
from featsift.models.pipelines import for_columns, steps_of, takes_frames, takes_gaps
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.encoder import Encoder, Style
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.classes import Classes
from featsift.table.targets.several import Several
from featsift.table.targets.survival import Survival
from featsift.table.variables import Variables

FILLED, WITH_GAPS = Style(scales=False), Style(scales=False, fills=False)


@dataclass(frozen=True)
class EstimatorModel(Model):
    """An unfitted estimator, and the `style` of matrix that it takes; None means a data frame."""

    estimator: Any
    style: Style | None
    description: str
    tames: bool = False  # Whether it learns from the target without its wild values.

    @classmethod
    def of(cls, estimator: Any, target: Target) -> Self:
        """The user's own."""
        is_other = is_regressor(estimator) if target.n_classes else is_classifier(estimator)
        if is_other and not isinstance(target, Several):
            raise ValueError(f"{type(estimator).__name__} does not suit {target.task}; check task.")
        is_framed = takes_frames(estimator) or is_booster(estimator)
        style = None if is_framed else WITH_GAPS if takes_gaps(estimator) else FILLED
        return cls(estimator, style, " ".join(repr(estimator).split()))

    @property
    def gives_probabilities(self) -> bool:  # type: ignore[override]
        return hasattr(self.estimator, "predict_proba")

    def check(self, target: Target, is_weighted: bool) -> None:
        """Refuse a target or weights that the estimator cannot take."""
        last, flaw = steps_of(self.estimator)[-1], None
        if isinstance(target, Survival) and (is_regressor(last) or is_classifier(last)):
            flaw = "does not fit survival, as scikit-survival's estimators do"
        elif isinstance(target, Several) and is_classifier(last) > target.are_flags:
            flaw = "does not suit targets that are numbers"
        elif is_weighted and not (_takes_weights(last) or _is_nearest_neighbour(self.estimator)):
            flaw = "cannot weigh rows"
        if flaw:
            raise ValueError(
                f"The model, {self.description}, {flaw}. Choose another model (--model), such as "
                "'auto', 'linear', 'kernel' or 'boosting'."
            )

    def with_params(self, params: dict[str, Any]) -> Self:
        return replace(self, estimator=unfitted(self.estimator).set_params(**params))

    def fit(self, table: Table, subsets: Sequence[Ints]) -> FittedModel:
        target = table.y.tamed() if self.tames else table.y
        if isinstance(target, Several):
            columns = target.values.T.copy()
            return FittedEach([self._fit_target(table, own, subsets) for own in columns])
        encoder, cells = None, table
        if self.style is not None:
            encoder, cells = Encoder.fit(table, self.style)  # type: ignore[assignment]
            if isinstance(cells, Variables) and _is_nearest_neighbour(self.estimator):
                return FittedNearest(encoder, cells, target, subsets)
        labels = target.estimator_labels
        y = target.values if labels is None else labels[target.values]
        numbered = None
        if target.n_classes and numbers_classes(steps_of(self.estimator)[-1]):
            numbered, y = np.unique(target.values, return_inverse=True)
        with config_context(assume_finite=True, enable_metadata_routing=False):
            fits = [
                self._fit_one(_as_input(self.estimator, cells, subset), y, table.rows.weights)
                for subset in subsets
            ]
        return _FittedEstimators(encoder, subsets, fits, labels, numbered)

    def _fit_target(
        self, table: Table, values: Floats, subsets: Sequence[Ints]
    ) -> tuple[FittedModel, bool]:
        """One of several. A flag that these rows never vary in gets its one value."""
        are_classes = is_classifier(self.estimator) and bool(np.ptp(values))
        kind: type[Target] = Classes if are_classes else Amounts
        table = table.with_rows(target=kind.parse(values, values, table.y.title))
        return (self if np.ptp(values) else ConstantModel()).fit(table, subsets), are_classes

    def _fit_one(self, X: Any, y: Array, weights: Floats | None) -> Any:
        estimator = unfitted(self.estimator)
        if takes_frames(estimator):
            estimator = for_columns(estimator, X)
        elif is_booster(estimator):
            return fit_booster(estimator, X, y, weights)
        if weights is None:
            return estimator.fit(X, y)
        return estimator.fit(X, y, **{_weight_argument(estimator): weights})


def _takes_weights(estimator: Any) -> bool:
    own = inspect.signature(estimator.fit).parameters
    return "sample_weight" in own or any(p.kind is p.VAR_KEYWORD for p in own.values())


def _weight_argument(estimator: Any) -> str:
    """It reaches the last step of any pipeline."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight"
    name, last = estimator.steps[-1]
    return f"{name}__{_weight_argument(last)}"


@dataclass(frozen=True)
class FittedEach(FittedModel):
    """A fit for each of several targets, and whether it is a classifier's."""

    fits: list[tuple[FittedModel, bool]]

    def predict(self, table: Table) -> list[Prediction]:
        said = [
            [_chances(each) if are_classes else each.answers() for each in fit.predict(table)]
            for fit, are_classes in self.fits
        ]
        return [_Columns(np.column_stack(own)) for own in zip(*said, strict=True)]


def _chances(prediction: Prediction) -> Floats:
    estimator, X = prediction.as_estimator(np.arange(2))
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X)[:, -1])
    return np.asarray(special.expit(prediction.margins()))


class _Columns(Outputs):
    """A column per target."""

    def answers(self) -> Array:
        return self.values


@dataclass(frozen=True)
class _FittedEstimators(FittedModel):
    encoder: Encoder | None
    subsets: Sequence[Ints]
    fits: list[Any]
    labels: Array | None
    numbered: Ints | None  # The classes that the fits know as 0, 1, 2, ..., if they do.

    def predict(self, table: Table) -> list[Prediction]:
        cells = table if self.encoder is None else self.encoder.transform(table)
        pairs = zip(self.fits, self.subsets, strict=True)
        return [self._prediction(fit, _as_input(fit, cells, subset)) for fit, subset in pairs]

    def _prediction(self, fit: Any, X: Any) -> Prediction:
        if self.numbered is None or self.labels is None:
            return _Deferred(fit, X, self.labels)
        chances = np.zeros((len(X), len(self.labels)))
        chances[:, self.numbered] = fit.predict_proba(X)
        return Outputs(chances)


@dataclass(frozen=True)
class _Deferred(Prediction):
    """The estimator is asked only for what the metric needs."""

    fit: Any
    X: Any
    labels: Array | None

    def answers(self) -> Array:
        answers = np.ravel(self.fit.predict(self.X))
        return answers if self.labels is None else self.labels.searchsorted(answers)

    def margins(self) -> Floats:
        if hasattr(self.fit, "decision_function"):
            return np.asarray(self.fit.decision_function(self.X))
        return np.asarray(self.fit.predict_proba(self.X)[:, -1])

    def take(self, rows: Ints) -> Prediction:
        return replace(self, X=self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows])

    def as_estimator(self, labels: Array | None) -> tuple[Any, Any]:
        return self.fit, self.X


def _as_input(estimator: Any, cells: Table | Variables, subset: Ints) -> Any:
    if isinstance(cells, Table):
        frame = cells.take_columns(np.sort(subset)).to_frame()
        return booster_frame(frame) if is_booster(estimator) else frame
    return cells.matrix[cells.of_columns(np.sort(subset))].T


def _is_nearest_neighbour(estimator: Any) -> bool:
    """Copies of a row change nothing for it, so it needs no weights."""
    if type(estimator) not in (KNeighborsClassifier, KNeighborsRegressor):
        return False
    plain = {"n_neighbors": 1, "metric": "minkowski", "p": 2, "metric_params": None}
    return all(getattr(estimator, name) == value for name, value in plain.items())
