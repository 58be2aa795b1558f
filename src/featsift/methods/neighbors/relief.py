"""ReliefF and MultiSURF: a column scores by differing between near rows whose targets differ."""

from typing import Any

import numpy as np

from featsift.methods.neighbors.diffs import sum_diffs
from featsift.methods.neighbors.layout import write_rows
from featsift.methods.neighbors.pairs import Pairs, near_pairs
from featsift.methods.neighbors.space import EXACT_DIFFS, ROUGH_DIFFS, Space, empty_rows
from featsift.methods.neighbors.unit import scale_to_unit
from featsift.methods.neighbors.unseen import least_seen_diffs
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.kernel import kernel
from featsift.table.table import Table


def relief_scores(
    table: Table, n_neighbors: int | None, clip: bool, sample: Ints | None = None
) -> tuple[Floats, Mask]:
    """ReliefF's weights, or MultiSURF's if `n_neighbors` is None, and the unseen columns.

    The weights are averaged over the rows in `sample`, whose neighbours come from the whole table.
    A column is unseen if it has few values, and rows seldom differ in it from their neighbours.
    """
    target, n_rows = table.y, table.n_rows
    classes = target.states(lambda _amounts: np.zeros(n_rows, np.int64))
    order = np.argsort(classes, kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(classes)))
    text_last = np.argsort(table.n_levels > 0, kind="stable")
    # Every distance bears on MultiSURF's limit, so none can be rough.
    word = EXACT_DIFFS if n_neighbors is None else ROUGH_DIFFS
    space = _unit_space(table.take_columns(text_last), order, clip, word)
    queries = None if sample is None else np.flatnonzero(np.isin(order, sample))
    columns = space.rows, space.n_numeric, space.n_columns
    least_seen = least_seen_diffs(space)

    def find(some: Ints, strip: Array) -> Pairs:
        if n_neighbors is None:
            return near_pairs(strip, some, bounds)
        return space.nearest(some, strip, bounds, n_neighbors)

    def by_class(some: Ints, strip: Array) -> Floats:
        """The sums of the misses' diffs less the hits', and, if needed, of the mean of the two."""
        starts, neighbors, weights = find(some, strip)
        _weigh_by_prior(some, starts, neighbors, weights, classes, bounds)
        signed = sum_diffs(*columns, some, starts, neighbors, weights)
        if not least_seen.any():
            return np.array([signed, signed])
        return np.array([signed, sum_diffs(*columns, some, starts, neighbors, abs(weights)) / 2])

    def by_amount(some: Ints, strip: Array) -> Floats:
        """The sums of diffs and, last, of weights: as they are, and times the target's diff."""
        pairs = find(some, strip)
        every = np.append(sum_diffs(*columns, some, *pairs), pairs[2].sum())
        _weigh_by_change(some, *pairs, amounts[0])
        return np.array([every, np.append(sum_diffs(*columns, some, *pairs), pairs[2].sum())])

    scores = np.empty(table.n_columns)
    if not target.n_classes:
        amounts = target.values[None].copy()
        scale_to_unit(amounts, np.zeros(1, np.int64), clip)
        every, changed = np.sum(space.map_strips(by_amount, queries), axis=0)
        scores[text_last] = _mean_diffs(changed) - _mean_diffs(every - changed)
        near_diffs = _mean_diffs(every)
    else:
        classes, n_scored = classes[order], n_rows if sample is None else len(sample)
        sums = np.sum(space.map_strips(by_class, queries), axis=0)
        scores[text_last], near_diffs = sums / n_scored
    is_unseen = abs(near_diffs) < least_seen
    return scores, is_unseen[np.argsort(text_last)]


def _mean_diffs(sums: Floats) -> Floats:
    return np.asarray(sums[:-1] / sums[-1]) if sums[-1] > 1e-12 else np.zeros(len(sums) - 1)


def _unit_space(table: Table, order: Ints, clip: bool, word: np.dtype[Any]) -> Space:
    table.require_dense(8 + word.itemsize)
    n_levels, shape = table.n_levels, (table.n_rows, table.n_columns)
    rows = empty_rows(*shape)

    def scale(start: int, stop: int, block: Floats) -> None:
        scale_to_unit(block, n_levels[start:stop], clip)
        write_rows(block, order, start, rows)

    table.map_columns(scale)
    return Space(rows, shape, word, int(np.count_nonzero(n_levels)))


@kernel(borrow=True)
def _weigh_by_prior(
    queries: Ints, starts: Ints, neighbors: Ints, weights: Floats, classes: Ints, bounds: Ints
) -> None:
    """Hits count against a column. Misses count for it, by their class's share of the rows.

    The shares are among the other classes that have neighbours. Else, with many classes, the hits
    would outweigh the misses, and the columns that vary least would win.
    """
    for q in range(len(queries)):
        own, n_others, at = classes[queries[q]], 0, starts[q]
        for group in range(len(bounds) - 1):
            size = bounds[group + 1] - bounds[group]
            end = _group_end(neighbors, at, starts[q + 1], bounds[group + 1])
            n_others += size * (end > at and group != own)
            at = end
        at = starts[q]
        for group in range(len(bounds) - 1):
            factor = -1.0 if group == own else (bounds[group + 1] - bounds[group]) / n_others
            while at < starts[q + 1] and neighbors[np.uint64(at)] < bounds[group + 1]:
                weights[np.uint64(at)] *= factor
                at += 1


@kernel(inline=True, borrow=True)
def _group_end(neighbors: Ints, at: int, end: int, limit: int) -> int:
    while at < end and neighbors[np.uint64(at)] < limit:
        at += 1
    return at


@kernel(borrow=True)
def _weigh_by_change(
    queries: Ints, starts: Ints, neighbors: Ints, weights: Floats, amounts: Floats
) -> None:
    for q in range(len(queries)):
        own = amounts[queries[q]]
        for at in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
            weights[at] *= abs(amounts[np.uint64(neighbors[at])] - own)
