"""The terms through which a column may act: a line, two curves, its levels, and its gaps."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from scipy import sparse

from featsift.methods.signals.geometry import without
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.table.encoder import Encoder, Style
from featsift.table.scaling import scale_sparse_columns, standardize_columns
from featsift.table.table import Table


class Shape(IntEnum):
    LINE = 0
    RANK = 1
    BOWL = 2  # The square of the centred rank.
    LEVEL = 3
    GAP = 4
    PRODUCT = 5
    STEP = 6
    BUMP = 7
    SQUARE = 8


# Of a standardised column. Only the most promising columns get these, as they would take memory.
FINE_CURVES: dict[Shape, Callable[[Array], Array]] = {
    Shape.STEP: lambda x: np.tanh(4 * x),
    Shape.BUMP: lambda x: np.exp(-np.square(x)),
    Shape.SQUARE: lambda x: np.square(x.clip(-3, 3)),
}
_N_CURVES = 3
_KNOTS = (0.1, 0.35, 0.65, 0.9)
N_BENDS = len(_KNOTS) + 1


@dataclass(frozen=True, eq=False)
class Terms:
    """A term per row of `matrix`, which is float32, or float64 CSR for a sparse table.

    `columns` has two entries per term, which differ only for a product. A term that a column
    cannot have, such as the bowl of a flag, is a row of zeros.
    """

    matrix: Any
    columns: Ints
    shapes: Ints

    @classmethod
    def of(cls, table: Table) -> Terms:
        """Row j is the line of column j."""
        each, is_text = np.arange(table.n_columns), table.n_levels > 0
        columns, shapes = [np.tile(each, _N_CURVES)], [np.arange(_N_CURVES).repeat(len(each))]
        flags = []
        if is_text.any():
            levels = Encoder.fit(table.take_columns(each[is_text]), Style())[1]
            flags.append(levels.matrix)
            columns.append(each[is_text][levels.owners])
            shapes.append(np.full(len(levels.owners), Shape.LEVEL))
        if table.has_missing:
            gaps = _gaps(table)
            gappy = np.flatnonzero((gaps.sum(axis=1) > 0) & ~is_text)
            flags.append(gaps[gappy])
            columns.append(gappy)
            shapes.append(np.full(len(gappy), Shape.GAP))
        matrix = (_sparse_terms if table.is_sparse else _dense_terms)(table, flags)
        return cls(matrix, np.concatenate(columns)[:, None].repeat(2, 1), np.concatenate(shapes))

    def __len__(self) -> int:
        return len(self.shapes)

    def take(self, positions: Ints) -> Terms:
        return Terms(self.matrix[positions], self.columns[positions], self.shapes[positions])

    def dense(self, positions: Any) -> Floats:
        rows = self.matrix[positions]
        return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)

    def curves(self, columns: Ints, shape: Shape) -> Terms:
        """One of FINE_CURVES for each of these columns."""
        matrix, curve = self.matrix[columns], FINE_CURVES[shape]
        if sparse.issparse(matrix):
            zeros = -matrix.mean(axis=1).repeat(np.diff(matrix.indptr))
            matrix.data = curve(matrix.data + zeros) - curve(zeros)
        else:
            matrix = curve(matrix)
            matrix -= matrix.mean(axis=1, keepdims=True)
        return Terms(matrix, self.columns[columns], np.full(len(columns), shape))

    def products(self, pairs: Ints, known: Floats) -> Terms:
        """Of these pairs of lines, less their part along the orthonormal rows of `known`.

        A column that follows a covariate would otherwise stand in for it as a factor.
        """
        if len(known) == 1:  # A constant.
            matrix = self.matrix[pairs[:, 0]] * self.matrix[pairs[:, 1]]
        else:
            first, second = (without(self.dense(each), known) for each in pairs.T)
            store: Any = sparse.csr_array if sparse.issparse(self.matrix) else np.float32
            matrix = store(first * second)
        return Terms(matrix, pairs, np.full(len(pairs), Shape.PRODUCT))

    def joined(self, *others: Terms) -> Terms:
        parts = self, *others
        stack: Any = sparse.vstack if sparse.issparse(self.matrix) else np.vstack
        return Terms(
            stack([part.matrix for part in parts]),
            np.vstack([part.columns for part in parts]),
            np.concatenate([part.shapes for part in parts]),
        )


def hinges(lines: Floats) -> Floats:
    """`N_BENDS` rows for each of these, which span its curves more finely than its terms do."""
    knots = np.quantile(lines, _KNOTS, axis=1, keepdims=True)
    return np.vstack([lines, *np.maximum(lines - knots, 0)])


def _gaps(table: Table) -> Any:
    if not table.is_sparse:
        return np.concatenate(table.map_columns(lambda _a, _b, block: np.isnan(block)))
    gaps = table.csc().T
    gaps.data = np.isnan(gaps.data) * 1.0
    gaps.eliminate_zeros()
    return gaps


def _dense_terms(table: Table, flags: list[Any]) -> Array:
    n_rows, n_curves = table.n_rows, _N_CURVES * table.n_columns
    n_terms = n_curves + sum(map(len, flags))
    table.require_dense(4 * n_terms / table.n_columns)
    matrix = np.empty((n_terms, n_rows), np.float32)
    curves, is_text = matrix[:n_curves].reshape(_N_CURVES, -1, n_rows), table.n_levels > 0

    def write(start: int, stop: int, block: Floats) -> None:
        block[is_text[start:stop]] = 0
        standardize_columns(block, True)
        curves[0, start:stop] = block
        ranks, bowls = curves[1, start:stop].reshape(-1), curves[2, start:stop].reshape(-1)
        order, starts = block.argsort(axis=1).ravel(), np.arange(len(block) + 1) * n_rows
        _write_curves(block.ravel(), order, starts, n_rows, ranks, bowls)

    table.map_columns(write)
    if flags:
        np.concatenate(flags, out=matrix[n_curves:], casting="unsafe")
        matrix[n_curves:] -= matrix[n_curves:].mean(axis=1, keepdims=True)
    return matrix


def _sparse_terms(table: Table, flags: list[Any]) -> Any:
    lines = table.csc().T
    scale_sparse_columns(lines.data, lines.indptr, table.n_rows, True)
    lines.eliminate_zeros()
    starts = lines.indptr.astype(np.int64)
    owners = np.arange(table.n_columns).repeat(np.diff(starts))
    order = np.lexsort((lines.data, owners)) - starts[owners]
    curves = np.empty((2, lines.nnz), np.float32)
    _write_curves(lines.data, order, starts, table.n_rows, curves[0], curves[1])
    others = [sparse.csr_array((c, lines.indices, lines.indptr), lines.shape) for c in curves]
    return sparse.vstack([lines, *others, *flags], format="csr", dtype=np.float64)


@kernel(borrow=True)
def _write_curves(
    values: Floats, order: Ints, starts: Ints, n_rows: int, ranks: Array, bowls: Array
) -> None:
    """Column j is `values[starts[j] : starts[j + 1]]`, and zero in the rows that are left.

    Where there are such rows, the curves are shifted to be zero there too; otherwise centred.
    """
    for j in range(len(starts) - 1):
        own = slice(starts[j], starts[j + 1])
        column, by_size, rank, bowl = values[own], order[own], ranks[own], bowls[own]
        n_zeros, zero_rank, bowl_shift = n_rows - len(column), 0.0, 1 / 12
        if n_zeros:
            n_below = 0
            for value in column:
                n_below += value < 0
            zero_rank = (n_below + n_zeros / 2) / n_rows - 0.5
            bowl_shift = zero_rank**2
        first, n_distinct = 0, int(n_zeros > 0)
        while first < len(column):
            value, last = column[by_size[first]], first + 1
            while last < len(column) and column[by_size[last]] == value:
                last += 1
            centred = ((first + last) / 2 + n_zeros * (value > 0)) / n_rows - 0.5
            for i in range(first, last):
                rank[by_size[i]], bowl[by_size[i]] = centred - zero_rank, centred**2 - bowl_shift
            first, n_distinct = last, n_distinct + 1
        if n_distinct <= 2:
            rank[:] = 0
            bowl[:] = 0
