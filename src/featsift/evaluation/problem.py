"""The user's table with each column's role settled: target, covariate, id, candidate and so on."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.folds import Fold, given_folds, is_count, make_folds, with_ties
from featsift.evaluation.outcome import as_outcome, split_outcome
from featsift.evaluation.roles import Aside, Named, assign_roles, blocks_among, with_whole_blocks
from featsift.evaluation.together.find import Together, find_together
from featsift.evaluation.together.keys import date_keys, outside_keys
from featsift.evaluation.together.subjects import Key
from featsift.methods.roles import listed
from featsift.models.covariates import as_covariates, check_something_is_left
from featsift.runtime.arrays import Mask
from featsift.table.column import as_series
from featsift.table.convert import as_table, check_length, is_lazy
from featsift.table.counts import Normalization, normalized, thinned
from featsift.table.depth import even_depths, share_explained
from featsift.table.identifiers import IdKind, find_identifiers
from featsift.table.names import listing
from featsift.table.source import Sample, as_source
from featsift.table.table import Table
from featsift.table.weights import as_weights, moderated

__all__ = ["Aside", "Problem", "prepare", "prepare_as_given"]

_TIES = ("group", "time")


@dataclass(frozen=True)
class Problem:
    """`table` holds the candidate columns, on those rows of the `sample` that are `used`.

    The columns in `set_aside` are no candidates. For all the sample's rows, `targets` has each
    target, and `roles` the first as "target", with any "event", "weight", "group" and "time".
    `together` tells of rows that were found to belong together, and `dates` has the columns that
    could put them in order. If reads were dropped from `table`, `unthinned` still has them, and
    `reads_kept` is the share left.
    """

    sample: Sample
    table: Table
    used: Mask
    keep: list[Hashable] = field(default_factory=list)
    set_aside: dict[Hashable, Aside | IdKind] = field(default_factory=dict)
    roles: dict[str, pd.Series] = field(default_factory=dict)
    n_unlabelled: int = 0
    together: Together = field(default_factory=Together)
    normalization: Normalization | None = None
    dates: list[Key] = field(default_factory=list)
    targets: list[pd.Series] = field(default_factory=list)
    blocks: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    n_weightless: int = 0
    unthinned: Table | None = None
    reads_kept: float = 1.0

    @property
    def covariates(self) -> list[Hashable]:
        found = self.table.rows.covariates
        return [] if found is None else list(found.names)

    @property
    def selector_roles(self) -> dict[str, Any]:
        """A selector's parameters for this table, whose rows bring the covariates."""
        return {"keep": self.keep or None, "adjust": None, "blocks": self.blocks or None}

    @property
    def identifiers(self) -> list[Hashable]:
        return [name for name, reason in self.set_aside.items() if isinstance(reason, IdKind)]

    @property
    def input_names(self) -> list[Hashable]:
        """The columns of X, without the target."""
        outcomes = Aside.TARGET, Aside.EVENT
        return [n for n in self.sample.source.names if self.set_aside.get(n) not in outcomes]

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
        places, group = np.flatnonzero(self.used), self.roles.get("group")
        groups = None if group is None else group.iloc[places]
        return given_folds(cv, self.table.rows, groups, places, len(self.used))

    def _candidates(self, table: Table | None) -> Table | None:
        return table and table.only(table.locate(self.table.names(), "X"))


def prepare(
    X: Any,
    y: Any,
    *,
    keep: Any = None,
    drop: Any = None,
    adjust: Any = None,
    blocks: Any = None,
    event: Any = None,
    weight: Any = None,
    task: str = "auto",
    normalize: str | None = "auto",
    seeks_together: bool = True,
    **ties: Any,
) -> Problem:
    """`y`, `event`, `weight` and the `ties`, `group` and `time`, are each a column's name, or a
    value per row. Several targets are a list of names, or a frame.
    """
    source, named = as_source(X), Named(keep, drop, adjust, blocks)
    roles = {"target": y, "event": event, "weight": weight, **ties}
    if is_lazy(X):
        roles["target"] = _only_target(X, roles, named, task)
    sample = source.sample(roles, task, skips_unlabelled=True)
    problem = _together(sample, lambda each: _pose(each, named, normalize), seeks_together)
    return _at_even_depth(problem)


def _at_even_depth(problem: Problem) -> Problem:
    """This follows the search for copies of rows, which would differ once they are thinned."""
    table, normalization = problem.table, problem.normalization
    if normalization is None or table.rows.target is None:
        return problem
    totals = normalization.totals[problem.used]
    if not share_explained(totals, table.y):
        return problem
    depths = even_depths(totals, table.rows)
    even = thinned(table, normalization.shares, totals, depths)
    return replace(problem, table=even, unthinned=table, reads_kept=depths.sum() / totals.sum())


def prepare_as_given(
    X: Any, y: Any, groups: Any, weights: Any, adjust: Any, task: str, seeks_together: bool
) -> Problem:
    """For a transformer, to which every column is a candidate and a missing label an error."""
    roles = {"target": y, "group": groups, "weight": weights}
    if is_lazy(X):
        _only_target(X, roles, Named(adjust=adjust), task)
    sample = as_source(X).sample(roles, task, skips_unlabelled=False)
    return _together(sample, _pose_as_given, seeks_together, spares_columns=True)


