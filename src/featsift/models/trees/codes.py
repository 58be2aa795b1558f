"""A table becomes one byte a cell, once, for every forest that is grown on it."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.models.trees.state import GAP, N_CODES, signed
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.bits import popcount
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import WIDTH, bits, load
from featsift.table.levels import level_counts, pool_levels, recode
from featsift.table.table import Table


@dataclass(frozen=True)
class CodedTable:
    """`codes` holds a column in each row. The table's rows are sorted by `target`.

    A number's code is its rank among the column's distinct values, or its quantile if they are
    too many. `target` holds class positions, or numbers with mean 0 and variance 1.
    """

    codes: Array
    n_codes: Ints
    is_text: Mask
    has_gap: Mask
    target: Floats
    n_classes: int

    @property
    def n_rows(self) -> int:
        return len(self.target)

    @property
    def n_columns(self) -> int:
        return len(self.codes)

    def take(self, columns: Ints) -> CodedTable:
        """A copy of the columns, which may repeat."""
        return replace(
            self,
            codes=self.codes[columns],
            n_codes=self.n_codes[columns],
            is_text=self.is_text[columns],
            has_gap=self.has_gap[columns],
        )


def code_table(table: Table, clip: bool = True) -> CodedTable:
    """`clip` tames a numeric target, of which one wild value could be all the variance."""
    table.require_dense(5)  # The codes, then a copy with shadows, by column and by row.
    target = (table.y.tamed() if clip else table.y).values.astype(np.float64)
    if not table.y.n_classes:
        target /= 2.0 ** (np.frexp(abs(target).max())[1] - 1)  # Now squares cannot overflow.
        target = (target - target.mean()) / target.std()
    row_order = np.argsort(target, kind="stable")

    codes = np.empty((table.n_columns, table.n_rows), np.uint8)
    n_codes, has_gap = np.empty(table.n_columns, np.int64), np.empty(table.n_columns, bool)
    n_levels = table.n_levels

    def code_block(start: int, stop: int, block: Floats) -> None:
        for j in np.flatnonzero(n_levels[start:stop]):
            # One code stays free, because a text column's gaps are ranked as one more level.
            states = pool_levels(level_counts(block[j], n_levels[start + j]), GAP - 1)
            block[j] = recode(block[j], states)
        ordered = np.sort(block)
        has_gap[start:stop] = np.isnan(ordered[:, -1])
        edges = np.empty(N_CODES + WIDTH)
        _code_columns(block, ordered, row_order, edges, codes[start:stop], n_codes[start:stop])

    table.map_columns(code_block)
    is_text = n_levels > 0
    n_codes += is_text & has_gap
    return CodedTable(codes, n_codes, is_text, has_gap, target[row_order], table.y.n_classes)


@kernel(borrow=True)
def _code_columns(
    block: Floats, ordered: Floats, row_order: Ints, edges: Floats, codes: Array, n_codes: Ints
) -> None:
    for j in range(len(block)):
        n_codes[j] = find_edges(ordered[j], edges, signed(GAP))
        code_column(block[j], row_order, edges, n_codes[j], codes[j])


@inner
@kernel(borrow=True)
def code_column(column: Floats, rows: Ints, edges: Floats, n_codes: int, coded: Array) -> None:
    """`edges` has room for N_CODES + WIDTH numbers, and starts with each code's least value."""
    for i in range(n_codes, N_CODES):
        edges[i] = np.inf
    for i in range(WIDTH):
        edges[N_CODES + i] = edges[i * WIDTH]
    # A search in two steps of sixteen ways, which has no branch to mispredict.
    coarse = load(edges, N_CODES, WIDTH)
    for i in range(len(rows)):
        value = column[np.uint64(rows[i])]
        first = WIDTH * (popcount(bits(coarse <= value) | np.uint64(1)) - 1)
        code = first + popcount(bits(load(edges, first, WIDTH) <= value)) - 1
        coded[i] = code & GAP  # No edge is below NaN, so its code is -1 until here.


@inner
@kernel(borrow=True)
def find_edges(ordered: Floats, edges: Floats, most: int) -> int:
    """Write the least value of each code, and return how many codes there are."""
    n_values = len(ordered)
    while n_values > 1 and ordered[n_values - 1] != ordered[n_values - 1]:
        n_values -= 1
    n_runs = 1
    for i in range(1, n_values):
        n_runs += ordered[i] != ordered[i - 1]
    if n_runs == n_values:
        n_edges = min(n_values, most)
        for code in range(n_edges):
            edges[code] = ordered[int(code * (n_values / n_edges))]
        return n_edges
    # A run of equal values is placed half by its middle row and half by its rank among the runs.
    # So a common value, such as zero, has a code to itself, and leaves codes for the others.
    per_run, per_row = (most / 2 / n_runs, most / 4 / n_values) if n_runs > most else (1.0, 0.0)
    n_edges, last_place, run, start = 0, -1, 0, 0
    for stop in range(1, n_values + 1):
        if stop == n_values or ordered[stop] != ordered[stop - 1]:
            place = int(run * per_run + (start + stop) * per_row)
            if place > last_place:
                edges[n_edges] = ordered[start]
                n_edges += 1
            last_place, run, start = place, run + 1, stop
    return n_edges
