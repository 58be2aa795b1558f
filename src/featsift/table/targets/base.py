"""What every kind of target answers for itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.targets.loss import Loss


@dataclass(frozen=True)
class Target(ABC):
    """`values` has an entry per row, and `title` opens a message about the target."""

    values: Array
    title: str

    task: ClassVar[str]
    least_to_split: ClassVar[str]  # What cross-validation needs, with {} for "rows" or "groups".

    @classmethod
    @abstractmethod
    def parse(cls, labels: Array, numbers: Floats | None, title: str) -> Self:
        """From a label per row, and the same as `numbers` unless they are text."""

    @property
    def n_classes(self) -> int:
        return 0

    @property
    def labels(self) -> Array:
        """The values as the user gave them."""
        return self.values

    @property
    def estimator_labels(self) -> Array | None:
        """The classes as scikit-learn's estimators and scorers get them, if there are classes."""
        return None

    @property
    def dimensions(self) -> int:
        """How many the centred `basis` spans."""
        return 1

    @property
    @abstractmethod
    def default_metric(self) -> str: ...

    def describe(self) -> str:
        return self.task.capitalize()

    def take(self, rows: Any) -> Self:
        """Some rows. Their values keep their meaning, so a class may be left without a row."""
        return replace(self, values=self.values[rows])

    def compact(self) -> Self:
        """The same without what no row holds."""
        return self

    def tamed(self) -> Self:
        """The same without wild values, to learn from. Scores are of the target as it is."""
        return self

    def ranked(self) -> Self:
        """The same with only the order of its values."""
        return self

    @abstractmethod
    def loss(self, weights: Floats) -> Loss: ...

    def stand_in(self, weights: Floats | None = None) -> Target:
        """The nearest classes or amounts, for a method that knows no other kind."""
        return self

    @abstractmethod
    def strata(self) -> Ints:
        """A small number per row, which folds and samples keep in proportion."""

    @abstractmethod
    def most_folds(self, units: Ints) -> int:
        """How many test folds can each be scored, if rows of one unit stay together."""

    @abstractmethod
    def basis(self) -> Any:
        """Orthogonal columns, dense or CSR, for linear methods to regress on."""

    def contrasts(self) -> Floats:
        """Orthonormal rows that take the centred `basis` into its own `dimensions`."""
        return np.eye(self.dimensions)

    @abstractmethod
    def states(self, cut: Callable[[Floats], Ints]) -> Ints:
        """A state per row, for counting. `cut` turns numbers into bins."""

    def varies(self) -> bool:
        return len(self.values) > 1 and bool(self.values.min() < self.values.max())

    def check_varies(self) -> None:
        if not self.varies():
            raise ValueError(
                f"{self.title} has only one {'class' if self.n_classes else 'value'} "
                f"({self.labels[0]}) in {len(self.values)} sample(s), so there is nothing to "
                "predict."
            )


def check_finite(numbers: Array, title: str) -> None:
    for cause, flags in (("missing (NaN)", np.isnan(numbers)), ("infinity", np.isinf(numbers))):
        if flags.any():
            raise ValueError(
                f"{title} is {cause} in {flags.sum():,} row(s), first at position "
                f"{flags.argmax()}. Leave those rows out, or label them."
            )