def _only_target(X: Any, roles: dict[str, Any], named: Named, task: str) -> Any:
    """Of a Dask table, which can have no other kind of target, and no weights or covariates."""
    targets, event = split_outcome(as_source(X), roles["target"], roles.get("event"))
    asked = {
        "survival": event is not None or task == "survival",
        "counts": task == "count",
        "several targets": len(targets) > 1,
        "weights": roles["weight"] is not None,
        "covariates (adjust)": bool(listed(named.adjust)),
    }
    for what in filter(asked.get, asked):
        raise ValueError(
            f"No method takes {what} on Dask. Give it the rows, or a sample of them, in memory."
        )
    return targets[0] if targets else None


def _pose_as_given(sample: Sample) -> Problem:
    X, given = sample.source.given, sample.roles
    table = with_ties(sample.source.table(given["target"], sample.task), X, group=given["group"])
    roles, used = {"target": pd.Series(np.zeros(table.n_rows))}, np.ones(table.n_rows, bool)
    if given["group"] is not None:
        roles["group"] = as_series(given["group"], "groups")
    if given["weight"] is not None:
        weights = as_weights(given["weight"], X, table, "sample_weight")
        used = weights > 0
        table = table.take_rows(np.flatnonzero(used))
        table = table.with_rows(target=table.y.compact(), weights=moderated(weights[used]))
    table.y.check_varies()
    return Problem(sample, table, used, roles=roles)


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
    in_blocks = chain.from_iterable(problem.blocks.values())
    if key and key.is_label and key.name in table.names() and key.name not in in_blocks:
        problem.set_aside[key.name] = IdKind.SUBJECT
        table = _without(table, [key.name])
    return replace(problem, table=table, together=found)


def _search(problem: Problem) -> Together:
    rows = np.flatnonzero(problem.used)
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


def _pose(sample: Sample, named: Named, normalize: str | None) -> Problem:
    source, found = sample.source, assign_roles(sample.source, sample.roles, named)
    roles, kept = found.values, found.kept
    set_aside: dict[Hashable, Aside | IdKind] = dict(found.set_aside)
    if len(set_aside) == len(source.names):
        raise ValueError("No column is left to choose from: each has a role, or is dropped.")
    table = source.without(set_aside)
    for role, series in roles.items():
        check_length(table, len(series), "y" if role == "target" else role)
    ids = _named_ids(table)
    if sample.opening is not None:  # A counter rises by one only in rows that follow each other.
        in_order = _named_ids(sample.opening.source.without(set_aside)).items()
        ids |= {name: kind for name, kind in in_order if kind.counts_rows}
    ids = {name: kind for name, kind in ids.items() if name not in kept}
    table, normalization = normalized(table, sample, normalize, ids)

    is_labelled = _labelled(found.targets, roles.get("event"), table.n_rows)
    used, weights = is_labelled, None
    if (given := roles.get("weight")) is not None:
        given = given if is_labelled.all() else given.astype(object).where(is_labelled, 0)
        weights = as_weights(given.infer_objects(), None, table, "weight (--weight)")
        used = weights > 0
        weights = moderated(weights[used])
    rows = np.flatnonzero(used)
    table = (table if used.all() else table.take_rows(rows)).with_rows(weights=weights)
    if found.covariates:
        covariates = as_covariates(as_table(source.columns(found.covariates)))
        table = table.with_rows(covariates=covariates.take(rows))
    if found.targets:
        event = roles["event"].iloc[rows] if "event" in roles else None
        targets = [each.iloc[rows] for each in found.targets]
        table = table.with_rows(target=as_outcome(targets, event, weights, sample.task, table))
        table.y.check_varies()
        if found.covariates:
            check_something_is_left(table.rows)
    table = with_ties(table, None, **{r: roles[r].iloc[rows] for r in _TIES if r in roles})
    table = _without(table, ids) if ids else table
    blocks = blocks_among(found.blocks, table.names()) if found.blocks else {}
    return Problem(
        sample,
        table,
        used,
        with_whole_blocks(kept, blocks),
        set_aside | ids,
        roles,
        n_unlabelled=sample.n_unlabelled + int((~is_labelled).sum()),
        normalization=normalization,
        dates=date_keys(source, table, rows),
        targets=found.targets,
        blocks=blocks,
        n_weightless=int(is_labelled.sum()) - len(rows),
    )


def _labelled(targets: list[pd.Series], event: pd.Series | None, n_rows: int) -> Mask:
    """The rows that have every target, and any event."""
    found = np.ones(n_rows, bool)
    for labels in targets if event is None else [*targets, event]:
        if labels.isna().all():
            raise ValueError(f"The target {labels.name!r} is missing in every row.")
        found &= labels.notna().to_numpy()
    if not found.any():
        raise ValueError("No row has a value for all the targets, and any event.")
    return found


def _named_ids(table: Table) -> dict[Hashable, IdKind]:
    found = find_identifiers(table)
    return dict(zip(table.names(list(found)), found.values(), strict=True))
