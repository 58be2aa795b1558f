"""The user's table with each column's role settled: target, group, time, id or candidate."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.files.names import listing
from featsift.runtime.arrays import Ints
from featsift.study.columns import Columns
from featsift.study.repeats import find_copies, find_subjects
from featsift.table.convert import (
    check_length,
    is_lazy,
)
from featsift.table.identifiers import find_identifiers
from featsift.table.scaling import clip_columns
from featsift.table.table import Table
from featsift.table.target import as_target
from featsift.validation.folds import Design, as_design

_TIES = ("group", "time")
_TOGETHER = "so they are never split between folds"
_TARGET = "the target column"
_NAMESAKE = "has the name of the series given as the target"


@dataclass(frozen=True)
class Problem:
    """`table` holds the candidate columns, on the input's labelled rows.

    `names` lists the input's columns but the target; those in `set_aside` are no candidates.
    `roles` holds the target, and any group and time, for all the input's rows.
    If rows were found to repeat each other, those that match in `repeats_by` form a group.
    """

    table: Table
    design: Design
    names: list[Hashable]
    keep: list[Hashable]
    set_aside: dict[Hashable, str]
    identifiers: list[Hashable]
    roles: dict[str, pd.Series]
    notes: list[str]
    repeats_by: list[Hashable]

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
    known_ids: dict[Hashable, str] | None = None,
) -> Problem:
    """`y`, `group` and `time` are each a column's name, or a value per row.

    `known_ids` gives a reason for each id that these rows alone would not show to be one.
    """
    if is_lazy(X):
        raise ValueError("This needs its table in memory: pass X.compute(), or a sample of it.")
    columns = Columns(X)
    kept = columns.find(keep, "keep")
    roles, set_aside = _assign_roles(
        columns, {"target": y, "group": group, "time": time}, kept, drop
    )
    names = [name for name in columns.names if set_aside.get(name) != _TARGET]
    notes = [
        f"Set aside {name!r}, which {reason}. To use it, rename the series."
        for name, reason in set_aside.items()
        if reason == _NAMESAKE
    ]
    table = columns.without(set_aside)
    for role, series in roles.items():
        check_length(table, len(series), "y" if role == "target" else role)
    found = find_identifiers(table)
    ids = {name: found[j] for j, name in zip(found, table.names(list(found)), strict=True)}
    ids = {name: reason for name, reason in (ids | (known_ids or {})).items() if name not in kept}

    rows = np.arange(table.n_rows)
    if y is not None:
        table, rows = _with_target(table, roles["target"], task, notes)
    design = as_design(None, table, *(roles[r].iloc[rows] if r in roles else None for r in _TIES))
    repeats_by: list[Hashable] = []
    seeks_repeats = y is not None and roles.keys().isdisjoint(_TIES)
    if seeks_repeats and (subjects := find_subjects(table, kept)):
        (name,), design = table.names([subjects[0]]), Design(subjects[1])
        ids[name], repeats_by = "id: its rows share their target", [name]
        notes.append(f"Rows with the same {name!r} share their target, {_TOGETHER}.")
    if ids:
        table = table.take_columns([j for j, name in enumerate(table.names()) if name not in ids])
    if not table.n_columns:
        raise ValueError(f"No column is left to choose from: {listing(ids)} only name the rows.")
    if seeks_repeats and design.groups is None and (copies := find_copies(table)) is not None:
        design, repeats_by = Design(copies), table.names()
        notes.append(f"{table.n_rows - copies.max() - 1:,} row(s) repeat another, {_TOGETHER}.")
    return Problem(table, design, names, kept, set_aside | ids, list(ids), roles, notes, repeats_by)


def _assign_roles(
    columns: Columns, given: dict[str, Any], kept: list[Hashable], drop: Any
) -> tuple[dict[str, pd.Series], dict[Hashable, str]]:
    """Each role's values, and the reason for each column that the user's options rule out."""
    roles: dict[str, pd.Series] = {}
    set_aside: dict[Hashable, str] = {}
    for role, source in given.items():
        if source is None:
            continue
        roles[role], name = columns.role(source, role)
        if set_aside.get(name) == _TARGET:
            raise ValueError(f"{name!r} cannot be both the target and the {role} column.")
        if name is not None:
            set_aside[name] = f"the {role} column"
    for name in columns.find(drop, "drop"):
        set_aside.setdefault(name, "dropped")
    # `select(df, df["status"] == "ill")` must not find the answer among the candidates.
    namesake = roles["target"].name if "target" in roles else None
    if isinstance(namesake, str) and namesake in columns.names:
        set_aside.setdefault(namesake, _NAMESAKE)
    for name in kept:
        if (reason := set_aside.pop(name, None)) in ("dropped", _TARGET):
            raise ValueError(f"keep (--keep) names {name!r}, which is {reason}.")
    return roles, set_aside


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
