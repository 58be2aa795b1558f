"""Relevance from the F statistic and redundancy from correlation, for FCD and FCQ.

Between text columns the correlation is Cramér's V; between text and a number it is the
correlation ratio. Both fall out of the same sum over standardised variables.
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.information.criteria import (
    LEAST_CORRELATION,
    Candidates,
    Lead,
    fold,
    fold_next,
    visit,
)
from featsift.methods.scatter import explained_share, f_statistic
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.memory import require_memory
from featsift.table.table import Table
from featsift.table.weights import relative_weights, sample_size, standardize_weighted

_BLOCK_CELLS = 2**20


class Stored(NamedTuple):
    """`Variables` in CSR form for kernels; a dense matrix has no `rows`."""

    data: Floats
    limits: Ints
    rows: Array
    starts: Ints
    dimensions: Ints


class Picks(NamedTuple):
    """Pick p's centred variables are `dense[starts[p] : starts[p + 1]]`."""

    dense: Floats
    starts: Ints
    dimensions: Ints


class CorrelatedTerms:
    def __init__(self, table: Table, clip: bool, k: int) -> None:
        self._columns = columns = standardize_weighted(table, clip)
        self._weights = relative_weights(table)
        share = explained_share(columns, table.y, self._weights)
        self.relevance = f_statistic(
            share, columns.dimensions, sample_size(table), table.y.dimensions
        )
        self.self_redundancy = np.ones(table.n_columns)

        matrix = columns.matrix
        if table.is_sparse:
            stored = matrix.data, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        else:
            limits = np.arange(len(matrix) + 1) * table.n_rows
            stored = matrix.ravel(), limits, np.empty(0, np.int32)
        self._variables = Stored(*stored, columns.starts, columns.dimensions)
        self.block_size = max(1, _BLOCK_CELLS // (matrix.size // table.n_columns + 20))

        room = int(np.sort(np.diff(columns.starts))[len(share) - k + 1 :].sum())
        require_memory(8 * room * table.n_rows, f"Keeping {k:,} columns", "Ask for a smaller k.")
        self._picks = Picks(np.empty((room, table.n_rows)), *np.zeros((2, k + 1), np.int64))
        self._n_picks = 0

    def add_pick(self, column: int) -> None:
        columns, picks = self._columns, self._picks
        own = slice(columns.starts[column], columns.starts[column + 1])
        values = columns.matrix[own]
        if not isinstance(values, np.ndarray):
            values = values.toarray() - columns.offsets[own, None]
        first = picks.starts[self._n_picks]
        picks.dense[first : first + len(values)] = (
            values if self._weights is None else values * self._weights
        )
        picks.dimensions[self._n_picks] = columns.dimensions[column]
        self._n_picks += 1
        picks.starts[self._n_picks] = first + len(values)

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        return visit(_Correlator(self._variables, self._picks), candidates, columns, n_picks, lead)


class _Correlator(NamedTuple):
    variables: Stored
    picks: Picks


@fold_next.register(_Correlator)
@inner
@kernel(inline=True, borrow=True)
def _fold_next(counter: _Correlator, candidates: Candidates, column: int, n_picks: int) -> None:
    variables, picks = counter
    pick, n_rows, squares = candidates.n_terms[column], picks.dense.shape[1], 0.0
    if not len(variables.rows) and len(variables.limits) == len(variables.starts):
        # Dense numbers. Later steps will want the next terms too.
        products = _four_dots(variables, column, picks.dense, pick, n_picks - 1)
        for step in range(min(4, n_picks - pick)):
            fold(candidates, column, max(abs(products[step]) / n_rows, LEAST_CORRELATION))
        return
    for ours in range(variables.starts[column], variables.starts[column + 1]):
        for theirs in range(picks.starts[pick], picks.starts[pick + 1]):
            squares += (_dot(variables, ours, picks.dense, theirs) / n_rows) ** 2
    most = min(variables.dimensions[column], picks.dimensions[pick])
    fold(candidates, column, max(np.sqrt(squares / most), LEAST_CORRELATION))


@inner
@kernel(reorder=True, borrow=True)
def _four_dots(
    variables: Stored, ours: int, dense: Floats, theirs: int, last: int
) -> tuple[float, float, float, float]:
    """A dense variable against four picks, or up to the `last`. It is fetched only once."""
    own, first, second = (
        variables.data[variables.limits[ours] :],
        dense[theirs],
        dense[min(theirs + 1, last)],
    )
    third, fourth = dense[min(theirs + 2, last)], dense[min(theirs + 3, last)]
    a = b = c = d = 0.0
    for i in range(len(first)):
        a, b = a + own[i] * first[i], b + own[i] * second[i]
        c, d = c + own[i] * third[i], d + own[i] * fourth[i]
    return a, b, c, d


@inner
@kernel(reorder=True, inline=True, borrow=True)
def _dot(variables: Stored, ours: int, dense: Floats, theirs: int) -> float:
    """The other side is centred, so a sparse variable's offset adds nothing."""
    first, last = np.uint64(variables.limits[ours]), np.uint64(variables.limits[ours + 1])
    total = 0.0
    if len(variables.rows):
        for entry in range(first, last):
            total += variables.data[entry] * dense[theirs, np.uint64(variables.rows[entry])]
    else:
        for i in range(last - first):
            total += variables.data[first + i] * dense[theirs, i]
    return total
