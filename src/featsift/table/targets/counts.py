"""A count per row, or another amount that is never negative and whose causes multiply."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from featsift.runtime.arrays import Array, Floats
from featsift.runtime.elementary import exp, log
from featsift.runtime.kernel import kernel
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target
from featsift.table.targets.loss import Loss, derive_into, losses_into

_POISSON, _COMPOUND = 1.0, 1.5
_SMALL_COUNT = 5
_LEAST_MEAN = 1e-100  # Of rows that are all zero, so that their raw score is finite.


@dataclass(frozen=True)
class Counts(Amounts):
    """The variance grows as the mean to the `power`."""

    power: float = _POISSON

    task = "count"
    least_to_split = "at least 3 {} above zero"

    @classmethod
    def parse(cls, labels: Array, numbers: Floats | None, title: str) -> Self:
        values = super().parse(labels, numbers, title).values
        if (values < 0).any():
            raise ValueError(
                f"{title} is negative in {(values < 0).sum():,} row(s), first at position "
                f"{(values < 0).argmax()}, as no count is. Set task (--task) to 'regression'."
            )
        # Rare counts are small and whole. Other amounts that are mostly zero are sums of losses.
        found = values[values > 0]
        is_compound = 0 < len(found) < len(values) / 2 and (
            np.median(found) > _SMALL_COUNT or (found != np.rint(found)).any()
        )
        return cls(values, title, _COMPOUND if is_compound else _POISSON)

    @property
    def default_metric(self) -> str:
        return "d2"

    def describe(self) -> str:
        return "Counts, Poisson" if self.power == _POISSON else "Mostly zero amounts, Tweedie"

    def tamed(self) -> Self:
        """A long tail is what the loss expects, and clipping it would lower the mean."""
        return self

    def loss(self, weights: Floats) -> Loss:
        return TweedieLoss(self.values.copy(), self.power, weights)

    def stand_in(self, weights: Floats | None = None) -> Target:
        """The power of the values whose variance does not grow with the mean."""
        return Amounts(self.values ** (1 - self.power / 2), self.title)

    def most_folds(self, units: Array) -> int:
        """Each needs a row above the least value."""
        n_above = len(np.unique(units[self.values > self.values.min()]))
        return min(super().most_folds(units), n_above)

    def strata(self) -> Array:
        return np.where(self.values > 0, super().strata() + 1, 0)


class TweedieLoss(NamedTuple):
    """Half the deviance, for a `power` from 1, which is Poisson's, to below 2."""

    amounts: Floats
    power: float
    weights: Floats

    @property
    def link(self) -> str:
        return "log"

    def start(self) -> Floats:
        return np.log([max(float(self.amounts @ self.weights / self.weights.sum()), _LEAST_MEAN)])


@derive_into.register(TweedieLoss)
@kernel(borrow=True)
def _derive_tweedie(loss: TweedieLoss, raw: Floats, gradients: Floats, curves: Floats) -> None:
    fall, rise = 1 - loss.power, 2 - loss.power
    for i in range(raw.shape[1]):
        seen, expected = loss.amounts[i] * exp(fall * raw[0, i]), exp(rise * raw[0, i])
        gradients[0, i] = loss.weights[i] * (expected - seen)
        curves[0, i] = loss.weights[i] * (rise * expected - fall * seen)


@losses_into.register(TweedieLoss)
@kernel(borrow=True)
def _tweedie_losses(loss: TweedieLoss, raw: Floats, losses: Floats) -> None:
    fall, rise = 1 - loss.power, 2 - loss.power
    for i in range(len(losses)):
        amount, fitted = loss.amounts[i], raw[0, i]
        best = log(amount) if amount > 0 else -np.inf
        gap = (exp(fall * best) - exp(fall * fitted)) / fall if fall else best - fitted
        excess = (exp(rise * fitted) - exp(rise * best)) / rise
        losses[i] = loss.weights[i] * (excess + (amount * gap if amount > 0 else 0.0))
