"""ReliefF and MultiSURF: a column scores by differing between near rows whose targets differ."""

import numpy as np

from featsift.methods.neighbors.distances import MANHATTAN, MIXED
from featsift.methods.neighbors.lanes import (
    VECTOR_BYTES,
    greatest_lane,
    larger,
    least_lane,
    load,
    smaller,
    spread,
    store,
)
from featsift.methods.neighbors.pairs import Pairs, near_pairs
from featsift.methods.neighbors.space import Space
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.table.scaling import clip_columns
from featsift.table.table import Table

_WIDTH = VECTOR_BYTES // 8


def relief_scores(
    table: Table, n_neighbors: int | None, clip: bool, sample: Ints | None = None
) -> Floats:
    """ReliefF's weights, or MultiSURF's if `n_neighbors` is None.

    They are averaged over the rows in `sample`, whose neighbours come from the whole table.
    """
    target, n_rows = table.y, table.n_rows
    classes = np.zeros(n_rows, np.int64) if target.classes is None else target.values
    order = np.argsort(classes, kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(classes)))
    # Every distance bears on MultiSURF's limit, so none can be left in float32.
    space = _unit_space(table, order, clip, np.float64 if n_neighbors is None else np.float32)
    queries = None if sample is None else np.flatnonzero(np.isin(order, sample))

    def find(some: Ints, strip: Array) -> Pairs:
        if n_neighbors is None:
            return near_pairs(strip, some, bounds)
        return space.nearest(some, strip, bounds, n_neighbors)

    def by_class(some: Ints, strip: Array) -> Floats:
        starts, neighbors, weights = find(some, strip)
        _weigh_by_prior(some, starts, neighbors, weights, classes, bounds)
        return _sum_diffs(space.rows, space.n_columns, some, starts, neighbors, weights)

    def by_amount(some: Ints, strip: Array) -> Floats:
        starts, neighbors, weights = find(some, strip)
        sums = np.empty((2, space.n_columns + 1))  # The last column sums the weights alone.
        for row in sums:
            row[:-1] = _sum_diffs(space.rows, space.n_columns, some, starts, neighbors, weights)
            row[-1] = weights.sum()
            _weigh_by_change(some, starts, neighbors, weights, amounts[0])
        return sums

    if target.classes is not None:
        classes = classes[order]
        total: Floats = sum(space.map_strips(by_class, queries), np.zeros(space.n_columns))
        return total / (n_rows if sample is None else len(sample))
    amounts = target.values[None].copy()
    _scale_to_unit(amounts, np.zeros(1, np.int64), clip)
    every, changed = np.sum(space.map_strips(by_amount, queries), axis=0)
    return _mean_diffs(changed) - _mean_diffs(every - changed)


def _mean_diffs(sums: Floats) -> Floats:
    return np.asarray(sums[:-1] / sums[-1]) if sums[-1] > 1e-12 else np.zeros(len(sums) - 1)


def _unit_space(table: Table, order: Ints, clip: bool, precision: type) -> Space:
    table.require_dense(8 + np.dtype(precision).itemsize)
    n_levels = table.n_levels
    space = Space(order, table.n_columns, MIXED if n_levels.any() else MANHATTAN, precision)

    def scale(start: int, stop: int, block: Floats) -> None:
        _scale_to_unit(block, n_levels[start:stop], clip)
        space.write(start, block)

    table.map_columns(scale)
    return space


def _scale_to_unit(block: Floats, n_levels: Ints, clip: bool) -> None:
    """Numbers span 0 to 1, and gaps take the mean. Text keeps its codes, and gaps get their own."""
    text = np.flatnonzero(n_levels)
    codes = block[text]
    if clip:
        clip_columns(block)
    _scale_numbers(block)
    block[text] = np.fmin(codes, n_levels[text, None])


@kernel(borrow=True)
def _scale_numbers(block: Floats) -> None:
    for j in range(len(block)):
        column = block[j]
        low, high = _extent(column)
        span, n_gaps = high / 2 - low / 2, 0  # Halves cannot overflow.
        for i in range(len(column)):
            n_gaps += column[i] != column[i]
            column[i] = (column[i] / 2 - low / 2) / span if span > 0 else 0.0
        if n_gaps:
            _fill_with_mean(column, len(column) - n_gaps)


@kernel(inline=True, borrow=True)
def _extent(column: Floats) -> tuple[float, float]:
    """The least and the greatest value. Gaps fail every comparison, and so are passed over."""
    if len(column) < _WIDTH:
        low, high = np.inf, -np.inf
        for i in range(len(column)):
            low = column[i] if column[i] < low else low
            high = column[i] if column[i] > high else high
        return low, high
    lows = spread(load(column, 0), np.inf)
    highs = spread(lows, -np.inf)
    for i in range(0, len(column), _WIDTH):
        values = load(column, min(i, len(column) - _WIDTH))
        lows, highs = smaller(values, lows), larger(values, highs)
    return least_lane(lows), greatest_lane(highs)


@kernel(reorder=True, borrow=True)
def _fill_with_mean(column: Floats, n_present: int) -> None:
    total = 0.0
    for i in range(len(column)):
        total += column[i] if column[i] == column[i] else 0.0
    for i in range(len(column)):
        column[i] = column[i] if column[i] == column[i] else total / n_present


@kernel
def _weigh_by_prior(
    queries: Ints, starts: Ints, neighbors: Ints, weights: Floats, classes: Ints, bounds: Ints
) -> None:
    """Hits count against a column; misses count for it, by their class's share of the others."""
    factors = np.empty(len(bounds) - 1)
    for q in range(len(queries)):
        own = classes[queries[q]]
        n_others = bounds[-1] - (bounds[own + 1] - bounds[own])
        for group in range(len(factors)):
            factors[group] = (bounds[group + 1] - bounds[group]) / n_others
        factors[own] = -1.0
        for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
            weights[at] *= factors[np.uint64(classes[np.uint64(neighbors[at])])]


@kernel(borrow=True)
def _weigh_by_change(
    queries: Ints, starts: Ints, neighbors: Ints, weights: Floats, amounts: Floats
) -> None:
    for q in range(len(queries)):
        own = amounts[queries[q]]
        for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
            weights[at] *= abs(amounts[np.uint64(neighbors[at])] - own)


@kernel
def _sum_diffs(
    rows: Floats, n_columns: int, queries: Ints, starts: Ints, neighbors: Ints, weights: Floats
) -> Floats:
    """Per column, the weighted sum of diffs over the pairs.

    Two vectors of columns are taken at a time, so that rows that recur are still in the cache.
    """
    stride = rows.shape[1]
    sums = np.empty(n_columns + 2 * _WIDTH)
    for f in range(0, n_columns, 2 * _WIDTH):
        left = right = spread(load(rows, 0), 0.0)
        one = spread(left, 1.0)
        for q in range(len(queries)):
            own = queries[q] * stride + f
            own_left, own_right = load(rows, own), load(rows, own + _WIDTH)
            for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
                other, weight = neighbors[at] * stride + f, spread(one, weights[at])
                left = left + weight * smaller(abs(load(rows, other) - own_left), one)
                right = right + weight * smaller(abs(load(rows, other + _WIDTH) - own_right), one)
        store(sums, f, left)
        store(sums, f + _WIDTH, right)
    return sums[:n_columns]
