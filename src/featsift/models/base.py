"""What every model does: fit some sets of columns, be kept, and predict other rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.table import Table
from featsift.table.targets.loss import LINKS


class Prediction(ABC):
    """One fit's say on some rows. Classes are positions among the target's."""

    @abstractmethod
    def answers(self) -> Array:
        """A class or a number per row."""

    @abstractmethod
    def margins(self) -> Floats:
        """Of two classes, a number that rises with the chance of the second."""

    @abstractmethod
    def as_estimator(self, labels: Array | None) -> tuple[Any, Any]:
        """An estimator and an X for a scikit-learn scorer, which knows the classes as `labels`."""

    @abstractmethod
    def take(self, rows: Ints) -> Prediction: ...


class FittedModel(ABC):
    """A fit for each of some sets of a table's columns."""

    @abstractmethod
    def predict(self, table: Table) -> list[Prediction]:
        """A prediction per set, for other rows of that table's columns."""


class Model(ABC):
    description: str
    gives_probabilities = True

    @abstractmethod
    def fit(self, table: Table, subsets: Sequence[Ints]) -> FittedModel:
        """Fit each of the `subsets` of the table's columns. They may share work."""

    def with_slope(self, slope: float) -> Self:
        """The same with its scores multiplied, if it gives raw scores."""
        return self

    def with_params(self, params: dict[str, Any]) -> Self:
        for name in params:
            raise ValueError(f"The model, {self.description}, has no parameter {name!r}.")
        return self


@dataclass(frozen=True)
class Outputs(Prediction):
    """`values` holds a number per row, or a row of probabilities per row.

    With the classes' `shares`, the answers are those for equally common classes. `raw` has the
    starting raw scores, and what the columns add to them, which `link` turns into the values.
    """

    values: Floats
    shares: Floats | None = None
    raw: tuple[Floats, Floats] | None = None
    link: str = ""

    @classmethod
    def of(cls, link: str, base: Floats, added: Floats, shares: Floats | None = None) -> Self:
        return cls(LINKS[link](base + added), shares, (base, added), link)

    def take(self, rows: Ints) -> Self:
        raw = self.raw and (self.raw[0].take(rows, axis=1), self.raw[1].take(rows, axis=1))
        return type(self)(self.values[rows], self.shares, raw, self.link)

    def times(self, slope: float) -> Self:
        assert self.raw is not None
        return self.of(self.link, self.raw[0], slope * self.raw[1], self.shares)

    def answers(self) -> Array:
        if self.values.ndim == 1 or (self.raw and self.link != "softmax" and len(self.raw[0]) > 1):
            return self.values
        # A class without a training row has a share of almost 0, and must not win by that.
        shares = 1.0 if self.shares is None else np.where(self.shares > 1e-8, self.shares, 1.0)
        return np.asarray((self.values / shares).argmax(axis=1))

    def margins(self) -> Floats:
        return self.values[:, -1]

    def as_estimator(self, labels: Array | None) -> tuple[Any, Any]:
        kind = _KnownAmounts if labels is None else _KnownClasses
        return kind(self, labels), np.arange(len(self.values))


class _Known(BaseEstimator):  # type: ignore[misc]
    """Its X holds the numbers of rows whose outputs are known already."""

    def __init__(self, outputs: Outputs, classes_: Array | None) -> None:
        self.outputs, self.classes_ = outputs, classes_

    def predict(self, X: Ints) -> Array:
        answers = self.outputs.answers()[X]
        return answers if self.classes_ is None else self.classes_[answers]


class _KnownAmounts(RegressorMixin, _Known):  # type: ignore[misc]
    pass


class _KnownClasses(ClassifierMixin, _Known):  # type: ignore[misc]
    def predict_proba(self, X: Ints) -> Floats:
        return self.outputs.values[X]


class ConstantModel(Model):
    """The mean, or each class's share of the rows; with offsets, those."""

    description = "a constant guess"

    def fit(self, table: Table, subsets: Sequence[Ints]) -> FittedModel:
        loss = table.rows.loss()
        return _Constant(loss.link, loss.start(), len(subsets))


@dataclass(frozen=True)
class _Constant(FittedModel):
    link: str
    start: Floats
    n_subsets: int

    def predict(self, table: Table) -> list[Prediction]:
        base = starting_raw(self.start, table)
        return [Outputs.of(self.link, base, np.zeros_like(base))] * self.n_subsets


def starting_raw(start: Floats, table: Table) -> Floats:
    """The rows' offsets, or else `start` for each."""
    if table.rows.offsets is not None:
        return table.rows.offsets.T.copy()
    return np.repeat(start[:, None], table.n_rows, axis=1)
