"""The columns that a kept model takes, and new rows in that form."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.column import encode_column
from featsift.table.encoder import MOST_LEVELS
from featsift.table.names import match_names
from featsift.table.table import Table

_UNSEEN = "(unseen)"


class Input(NamedTuple):
    """A text column has `levels`. With `has_spare`, the last is for those that training lacked."""

    name: Hashable
    levels: Array | None = None
    has_spare: bool = False

    @classmethod
    def of(cls, name: Hashable, levels: Array | None) -> Input:
        """A model that is fitted with a spare level treats new levels as it did in the folds.

        Where one more would change how the column is encoded, a new level counts as a gap.
        """
        if levels is None or len(levels) == MOST_LEVELS or _UNSEEN in levels.tolist():
            return cls(name, levels)
        return cls(name, np.append(levels.astype(object), _UNSEEN), True)

    def encode(self, column: pd.Series) -> Floats:
        if self.levels is None:
            return self._numbers(column)
        known = self.levels[: len(self.levels) - self.has_spare]
        codes, places = positions_among(column, known)
        spare = len(known) if self.has_spare else np.nan
        return np.asarray(np.append(np.where(places < 0, spare, places), np.nan)[codes])

    def _numbers(self, column: pd.Series) -> Floats:
        values, levels = encode_column(column, reads_dates=True)
        if levels is not None:
            numbers = pd.to_numeric(pd.Series(levels), errors="coerce").to_numpy(np.float64)
            if np.isnan(numbers).any():
                raise ValueError(
                    f"Column {self.name!r} held numbers, and now holds text such as "
                    f"{levels[np.isnan(numbers).argmax()]!r}."
                )
            values = np.append(numbers, np.nan)[np.nan_to_num(values, nan=-1).astype(np.int64)]
        if np.isinf(values).any():
            raise ValueError(
                f"Column {self.name!r} holds infinity. Replace it with a number or a missing value."
            )
        return values


def level_name(level: object) -> str:
    """The same for 2, 2.0 and "2", since a file may give any of them."""
    is_float = isinstance(level, Real) and not isinstance(level, Integral)
    return repr(float(level)).removesuffix(".0") if is_float else str(level)  # type: ignore[arg-type]


def positions_among(column: pd.Series, known: Array) -> tuple[Ints, Ints]:
    """Each row's distinct value, or -1 for a gap; and each value's place in `known`, or -1."""
    codes, distinct = pd.factorize(column)
    place_of = {level_name(level): j for j, level in enumerate(known.tolist())}
    names = [level_name(level) for level in distinct.tolist()]
    spelled = match_names(dict.fromkeys(names), list(place_of))
    spellings = ((spelled.get(name), f"{name}.0", name.removesuffix(".0")) for name in names)
    places = [next((place_of[n] for n in own if n in place_of), -1) for own in spellings]
    return codes, np.array(places, np.int64)


def inputs_of(table: Table) -> list[Input]:
    return [Input.of(name, table.levels(j)) for j, name in enumerate(table.names())]


def levels_of(inputs: Sequence[Input]) -> dict[int, Array]:
    return {j: each.levels for j, each in enumerate(inputs) if each.levels is not None}


def with_spare_levels(table: Table, inputs: Sequence[Input]) -> Table:
    return replace(table.compact(dense=True), source_levels=levels_of(inputs))


def encoded(frame: pd.DataFrame, inputs: Sequence[Input]) -> Table:
    """`frame` has a column for each input, in their order."""
    cells = np.empty((len(inputs), len(frame)))
    for j, each in enumerate(inputs):
        cells[j] = each.encode(frame.iloc[:, j])
    names, has_gaps = [each.name for each in inputs], bool(np.isnan(cells).any())
    return Table(cells.T, np.arange(len(inputs)), has_gaps, names, levels_of(inputs))
