"""Boost small trees on any loss.

With several outputs, each tree takes its shape from one of them in turn, and its leaves move all.
"""

from typing import Any, NamedTuple

import numpy as np

from featsift.models.trees.leafwise import (
    LOW_HALF,
    Columns,
    Leaves,
    Limits,
    Tree,
    divide,
    grow,
    new_leaves,
)
from featsift.models.trees.state import signed
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.stopping import check_wanted
from featsift.table.targets.loss import Loss, derive_into

_FULL_SCALE = 2.0**30  # What the rows' gradients, and their curvatures, add up to at most.
_CHUNK_CELLS = 2**26  # Between two looks at Ctrl-C.


class Schedule(NamedTuple):
    """`ridge` and `least_rows` count rows of the curvature that the first tree sees."""

    n_trees: int
    n_leaves: int
    rate: float
    least_rows: float = 5.0
    ridge: float = 5.0


class Ensemble(NamedTuple):
    """`splits[t]` holds a `Tree`'s three arrays, and `values[t]` each leaf's step per output."""

    splits: Ints
    n_splits: Ints
    values: Floats

    def first(self, count: int) -> Ensemble:
        return Ensemble(self.splits[:count], self.n_splits[:count], self.values[:count])

    def add_to(self, raw: Floats, codes: Array, start: int = 0) -> Floats:
        """Add the trees from `start` on to the raw scores of other rows, in place."""
        _add_trees(self, start, codes, new_leaves(codes.shape[1], 0, self.values.shape[1]), raw)
        return raw


class Booster:
    """Grows an ensemble on from the rows' `raw` scores, which it keeps current."""

    def __init__(self, table: Columns, loss: Loss, raw: Floats, schedule: Schedule) -> None:
        n_trees, n_leaves, *rest = schedule
        self.table, self.loss, self.raw, self.n_grown = table, loss, raw, 0
        self.schedule = Schedule(n_trees, n_leaves, *map(float, rest))
        self.gains = np.zeros(len(table.codes))
        self._all = Ensemble(
            np.zeros((n_trees, 3, n_leaves - 1), np.int64),
            np.zeros(n_trees, np.int64),
            np.zeros((n_trees, n_leaves, len(raw))),
        )
        self._leaves = new_leaves(raw.shape[1], len(table.codes), n_leaves)
        self._work = _Work(
            np.empty_like(raw),
            np.empty_like(raw),
            np.empty(raw.shape[1], np.int64),
            np.zeros(len(raw)),
            np.empty(len(table.codes)),
        )

    def grow(self, count: int | None = None) -> Ensemble:
        """`count` more trees, or all that are left. Returns those grown so far."""
        stop = min(self.n_grown + (count or self.schedule.n_trees), self.schedule.n_trees)
        while self.n_grown < stop:
            check_wanted()
            start = self.n_grown
            self.n_grown = min(stop, start + 1 + _CHUNK_CELLS // self.table.codes.size)
            state = self.raw, self._work, self._leaves, self._all, self.gains
            _boost(self.table, self.loss, self.schedule, start, self.n_grown, *state)
        return self._all.first(stop)


class _Work(NamedTuple):
    gradients: Floats
    curvatures: Floats
    pairs: Ints
    units: Floats  # Per output, the mean curvature of a unit of weight at the start.
    gains: Floats


@kernel(borrow=True)
def _boost(
    table: Columns,
    loss: Any,
    schedule: Schedule,
    start: int,
    stop: int,
    raw: Floats,
    work: _Work,
    leaves: Leaves,
    ensemble: Ensemble,
    gains: Floats,
) -> None:
    for t in range(start, stop):
        derive_into(loss, raw, work.gradients, work.curvatures)
        _add_tree(table, loss.weights, schedule, t, raw, work, leaves, ensemble, gains)


@inner
@kernel(borrow=True, reorder=True)
def _add_tree(
    table: Columns,
    weights: Floats,
    schedule: Schedule,
    t: int,
    raw: Floats,
    work: _Work,
    leaves: Leaves,
    ensemble: Ensemble,
    gains: Floats,
) -> None:
    for out in range(len(raw) if t == 0 else 0):
        total = weight = 0.0
        for i in range(len(weights)):
            total, weight = total + work.curvatures[out, i], weight + weights[i]
        work.units[out] = total / max(weight, len(weights)) + 1e-300
    lead = t % len(raw)
    gradients, curvatures, size, total = work.gradients[lead], work.curvatures[lead], 0.0, 0.0
    for i in range(len(gradients)):
        size, total = size + abs(gradients[i]), total + curvatures[i]
    if not (size > 1e-290 and total > 1e-290):
        return
    per_gradient, per_curvature, squares = _FULL_SCALE / size, _FULL_SCALE / total, 0.0
    for i in range(len(gradients)):
        gradient = gradients[i] * per_gradient
        squares += gradient * gradient
        work.pairs[i] = (signed(np.int32(gradient)) << 32) + np.int32(curvatures[i] * per_curvature)
    row = min(work.units[lead] * per_curvature, _FULL_SCALE)
    # The tolerance lets exactly `least_rows` rows pass, although their curvatures are rounded down.
    limits = Limits(schedule.ridge * row, 0.99 * schedule.least_rows * row, squares / _FULL_SCALE)

    tree = Tree(ensemble.splits[t, 0], ensemble.splits[t, 1], ensemble.splits[t, 2])
    work.gains[:] = 0
    ensemble.n_splits[t] = grow(table, work.pairs, limits, leaves, tree, work.gains)
    for column in range(len(gains)):
        gains[column] += work.gains[column] * (per_curvature / per_gradient) / per_gradient
    for leaf in range(ensemble.n_splits[t] + 1):
        rows = leaves.rows[leaves.starts[leaf] : leaves.stops[leaf]]
        for out in range(len(raw)):
            pull, weight = 0.0, schedule.ridge * work.units[out]
            if out == lead:
                pull -= (leaves.totals[leaf] >> 32) / per_gradient
                weight += (leaves.totals[leaf] & LOW_HALF) / per_curvature
            for i in range(len(rows) if out != lead else 0):
                pull -= work.gradients[out, rows[i]]
                weight += work.curvatures[out, rows[i]]
            step = ensemble.values[t, leaf, out] = schedule.rate * pull / weight
            for i in range(len(rows)):
                raw[out, rows[i]] += step


@kernel(borrow=True)
def _add_trees(ensemble: Ensemble, start: int, codes: Array, leaves: Leaves, raw: Floats) -> None:
    for t in range(start, len(ensemble.n_splits)):
        tree = Tree(ensemble.splits[t, 0], ensemble.splits[t, 1], ensemble.splits[t, 2])
        for i in range(raw.shape[1]):
            leaves.rows[i] = i
        leaves.starts[0], leaves.stops[0] = 0, raw.shape[1]
        for split in range(ensemble.n_splits[t]):
            divide(codes, tree, split, leaves)
        for leaf in range(ensemble.n_splits[t] + 1):
            rows = leaves.rows[leaves.starts[leaf] : leaves.stops[leaf]]
            for out in range(len(raw)):
                step = ensemble.values[t, leaf, out]
                for i in range(len(rows)):
                    raw[out, rows[i]] += step
