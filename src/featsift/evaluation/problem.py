"""The user's table with each column's role settled: target, group, time, id or candidate."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.folds import Fold, given_folds, is_count, make_folds, with_ties
from featsift.evaluation.together.find import Together, find_together
from featsift.evaluation.together.keys import date_keys, outside_keys
from featsift.evaluation.together.subjects import Key
from featsift.runtime.arrays import Ints, Mask
from featsift.table.column import as_series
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
    for all the sample's rows. `together` tells of rows that were found to belong together, and
    `dates` has the columns that could put them in order.
    """

    sample: Sample
    table: Table
    keep: list[Hashable] = field(default_factory=list)
    set_aside: dict[Hashable, Aside | IdKind] = field(default_factory=dict)
    roles: dict[str, pd.Series] = field(default_factory=dict)
    n_unlabelled: int = 0
    together: Together = field(default_factory=Together)
    normalization: Normalization | None = None
    dates: list[Key] = field(default_factory=list)

    @property
    def identifiers(self) -> list[Hashable]:
        return [name for name, reason in self.set_aside.items() if isinstance(reason, IdKind)]

    @property
    def input_names(self) -> list[Hashable]:
        """The columns of X, without the target."""
        return [n for n in self.sample.source.names if self.set_aside.get(n) is not Aside.TARGET]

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

    def folds(self, cv: Any, seed: int) -> list[Fold]:
        """From a count of folds, a splitter, or pairs of positions among the user's rows."""
        if is_count(cv):
            return make_folds(self.table.rows, int(cv), seed)
        if self.sample.whole is not None and not hasattr(cv, "split"):
            raise ValueError("On a Dask table, cv must be a number of folds or a splitter.")
        is_labelled, group = _is_labelled(self.roles["target"]), self.roles.get("group")
        places = np.flatnonzero(is_labelled)
        groups = None if group is None else group.iloc[places]
        return given_folds(cv, self.table.rows, groups, places, len(is_labelled))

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
    seeks_together: bool = True,
    **ties: Any,
) -> Problem:
    """`y` and the `ties`, `group` and `time`, are each a column's name, or a value per row."""
    sample = as_source(X).sample({"target": y, **ties}, task, skips_unlabelled=True)
    return _together(sample, lambda each: _pose(each, keep, drop, normalize), seeks_together)


def prepare_as_given(X: Any, y: Any, groups: Any, task: str, seeks_together: bool) -> Problem:
    """For a transformer, to which every column is a candidate and a missing label an error."""
    sample = as_source(X).sample({"target": y, "group": groups}, task, skips_unlabelled=False)
    return _together(sample, _pose_as_given, seeks_together, spares_columns=True)


def _pose_as_given(sample: Sample) -> Problem:
    table = sample.source.table(sample.roles["target"], sample.task)
    table.y.check_varies()
    table = with_ties(table, sample.source.given, group=sample.roles["group"])
    roles = {"target": pd.Series(np.zeros(table.n_rows))}
    if sample.roles["group"] is not None:
        roles["group"] = as_series(sample.roles["group"], "groups")
    return Problem(sample, table, roles=roles)


def _together(
    sample: Sample, pose: Callable[[Sample], Problem], seeks: bool, spares_columns: bool = False
) -> Problem:
    """The problem, with the groups and the order that its rows turn out to have."""
    problem = pose(sample)
    if not seeks or "target" not in problem.roles or "group" in problem.roles:
        return problem
    found = _search(problem)
    table = found.applied(problem.table)
    if sample.opening is not None and sample.redraw is not None:
        # A spread sample parts neighbours, and rows outside it bring their kin to the ranking.
        found = _with_opening(found, sample.opening, pose)
        names = problem.table.names() if found.subject is None else [found.subject.name]
        is_keyed = found.subject is not None and names[0] in sample.source.names
        if found.times is None and (is_keyed or (found.has_copies and not found.has_near_copies)):
            roles, problem = problem.roles, pose(sample.redraw(names))
            table = problem.table
            problem = replace(problem, roles={role: problem.roles[role] for role in roles})
        elif found:  # No key tells the kin apart, so the sample's own folds are ranked.
            problem = replace(problem, sample=replace(sample, rest=None))
            if found.times is not None and table.rows.times is None:
                table = table.with_rows(times=np.arange(table.n_rows, dtype=np.float64))
    key = None if spares_columns else found.subject
    if key and key.is_label and key.name in table.names():
        problem.set_aside[key.name] = IdKind.SUBJECT
        table = _without(table, [key.name])
    return replace(problem, table=table, together=found)


def _search(problem: Problem) -> Together:
    rows = np.flatnonzero(_is_labelled(problem.roles["target"]))
    ruled_out = map(problem.aside_as, (Aside.DROPPED, Aside.ANNOTATION))
    outside = outside_keys(problem.sample.source, chain(problem.identifiers, *ruled_out), rows)
    return find_together(problem.table, outside, problem.keep, problem.dates)


def _with_opening(found: Together, opening: Sample, pose: Callable[[Sample], Problem]) -> Together:
    try:
        problem = pose(opening)
    except ValueError:  # In a sorted file the first rows have one class, and any target will do.
        n_rows = opening.source.given.shape[0]
        noise = np.random.default_rng(0).random(n_rows)
        problem = pose(replace(opening, roles=opening.roles | {"target": noise}, task="regression"))
    return found.merged(_search(problem))


def _without(table: Table, names: Collection[Hashable]) -> Table:
    left = [j for j, name in enumerate(table.names()) if name not in names]
    if not left:
        raise ValueError(f"No column is left to choose from: {listing(names)} only name the rows.")
    return table.take_columns(left)


def _is_labelled(labels: pd.Series) -> Mask:
    return np.asarray(labels.notna())


def _pose(sample: Sample, keep: Any, drop: Any, normalize: str | None) -> Problem:
    source = sample.source
    kept = source.find(keep, "keep")
    roles, set_aside = _assign_roles(source, sample.roles, kept, drop)
    table = source.without(set_aside)
    for role, series in roles.items():
        check_length(table, len(series), "y" if role == "target" else role)
    ids = _named_ids(table)
    if sample.opening is not None:  # A counter rises by one only in rows that follow each other.
        in_order = _named_ids(sample.opening.source.without(set_aside)).items()
        ids |= {name: kind for name, kind in in_order if kind.counts_rows}
    ids = {name: kind for name, kind in ids.items() if name not in kept}
    table, normalization = normalized(table, sample, normalize, ids)

    n_rows, rows = table.n_rows, np.arange(table.n_rows)
    if "target" in roles:
        table, rows = _with_target(table, roles["target"], sample.task)
    if faint := set(faint_columns(table, normalization, rows)).difference(kept, ids):
        set_aside |= {name: Aside.FAINT for name in table.names() if name in faint}
        table = _without(table, faint)
    table = with_ties(table, None, **{r: roles[r].iloc[rows] for r in _TIES if r in roles})
    table = _without(table, ids) if ids else table
    return Problem(
        sample,
        table,
        kept,
        set_aside | ids,
        roles,
        n_unlabelled=sample.n_unlabelled + n_rows - len(rows),
        normalization=normalization,
        dates=date_keys(source, table, rows),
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
    rows = np.flatnonzero(_is_labelled(labels))
    if not len(rows):
        raise ValueError(f"The target {labels.name!r} is missing in every row.")
    if len(rows) < table.n_rows:
        table = table.take_rows(rows)
    target = as_target(labels.iloc[rows], task, table)
    target.check_varies()
    return table.with_rows(target=target), rows
