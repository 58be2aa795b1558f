"""Kernels that choose each row's neighbours from a strip of distances.

Rows are sorted into groups, the classes, which start at `bounds`. The result is three arrays: query
q has the `neighbors` from `starts[q]` up to `starts[q + 1]`, whose `shares` sum to 1 in each group.
"""

import numpy as np

from featsift.methods.neighbors.distances import exact_distance
from featsift.methods.neighbors.lanes import VECTOR_BYTES, load, smaller
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.bits import popcount, trailing_zeros
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import bits, store

type Pairs = tuple[Ints, Ints, Floats]

_WIDTH = VECTOR_BYTES // 4


@kernel(inline=True)
def tie_margin(distance: float) -> float:
    """Distances this close are equal, but for rounding."""
    return 1e-9 + 1e-13 * distance


@kernel
def nearest_pairs(
    strip: Array,
    queries: Ints,
    bounds: Ints,
    k: int,
    relative_error: float,
    errors: Floats,
    rows: Floats,
    n_columns: int,
    squared: bool,
) -> Pairs:
    """The k nearest in each group. Rows tied at the k-th distance share the weight that is left.

    The rough `strip` settles all but the rows near the k-th distance; float64 settles those.
    """
    n_rows = bounds[-1]
    starts = np.empty(len(queries) + 1, np.int64)
    neighbors = np.empty(n_rows + 1 + len(queries) * min(n_rows, k * len(bounds)), np.int64)
    shares = np.empty(len(neighbors))
    rough, exact = np.empty(n_rows + 2 * _WIDTH, np.float32), np.empty(n_rows + 2 * _WIDTH)
    used = starts[0] = 0
    for q in range(len(queries)):
        if used + n_rows >= len(neighbors):
            neighbors, shares = _doubled(neighbors), _doubled(shares)
        errors_of_query = relative_error, errors[q]
        used = starts[q + 1] = _append_nearest(
            strip[q], queries[q], bounds, k, errors_of_query, rows, n_columns, squared,
            neighbors, shares, used, rough, exact,
        )  # fmt: skip
    return starts, neighbors[:used], shares[:used]


@inner
@kernel(borrow=True)
def _append_nearest(
    distances: Array,
    i: int,
    bounds: Ints,
    k: int,
    errors: tuple[float, float],
    rows: Floats,
    n_columns: int,
    squared: bool,
    neighbors: Ints,
    shares: Floats,
    used: int,
    rough: Array,
    exact: Floats,
) -> int:
    """`shares` holds the candidates' distances until the choice is made."""
    distances[i] = np.inf
    for group in range(len(bounds) - 1):
        low, high = bounds[group], bounds[group + 1]
        wanted = min(k, high - low - (low <= i < high))
        if wanted == 0:
            continue
        reach = _bound_kth(distances, low, high, wanted, rough)
        end = _collect(distances, low, high, reach + _slack(reach, errors), neighbors, used)
        for at in range(np.uint64(used), np.uint64(end)):
            shares[at] = rough[at - np.uint64(used)] = distances[np.uint64(neighbors[at])]
        kth = _kth_least(rough, end - used, wanted)
        end = _keep_up_to(kth + _slack(kth, errors), neighbors, shares, used, end)
        n_inside, n_tied, inner = 0, wanted, -np.inf
        if end - used > wanted:
            for at in range(used, end):
                distance = -np.inf
                if shares[at] >= kth - _slack(kth, errors):
                    distance = exact_distance(rows, i, neighbors[at], n_columns, squared)
                shares[at] = exact[at - used] = distance
            kth = _kth_least(exact, end - used, wanted)
            end = _keep_up_to(kth + tie_margin(kth), neighbors, shares, used, end)
            inner = kth - tie_margin(kth)
            for at in range(used, end):
                n_inside += shares[at] < inner
            n_tied = end - used - n_inside
        whole, part = 1 / wanted, (wanted - n_inside) / n_tied / wanted
        for at in range(np.uint64(used), np.uint64(end)):
            shares[at] = whole if shares[at] < inner else part
        used = end
    return used


@inner
@kernel(inline=True)
def _slack(distance: float, errors: tuple[float, float]) -> float:
    """Rough distances further apart than this are in their true order."""
    return 2 * (errors[0] * distance + errors[1])


