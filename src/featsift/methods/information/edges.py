"""Kernels that find where to cut numeric columns, and turn values into states.

Columns come in CSC form, so a column is its stored values plus zeros that are not stored. A
value's state is the number of edges that are not above it; a gap takes the state after those.
"""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import bits, load, store, where, zeros

PADDING = 255  # A code that no state has.
_LANES = 32
# Numba compiles a function anew for each literal that it is given, and these are not literals.
_FIRST, _UP, _DOWN = np.array([0, 1, -1])


@kernel(borrow=True)
def find_edges(
    ordered: Floats, starts: Ints, n_rows: int, n_bins: int, few: int, edges: Floats, n_edges: Ints
) -> None:
    """Fill `edges` from sorted columns (gaps last).

    A column with at most `few` values keeps them all. Any other gets about `n_bins` bins of equal
    frequency, or, if `n_bins` is 0, keeps the edges that it came with.
    """
    for j in range(len(starts) - 1):
        first, last = starts[j], starts[j + 1]
        n_zeros = n_rows - (last - first)
        while last > first and np.isnan(ordered[last - 1]):
            last -= 1
        n_negative = _FIRST
        while n_zeros and first + n_negative < last and ordered[first + n_negative] < 0:
            n_negative += 1
        column = (first, n_negative, n_zeros, last - first + n_zeros)

        n_values, rank = 0, _FIRST
        while rank < column[3] and n_values <= few:
            rank = _run_limit(ordered, column, rank, _UP) + 1
            n_values += 1
        if n_values <= few:
            rank, n_edges[j] = _FIRST, max(0, n_values - 1)
            for edge in range(n_values - 1):
                rank = _run_limit(ordered, column, rank, _UP) + 1
                edges[j, edge] = _value(ordered, column, rank)
        elif n_bins:
            n_edges[j] = _equal_frequency(ordered, column, n_bins, edges[j])


# Where a column's values start, how many are negative, the zeros left out, and the values in all.
Column = tuple[int, int, int, int]


@inner
@kernel(inline=True, borrow=True)
def _value(ordered: Floats, column: Column, rank: int) -> float:
    first, n_negative, n_zeros, _ = column
    if n_zeros == 0 or rank < n_negative:
        return float(ordered[np.uint64(first + rank)])
    return 0.0 if rank < n_negative + n_zeros else float(ordered[first + rank - n_zeros])


@inner
@kernel(inline=True, borrow=True)
def _run_limit(ordered: Floats, column: Column, rank: int, direction: int) -> int:
    """The furthest rank in `direction` that holds the same value."""
    value = _value(ordered, column, rank)
    room = column[3] - 1 - rank if direction > 0 else rank
    if room == 0 or _value(ordered, column, rank + direction) != value:
        return rank
    while room > 0:  # A binary search without a branch to mispredict.
        half = (room + 1) >> 1
        rank += direction * half * (_value(ordered, column, rank + direction * half) == value)
        room -= half
    return rank


@inner
@kernel(borrow=True)
def _equal_frequency(ordered: Floats, column: Column, n_bins: int, edges: Floats) -> int:
    """A value that would overfill a bin gets its own, and the other rows share the other bins."""
    n = column[3]
    light_rows, light_bins = n, n_bins
    n_edges = 0
    for is_cutting in range(2):  # The first round only counts the heavy values.
        done = 0
        for probe in range(1, n_bins + 1):
            low, high = n, n
            if probe < n_bins:
                low = _run_limit(ordered, column, probe * n // n_bins, _DOWN)
                high = _run_limit(ordered, column, probe * n // n_bins, _UP) + 1
                if low < done or (high - low) * n_bins <= n or high - low == 1:
                    continue
            if not is_cutting:
                light_rows, light_bins = light_rows - (high - low), light_bins - (high > low)
            else:
                parts = max(1, round(max(1, light_bins) * (low - done) / max(1, light_rows)))
                previous = done
                for part in range(1, parts + 2):
                    cut = high if part > parts else done + (low - done) * part // parts
                    if part < parts:  # Equal values stay together: take the nearer end of the run.
                        before = _run_limit(ordered, column, cut, _DOWN)
                        after = _run_limit(ordered, column, cut, _UP) + 1
                        cut = before if cut - before <= after - cut else after
                    if previous < cut < n and n_edges < len(edges):
                        edges[n_edges] = _value(ordered, column, cut)
                        n_edges, previous = n_edges + 1, cut
            done = high
    return n_edges


@kernel(borrow=True)
def write_codes(
    data: Floats, starts: Ints, edges: Floats, n_edges: Ints, codes: Array, code_starts: Ints
) -> None:
    """Write each value's state into `codes`. `n_edges` becomes each column's number of states."""
    for j in range(len(n_edges)):
        first, size, out = starts[j], starts[j + 1] - starts[j], code_starts[j]
        count, has_gap = n_edges[j], False
        for top in range(0, size if size >= _LANES else 0, _LANES):
            i = min(top, size - _LANES)
            values, states = load(data, first + i, _LANES), zeros(codes, _LANES)
            for edge in range(count):
                states = where(values >= edges[j, edge], states + 1, states)
            store(codes, out + i, where(values == values, states, count + 1))
            has_gap |= bits(values == values) != 2**_LANES - 1
        for i in range(size if size < _LANES else 0):
            value, state = data[np.uint64(first + i)], 0
            for edge in range(count):
                state += value >= edges[j, edge]
            codes[np.uint64(out + i)] = state if value == value else count + 1
            has_gap |= value != value
        codes[out + size : code_starts[j + 1]] = PADDING
        n_edges[j] += 1 + has_gap
