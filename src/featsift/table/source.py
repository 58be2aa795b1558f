"""The user's table by its columns' names, before any is converted."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.runtime.options import nearest
from featsift.table.assay import Assay
from featsift.table.column import as_series
from featsift.table.convert import as_frame, as_matrix, as_table, check_paired, take_columns
from featsift.table.names import find_column
from featsift.table.patterns import expand_patterns
from featsift.table.table import Table, column_names

# A package whose tables need a Source of their own, which loads when it is first needed.
SOURCES = {
    "anndata": "featsift.table.anndata_source:AnnDataSource",
    "dask": "featsift.distributed.source:DaskSource",
}


def as_source(X: Any) -> Source:
    home = SOURCES.get(type(X).__module__.partition(".")[0])
    return Source(X) if home is None else resolve_name(home)(X)


@dataclass(frozen=True)
class Sample:
    """The rows that are scored, in memory. `roles` gives the target, and any group and time.

    Mostly they are all the rows. If not, the table is ranked as a `whole` for the answer, and
    without the sample, as the `rest`, for the score; `opening` has rows that follow each other.
    """

    source: Source
    roles: dict[str, Any]
    task: str
    whole: Table | None = None
    rest: Table | None = None
    opening: Sample | None = None
    n_unlabelled: int = 0  # Rows that were left out before the sample was drawn.
    was_collected: bool = False  # The rows were elsewhere, and few enough to fetch them all.
    # Another sample, none of whose rows matches one of the `rest` in all of some columns.
    redraw: Callable[[list[Hashable]], Sample] | None = None


class Source:
    """A frame's columns, or a matrix's as x0, x1, ..."""

    def __init__(self, X: Any) -> None:
        self.given = X

    @cached_property
    def frame(self) -> Any:
        return as_frame(self.given)

    @cached_property
    def matrix(self) -> Any:
        return as_matrix(self.given)

    @cached_property
    def names(self) -> list[Hashable]:
        if self.frame is None:
            return column_names(None, np.arange(self.matrix.shape[1]))
        return list(self.frame.columns)

    @cached_property
    def assay(self) -> Assay | None:
        return Assay.of(self.given)

    def table(self, y: Any, task: str) -> Table:
        """All the columns and rows as they are, for a selector."""
        return as_table(self.given, y, task)

    def sample(self, roles: dict[str, Any], task: str, skips_unlabelled: bool) -> Sample:
        """Each of the `roles` is a column's name, a value per row, or None."""
        return Sample(self, roles, task)

    def is_name(self, given: Any) -> bool:
        """Whether it stands for one column, and not for several or for a value per row."""
        is_tuple = isinstance(given, tuple) and all(isinstance(each, Hashable) for each in given)
        return bool(np.isscalar(given) or (is_tuple and given in self.names))

    def find(self, wanted: Any, option: str) -> list[Hashable]:
        if wanted is None:
            return []
        several = isinstance(wanted, Iterable) and not self.is_name(wanted)
        known = set(self.names)
        wanted = wanted if several else [wanted]
        if option not in ("target", "event", "weight", "group", "time"):
            wanted = expand_patterns(wanted, self.names)
        found = (self._find(name, known, option) for name in wanted)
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
        if self.is_name(given):
            name = self.find([given], role)[0]
            return self.column(name), name
        argument = "y" if role == "target" else role
        check_paired(self.given, given, argument)
        series = as_series(given, argument)
        name = series.name
        is_column = self.frame is not None and name in self.names
        is_same = is_column and self.column(name).reset_index(drop=True).equals(
            series.reset_index(drop=True)
        )
        return series, name if is_same else None

    def column(self, name: Hashable) -> pd.Series:
        if self.frame is not None and self.names.count(name) > 1:
            raise ValueError(f"X has duplicate column names: {name!r}.")
        if self.frame is None:
            cells = self.matrix[:, [int(str(name).removeprefix("x"))]]
            if (
                cells.dtype.kind in "US"
            ):  # Numbers that were stacked with text become numbers again.
                return as_table(cells).to_frame().iloc[:, 0].rename(name)
            return as_series(cells.toarray() if sparse.issparse(cells) else cells, "X").rename(name)
        column = self.frame[name]
        return as_series(column if self.frame is self.given else column.to_native(), str(name))

    def columns(self, names: Sequence[Hashable]) -> pd.DataFrame:
        if self.frame is self.given:
            return self.frame[list(names)].copy()
        return pd.DataFrame({name: self.column(name) for name in names})

    def without(self, unwanted: Collection[Hashable]) -> Table:
        wanted = [j for j, name in enumerate(self.names) if name not in unwanted]
        if self.frame is None:
            return as_table(self.matrix).take_columns(wanted)
        return as_table(take_columns(self.given, wanted) if unwanted else self.given)
