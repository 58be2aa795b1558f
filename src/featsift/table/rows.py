"""All that is known of each row besides its candidate columns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.targets.base import Target
from featsift.table.targets.loss import Loss


@dataclass(frozen=True)
class Covariates:
    """Columns that every model has. `values` has a column per name, with codes for text."""

    values: Floats
    names: Sequence[Hashable]
    levels: dict[int, Array]

    def take(self, rows: Ints) -> Covariates:
        return replace(self, values=self.values[rows])

    def beside(self, others: Covariates | None) -> Covariates:
        if others is None:
            return self
        levels = self.levels | {len(self.names) + j: own for j, own in others.levels.items()}
        values = np.hstack([self.values, others.values])
        return Covariates(values, [*self.names, *others.names], levels)


@dataclass(frozen=True)
class Rows:
    """Rows with one number in `groups` belong together, and `times` puts the rows in order.

    `offsets` has a row of raw scores for each, to which the models add their own.
    """

    target: Target | None = None
    groups: Ints | None = None
    times: Floats | None = None
    weights: Floats | None = None
    offsets: Floats | None = None
    covariates: Covariates | None = None

    @property
    def y(self) -> Target:
        """The target, for code that cannot work without one."""
        if self.target is None:
            raise ValueError("This method requires y to be passed, but the target y is None.")
        return self.target

    def loss(self) -> Loss:
        return self.y.loss(np.ones(len(self.y.values)) if self.weights is None else self.weights)

    def take(self, rows: Ints) -> Rows:
        parts: dict[str, Any] = {
            name: part[rows] if isinstance(part, np.ndarray) else part.take(rows)
            for name, part in vars(self).items()
            if part is not None
        }
        return replace(self, **parts)

    def units(self) -> Ints:
        """Per row, the number of the independent unit that it belongs to."""
        if self.groups is None:
            return np.arange(len(self.y.values))
        return np.asarray(pd.factorize(self.groups)[0])
