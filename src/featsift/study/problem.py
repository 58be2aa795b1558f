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
from featsift.study.repeats import find_copies, find_subjects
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
from featsift.table.scaling import clip_columns
from featsift.table.table import Table, column_names
from featsift.table.target import as_target
from featsift.validation.folds import Design, as_design

_TIES = ("group", "time")
_TOGETHER = "so they are never split between folds"
_NAMESAKE = "has the name of the series given as the target"


@dataclass(frozen=True)
class Problem:
    """`table` holds the candidate columns, on the input's labelled rows.

    `names` lists the input's columns but the target; those in `set_aside` are no candidates.
    `roles` holds the target, and any group and time, for all the input's rows.
    """

    table: Table
    design: Design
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

    def with_tame_target(self) -> "Problem":
        """One wild amount, such as a mistyped 999, would decide every model and every score."""
        target = self.table.y
        if target.classes is not None:
            return self
        tamed = target.values.copy()
        clip_columns(tamed[None])
        if not (wild := target.values[tamed != target.values].tolist()):
            return self
        note = (
            f"{target.title} has wild values, which count as its usual extremes: {listing(wild)}."
        )
        table = replace(self.table, target=replace(target, values=tamed))
        return replace(self, table=table, notes=[*self.notes, note])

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
    kept, notes = columns.find(keep, "keep"), []
    # `select(df, df["status"] == "ill")` must not find the answer among the candidates.
    namesake = roles["target"].name if y is not None else None
    if (
        isinstance(namesake, str)
        and namesake in columns.names
        and namesake not in [*set_aside, *kept]
    ):
        set_aside[namesake] = _NAMESAKE
        notes.append(f"Set aside {namesake!r}, which {_NAMESAKE}. To use it, rename the series.")
    names = [name for name in columns.names if set_aside.get(name) != "the target column"]
    set_aside |= {name: "dropped" for name in columns.find(drop, "drop") if name not in set_aside}
    for name in kept:
        if set_aside.get(name) in ("dropped", "the target column"):
            raise ValueError(f"keep (--keep) names {name!r}, which is {set_aside[name]}.")
        set_aside.pop(name, None)

    table = columns.without(set_aside)
    for role, series in roles.items():
        check_length(table, len(series), "y" if role == "target" else role)
    found = find_identifiers(table)
    ids = {name: found[j] for j, name in zip(found, table.names(list(found)), strict=True)}
    ids = {name: reason for name, reason in ids.items() if name not in kept}

    rows = np.arange(table.n_rows)
    if y is not None:
        table, rows = _with_target(table, roles["target"], task, notes)
    design = as_design(None, table, *(roles[r].iloc[rows] if r in roles else None for r in _TIES))
    seeks_repeats = y is not None and roles.keys().isdisjoint(_TIES)
    if seeks_repeats and (subjects := find_subjects(table, kept)):
        (name,), design = table.names([subjects[0]]), Design(subjects[1])
        ids[name] = "id: its rows share their target"
        notes.append(f"Rows with the same {name!r} share their target, {_TOGETHER}.")
    if ids:
        table = table.take_columns([j for j, name in enumerate(table.names()) if name not in ids])
    if not table.n_columns:
        raise ValueError(f"No column is left to choose from: {listing(ids)} only name the rows.")
    if seeks_repeats and design.groups is None and (copies := find_copies(table)) is not None:
        design = Design(copies)
        notes.append(f"{table.n_rows - copies.max() - 1:,} row(s) repeat another, {_TOGETHER}.")
    return Problem(table, design, names, kept, set_aside | ids, list(ids), roles, notes)


def _with_target(
    table: Table, labels: pd.Series, task: str, notes: list[str]
) -> tuple[Table, Ints]:
    """The table on its labelled rows, and those rows."""
    rows = np.flatnonzero(labels.notna())
    if not len(rows):
        raise ValueError(f"The target {labels.name!r} is missing in every row.")
    if len(rows) < table.n_rows:
        notes.append(f"Left out {table.n_rows - len(rows):,} row(s) without a label.")
        table = table.take_rows(rows)
    target = as_target(labels.iloc[rows], task)
    target.check_varies()
    return replace(table, target=target), rows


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
