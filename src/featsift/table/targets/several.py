"""Several targets per row, all flags or all numbers, for which one set of columns is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.column import encode_column
from featsift.table.scaling import clip_columns, standardize_columns
from featsift.table.targets.amounts import Amounts, SquaredLoss
from featsift.table.targets.base import Target, check_finite
from featsift.table.targets.classes import FEW_CLASSES, Classes, LogisticLoss
from featsift.table.targets.loss import Loss

_LEAST_ROWS = 5  # Of a combination of flags that is a class of its own.
_HELD, _MOST_COMPONENTS = 0.75, 3  # The leading components hold this share of the variance.


@dataclass(frozen=True)
class Several(Target):
    """`values` has a column per name: flags as 0 and 1, or numbers in `units` of their deviation.

    `levels` has the two labels of each flag, and is None for numbers.
    """

    names: tuple[Any, ...]
    units: Floats
    levels: tuple[Array, ...] | None

    task = "several"
    least_to_split = "at least 8 {}"

    @classmethod
    def parse(cls, labels: Array, numbers: Floats | None, title: str) -> Self:
        raise ValueError(f"{title} is one column; task 'several' needs two or more.")

    @classmethod
    def of(cls, frame: pd.DataFrame, are_flags: bool | None = None) -> Self:
        """Unless told, columns that have two values each are flags."""
        columns = [column for _, column in frame.items()]
        titles = [f"The target {name!r}" for name in frame.columns]
        numbers, texts = zip(*map(encode_column, columns), strict=True)
        for own, title in zip(numbers, titles, strict=True):
            check_finite(own, title)
        codes, levels = zip(*(pd.factorize(own, sort=True) for own in columns), strict=True)
        if are_flags is None:
            are_flags = all(len(own) <= 2 for own in levels)
        for title, text, own in zip(titles, texts, levels, strict=True):
            if len(own) > 2 if are_flags else text is not None:
                raise ValueError(
                    f"Several targets must be all flags or all numbers. {title} has {len(own):,} "
                    f"different values, such as {own.tolist()[0]!r}."
                )
        names, units = tuple(frame.columns), np.ones(len(columns))
        if are_flags:
            flags = np.column_stack(codes) * 1.0
            return cls(flags, "The targets", names, units, tuple(map(np.asarray, levels)))
        inverse_sds = standardize_columns(np.array(numbers), False)[1]
        units /= np.where(inverse_sds > 0, inverse_sds, 1)
        return cls(np.column_stack(numbers) / units, "The targets", names, units, None)

    @property
    def are_flags(self) -> bool:
        return self.levels is not None

    @property
    def labels(self) -> Array:
        return self.restore(self.values)

    def restore(self, values: Floats) -> Array:
        """Values, or predictions of them, in the user's units or labels."""
        if self.levels is None:
            return values * self.units
        pairs = zip(self.levels, values.T, strict=True)
        return np.column_stack([own[(chance > 0.5) * (len(own) - 1)] for own, chance in pairs])

    @property
    def dimensions(self) -> int:
        return int(self.basis().shape[1])

    @property
    def default_metric(self) -> str:
        return "mean_roc_auc" if self.are_flags else "mean_r2"

    def describe(self) -> str:
        return f"{len(self.names)} targets, all {'flags' if self.are_flags else 'numbers'}"

    def tamed(self) -> Self:
        if self.are_flags:
            return self
        values = self.values.T.copy()
        clip_columns(values)
        return replace(self, values=values.T)

    def loss(self, weights: Floats) -> Loss:
        return (LogisticLoss if self.are_flags else SquaredLoss)(self.values.T.copy(), weights)

    def stand_in(self, weights: Floats | None = None) -> Target:
        """A class for each common combination of flags, or of the leading components' halves.

        Targets that mostly move together are their first component.
        """
        if self.are_flags:
            _, codes, sizes = np.unique(self.values, False, True, True, axis=0)
            common = np.argsort(-sizes, kind="stable")[:FEW_CLASSES]
            common = common[sizes[common] >= _LEAST_ROWS]
            if len(common) > 1 and sizes[common].sum() > len(codes) / 2:
                states = np.full(len(sizes), len(common))
                states[common] = np.arange(len(common))
                return Classes.parse(states[codes.ravel()], None, self.title)
        basis = self.basis()
        leading = basis[:, : 1 + np.sum(basis.var(axis=0).cumsum() < _HELD * basis.shape[1])]
        if leading.shape[1] == 1:
            return Amounts(leading[:, 0].copy(), self.title)
        sides = (leading > np.median(leading, axis=0))[:, :_MOST_COMPONENTS]
        return Classes.parse(sides @ 2 ** np.arange(sides.shape[1]), None, self.title)

    def strata(self) -> Ints:
        """A row's rarest flag, so that each fold gets its share of those."""
        if not self.are_flags:
            return self.stand_in().strata()
        shares = self.values.mean(axis=0)
        rarity = np.where(self.values > 0, shares, 1 - shares)
        return np.asarray(rarity.argmin(axis=1))

    def most_folds(self, units: Ints) -> int:
        return min(int(units.max()) + 1, len(units) // 2)

    def basis(self) -> Any:
        """The principal components of the standardised targets, with a mean variance of 1."""
        values = self.values.T.copy()
        standardize_columns(values, False)
        variances, axes = np.linalg.eigh(values @ values.T)
        axes = axes[:, ::-1][:, : max(1, (variances > 1e-10 * variances[-1]).sum())]
        axes = axes * np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(axes.shape[1])])
        return values.T @ axes * np.sqrt(axes.shape[1] / len(values))

    def states(self, cut: Callable[[Floats], Ints]) -> Ints:
        return self.stand_in().states(cut)

    def varies(self) -> bool:
        return len(self.values) > 1 and bool(np.ptp(self.values, axis=0).any())

    def check_varies(self) -> None:
        if not self.varies():
            raise ValueError(
                f"{self.title} have only one value each in {len(self.values)} sample(s), so there "
                "is nothing to predict."
            )
