"""Kernels for distances between rows.

`rows` holds a row of float64 per sample. `panels[p, f]` holds column f of one vector's worth of
consecutive samples, so that a tile of distances grows in registers, as in a matrix product.
"""

from typing import Any

import numpy as np

from featsift.methods.neighbors.lanes import larger, load, smaller, spread, store
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel

# MIXED caps each diff at 1, which makes it 0 or 1 between the codes of a text column.
MANHATTAN, MIXED, SQUARED = range(3)
TILE_ROWS = 4
CHUNK = 128  # So many columns of a panel stay in the L1 cache.


@kernel(borrow=True)
def write_columns(block: Floats, order: Ints, first: int, rows: Floats, panels: Array) -> None:
    """Store the columns that are the rows of `block`, from `first` on, with samples in `order`."""
    width = panels.shape[2]
    for p in range(len(panels)):
        samples = order[p * width : (p + 1) * width]
        for f in range(len(block)):
            column, lanes = block[f], panels[p, first + f]
            for lane in range(len(samples)):
                lanes[lane] = column[np.uint64(samples[lane])]
            for lane in range(len(samples), width):
                lanes[lane] = 0
        for lane in range(len(samples)):
            row, sample = rows[p * width + lane, first:], np.uint64(samples[lane])
            for f in range(len(block)):
                row[f] = block[f, sample]


@kernel(reorder=True, borrow=True)
def exact_distance(rows: Floats, i: int, j: int, n_columns: int, metric: int) -> float:
    one, other, total = np.uint64(i), np.uint64(j), 0.0
    if metric == SQUARED:
        for f in range(n_columns):
            step = rows[one, f] - rows[other, f]
            total += step * step
    else:
        for f in range(n_columns):
            step = abs(rows[one, f] - rows[other, f])
            total += step if step < 1.0 else 1.0
    return total


@kernel
def fill_strip(
    rows: Floats, queries: Ints, panels: Array, sizes: Array, metric: int, out: Array
) -> None:
    """Distances from `queries` to the samples of `panels`, in the precision of `panels`.

    `out` has a row per query, rounded up to whole tiles. `sizes` are the distances from zero.
    """
    n_panels, n_columns, width = panels.shape
    packed = np.empty((len(out), CHUNK), panels.dtype)
    stride, last = out.shape[1], len(queries) - 1
    for start in range(0, n_columns, CHUNK):
        count = min(CHUNK, n_columns - start)
        for q in range(len(out)):
            row, copy = rows[queries[min(q, last)], start:], packed[q]
            for f in range(count):
                copy[f] = row[f]
        for p in range(n_panels):
            at = (p * n_columns + start) * width
            for q in range(0, len(out), TILE_ROWS):
                # A constant metric lets each call compile to its own loop.
                if metric == MANHATTAN:
                    sums = _tile(packed, q, panels, at, count, MANHATTAN)
                elif metric == MIXED:
                    sums = _tile(packed, q, panels, at, count, MIXED)
                else:
                    sums = _tile(packed, q, panels, at, count, SQUARED)
                for r in range(TILE_ROWS):
                    total, cell = sums[r], (q + r) * stride + p * width
                    if start > 0:
                        total = total + load(out, cell)
                    if metric == MANHATTAN and start + count == n_columns:
                        # |a - b| = 2 max(a, b) - a - b, which saves one operation in three.
                        own = spread(total, sizes[queries[min(q + r, last)]])
                        total = total - own - load(sizes, p * width)
                    store(out, cell, total)


@kernel(inline=True, borrow=True)
def _tile(packed: Array, q: int, panels: Array, at: int, count: int, metric: int) -> Any:
    first = second = third = fourth = spread(load(panels, at), 0.0)
    for f in range(count):
        samples = load(panels, at + f * panels.shape[2])
        first = first + _term(samples, packed[np.uint64(q), f], metric)
        second = second + _term(samples, packed[np.uint64(q + 1), f], metric)
        third = third + _term(samples, packed[np.uint64(q + 2), f], metric)
        fourth = fourth + _term(samples, packed[np.uint64(q + 3), f], metric)
    return first, second, third, fourth


@kernel(inline=True)
def _term(samples: Any, value: float, metric: int) -> Any:
    if metric == MANHATTAN:
        return larger(samples, spread(samples, value)) * spread(samples, 2.0)
    step = samples - spread(samples, value)
    return step * step if metric == SQUARED else smaller(abs(step), spread(step, 1.0))
