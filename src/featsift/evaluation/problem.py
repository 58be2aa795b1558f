"""The user's table with each column's role settled: target, group, time, id or candidate."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.folds import with_ties
from featsift.evaluation.repeats import Repeats, find_copies, find_subjects
from featsift.runtime.arrays import Ints
from featsift.table.convert import check_length
from featsift.table.counts import Normalization, faint_columns, normalized
from featsift.table.identifiers import IdKind, find_identifiers
from featsift.table.names import listing
from featsift.table.source import Sample, Source, as_source
from featsift.table.table import Table
from featsift.table.targets.kinds import as_target

_TIES = ("group", "time")


class Aside(StrEnum):
    """Why the user's options rule a column out, in the words of `summary()`."""

    TARGET = "the target column"
    GROUP = "the group column"
    TIME = "the time column"
    DROPPED = "dropped"
    ANNOTATION = "describes the samples"
    FAINT = "too few counts to be free of depth"
    NAMESAKE = "has the name of the series given as the target"


@dataclass(frozen=True)
class Problem:
    """`table` holds the candidate columns, on the labelled rows of the `sample`.

    The columns in `set_aside` are no candidates. `roles` holds the target, and any group and time,
    for all the sample's rows. `repeats` tells of rows that were found to belong together.
    """

    sample: Sample
    table: Table
    keep: list[Hashable] = field(default_factory=list)
    set_aside: dict[Hashable, Aside | IdKind] = field(default_factory=dict)
    roles: dict[str, pd.Series] = field(default_factory=dict)
    n_unlabelled: int = 0
    repeats: Repeats | None = None
    normalization: Normalization | None = None

    @property
    def identifiers(self) -> list[Hashable]:
        return [name for name, reason in self.set_aside.items() if isinstance(reason, IdKind)]

    def aside_as(self, reason: Aside) -> list[Hashable]:
        return [name for name, its_reason in self.set_aside.items() if its_reason is reason]

    @property
    def whole(self) -> Table:
        """The candidates on all the rows."""
        return self._candidates(self.sample.whole) or self.table

    @property
    def rest(self) -> Table | None:
        """The candidates on the rows that the sample left out, if there are any."""
        return self._candidates(self.sample.rest)

    def _candidates(self, table: Table | None) -> Table | None:
        return table and table.only(table.locate(self.table.names(), "X"))


def prepare(
    X: Any,
    y: Any,
    *,
    keep: Any = None,
    drop: Any = None,
    task: str = "auto",
    normalize: str | None = "auto",
    **ties: Any,
) -> Problem:
    """`y` and the `ties`, `group` and `time`, are each a column's name, or a value per row."""
    sample = as_source(X).sample({"target": y, **ties}, task, skips_unlabelled=True)
    return _with_repeats_apart(_pose(sample, keep, drop, {}, normalize), drop)


def prepare_as_given(X: Any, y: Any, groups: Any, task: str) -> Problem:
    """For a transformer, to which every column is a candidate and a missing label an error."""
    sample = as_source(X).sample({"target": y, "group": groups}, task, skips_unlabelled=False)
    table = sample.source.table(sample.roles["target"], sample.task)
    table.y.check_varies()
    return Problem(sample, with_ties(table, sample.source.given, group=sample.roles["group"]))


def _with_repeats_apart(problem: Problem, drop: Any) -> Problem:
    """Rows outside the sample may hold its subjects or copies too, and would reach the ranking."""
    if problem.sample.redraw is None or problem.repeats is None:
        return problem
    sample = problem.sample.redraw(problem.repeats.columns)
    apart = _pose(sample, problem.keep, drop, problem.set_aside)
    return replace(apart, roles={"target": apart.roles["target"]}, repeats=problem.repeats)


