"""The user's columns by name, before any is converted."""

from collections.abc import Collection, Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featsift.files.names import find_column
from featsift.runtime.options import nearest
from featsift.table.column import as_series
from featsift.table.convert import (
    as_frame,
    as_matrix,
    as_table,
    check_paired,
    take_columns,
)
from featsift.table.table import Table, column_names


class Columns:
    """A frame's columns, or a matrix's as x0, x1, ..."""

    def __init__(self, X: Any) -> None:
        self.given, self.frame = X, as_frame(X)
        self.matrix: Any = as_matrix(X) if self.frame is None else None
        self.names: list[Hashable] = (
            column_names(None, np.arange(self.matrix.shape[1]))
            if self.matrix is not None
            else list(self.frame.columns)
        )

    def find(self, wanted: Any, option: str) -> list[Hashable]:
        if wanted is None:
            return []
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        known = set(self.names)
        found = (self._find(name, known, option) for name in (wanted if several else [wanted]))
        return list(dict.fromkeys(found))

    def _find(self, name: Any, known: set[Hashable], option: str) -> Hashable:
        if self.frame is None and isinstance(name, Integral):
            name = f"x{name}"
        if name in known:
            return name.item() if isinstance(name, np.generic) else name  # type: ignore[no-any-return]
        role = "The target" if option == "target" else f"{option} (--{option})"
        if isinstance(name, str):
            return find_column(name, [each for each in self.names if isinstance(each, str)], role)
        raise ValueError(f"{role} names {name!r}, which is not a column.{nearest(name, known)}")

    def role(self, given: Any, role: str) -> tuple[pd.Series, Hashable | None]:
        """The values, and the name of the column that holds them, if one does."""
        if np.isscalar(given):
            name = self.find([given], role)[0]
            return self._series(name), name
        argument = "y" if role == "target" else role
        check_paired(self.given, given, argument)
        series = as_series(given, argument)
        name = series.name
        is_column = self.frame is not None and name in self.names
        is_same = is_column and self._series(name).reset_index(drop=True).equals(
            series.reset_index(drop=True)
        )
        return series, name if is_same else None

    def _series(self, name: Hashable) -> pd.Series:
        if self.names.count(name) > 1:
            raise ValueError(f"X has duplicate column names: {name!r}.")
        if self.frame is None:
            column = as_table(self.matrix[:, [self.names.index(name)]]).to_frame()
            return column.iloc[:, 0].rename(name)
        column = self.frame[name]
        return as_series(column if self.frame is self.given else column.to_native(), str(name))

    def without(self, unwanted: Collection[Hashable]) -> Table:
        wanted = [j for j, name in enumerate(self.names) if name not in unwanted]
        if self.frame is None:
            return as_table(self.matrix).take_columns(wanted)
        return as_table(take_columns(self.given, wanted) if unwanted else self.given)
