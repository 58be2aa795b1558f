"""What a selection needs that waits for no choice, and so is worked out beside the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from featsift.diagnostics.likeness import MOST_COMPARED
from featsift.diagnostics.marginal.columns import Marginals
from featsift.evaluation.folds import Fold
from featsift.evaluation.judge import Judge, score_fold
from featsift.evaluation.problem import Problem
from featsift.evaluation.procedure import Procedure
from featsift.jobs.select.provenance import describe_data
from featsift.methods.base import Selector
from featsift.methods.information.selectors import Univariate
from featsift.runtime.arrays import Array, Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.table import Table
from featsift.table.usable import find_flaws

_MOST_BASELINE_CELLS, _ENOUGH_TEST_ROWS = 25_000_000, 40_000


@dataclass(frozen=True)
class Survey:
    """`rankings` are of all the rows. `with_all` has the last folds' scores with every column."""

    rankings: list[Selector]
    with_all: list[float]
    flaws: Array
    by_relevance: Ints
    marginals: Marginals
    data: dict[str, Any]

    @classmethod
    def of(cls, problem: Problem, procedure: Procedure, folds: Sequence[Fold]) -> Self:
        table = problem.table
        rankings = replace(procedure, ranked=None).rank(problem.whole)
        with_all = _score_with_all(table, folds, replace(procedure.judge, n_shuffles=0))
        flaws = find_flaws(table, sees_missing=True)
        by_relevance = Univariate(min(MOST_COMPARED, table.n_columns)).fit(table).order_
        by_relevance = by_relevance[flaws[by_relevance] == 0]
        return cls(
            rankings, with_all, flaws, by_relevance, Marginals(table), describe_data(problem)
        )


def _score_with_all(table: Table, folds: Sequence[Fold], judge: Judge) -> list[float]:
    """On a tall table, the last folds are enough to tell its lead over the chosen columns."""
    if table.n_rows * table.n_columns > _MOST_BASELINE_CELLS:
        return []
    sizes = np.cumsum([len(test) for _, test in folds[::-1]])
    count = int(sizes.searchsorted(_ENOUGH_TEST_ROWS)) + 1
    tasks = [(fold, [np.arange(table.n_columns)]) for fold in folds[-count:]]
    scores = run_tasks(score_fold, (table, judge), tasks, "Scoring all the columns")
    return [score for (score,) in scores]
