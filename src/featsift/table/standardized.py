"""The table as a centred, scaled matrix without gaps, for methods that need a linear space."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.runtime.arrays import Floats, Ints
from featsift.table.levels import level_counts, pool_levels, recode
from featsift.table.scaling import scale_sparse_columns, standardize_columns
from featsift.table.table import Table

MOST_LEVELS = 32


@dataclass(frozen=True)
class Standardized:
    """The standardised variables, one per ROW: variable v is `matrix[v] - offsets[v]`.

    `matrix` is a C-ordered array with zero offsets, or CSR for a sparse table. A numeric column is
    one variable of variance 1. A text column is one variable per level, scaled so that together
    they act as `dimensions` uncorrelated variables of variance 1. Column j owns the variables
    from `starts[j]` up to `starts[j + 1]`.
    """

    matrix: Any
    offsets: Floats
    starts: Ints
    dimensions: Ints

    def per_column(self, values: Floats) -> Floats:
        """Sum a first axis over variables into one over columns."""
        if len(values) == len(self.dimensions):
            return values
        return np.add.reduceat(values, self.starts[:-1])


def standardize(table: Table, clip: bool) -> Standardized:
    """Gaps take their column's mean. A sparse table stays sparse."""
    ones, each = np.ones(table.n_columns, np.int64), np.arange(table.n_columns + 1)
    if table.is_sparse:
        matrix = table.csc()
        offsets = scale_sparse_columns(matrix.data, matrix.indptr, table.n_rows, clip)
        return Standardized(matrix.T, offsets, each, ones)

    n_levels = table.n_levels
    text = np.flatnonzero(n_levels)
    states = {j: _pooled(table.columns([j])[0], n_levels[j]) for j in text}
    widths = ones.copy()
    widths[text] = [np.nanmax(states[j], initial=0) + 1 for j in text]
    starts = np.append(0, np.cumsum(widths))
    table.require_dense(8 * starts[-1] / table.n_columns)
    matrix = np.empty((starts[-1], table.n_rows))

    def scale(start: int, stop: int, block: Floats) -> None:
        standardize_columns(block, clip)
        if states:
            matrix[starts[start:stop]] = block

    table.map_columns(scale, None if states else matrix)
    for j, codes in states.items():
        _write_indicators(codes, matrix[starts[j] : starts[j + 1]])
    return Standardized(matrix, np.zeros(len(matrix)), starts, np.maximum(widths - 1, 1))


def _pooled(codes: Floats, n_levels: int) -> Floats:
    return recode(codes, pool_levels(level_counts(codes, n_levels), MOST_LEVELS))


def _write_indicators(codes: Floats, out: Floats) -> None:
    """(indicator - share) / sqrt(share): the scaling under which no level is a baseline."""
    present = ~np.isnan(codes)
    shares = level_counts(codes, len(out))[:, None] / max(1, present.sum())
    np.equal(codes, np.arange(len(out))[:, None], out=out, casting="unsafe")
    out -= shares
    out *= present
    out /= np.sqrt(np.maximum(shares * present.mean(), 1e-300))
