"""ReliefF and MultiSURF: a column scores by differing between near rows whose targets differ."""

from typing import Any

import numpy as np

from featsift.methods.neighbors.diffs import Runs, regroup, sum_diffs
from featsift.methods.neighbors.layout import write_rows
from featsift.methods.neighbors.pairs import near_pairs
from featsift.methods.neighbors.space import EXACT_DIFFS, ROUGH_DIFFS, Space, empty_rows
from featsift.methods.neighbors.unit import scale_to_unit
from featsift.methods.neighbors.unseen import least_seen_diffs
from featsift.runtime.arrays import Array, Floats, Ints, Mask
from featsift.runtime.kernel import inner, kernel
from featsift.table.table import Table

_HELD_PAIRS, _MANY_COLUMNS = 2**20, 256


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
    least_seen = least_seen_diffs(space)
    classes, n_scored = classes[order], n_rows if sample is None else len(sample)
    if not target.n_classes:
        amounts = target.values[None].copy()
        scale_to_unit(amounts, np.zeros(1, np.int64), clip)

    def find(some: Ints, strip: Array) -> Runs:
        if n_neighbors is None:
            pairs = near_pairs(strip, some, bounds)
        else:
            pairs = space.nearest(some, strip, bounds, n_neighbors)
        if target.n_classes:
            _weigh_by_prior(some, *pairs, classes, bounds)
        return regroup(some, *pairs, n_rows)

    def by_class(runs: Runs) -> Floats:
        """The sums of the misses' diffs less the hits', and, if needed, of the mean of the two."""
        signed = sum_diffs(space, runs)
        if not least_seen.any():
            return np.array([signed, signed])
        return np.array([signed, sum_diffs(space, runs._replace(weights=abs(runs.weights))) / 2])

    def by_amount(runs: Runs) -> Floats:
        """The sums of diffs and, last, of weights: as they are, and times the target's diff."""
        every = np.append(sum_diffs(space, runs), runs.weights.sum())
        _weigh_by_change(runs, amounts[0])
        return np.array([every, np.append(sum_diffs(space, runs), runs.weights.sum())])

    add_up = by_class if target.n_classes else by_amount
    per_row = n_rows // 3 if n_neighbors is None else min(n_neighbors * (len(bounds) - 1), n_rows)
    if n_scored * per_row <= _HELD_PAIRS and table.n_columns >= _MANY_COLUMNS:
        # With all the pairs at hand, a few columns of every row stay in the cache for them all.
        parts = zip(*space.map_strips(find, queries), strict=True)
        sums = add_up(Runs(*map(np.concatenate, parts)))
    else:
        sums = np.sum(space.map_strips(lambda *strip: add_up(find(*strip)), queries), axis=0)

    scores = np.empty(table.n_columns)
    if target.n_classes:
        scores[text_last], near_diffs = sums / n_scored
    else:
        every, changed = sums
        scores[text_last] = _mean_diffs(changed) - _mean_diffs(every - changed)
        near_diffs = _mean_diffs(every)
    is_unseen = abs(near_diffs) < least_seen
    return scores, is_unseen[np.argsort(text_last)]


def _mean_diffs(sums: Floats) -> Floats:
    return np.asarray(sums[:-1] / sums[-1]) if sums[-1] > 1e-12 else np.zeros(len(sums) - 1)


def _unit_space(table: Table, order: Ints, clip: bool, word: np.dtype[Any]) -> Space:
    table.require_dense(8 + word.itemsize)
    n_levels, shape = table.n_levels, (table.n_rows, table.n_columns)
    rows, places = empty_rows(*shape), np.argsort(order)

    def scale(start: int, stop: int, block: Floats) -> None:
        scale_to_unit(block, n_levels[start:stop], clip)
        write_rows(block, places, start, rows)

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


@inner
@kernel(inline=True, borrow=True)
def _group_end(neighbors: Ints, at: int, end: int, limit: int) -> int:
    while at < end and neighbors[np.uint64(at)] < limit:
        at += 1
    return at


@kernel(borrow=True)
def _weigh_by_change(runs: Runs, amounts: Floats) -> None:
    end = np.uint64(0)
    for run in range(len(runs.others)):
        other = amounts[runs.others[run]]
        for at in range(end, end + runs.sizes[run]):
            runs.weights[at] *= abs(amounts[runs.owns[at]] - other)
        end += runs.sizes[run]
