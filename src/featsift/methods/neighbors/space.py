"""The one neighbour search: rows laid out for the kernels, and visited a strip at a time."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from featsift.methods.neighbors.distances import SQUARED, TILE_ROWS, fill_strip, write_columns
from featsift.methods.neighbors.lanes import VECTOR_BYTES
from featsift.methods.neighbors.pairs import Pairs, nearest_pairs
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel

Result = TypeVar("Result")

_LINE = 64  # Bytes in a cache line.
_SQUARE_BYTES = 2**26  # Up to this size all distances are held, so that half need computing.
_STRIP_CELLS = 2**20
_MOST_TERMS = 2**33  # Per strip: a fraction of a second.
_LEAST_TERMS = 2**20  # Per strip: less is not worth a thread.


class Space:
    """Samples, taken in `order`, under a metric. Distances in strips have the type `precision`."""

    def __init__(self, order: Ints, n_columns: int, metric: int, precision: type) -> None:
        self.order, self.n_rows, self.n_columns, self.metric = order, len(order), n_columns, metric
        width = VECTOR_BYTES // np.dtype(precision).itemsize
        self.panels = _aligned((-(-self.n_rows // width), n_columns, width), precision)
        # An odd number of lines per row spreads a column over the cache's sets. Vectors may
        # run past the end of a row, so some spare rows follow the last.
        stride = 8 * (-(-n_columns // 8) | 1)
        self.rows = _aligned((self.n_rows + -(-VECTOR_BYTES // 4 // stride), stride), np.float64)
        self.rows[:, n_columns:] = self.rows[self.n_rows :] = 0
        self.sizes: Array = np.zeros(len(self.panels) * width, precision)

    def write(self, first: int, block: Floats) -> None:
        """Store the columns from `first` on, given one per row of `block`."""
        write_columns(block, self.order, first, self.rows, self.panels)

    def map_strips(
        self, work: Callable[[Ints, Array], Result], queries: Ints | None = None
    ) -> list[Result]:
        """Call `work(some queries, their distances to every row)` on threads, for all queries."""
        _measure_rows(self.rows[: self.n_rows], self.metric, self.sizes)
        height, square = self._strip_height(), None
        if queries is None:
            queries = np.arange(self.n_rows)
            if height < self.n_rows and self.sizes.nbytes * self.n_rows <= _SQUARE_BYTES:
                square = self._square(height)

        def on_strip(start: int, stop: int) -> Result:
            some = queries[start:stop]
            return work(some, self.strip(some) if square is None else square[start:stop])

        return run_blocks(on_strip, len(queries), height, "Neighbours")

    def strip(self, queries: Ints, n_panels: int | None = None) -> Array:
        """A row of distances per query, padded to whole panels."""
        panels = self.panels[:n_panels]
        shape = -(-len(queries) // TILE_ROWS) * TILE_ROWS, len(panels) * panels.shape[2]
        out = _aligned(shape, panels.dtype)
        fill_strip(self.rows, queries, panels, self.sizes, self.metric, out)
        return out[: len(queries)]

    def nearest(self, queries: Ints, strip: Array, bounds: Ints, k: int) -> Pairs:
        k = min(k, self.n_rows)
        return nearest_pairs(
            strip, queries, bounds, k, self.rows, self.sizes, self.n_columns, self.metric
        )

    def _strip_height(self) -> int:
        terms = self.n_rows * self.n_columns
        # A tall strip reads the panels less often; a short one stays in the cache.
        height = min(max(_STRIP_CELLS // self.n_rows, 32), 128, _MOST_TERMS // terms)
        height = min(height, max(self.n_rows // 4, _LEAST_TERMS // terms))
        return max(1, -(-height // TILE_ROWS)) * TILE_ROWS

    def _square(self, height: int) -> Array:
        square = _aligned((self.n_rows, len(self.sizes)), self.sizes.dtype)

        def fill(start: int, stop: int) -> None:
            # Counted from the last row, so that the longest strips come first.
            queries = np.arange(self.n_rows - stop, self.n_rows - start)
            n_panels = queries[-1] // self.panels.shape[2] + 1
            _mirror(self.strip(queries, n_panels), queries[0], square)

        run_blocks(fill, self.n_rows, height, "Distances")
        return square


def _aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Like `np.empty`, but no vector straddles two cache lines."""
    n_bytes = np.dtype(dtype).itemsize
    for length in shape:
        n_bytes *= length
    buffer = np.empty(n_bytes + _LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _LINE)


@kernel(reorder=True, borrow=True)
def _measure_rows(rows: Floats, metric: int, sizes: Array) -> None:
    for i in range(len(rows)):
        total = 0.0
        for f in range(rows.shape[1]):
            value = rows[i, f]
            total += value * value if metric == SQUARED else (value if value < 1.0 else 1.0)
        sizes[i] = total


@kernel(borrow=True)
def _mirror(strip: Array, first: int, square: Array) -> None:
    """Copy the rows from `first` on, as far as the diagonal block, and their transpose."""
    for q in range(len(strip)):
        row = square[first + q]
        for j in range(first + len(strip)):
            row[j] = strip[q, j]
    for j in range(first):
        row = square[j, first:]
        for q in range(len(strip)):
            row[q] = strip[q, j]
