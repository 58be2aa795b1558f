"""Kernels that sum each column's weighted diffs over pairs of rows."""

from typing import Any, NamedTuple

import numpy as np

from featsift.methods.neighbors.lanes import VECTOR_BYTES, load, smaller, spread
from featsift.methods.neighbors.space import Space
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.bits import prefetch
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import store

_WIDTH = VECTOR_BYTES // 8
SPAN = 4 * _WIDTH  # Columns whose sums fit in the registers.
_QUERIES = 64  # Their spans stay in the L1 cache.
_AHEAD = 6
_BLOCK_TERMS = 2**23


class Runs(NamedTuple):
    """Weighted pairs of rows. Row `others[r]` is paired with the next `sizes[r]` of `owns`."""

    others: Array
    sizes: Array
    owns: Array
    weights: Floats


@kernel
def regroup(queries: Ints, starts: Ints, neighbors: Ints, weights: Floats, n_rows: int) -> Runs:
    """The pairs of a few queries at a time, by neighbour, which is then fetched only once."""
    most = min(len(neighbors), n_rows * (len(queries) // _QUERIES + 1)) + 1
    others, sizes = np.empty(most, np.uint32), np.empty(most, np.uint32)
    owns, regrouped = np.empty(len(neighbors), np.uint32), np.empty(len(neighbors))
    counts, n_runs = np.zeros(n_rows, np.int64), 0
    for first in range(0, len(queries), _QUERIES):
        last, first_run, end = min(first + _QUERIES, len(queries)), n_runs, starts[first]
        for at in range(np.uint64(starts[first]), np.uint64(starts[last])):
            j = others[np.uint64(n_runs)] = np.uint64(neighbors[at])
            n_runs += counts[j] == 0
            counts[j] += 1
        for run in range(np.uint64(first_run), np.uint64(n_runs)):
            size = sizes[run] = counts[others[run]]
            counts[others[run]], end = end, end + size
        for q in range(first, last):
            for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
                j = np.uint64(neighbors[at])
                place = np.uint64(counts[j])
                owns[place], regrouped[place] = queries[q], weights[at]
                counts[j] += 1
        for run in range(np.uint64(first_run), np.uint64(n_runs)):
            counts[others[run]] = 0
    return Runs(others[:n_runs], sizes[:n_runs], owns, regrouped)


def sum_diffs(space: Space, runs: Runs) -> Floats:
    """Per column, the weighted sum of the pairs' diffs."""
    sums = np.empty(space.n_columns + SPAN)

    def add_block(start: int, stop: int) -> None:
        _sum_spans(space.rows, start, stop, space.n_numeric, runs, sums)

    n_spans = _BLOCK_TERMS // (SPAN * len(runs.owns) + 1) + 1
    run_blocks(add_block, space.n_columns, n_spans * SPAN, "Scoring columns")
    return sums[: space.n_columns]


@kernel(borrow=True)
def _sum_spans(
    rows: Floats, start: int, stop: int, n_numeric: int, runs: Runs, sums: Floats
) -> None:
    for f in range(start, stop, SPAN):
        if min(f + SPAN, stop) <= n_numeric:  # With a constant flag, each call has its own loop.
            _sum_span(rows, f, runs, False, sums)
        else:
            _sum_span(rows, f, runs, True, sums)


@inner
@kernel(inline=True, borrow=True)
def _sum_span(rows: Floats, f: int, runs: Runs, has_text: bool, sums: Floats) -> None:
    others, sizes, owns, weights = runs
    first = second = third = fourth = spread(load(sums, f), 0)
    width, end = rows.shape[1], np.uint64(0)
    for run in range(len(others)):
        ahead = np.int64(others[min(run + _AHEAD, len(others) - 1)]) * width + f
        for line in range(0, SPAN, 8):
            prefetch(rows, ahead + line)
        other = _load_span(rows, np.int64(others[run]) * width + f)
        for at in range(end, end + sizes[run]):
            own = _load_span(rows, np.int64(owns[at]) * width + f)
            weight = spread(first, weights[at])
            first += weight * _diff(other[0], own[0], has_text)
            second += weight * _diff(other[1], own[1], has_text)
            third += weight * _diff(other[2], own[2], has_text)
            fourth += weight * _diff(other[3], own[3], has_text)
        end += sizes[run]
    store(sums, f, first)
    store(sums, f + _WIDTH, second)
    store(sums, f + 2 * _WIDTH, third)
    store(sums, f + 3 * _WIDTH, fourth)


@inner
@kernel(inline=True, borrow=True)
def _load_span(array: Floats, at: int) -> Any:
    return (
        load(array, at),
        load(array, at + _WIDTH),
        load(array, at + 2 * _WIDTH),
        load(array, at + 3 * _WIDTH),
    )


@inner
@kernel(inline=True)
def _diff(a: Any, b: Any, has_text: bool) -> Any:
    return smaller(abs(a - b), spread(a, 1)) if has_text else abs(a - b)
