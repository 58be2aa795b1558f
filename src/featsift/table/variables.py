"""Columns as numbers that linear algebra takes, and the one map from those back to the columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Variables:
    """A variable per ROW: variable v is `matrix[v] - offsets[v]`.

    `matrix` is a C-ordered array with zero offsets, or CSR for a sparse table. The table's column
    `columns[j]` owns the next `widths[j]` variables, which span `dimensions[j]`: one if it holds
    numbers, and one less than its levels if it holds text.
    """

    matrix: Any
    offsets: Floats
    columns: Ints
    widths: Ints
    dimensions: Ints

    @classmethod
    def plain(cls, matrix: Any, offsets: Floats | None = None) -> Self:
        """Each variable is a column of its own."""
        count = matrix.shape[0]
        ones = np.ones(count, np.int64)
        offsets = np.zeros(count) if offsets is None else offsets
        return cls(matrix, offsets, np.arange(count), ones, ones)

    @cached_property
    def starts(self) -> Ints:
        """Column j has the variables from `starts[j]` up to `starts[j + 1]`."""
        return np.append(0, np.cumsum(self.widths))

    @cached_property
    def owners(self) -> Ints:
        """Per variable, the position of its column."""
        return np.repeat(np.arange(len(self.columns)), self.widths)

    @property
    def has_groups(self) -> bool:
        return len(self.offsets) > len(self.columns)

    def per_column(self, values: Floats) -> Floats:
        """Sum a first axis over variables into one over columns."""
        return np.add.reduceat(values, self.starts[:-1]) if self.has_groups else values

    def spread(self, values: Array) -> Array:
        """A value per column becomes a value per variable."""
        return np.repeat(values, self.widths) if self.has_groups else values

    def of_columns(self, positions: Ints) -> Ints:
        """The variables of the columns at `positions`, in that order."""
        if not self.has_groups:
            return positions
        widths = self.widths[positions]
        shifts = self.starts[positions] - (np.cumsum(widths) - widths)
        return np.asarray(np.repeat(shifts, widths) + np.arange(widths.sum()))

    def take(self, positions: Ints) -> Self:
        variables = self.of_columns(positions)
        return replace(
            self,
            matrix=self.matrix[variables],
            offsets=self.offsets[variables],
            columns=self.columns[positions],
            widths=self.widths[positions],
            dimensions=self.dimensions[positions],
        )