@kernel
def near_pairs(strip: Floats, queries: Ints, bounds: Ints) -> Pairs:
    """The rows nearer than the mean of the query's distances, less half their sd."""
    n_rows = bounds[-1]
    starts = np.empty(len(queries) + 1, np.int64)
    neighbors = np.empty(n_rows * (len(queries) // 2 + 1), np.int64)
    shares = np.empty(len(neighbors))
    used = starts[0] = 0
    for q in range(len(queries)):
        if used + n_rows > len(neighbors):
            neighbors, shares = _doubled(neighbors), _doubled(shares)
        distances = strip[q, :n_rows]
        reach = _near_limit(distances, queries[q])
        reach -= tie_margin(reach)
        distances[queries[q]] = np.inf
        for group in range(len(bounds) - 1):
            first = used
            for j in range(bounds[group], bounds[group + 1]):
                neighbors[np.uint64(used)] = j  # Always written: a branch would often be missed.
                used += distances[np.uint64(j)] < reach
            shares[first:used] = 1 / (used - first)
        starts[q + 1] = used
    return starts, neighbors[:used], shares[:used]


@kernel(reorder=True, borrow=True)
def _near_limit(distances: Floats, own: int) -> float:
    total = squares = distances[own] = 0.0
    for j in range(len(distances)):
        total += distances[j]
    mean = distances[own] = total / (len(distances) - 1)
    for j in range(len(distances)):
        deviation = distances[j] - mean
        squares += deviation * deviation
    return float(mean - np.sqrt(squares / (len(distances) - 1)) / 2)


@inner
@kernel(inline=True, borrow=True)
def _bound_kth(distances: Array, low: int, high: int, k: int, scratch: Array) -> float:
    """At least the k-th least distance, and near it: the k-th least of some interleaved minima."""
    n_minima = (2 * k + _WIDTH - 1) // _WIDTH * _WIDTH
    if high - low < n_minima + _WIDTH:
        for j in range(high - low):
            scratch[j] = distances[np.uint64(low + j)]
        return _kth_least(scratch, high - low, k)
    for lane in range(0, n_minima, _WIDTH):
        least = load(distances, low + lane)
        for start in range(low + lane + n_minima, high - _WIDTH + 1, n_minima):
            least = smaller(least, load(distances, start))
        store(scratch, lane, least)
    return _kth_least(scratch, n_minima, k)


@inner
@kernel(inline=True, borrow=True)
def _collect(distances: Array, low: int, high: int, reach: float, found: Ints, end: int) -> int:
    """Append the positions whose distance is within `reach`, and return the new end."""
    for start in range(low - low % _WIDTH, high, _WIDTH):
        values = load(distances, start)
        flags = bits(values <= reach)
        while flags:
            j = start + trailing_zeros(flags)
            flags &= flags - np.uint64(1)
            found[np.uint64(end)] = j
            end += (low <= j) & (j < high)
    return end


@inner
@kernel(borrow=True)
def _kth_least(values: Array, count: int, k: int) -> float:
    """Among the first `count` values, which it overwrites. There is no branch per value."""
    while count > VECTOR_BYTES // values.itemsize:  # Quickselect, until one vector is left.
        pivot, n_below, n_above = values[count // 2], 0, 0
        for j in range(count):
            n_below += values[j] < pivot
            n_above += values[j] > pivot
        if n_below < k <= count - n_above:
            return float(pivot)
        side, n_kept = 1.0 if k <= n_below else -1.0, 0
        for j in range(count):
            value = values[np.uint64(n_kept)] = values[j]
            n_kept += side * value < side * pivot
        if side < 0:
            k -= count - n_above
        count = n_kept
    vector, in_use = load(values, 0), (np.uint64(1) << np.uint64(count)) - np.uint64(1)
    best = 2**16  # The least rank from k up, with its position in the low byte.
    for j in range(count):
        rank = popcount(bits(vector <= values[j]) & in_use)
        best = min(best, ((rank - k) & 255) << 8 | j)
    return float(values[best & 255])


@inner
@kernel(inline=True, borrow=True)
def _keep_up_to(limit: float, neighbors: Ints, distances: Floats, start: int, end: int) -> int:
    kept = start
    for at in range(start, end):
        neighbors[np.uint64(kept)] = neighbors[np.uint64(at)]
        distance = distances[np.uint64(kept)] = distances[np.uint64(at)]
        kept += distance <= limit
    return kept


@kernel
def _doubled(values: Array) -> Array:
    grown = np.empty(2 * len(values), values.dtype)
    for j in range(len(values)):
        grown[j] = values[j]
    return grown
