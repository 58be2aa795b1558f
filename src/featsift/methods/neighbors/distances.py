"""Kernels for distances between rows.

`rows` holds a row of float64 per sample, with the numeric columns before the text ones.
`panels[p, w]` holds word w of one vector's worth of consecutive samples, so that a tile of
distances grows in registers, as in a matrix product. The type of a word sets the metric:

- float32, one column: squared Euclidean distance;
- float64, one column: the sum of diffs;
- int32, two numbers in 16-bit fixed point, or one code: the sum of diffs, four times as fast.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from featsift.methods.neighbors import lanes
from featsift.methods.neighbors.lanes import load, smaller, spread, where_unequal
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import store

TILE_ROWS = 4
CHUNK = 128  # So many words of a panel stay in the L1 cache.


@kernel(reorder=True, borrow=True)
def exact_distance(rows: Floats, i: int, j: int, n_columns: int, squared: bool) -> float:
    one, other, total = np.uint64(i), np.uint64(j), 0.0
    if squared:
        for f in range(n_columns):
            step = rows[one, f] - rows[other, f]
            total += step * step
    else:  # Capped at 1, the diff between two codes of a text column is 0 or 1.
        for f in range(n_columns):
            step = abs(rows[one, f] - rows[other, f])
            total += step if step < 1.0 else 1.0
    return total


@kernel
def fill_strip(
    queries: Ints,
    panels: Array,
    n_panels: int,
    first_text: int,
    offsets: Array,
    unit: int,
    sums: Array,
    out: Array,
) -> None:
    """Distances from `queries` to the samples of the first `n_panels`, times `unit`.

    `out` has a row per query, rounded up to whole tiles; `sums` views it with the type of a word.
    |a - b| = a + b - 2 min(a, b) saves one operation in three; `offsets` are the sums of a.
    """
    _, n_words, width = panels.shape
    packed = np.empty((len(out), CHUNK), panels.dtype)
    stride, last, start = out.shape[1], len(queries) - 1, 0
    while start < n_words:
        is_text = start >= first_text
        count = min(CHUNK, (n_words if is_text else first_text) - start)
        for q in range(len(out)):
            home, lane = divmod(np.uint64(queries[min(q, last)]), np.uint64(width))
            for w in range(count):
                packed[q, w] = panels[home, np.uint64(start + w), lane]
        for p in range(n_panels):
            at = (p * n_words + start) * width
            for q in range(0, len(out), TILE_ROWS):
                if is_text:  # With a constant flag, each call compiles to its own loop.
                    tile = _tile(packed, q, panels, at, count, True, unit)
                else:
                    tile = _tile(packed, q, panels, at, count, False, unit)
                for r in range(TILE_ROWS):
                    total, cell = tile[r], (q + r) * stride + p * width
                    if start > 0:
                        total = total + load(sums, cell)
                    if start + count < n_words:
                        store(sums, cell, total)
                    else:
                        own = spread(total, offsets[queries[min(q + r, last)]])
                        store(out, cell, lanes.as_floats(total + own + load(offsets, p * width)))
        start += count


@inner
@kernel(inline=True, borrow=True)
def _tile(
    packed: Array, q: int, panels: Array, at: int, count: int, is_text: bool, unit: int
) -> Any:
    first = second = third = fourth = spread(load(panels, at), 0)
    for w in range(count):
        samples = load(panels, at + w * panels.shape[2])
        first += _term(samples, spread(samples, packed[np.uint64(q), w]), is_text, unit)
        second += _term(samples, spread(samples, packed[np.uint64(q + 1), w]), is_text, unit)
        third += _term(samples, spread(samples, packed[np.uint64(q + 2), w]), is_text, unit)
        fourth += _term(samples, spread(samples, packed[np.uint64(q + 3), w]), is_text, unit)
    return first, second, third, fourth


def _term(a: Any, b: Any, is_text: Any, unit: Any) -> Any:
    """In a kernel, what a word adds to the distances. Called with types, how to compute that."""

    def square(a: Any, b: Any, is_text: Any, unit: Any) -> Any:
        return (a - b) * (a - b)

    def diff(a: Any, b: Any, is_text: Any, unit: Any) -> Any:
        return where_unequal(a, b, spread(a, unit)) if is_text else smaller(a, b) * spread(a, -2)

    def two_diffs(a: Any, b: Any, is_text: Any, unit: Any) -> Any:
        if is_text:
            return where_unequal(a, b, spread(a, unit))
        return lanes.minus_twice_smaller_halves(a, b)

    return {types.float32: square, types.float64: diff, types.int32: two_diffs}[a.element]


overload(_term, jit_options={"forceinline": True, "no_cfunc_wrapper": True})(_term)
