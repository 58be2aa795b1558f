"""The user's table with each column's role settled: target, group, time, id or candidate."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featsift.files.names import find_column, listing
from featsift.runtime.arrays import Ints
from featsift.runtime.options import nearest
from featsift.table.column import as_series
from featsift.table.convert import (
    as_frame,
    as_matrix,
    as_table,
    check_length,
    check_paired,
    is_lazy,
    take_columns,
)
from featsift.table.identifiers import find_identifiers
from featsift.table.table import Table, column_names
from featsift.table.target import as_target
from featsift.validation.folds import Design, as_design


@dataclass(frozen=True)
class Problem:
    """`table` holds the candidate columns, on the input's labelled `rows`.

    `names` lists the input's columns but the target; those in `set_aside` are no candidates.
    `roles` holds the target, and any group and time, for all the input's rows.
    """

    table: Table
    design: Design
    rows: Ints
    names: list[Hashable]
    keep: list[Hashable]
    set_aside: dict[Hashable, str]
    identifiers: list[Hashable]
    roles: dict[str, pd.Series]
    notes: list[str]

    def describe(self) -> str:
        table, target = self.table, self.table.target
        task = "No target" if target is None else target.task.capitalize()
        if target is not None and target.classes is not None:
            task += f", {target.n_classes} classes"
        return f"{task}; {table.n_rows:,} rows and {table.n_columns:,} candidate columns."

    def remarks(self) -> list[str]:
        """All that was decided for the user."""
        return [*self.notes, *[self.identifier_note()] * bool(self.identifiers), self.describe()]

    def identifier_note(self) -> str:
        return (
            f"Set aside as ids or row counters: {listing(self.identifiers)}. "
            "To use one anyway, name it in keep (--keep)."
        )


def prepare(
    X: Any,
    y: Any,
    *,
    group: Any = None,
    time: Any = None,
    keep: Any = None,
    drop: Any = None,
    task: str = "auto",
) -> Problem:
    """`y`, `group` and `time` are each a column's name, or a value per row."""
    if is_lazy(X):
        raise ValueError("This needs its table in memory: pass X.compute(), or a sample of it.")
    columns = Columns(X)
    roles: dict[str, pd.Series] = {}
    set_aside: dict[Hashable, str] = {}
    for role, given in (("target", y), ("group", group), ("time", time)):
        if given is not None:
            roles[role], name = columns.role(given, role)
            if set_aside.get(name) == "the target column":
                raise ValueError(f"{name!r} cannot be both the target and the {role} column.")
            if name is not None:
                set_aside[name] = f"the {role} column"
    names = [name for name in columns.names if set_aside.get(name) != "the target column"]
    set_aside |= {name: "dropped" for name in columns.find(drop, "drop") if name not in set_aside}
    kept = columns.find(keep, "keep")
    for name in kept:
        if set_aside.get(name) in ("dropped", "the target column"):
            raise ValueError(f"keep (--keep) names {name!r}, which is {set_aside[name]}.")
        set_aside.pop(name, None)

    table = columns.without(set_aside)
    for role, series in roles.items():
        check_length(table, len(series), "y" if role == "target" else role)
    found = find_identifiers(table)
    ids = dict(zip(table.names(list(found)), found.items(), strict=True))
    ids = {name: entry for name, entry in ids.items() if name not in kept}
    set_aside |= {name: reason for name, (_, reason) in ids.items()}
    table = table.take_columns(np.delete(np.arange(table.n_columns), [j for j, _ in ids.values()]))
    if not table.n_columns:
        raise ValueError(f"No column is left to choose from: {listing(ids)} only name the rows.")

    rows, notes = np.arange(table.n_rows), list[str]()
    if y is not None:
        table, rows, notes = _with_target(table, roles["target"], task)
    ties = (roles[role].iloc[rows] if role in roles else None for role in ("group", "time"))
    design = as_design(None, table, *ties)
    return Problem(table, design, rows, names, kept, set_aside, list(ids), roles, notes)


def _with_target(table: Table, labels: pd.Series, task: str) -> tuple[Table, Ints, list[str]]:
    rows, notes = np.flatnonzero(labels.notna()), []
    if not len(rows):
        raise ValueError(f"The target {labels.name!r} is missing in every row.")
    if len(rows) < table.n_rows:
        notes.append(f"Left out {table.n_rows - len(rows):,} row(s) without a label.")
        table = table.take_rows(rows)
    target = as_target(labels.iloc[rows], task)
    target.check_varies()
    return replace(table, target=target), rows, notes


class Columns:
    """A frame's or a matrix's columns by name, before any is converted."""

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
        # `select(df, df["status"] == "ill")` must not find the answer among the candidates. A
        # number, though, is any series' name by default, so there the values must match too.
        name = series.name
        if self.frame is not None and name in self.names:
            is_same = np.array_equal(self._series(name), series)
            return series, name if is_same or isinstance(name, str) else None
        return series, None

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
