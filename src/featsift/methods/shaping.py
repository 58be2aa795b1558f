"""A table made fit for choosing columns by a loss."""

from dataclasses import replace

import numpy as np

from featsift.models.covariates import Span, residual_columns
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target

_MOST_KURTOSIS = 12


def shaped(table: Table, most_sds: float = np.inf) -> Table:
    """With tamed amounts, or their ranks if a few rows would still hold all the error; and with
    what any covariates leave of each column."""
    if table.rows.covariates is not None:
        table = residual_columns(table, Span(table.rows), clip=True)[0]
    target = table.y.tamed()
    if _is_plain_amount(table):
        if most_sds < np.inf:
            target = replace(target, values=target.basis()[:, 0].clip(-most_sds, most_sds))
        target = as_ranks(table.y) if is_heavy_tailed(table.with_rows(target=target)) else target
    return table.with_rows(target=target)


def as_ranks(target: Target) -> Target:
    """On one scale, whatever the number of rows."""
    return replace(target, values=target.ranked().basis()[:, 0].copy())


def is_heavy_tailed(table: Table) -> bool:
    return _is_plain_amount(table) and bool(np.mean(table.y.tamed().basis() ** 4) > _MOST_KURTOSIS)


def _is_plain_amount(table: Table) -> bool:
    """Never with covariates, whose offsets are in the target's own units."""
    rows = table.rows
    return type(rows.y) is Amounts and rows.offsets is None and rows.covariates is None
