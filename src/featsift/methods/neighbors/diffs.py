"""Kernels that sum each column's weighted diffs over pairs of rows."""

from typing import Any

import numpy as np

from featsift.methods.neighbors.lanes import VECTOR_BYTES, load, smaller, spread
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.bits import prefetch
from featsift.runtime.kernel import kernel
from featsift.runtime.lanes import store

_WIDTH = VECTOR_BYTES // 8
_SPAN = 4 * _WIDTH  # Columns whose sums fit in the registers.
_QUERIES = 64  # Their spans stay in the L1 cache.
_AHEAD = 6


@kernel
def sum_diffs(
    rows: Floats,
    n_numeric: int,
    n_columns: int,
    queries: Ints,
    starts: Ints,
    neighbors: Ints,
    weights: Floats,
) -> Floats:
    """Per column, the weighted sum of diffs from each query to its neighbours.

    The pairs of a few queries are regrouped by neighbour, which is then fetched only once.
    """
    sums = np.zeros(n_columns + _SPAN)
    counts = np.zeros(len(rows), np.int64)
    others, ends = np.zeros(len(rows) + _AHEAD, np.int64), np.zeros(len(rows) + 1, np.int64)
    owns, regrouped = np.empty(len(neighbors), np.int64), np.empty(len(neighbors))
    for first in range(0, len(queries), _QUERIES):
        last, n_others = min(first + _QUERIES, len(queries)), 0
        for at in range(np.uint64(starts[first]), np.uint64(starts[last])):
            j = np.uint64(neighbors[at])
            others[np.uint64(n_others)] = j
            n_others += counts[j] == 0
            counts[j] += 1
        for run in range(n_others):
            j = np.uint64(others[run])
            ends[run + 1] = ends[run] + counts[j]
            counts[j] = ends[run]
        for q in range(first, last):
            own = queries[q] * rows.shape[1]
            for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
                j = np.uint64(neighbors[at])
                place = np.uint64(counts[j])
                owns[place], regrouped[place] = own, weights[at]
                counts[j] += 1
        for run in range(n_others):
            counts[np.uint64(others[run])] = 0
        for f in range(0, n_columns, _SPAN):
            if f + _SPAN <= n_numeric or n_numeric == n_columns:
                _add_span(rows, f, others, n_others, ends, owns, regrouped, False, sums)
            else:
                _add_span(rows, f, others, n_others, ends, owns, regrouped, True, sums)
    return sums[:n_columns]


@kernel(inline=True, borrow=True)
def _add_span(
    rows: Floats,
    f: int,
    others: Ints,
    n_others: int,
    ends: Ints,
    owns: Ints,
    weights: Floats,
    has_text: bool,
    sums: Floats,
) -> None:
    first, second, third, fourth = _load_span(sums, f)
    for run in range(n_others):
        for line in range(0, _SPAN, 8):
            prefetch(rows, others[run + _AHEAD] * rows.shape[1] + f + line)
        other = _load_span(rows, others[run] * rows.shape[1] + f)
        for at in range(np.uint64(ends[run]), np.uint64(ends[run + 1])):
            own, weight = _load_span(rows, owns[at] + f), spread(first, weights[at])
            first += weight * _diff(other[0], own[0], has_text)
            second += weight * _diff(other[1], own[1], has_text)
            third += weight * _diff(other[2], own[2], has_text)
            fourth += weight * _diff(other[3], own[3], has_text)
    store(sums, f, first)
    store(sums, f + _WIDTH, second)
    store(sums, f + 2 * _WIDTH, third)
    store(sums, f + 3 * _WIDTH, fourth)


@kernel(inline=True, borrow=True)
def _load_span(array: Floats, at: int) -> Any:
    return (
        load(array, at),
        load(array, at + _WIDTH),
        load(array, at + 2 * _WIDTH),
        load(array, at + 3 * _WIDTH),
    )


@kernel(inline=True)
def _diff(a: Any, b: Any, has_text: bool) -> Any:
    return smaller(abs(a - b), spread(a, 1)) if has_text else abs(a - b)
