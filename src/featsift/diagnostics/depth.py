"""Whether the totals of rows that were not normalized go with the target."""

import numpy as np

from featsift.evaluation.problem import Problem
from featsift.table.counts import row_totals
from featsift.table.depth import share_explained

_MUCH = 0.15


def depth_finding(problem: Problem) -> str | None:
    if problem.normalization is not None:
        return None
    table = problem.table
    totals = row_totals(table.take_columns(np.flatnonzero(table.n_levels == 0)))
    if totals is None or share_explained(totals, table.y) < _MUCH:
        return None
    return (
        "The rows' totals predict the target. If they only tell how deeply each sample was "
        "measured, any column will seem to matter: run again with --normalize logcpm (in Python, "
        'normalize="logcpm").'
    )
