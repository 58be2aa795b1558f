"""Columns that can carry no information."""

from functools import singledispatch

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.table.table import Table

USABLE, CONSTANT, ALL_MISSING, ALL_DISTINCT, EXPLAINED, COVARIATE, MERGED = range(7)
FLAW_NAMES = np.array(
    [
        "",
        "constant",
        "all missing",
        "different text in every row",
        "fixed by the covariates",
        "covariate",
        "",  # Another column of its block stands for it.
    ],
    object,
)
_MOST_CELLS = 2**22


@singledispatch
def find_flaws(table: Table, sees_missing: bool) -> Array:
    """One of the codes above per column. To a method that `sees_missing`, a gap is a value."""
    flaws, doubtful = np.full(table.n_columns, USABLE, np.int8), _may_be_constant(table)
    extent = _sparse_extent if table.is_sparse else _dense_extent
    low, high, has_gap = extent(table.take_columns(doubtful))
    flaws[doubtful] = flaws_of(low, high, has_gap & sees_missing)
    if table.source_levels and table.n_rows > 2:
        for j in np.flatnonzero(table.n_levels >= table.n_rows - 1):
            if len(np.unique(table.columns([j]))) == table.n_rows:
                flaws[j] = ALL_DISTINCT
    return flaws


def flaws_of(low: Floats, high: Floats, has_telling_gap: Mask) -> Array:
    flaws = np.full(len(low), USABLE, np.int8)
    flaws[(low == high) & ~has_telling_gap] = CONSTANT
    flaws[np.isnan(low)] = ALL_MISSING
    return flaws


def _may_be_constant(table: Table) -> Ints | slice:
    """In most columns of measurements, the first value and the last differ."""
    if table.is_sparse or 8 * table.n_columns < table.source.shape[1] or not table.n_rows:
        return slice(None)
    first, last = (np.ascontiguousarray(table.source[row], np.float64) for row in (0, -1))
    return np.flatnonzero(~((first < last) | (first > last))[table.positions])


def _dense_extent(table: Table) -> tuple[Floats, Floats, Mask]:
    """Each column's least and greatest value and any gap, read only until the column varies."""
    low, high = np.full((2, table.n_columns), np.nan)
    has_gap = np.zeros(table.n_columns, bool)
    undecided = np.arange(table.n_columns)
    start, height = 0, 4
    while len(undecided) and start < table.n_rows:
        band, positions = table.source[start : start + height], table.positions[undecided]
        # Picking many columns costs more than copying the band's rows first.
        rows = (
            band.take(positions, axis=1)
            if 4 * len(positions) > band.shape[1]
            else band[:, positions]
        )
        rows = np.ascontiguousarray(rows, np.float64)
        low[undecided] = least = np.fmin(low[undecided], np.fmin.reduce(rows))
        high[undecided] = most = np.fmax(high[undecided], np.fmax.reduce(rows))
        if table.has_missing:
            has_gap[undecided] |= np.isnan(rows).any(axis=0)
        undecided = undecided[~(least < most)]
        start += height
        height = max(1, min(4 * height, _MOST_CELLS // max(1, len(undecided))))
    return low, high, has_gap


def _sparse_extent(table: Table) -> tuple[Floats, Floats, Mask]:
    matrix = table.source
    n_stored = np.diff(matrix.indptr)
    low = np.where(n_stored < table.n_rows, 0.0, np.nan)
    high, has_gap = low.copy(), np.zeros(len(low), bool)
    filled = np.flatnonzero(n_stored)
    starts = matrix.indptr[filled]
    low[filled] = np.fmin(low[filled], np.fmin.reduceat(matrix.data, starts))
    high[filled] = np.fmax(high[filled], np.fmax.reduceat(matrix.data, starts))
    has_gap[filled] = np.logical_or.reduceat(np.isnan(matrix.data), starts)
    return low[table.positions], high[table.positions], has_gap[table.positions]
