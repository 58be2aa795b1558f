"""The one neighbour search: rows laid out for the kernels, and visited a strip at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from featsift.methods.neighbors.distances import CHUNK, TILE_ROWS, fill_strip
from featsift.methods.neighbors.lanes import VECTOR_BYTES
from featsift.methods.neighbors.layout import pack_fixed, pack_floats
from featsift.methods.neighbors.pairs import Pairs, nearest_pairs
from featsift.runtime.aligned import aligned
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.runtime.lanes import SQUARE, transpose

# The types of word, each with its metric.
ROUGH_SQUARES, ROUGH_DIFFS, EXACT_DIFFS = np.dtype("f4"), np.dtype("i4"), np.dtype("f8")

_SQUARE_BYTES = 2**26  # Up to this size all distances are held, so that half need computing.
_STRIP_CELLS = 2**20
_MOST_TERMS = 2**33  # Per strip: a fraction of a second.
_LEAST_TERMS = 2**21  # Per strip: less is not worth a thread.
_PACK_CELLS = 2**18


def empty_rows(n_rows: int, n_columns: int) -> Floats:
    """Room for a table, and zeros around it for the vectors and panels that run past its edge."""
    # An odd number of cache lines per row spreads a column over the cache's sets.
    rows = aligned((_round_up(n_rows + VECTOR_BYTES // 16, 32), 8 * (-(-n_columns // 8) | 1)), "f8")
    rows[:, n_columns:] = rows[n_rows:] = 0
    return rows


class Space:
    """The first `n_rows` of `rows`, with `n_text` text columns last, under the metric of `word`.

    A rough distance d from row i is within `relative_error * d + errors[i]` of the true one.
    """

    def __init__(self, rows: Floats, shape: tuple[int, int], word: Any, n_text: int = 0) -> None:
        self.rows, (self.n_rows, self.n_columns) = rows, shape
        self.n_numeric = n_numeric = self.n_columns - n_text
        self.squared, is_fixed = word == ROUGH_SQUARES, word == ROUGH_DIFFS
        self._first_text = (n_numeric + 1) // 2 if is_fixed else n_numeric
        self._strip_type = np.dtype("f4") if is_fixed else word
        # The largest power of two that lets a value fit 16 bits, and a distance 32.
        self.unit = 2 ** min(15, 31 - self.n_columns.bit_length()) if is_fixed else 1
        width = VECTOR_BYTES // word.itemsize
        self._padded = padded = _round_up(self.n_rows, width)
        self._panels = aligned((padded // width, self._first_text + n_text, width), word)
        sums = np.zeros((2, padded))

        def pack(start: int, stop: int) -> None:
            if is_fixed:
                pack_fixed(rows, start, stop, n_numeric, self.unit, self._panels, sums)
            else:
                pack_floats(rows, start, stop, n_numeric, self.squared, self._panels, sums[0])

        run_blocks(pack, padded, _round_up(1 + _PACK_CELLS // self.n_columns, 16))
        self._offsets = (sums[1] if self.squared else sums[0]).astype(word)
        if self.squared:
            self.relative_error = 2.0**-23 * (min(n_numeric, CHUNK) + n_numeric // CHUNK + 8)
            self.errors = 2.0**-22 * sums[0]
        else:
            self.relative_error, self.errors = 2.0**-23, sums[1] + sums[1].max()

    def map_strips[Result](
        self, work: Callable[[Ints, Array], Result], queries: Ints | None = None
    ) -> list[Result]:
        """Call `work(some queries, their distances to every row)` on threads, for all queries."""
        height, square = self._strip_height(), None
        if queries is None:
            queries = np.arange(self.n_rows)
            if 2 * height < self.n_rows <= math.sqrt(_SQUARE_BYTES / self._strip_type.itemsize):
                square = self._square(height)

        def on_strip(start: int, stop: int) -> Result:
            some = queries[start:stop]
            return work(some, self.strip(some) if square is None else square[start:stop])

        return run_blocks(on_strip, len(queries), height, "Neighbours")

    def strip(self, queries: Ints, n_rows: int | None = None) -> Array:
        """Per query, `unit` times its distances to the first `n_rows`, padded to whole panels."""
        panels, width = self._panels, self._panels.shape[2]
        n_panels = -(-(n_rows or self.n_rows) // width)
        out = aligned((_round_up(len(queries), TILE_ROWS), n_panels * width), self._strip_type)
        sums = out.view(panels.dtype)
        fill_strip(queries, panels, n_panels, self._first_text, self._offsets, self.unit, sums, out)
        return out[: len(queries)]

    def nearest(self, queries: Ints, strip: Array, bounds: Ints, k: int) -> Pairs:
        """The `k` nearest rows to each query, in each group of rows."""
        errors, k = self.errors[queries] + 2e-9 * self.unit, min(k, self.n_rows)
        exact = self.rows, self.n_columns, bool(self.squared)
        return nearest_pairs(strip, queries, bounds, k, self.relative_error, errors, *exact)

    def _strip_height(self) -> int:
        terms = self.n_rows * self.n_columns
        # A tall strip reads the panels less often; a short one stays in the cache.
        height = min(max(_STRIP_CELLS // self.n_rows, 32), 128, _MOST_TERMS // terms)
        height = min(height, max(-(-self.n_rows // 2), _LEAST_TERMS // terms))
        return _round_up(max(height, 1), TILE_ROWS)

    def _square(self, height: int) -> Array:
        square = aligned((self.n_rows, self._padded), self._strip_type)

        def fill(start: int, stop: int) -> None:
            # Counted from the last row, so that the longest strips come first.
            first, end = self.n_rows - stop, self.n_rows - start
            _mirror(self.strip(np.arange(first, end), end), first, square)

        run_blocks(fill, self.n_rows, height, "Distances")
        return square


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


@kernel(borrow=True)
def _mirror(strip: Array, first: int, square: Array) -> None:
    """Copy the rows from `first` on, as far as the diagonal block, and their transpose."""
    for q in range(len(strip)):
        row = square[first + q]
        for j in range(first + len(strip)):
            row[j] = strip[q, j]
    height, width = (len(strip) if first >= SQUARE else 0) // SQUARE * SQUARE, square.shape[1]
    for left in range(0, first, SQUARE):
        j = min(left, first - SQUARE)
        for q in range(0, height, SQUARE):
            transpose(
                strip, q * strip.shape[1] + j, strip.shape[1], square, j * width + first + q, width
            )
    for j in range(first):
        for q in range(height, len(strip)):
            square[j, first + q] = strip[q, j]
