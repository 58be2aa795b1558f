"""A number per row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import stats

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.scaling import clip_columns, standardize_columns
from featsift.table.targets.base import Target


@dataclass(frozen=True)
class Amounts(Target):
    """`values` holds float64 numbers."""

    task = "regression"
    least_to_split = "at least 8 {}"

    @classmethod
    def parse(cls, labels: Array, numbers: Floats | None, title: str) -> Self:
        if numbers is None:
            raise ValueError(
                f"{title} holds text, such as {labels[0]!r}; {cls.task} needs numbers."
            )
        return cls(numbers, title)

    @property
    def default_metric(self) -> str:
        return "r2"

    def tamed(self) -> Self:
        values = self.values.copy()
        clip_columns(values[None])
        return replace(self, values=values)

    def ranked(self) -> Self:
        return replace(self, values=stats.rankdata(self.values))

    def strata(self) -> Ints:
        return np.searchsorted(np.quantile(self.values, [0.2, 0.4, 0.6, 0.8]), self.values)

    def most_folds(self, units: Ints) -> int:
        """Each needs two numbers."""
        return min(int(units.max()) + 1, len(units) // 2)

    def basis(self) -> Any:
        """The values, with mean 0 and variance 1."""
        values = self.values[None].copy()
        standardize_columns(values, False)
        return values.T

    def states(self, cut: Callable[[Floats], Ints]) -> Ints:
        return cut(self.values)
