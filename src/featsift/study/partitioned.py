"""`select` on a Dask table: the workers rank, and a sample that they left out is scored here."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from featsift.methods.auto.selector import Auto
from featsift.methods.base import Selector
from featsift.methods.information.selectors import MRMR
from featsift.methods.names import method_title
from featsift.methods.select_cv import fit_fold
from featsift.runtime.tasks import run_tasks
from featsift.study.columns import Columns
from featsift.study.nested import N_FOLDS, Procedure
from featsift.study.problem import Problem, prepare
from featsift.study.result import Selection
from featsift.study.stability import frequencies, nogueira_index
from featsift.table.convert import as_table, is_lazy, take_columns
from featsift.table.identifiers import find_identifiers
from featsift.table.partitioned import PartitionedTable, as_partitioned
from featsift.table.partitions import Part
from featsift.table.table import Table
from featsift.validation.holdout import hold_out, row_hashes
from featsift.validation.metrics import metric_title

_FIRST_ROWS = 1000


@dataclass(frozen=True)
class Sampled:
    """`problem` is posed on the sample `X`. `whole` and `rest` have the same columns, on Dask.

    Without a `rest`, the sample is the whole table.
    """

    X: Any
    problem: Problem
    whole: PartitionedTable
    rest: PartitionedTable | None

    def suited(self, selector: Selector) -> Selector:
        """The selector, or mRMR in place of the default method, which needs the rows in memory."""
        if self.rest is None or not isinstance(selector, Auto):
            return selector
        self.problem.notes.append("On a Dask table of this size, the method 'auto' is 'mrmr'.")
        return MRMR(cast(int, selector.k), n_jobs=selector.n_jobs)

    def for_ranking(self, selector: Selector) -> Problem:
        """The problem on all rows."""
        if self.rest is None and not selector.takes_partitions:
            return self.problem
        return replace(self.problem, table=self.whole)

    def select(
        self, procedure: Procedure, run: Callable[[Any, Problem, Procedure], Selection]
    ) -> Selection:
        """`run` is the job in memory. It is given rankings that are made already."""
        if self.rest is None:
            self.problem.notes.append("The table is small, so all its rows were used in memory.")
            return run(self.X, self.problem, procedure)
        sample, n_rows = self.problem.table, self.whole.n_rows
        unseen, final = procedure.rank(self.rest), procedure.rank(self.whole)
        ranked = _Ranked(**vars(procedure), unseen=unseen, final=final, n_rows=sample.n_rows)
        result = run(self.X, self.problem, ranked)
        whole = self.for_ranking(final).describe()
        notes = [note for note in result.notes if note != self.problem.describe()]
        notes += [
            whole,
            f"The score comes from a sample of {sample.n_rows:,} rows, with a ranking made on "
            f"{self.rest.n_rows:,} other rows. The checks, frequencies and reduced table come from "
            "that sample too.",
        ]
        return replace(
            self._with_stability(result, procedure),
            notes=notes,
            methods=self._describe(whole, procedure),
            data={**result.data, "n_rows": n_rows, "sample_rows": sample.n_rows},
        )

    def _with_stability(self, result: Selection, procedure: Procedure) -> Selection:
        """One ranking served every fold, which would pass for perfect stability."""
        table = self.problem.table
        folds = self.problem.design.folds(table.y, N_FOLDS, procedure.seed)
        fits = run_tasks(fit_fold, (table, procedure.selector, [{}]), folds)
        shares = frequencies([fitted.top(result.k) for (fitted,) in fits], table.n_columns)
        columns = result.summary()
        columns["frequency"] = columns["feature"].map(dict(zip(table.names(), shares, strict=True)))
        free = np.delete(shares, table.locate(self.problem.keep, "keep"))
        return replace(result, _columns=columns, stability=nogueira_index(free, len(folds)))

    def _describe(self, whole: str, procedure: Procedure) -> str:
        judge = procedure.judge
        choice = (
            f"The number of columns, at most {procedure.most}, was the smallest within one "
            "standard error of the best, and was chosen anew in each fold. "
        )
        return (
            f"{whole} Columns were ranked by {method_title(procedure.selector)} on all rows. For "
            f"the score they were ranked again without a sample of {self.problem.table.n_rows:,} "
            f"rows, on which {judge.model.description} was cross-validated by "
            f"{metric_title(judge.metric.name)}, in {self.problem.design.describe()} (seed "
            f"{procedure.seed}). {choice * procedure.tunes_k}Frequencies and stability come from "
            "rankings of parts of the sample, so they understate those of the whole table."
        )


@dataclass(frozen=True)
class _Ranked(Procedure):
    """Any part of the sample gets the ranking that saw none of it, and all of it the final one."""

    unseen: Selector
    final: Selector
    n_rows: int

    def rank(self, table: Table) -> Selector:
        return self.final if table.n_rows == self.n_rows else self.unseen


def take_sample(
    X: Any,
    y: Any,
    *,
    group: Any = None,
    time: Any = None,
    keep: Any = None,
    drop: Any = None,
    task: str = "auto",
) -> Sampled:
    """`prepare` for a Dask frame or array. `group` and `time` must name its columns."""
    columns = Columns(X)
    ties = {role: _name(columns, given, role) for role, given in (("group", group), ("time", time))}
    if np.isscalar(y):
        (name,) = columns.find([y], "target")
        y = X[:, columns.names.index(name)] if columns.frame is None else X[name]
    else:
        name = getattr(y, "name", None) if hasattr(y, "index") else None
    table = as_partitioned(X, y, task, skip_unlabelled=True)
    table.y.check_varies()
    by_group, by_time = (None if t is None else columns.names.index(t) for t in ties.values())
    sample, rest = hold_out(table, by_group, by_time)

    def pose(sample: Part, **roles: Any) -> Problem:
        labels = name if columns.frame is None and name in columns.names else sample.y.rename(name)
        return prepare(sample.X, labels, **roles, keep=keep, task=table.y.task)

    problem = pose(sample, **ties, drop=drop)
    if rest is not None and (counters := _counters(problem.table, table)):
        problem = pose(sample, **ties, drop=drop, known_ids=counters)  # They hid any copies.
    if rest is not None and problem.repeats_by:
        # The other rows hold the sample's subjects or copies too, and the ranking would see them.
        alike = table.locate(problem.repeats_by, "X").tolist()
        sample, rest = hold_out(table, alike=alike)
        apart = pose(sample, group=row_hashes(alike, sample), drop=list(problem.set_aside))
        problem = replace(
            apart,
            set_aside=apart.set_aside | problem.set_aside,
            identifiers=[*problem.identifiers, *apart.identifiers],
            roles={"target": apart.roles["target"]},
            notes=problem.notes,
        )
    if table.n_unlabelled:
        problem.notes.append(f"Left out {table.n_unlabelled:,} row(s) without a label.")
    candidates = table.locate(problem.table.names(), "X")
    return Sampled(
        sample.X, problem, table.narrowed(candidates), rest and rest.narrowed(candidates)
    )


def _name(columns: Columns, given: Any, role: str) -> Hashable | None:
    if given is None:
        return None
    if is_lazy(given) and given.name in columns.names:
        given = given.name
    if not np.isscalar(given):
        raise ValueError(f"On a Dask table, {role} must be the name of one of its columns.")
    return columns.find([given], role)[0]


def _counters(candidates: Table, table: PartitionedTable) -> dict[Hashable, str]:
    """A row counter rises by one only in rows that follow each other, which a sample's do not."""
    first_rows = table.first_rows(_FIRST_ROWS)
    first = as_table(take_columns(first_rows, table.locate(candidates.names(), "X").tolist()))
    names = candidates.names()
    found = find_identifiers(first).items()
    return {names[j]: reason for j, reason in found if reason.startswith("row counter")}
