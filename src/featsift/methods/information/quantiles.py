"""The edges that `find_edges` gives an ordinary column, found without sorting it.

One pass deals the values into buckets of equal width. The counts say which bucket holds each
quantile, and only the few values of that bucket are looked at again.
"""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.bits import popcount, trailing_zeros
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import bits, least, load, where

UNSOLVED = -1
LEAST_ROWS = 400  # Fewer are sorted as quickly.
_MOST_BUCKETS, _ROWS_PER_BUCKET = 2_048, 6
_GLANCE, _KEYS, _FLOATS, _FEW = 32, 64, 8, 16
_STRIDE = 1_000_003  # A prime above the most rows, so that its multiples visit each place once.


def select_edges(sample: Floats, n_bins: int, few: int, edges: Floats, n_edges: Ints) -> None:
    """`sample` has a column in each row. One with few values, or a heavy one, stays UNSOLVED."""
    n_rows = sample.shape[1]
    counts = np.empty(min(n_rows // _ROWS_PER_BUCKET, _MOST_BUCKETS) + 1, np.int32)
    keys = np.full(n_rows + _KEYS, 2**16 - 1, np.uint16)
    hits = np.empty(2 * (n_rows // _KEYS + 2), np.int64)
    _select(sample, n_bins, few, keys, counts, hits, np.empty(n_rows), edges, n_edges)


@kernel(borrow=True)
def _select(
    sample: Floats,
    n_bins: int,
    few: int,
    keys: Array,
    counts: Array,
    hits: Ints,
    found: Floats,
    edges: Floats,
    n_edges: Ints,
) -> None:
    for j in range(len(sample)):
        column, n_edges[j] = sample[j], UNSOLVED
        if _deal(column, n_bins, keys, counts) <= few:
            continue
        n, bucket, below, previous, count = len(column) - counts[-1], 0, 0, 0, 0
        for part in range(1, n_bins):
            rank = n * part // n_bins
            while below + counts[bucket] <= rank:
                below, bucket = below + counts[bucket], bucket + 1
            size = counts[bucket]
            _gather(column, keys, bucket, size, hits, found)
            value, before, after = _run_at(size, found, rank - below)
            if (after - before) * n_bins > n and after - before > 1:
                break
            before, after = before + below, after + below
            cut = before if rank - before <= after - rank else after
            if previous < cut < n:
                edges[j, count] = value if cut == before else _least_above(column, value)
                count, previous = count + 1, cut
        else:
            n_edges[j] = count


@inner
@kernel(borrow=True, inline=True)
def _deal(column: Floats, n_bins: int, keys: Array, counts: Array) -> int:
    """Give each value a bucket, and gaps the last. Return how many others hold something."""
    low, high, n_lowest, step = np.inf, -np.inf, 0, len(column) // _GLANCE
    for i in range(_GLANCE):
        value = column[np.uint64(i * step)]
        low, high = value if value < low else low, value if value > high else high
    for i in range(_GLANCE):
        n_lowest += column[np.uint64(i * step)] == low
    if n_lowest * n_bins > _GLANCE + n_bins or not 1e-290 < high - low < 1e290:
        return 0  # Mostly zeros, say: counting would be in vain.
    last = len(counts) - 2.0
    scale = last / (high - low)
    for i in range(len(column)):
        place = (column[i] - low) * scale
        place = 0.0 if place < 0 else place
        place = last if place > last else place
        keys[i] = np.int32(place if place == place else last + 1)
    for bucket in range(len(counts)):
        counts[bucket] = 0
    for i in range(len(column)):
        counts[keys[i]] += np.int32(1)
    n_filled = 0
    for bucket in range(len(counts) - 1):
        n_filled += counts[bucket] > 0
    return n_filled


@inner
@kernel(borrow=True, inline=True)
def _gather(column: Floats, keys: Array, bucket: int, size: int, hits: Ints, found: Floats) -> None:
    """Copy out the bucket's `size` values. No branch depends on where they lie."""
    at = 0
    for first in range(0, len(column), _KEYS):
        flags = bits(load(keys, first, _KEYS) == bucket)
        hits[np.uint64(at)], hits[np.uint64(at + 1)] = flags, first
        at += 2 * (flags != 0)
    for i in range(_FEW):
        found[i] = np.inf
    for i in range(size):
        rest, first = hits[np.uint64(at - 2)], hits[np.uint64(at - 1)]
        found[i] = column[np.uint64(first + trailing_zeros(np.uint64(rest)))]
        hits[np.uint64(at - 2)] = rest & (rest - 1)
        at -= 2 * (rest & (rest - 1) == 0)


@inner
@kernel(borrow=True, inline=True)
def _run_at(size: int, values: Floats, rank: int) -> tuple[float, int, int]:
    """The value of this rank among the first `size`, and how many are below and not above it."""
    if size <= _FEW:
        lanes, value = load(values, 0, _FEW), -np.inf
        for i in range(size):
            value = max(value, values[i] if popcount(bits(lanes < values[i])) <= rank else -np.inf)
        return value, popcount(bits(lanes < value)), popcount(bits(lanes <= value))
    low, high, at, step = -np.inf, np.inf, 0, _STRIDE % size
    while True:
        value = values[np.uint64(at)]
        if low < value < high:
            before = after = 0
            for i in range(size):
                before += values[np.uint64(i)] < value
                after += values[np.uint64(i)] <= value
            if before <= rank < after:
                return value, before, after
            low, high = (low, value) if rank < before else (value, high)
        at += step - size * (at + step >= size)


@inner
@kernel(borrow=True, inline=True)
def _least_above(column: Floats, floor: float) -> float:
    values = load(column, len(column) - _FLOATS, _FLOATS)
    best = where(values > floor, values, np.inf)
    for i in range(0, len(column) - _FLOATS, _FLOATS):
        values = load(column, i, _FLOATS)
        best = where((values > floor) & (values < best), values, best)
    return float(least(best))
