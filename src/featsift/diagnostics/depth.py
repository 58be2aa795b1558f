"""Whether the rows' totals, such as depths of sequencing, go with the target."""

from enum import StrEnum

import numpy as np

from featsift.evaluation.problem import Aside, Problem
from featsift.table.counts import follows_target, row_totals


class Depth(StrEnum):
    """What is amiss, as the user is told it."""

    RAW = (
        "The rows' totals predict the target. If they only tell how deeply each sample was "
        "measured, any column will seem to matter: run again with --normalize logcpm (in Python, "
        'normalize="logcpm").'
    )
    SHALLOW = (
        "The rows' totals predict the target, and the counts are so low that their zeros still "
        "show it after normalizing. If depth differs for a technical reason, sample all rows down "
        "to one depth first."
    )


def depth_finding(problem: Problem) -> Depth | None:
    table, normalization = problem.table, problem.normalization
    if normalization is not None:
        totals = normalization.totals[problem.used]
        is_mended = problem.aside_as(Aside.FAINT) or np.median(totals) > 10 * table.n_columns
        return Depth.SHALLOW if not is_mended and follows_target(totals, table.y) else None
    raw = row_totals(table.take_columns(np.flatnonzero(table.n_levels == 0)))
    return Depth.RAW if raw is not None and follows_target(raw, table.y) else None
