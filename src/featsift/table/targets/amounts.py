"""A number per row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import stats

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.table.scaling import clip_columns, standardize_columns
from featsift.table.targets.base import Target
from featsift.table.targets.loss import Loss, derive_into, losses_into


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

    def loss(self, weights: Floats) -> Loss:
        return SquaredLoss(self.values[None].copy(), weights)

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


class SquaredLoss(NamedTuple):
    """Half the squared error. `amounts` has a row per output."""

    amounts: Floats
    weights: Floats

    @property
    def link(self) -> str:
        return "identity"

    def start(self) -> Floats:
        return np.asarray(self.amounts @ self.weights / self.weights.sum())


@derive_into.register(SquaredLoss)
@kernel(borrow=True)
def _derive_squared(loss: SquaredLoss, raw: Floats, gradients: Floats, curves: Floats) -> None:
    for out in range(len(raw)):
        for i in range(raw.shape[1]):
            gradients[out, i] = loss.weights[i] * (raw[out, i] - loss.amounts[out, i])
            curves[out, i] = loss.weights[i]


@losses_into.register(SquaredLoss)
@kernel(borrow=True)
def _squared_losses(loss: SquaredLoss, raw: Floats, losses: Floats) -> None:
    losses[:] = 0
    for out in range(len(raw)):
        for i in range(len(losses)):
            losses[i] += loss.weights[i] * (raw[out, i] - loss.amounts[out, i]) ** 2 / 2
