"""A table made fit for choosing columns by a loss."""

from dataclasses import replace

import numpy as np

from featsift.models.covariates import Span, residual_columns
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target

_MOST_KURTOSIS = 12


def shaped(table: Table) -> Table:
    """With tamed amounts, or their ranks if a few rows would hold all the error; and with what any
    covariates leave of each column."""
    if table.rows.covariates is not None:
        table = residual_columns(table, Span(table.rows), clip=True)[0]
    return table.with_rows(target=as_ranks(table.y) if is_heavy_tailed(table) else table.y.tamed())


def as_ranks(target: Target) -> Target:
    """On one scale, whatever the number of rows."""
    return replace(target, values=target.ranked().basis()[:, 0].copy())


def is_heavy_tailed(table: Table) -> bool:
    """Never with covariates, whose offsets are in the target's own units."""
    rows = table.rows
    if type(rows.y) is not Amounts or rows.offsets is not None or rows.covariates is not None:
        return False
    return bool(np.mean(table.y.tamed().basis() ** 4) > _MOST_KURTOSIS)