def _pose(
    sample: Sample,
    keep: Any,
    drop: Any,
    known: dict[Hashable, Aside | IdKind],
    normalize: str | None = None,
) -> Problem:
    source = sample.source
    kept = source.find(keep, "keep")
    roles, set_aside = _assign_roles(source, sample.roles, kept, drop)
    set_aside |= known
    table = source.without(set_aside)
    for role, series in roles.items():
        check_length(table, len(series), "y" if role == "target" else role)
    ids = _named_ids(table)
    if sample.opening is not None:  # A counter rises by one only in rows that follow each other.
        in_order = _named_ids(sample.opening.without(set_aside)).items()
        ids |= {name: kind for name, kind in in_order if kind.counts_rows}
    ids = {name: kind for name, kind in ids.items() if name not in kept}
    table, normalization = normalized(table, sample, normalize, ids)

    n_rows, rows = table.n_rows, np.arange(table.n_rows)
    if "target" in roles:
        table, rows = _with_target(table, roles["target"], sample.task)
    if faint := set(faint_columns(table, normalization, rows)).difference(kept, ids):
        set_aside |= {name: Aside.FAINT for name in table.names() if name in faint}
        table = table.take_columns([j for j, name in enumerate(table.names()) if name not in faint])
    table = with_ties(table, None, **{r: roles[r].iloc[rows] for r in _TIES if r in roles})
    seeks_repeats = roles.keys() == {"target"}
    repeats = find_subjects(table, kept) if seeks_repeats else None
    if repeats:
        ids[repeats.columns[0]] = IdKind.SUBJECT
    if ids:
        table = table.take_columns([j for j, name in enumerate(table.names()) if name not in ids])
    if not table.n_columns:
        raise ValueError(f"No column is left to choose from: {listing(ids)} only name the rows.")
    if seeks_repeats and (repeats := repeats or find_copies(table)):
        table = table.with_rows(groups=repeats.groups)
    n_unlabelled = sample.n_unlabelled + n_rows - len(rows)
    return Problem(
        sample, table, kept, set_aside | ids, roles, n_unlabelled, repeats, normalization
    )


def _named_ids(table: Table) -> dict[Hashable, IdKind]:
    found = find_identifiers(table)
    return dict(zip(table.names(list(found)), found.values(), strict=True))


def _assign_roles(
    source: Source, given: dict[str, Any], kept: list[Hashable], drop: Any
) -> tuple[dict[str, pd.Series], dict[Hashable, Aside | IdKind]]:
    """Each role's values, and the reason for each column that the user's options rule out."""
    roles: dict[str, pd.Series] = {}
    set_aside: dict[Hashable, Aside | IdKind] = {}
    for role, values in given.items():
        if values is None:
            continue
        roles[role], name = source.role(values, role)
        if set_aside.get(name) is Aside.TARGET:
            raise ValueError(f"{name!r} cannot be both the target and the {role} column.")
        if name is not None:
            set_aside[name] = Aside[role.upper()]
    for name in source.find(drop, "drop"):
        set_aside.setdefault(name, Aside.DROPPED)
    # `select(df, df["status"] == "ill")` must not find the answer among the candidates.
    namesake = roles["target"].name if "target" in roles else None
    if isinstance(namesake, str) and namesake in source.names:
        set_aside.setdefault(namesake, Aside.NAMESAKE)
    for name in source.assay.annotations if source.assay else ():
        set_aside.setdefault(name, Aside.ANNOTATION)
    for name in kept:
        if (reason := set_aside.pop(name, None)) in (Aside.DROPPED, Aside.TARGET):
            raise ValueError(f"keep (--keep) names {name!r}, which is {reason}.")
    return roles, set_aside


def _with_target(table: Table, labels: pd.Series, task: str) -> tuple[Table, Ints]:
    """The table on its labelled rows, and those rows."""
    rows = np.flatnonzero(labels.notna())
    if not len(rows):
        raise ValueError(f"The target {labels.name!r} is missing in every row.")
    if len(rows) < table.n_rows:
        table = table.take_rows(rows)
    target = as_target(labels.iloc[rows], task)
    target.check_varies()
    return table.with_rows(target=target), rows
