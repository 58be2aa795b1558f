"""Rows' weights. A whole-number weight is that many copies of the row, and zero leaves it out."""

from dataclasses import replace
from typing import Any

import numpy as np

from featsift.runtime.arrays import Floats, Ints
from featsift.table.column import as_array, as_series, encode_column
from featsift.table.convert import check_length, check_paired
from featsift.table.encoder import standardize
from featsift.table.rows import Rows
from featsift.table.table import Table
from featsift.table.variables import Variables

_FREE_COPIES, _FREE_CELLS, _ROUGH_COPIES = 8, 2**25, 4
_MOST_COPIES, _PART_CELLS = 50, 2**22
_LEAST_SHARE, _MOST_WEIGHT = 1e-100, 1e100


def as_weights(given: Any, X: Any, table: Table, argument: str) -> Floats:
    """Check a weight per row of `table`, which was made from `X`."""
    check_paired(X, given, argument)
    if (given.ndim if hasattr(given, "ndim") else as_array(given).ndim) != 1:
        raise ValueError(f"{argument} must hold one number for each row.")
    series = as_series(given, argument)
    weights, levels = encode_column(series)
    if levels is not None or series.dtype.kind in "mM":
        raise ValueError(f"{argument} must hold numbers, not values such as {series.iloc[0]!r}.")
    check_length(table, len(weights), argument)
    faults = {
        "missing": np.isnan(weights),
        "negative": weights < 0,
        "infinite or too large": weights > _MOST_WEIGHT,
    }
    for cause, flags in faults.items():
        if flags.any():
            raise ValueError(
                f"{argument} is {cause} in {flags.sum():,} row(s), first at position "
                f"{flags.argmax()}. A weight is a number from 0 up, and 0 leaves the row out."
            )
    if weights.max() < 1 / _MOST_WEIGHT:
        raise ValueError(f"{argument} is zero in every row; some weights must be above zero.")
    return np.array(weights, np.float64)


def without_weightless(table: Table) -> Table:
    """Only the rows that have some weight, and no weights if they are all 1."""
    weights = table.rows.weights
    if weights is None:
        return table
    counts = weights > _LEAST_SHARE * weights.max()
    if not counts.all():
        table = table.take_rows(np.flatnonzero(counts))
    return table.with_rows(weights=None) if (weights[counts] == 1).all() else table


def moderated(weights: Floats) -> Floats | None:
    """Copies that share a fold are no more evidence than their row. Taken at their word, a survey's
    weights would let a tree give each row a leaf, so large weights say only how rows compare.
    """
    if weights.mean() > _MOST_COPIES:
        weights = weights / weights.mean()
    return None if (weights == 1).all() else weights


def are_copies(weights: Floats, most: float = np.inf) -> bool:
    """Whether they are whole numbers, whose sum is at `most` so much."""
    return bool((weights == np.rint(weights)).all() and weights.sum() <= most)


def sample_size(table: Table) -> int:
    """How many rows the table stands for. Fractions say only how the rows compare."""
    weights = table.rows.weights
    return (
        int(weights.sum()) if weights is not None and are_copies(weights, 2**53) else table.n_rows
    )


def as_copies(weights: Floats, most: float, mean: float) -> Ints:
    """Whole numbers as they are, if they sum to at `most` so much. Others get about this `mean`."""
    if not are_copies(weights, most):
        weights = np.maximum(np.rint(weights * (mean / weights.mean())), 1)
    return weights.astype(np.int64)


def standing_rows(table: Table, weights: Floats) -> Ints:
    """Every row, repeated by its weight, from which to learn quantiles and common levels."""
    return np.repeat(np.arange(table.n_rows), as_copies(weights, _room(table), _ROUGH_COPIES))


def copied(table: Table, weights: Floats) -> Table:
    """Rows in place of weights: their copies, or else an even draw of as many rows as there are."""
    if are_copies(weights, _room(table)):
        rows = standing_rows(table, weights)
    else:
        marks = (np.arange(table.n_rows) + 0.5) * weights.mean()
        rows = np.searchsorted(np.cumsum(weights), marks)
    return table.take_rows(rows).with_rows(weights=None)


def _room(table: Table) -> float:
    return max(_FREE_COPIES * table.n_rows, _FREE_CELLS / max(table.n_columns, 32))


def relative_weights(table: Table) -> Floats | None:
    """The weights with a mean of 1, if there are any."""
    return None if table.rows.weights is None else table.rows.weights / table.rows.weights.mean()


def standardize_weighted(table: Table, clip: bool) -> Variables:
    """`standardize`, with the means and variances that the table's weights give."""
    if table.rows.weights is None:
        return standardize(table, clip)
    rows, shares = standing_rows(table, table.rows.weights), table.rows.weights
    firsts, shares = np.searchsorted(rows, np.arange(table.n_rows)), shares / shares.sum()

    def learn(columns: slice) -> Variables:
        part = replace(table.take_columns(columns), rows=Rows()).compact().take_rows(rows)
        found = standardize(part, clip)
        return replace(found, matrix=found.matrix[:, firsts])

    # The repeats only come near fractional weights, so the moments are taken again.
    if table.is_sparse:
        matrix = learn(slice(None)).matrix
        means = matrix @ shares
        scales = _inverse_root(matrix.power(2) @ shares - means**2)
        matrix.data *= np.repeat(scales, np.diff(matrix.indptr))
        return Variables.plain(matrix, means * scales)
    table.require_dense(16)
    width = max(1, _PART_CELLS // len(rows))
    parts = [learn(slice(start, start + width)) for start in range(0, table.n_columns, width)]
    matrix, widths, dimensions = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("matrix", "widths", "dimensions")
    )
    matrix = np.ascontiguousarray(matrix)
    found = Variables(matrix, np.zeros(len(matrix)), np.arange(len(widths)), widths, dimensions)
    matrix -= (matrix @ shares)[:, None]
    variances = found.per_column(np.einsum("vi,vi,i->v", matrix, matrix, shares))
    matrix *= found.spread(_inverse_root(variances / dimensions))[:, None]
    return found


def _inverse_root(variances: Floats) -> Floats:
    return np.asarray(np.where(variances > 0, variances, np.inf) ** -0.5)
