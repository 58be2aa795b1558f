"""From rows with any target, weights and covariates to the table that a method can rank."""

from dataclasses import replace

import numpy as np

from featsift.methods.abilities import Abilities
from featsift.models.covariates import (
    Span,
    levelled,
    overlap_weights,
    residual_columns,
    residual_target,
    with_offsets,
)
from featsift.runtime.arrays import Mask
from featsift.table.rows import Rows
from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.several import Several
from featsift.table.weights import copied, moderated

_MODERATE_EXPONENT = 30
_TINY, _STEP = 2.0**-960, 2.0**200


def prepare(table: Table, can: Abilities, clip: bool) -> tuple[Table, Mask]:
    """The table as `Abilities` describes it, and the columns that the covariates fix entirely."""
    table = _with_moderate_columns(table)
    is_fixed = np.zeros(table.n_columns, bool)
    if can.uses_loss and table.rows.weights is not None:
        table = table.with_rows(weights=moderated(table.rows.weights))
    has_target = table.rows.target is not None
    if has_target:
        (table,) = with_offsets(_with_moderate_target(table))
    if not can.uses_loss:
        span = None if table.rows.covariates is None else Span(table.rows)
        if span is not None:
            table, is_fixed = residual_columns(table, span, clip)
        rows = _plain_rows(table.rows, can, span) if has_target else table.rows
        table = replace(table, rows=replace(rows, covariates=None, offsets=None))
    if can.weights == "copied" and table.rows.weights is not None:
        table = copied(table, table.rows.weights)
    return table, is_fixed


def _plain_rows(rows: Rows, can: Abilities, span: Span | None) -> Rows:
    """A target that a filter can rank against, in which the offsets have no part.

    A residual of classes or counts betrays its offset by its very value. A method that sees more
    than means would then choose whatever follows the covariates.
    """
    if rows.offsets is not None and can.sees_spread and can.takes_weights and rows.y.n_classes:
        return replace(rows, target=rows.y.compact(), weights=overlap_weights(rows))
    target = rows.y if rows.offsets is None else residual_target(rows, span)
    if not (can.uses_basis and isinstance(target, Several)):
        target = target.stand_in(rows.weights)
    if rows.offsets is not None and can.sees_spread and rows.y.task != Amounts.task:
        target = levelled(target, rows.offsets)
    return replace(rows, target=target)


def _with_moderate_target(table: Table) -> Table:
    """Amounts in a unit, a power of two, in which even float32 can hold their summed squares."""
    if table.y.task != Amounts.task or table.rows.offsets is not None:
        return table
    values = table.y.values
    sizes = np.abs(values[:: 1 + len(values) // 100])
    if 2.0**-_MODERATE_EXPONENT < sizes.max() < 2.0**_MODERATE_EXPONENT:
        return table
    exponent = np.frexp(np.abs(table.y.tamed().values).max())[1]
    with np.errstate(over="ignore"):
        values = np.nan_to_num(np.ldexp(values, -exponent))
    return table.with_rows(target=replace(table.y, values=values))


def _with_moderate_columns(table: Table) -> Table:
    """Rescale the columns whose range or inverse sd no float holds. The first rows betray them."""
    if table.is_sparse or table.source.dtype != np.float64:
        return table
    sizes = np.abs(table.source[:2])
    if not ((sizes > 1 / _TINY) | ((sizes < _TINY) & (sizes > 0))).any():
        return table
    table = table.compact()
    sizes = np.fmax.reduce(np.abs(table.source))
    table.source[:, sizes < _TINY] *= _STEP
    table.source[:, sizes > 1 / _TINY] /= _STEP
    return table
