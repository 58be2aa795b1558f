"""A scikit-learn estimator as a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from featsift.models.base import FittedModel, Model, Prediction
from featsift.models.nearest import FittedNearest
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.encoder import Encoder, Style
from featsift.table.table import Table
from featsift.table.targets.base import Target
from featsift.table.variables import Variables

SCALED = Style(trims=True, marks_from=0.05)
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
        if is_regressor(estimator) if target.n_classes else is_classifier(estimator):
            raise ValueError(f"{type(estimator).__name__} does not suit {target.task}; check task.")
        return cls(estimator, _style_for(estimator), " ".join(repr(estimator).split()))

    @property
    def gives_probabilities(self) -> bool:  # type: ignore[override]
        return hasattr(self.estimator, "predict_proba")

    def with_params(self, params: dict[str, Any]) -> Self:
        return replace(self, estimator=clone(self.estimator).set_params(**params))

    def fit(self, table: Table, subsets: Sequence[Ints]) -> FittedModel:
        target = table.y.tamed() if self.tames else table.y
        encoder, cells = None, table
        if self.style is not None:
            encoder, cells = Encoder.fit(table, self.style)  # type: ignore[assignment]
            if isinstance(cells, Variables) and _is_nearest_neighbour(self.estimator):
                return FittedNearest(encoder, cells, target, subsets)
        labels = target.estimator_labels
        y = target.values if labels is None else labels[target.values]
        with config_context(assume_finite=True):
            fits = [clone(self.estimator).fit(_as_input(cells, subset), y) for subset in subsets]
        return _FittedEstimators(encoder, subsets, fits, labels)


@dataclass(frozen=True)
class _FittedEstimators(FittedModel):
    encoder: Encoder | None
    subsets: Sequence[Ints]
    fits: list[Any]
    labels: Array | None

    def predict(self, table: Table) -> list[Prediction]:
        cells = table if self.encoder is None else self.encoder.transform(table)
        pairs = zip(self.fits, self.subsets, strict=True)
        return [_Deferred(fit, _as_input(cells, subset), self.labels) for fit, subset in pairs]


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

    def as_estimator(self, labels: Array | None) -> tuple[Any, Any]:
        return self.fit, self.X


def _as_input(cells: Table | Variables, subset: Ints) -> Any:
    if isinstance(cells, Table):
        return cells.take_columns(np.sort(subset)).to_frame()
    return cells.matrix[cells.of_columns(np.sort(subset))].T


def _is_nearest_neighbour(estimator: Any) -> bool:
    if type(estimator) not in (KNeighborsClassifier, KNeighborsRegressor):
        return False
    plain = {"n_neighbors": 1, "metric": "minkowski", "p": 2, "metric_params": None}
    return all(getattr(estimator, name) == value for name, value in plain.items())


def _style_for(estimator: Any) -> Style | None:
    while isinstance(estimator, Pipeline):
        if isinstance(estimator[0], ColumnTransformer):
            return None
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        # Scalers let gaps through, so the first step that does more must take them.
        estimator = next(step for step in steps if not type(step).__name__.endswith("Scaler"))
    return WITH_GAPS if get_tags(estimator).input_tags.allow_nan else FILLED
