"""Test a tree on the rows that it has not seen, as they are and with each column permuted.

The error is the squared error, or the share of the leaf that belongs to another class.
"""

import numpy as np

from featsift.models.trees.draws import draw_next, take_tickets
from featsift.models.trees.state import (
    WALK_BATCH,
    Bag,
    Plan,
    Totals,
    Tree,
    Walks,
    signed,
)
from featsift.models.trees.tree import cells_for, divide_rows, goes_right
from featsift.runtime.arrays import Array, Floats
from featsift.runtime.bits import trailing_zeros
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import bits, load


@inner
@kernel(borrow=True)
def vote(plan: Plan, n_in: int, n_splits: int, bag: Bag, tree: Tree, totals: Totals) -> None:
    """Send the out-of-bag rows down the tree, and add their leaves' answers to the totals."""
    tree.start[0], tree.stop[0] = n_in, len(plan.target)
    for split in range(n_splits):
        here = signed(tree.splits[split])
        cells = cells_for(plan, signed(tree.stop[here] - tree.start[here]))
        divide_rows(cells, tree, here, bag)
    for leaf in range(2 * n_splits + 1):
        for i in range(tree.start[leaf], tree.start[leaf] if tree.left[leaf] else tree.stop[leaf]):
            row = bag.rows[i]
            bag.spare_rows[i] = leaf
            totals.n_votes[row] += 1
            for k in range(tree.answers_start[leaf], tree.answers_stop[leaf]):
                if plan.n_classes:
                    totals.votes[row, np.uint64(tree.answers[k])] += tree.shares[k]
                else:
                    totals.votes[row, 0] += tree.answers[k]


@inner
@kernel(borrow=True)
def permute_columns(
    plan: Plan, n_splits: int, bag: Bag, tree: Tree, walks: Walks, rises: Floats
) -> None:
    """After `vote`, add to `rises` what permuting each column adds to the error.

    A row's path can first change at the highest split on that column, so it restarts there. Rows
    that meet no such split keep their leaf, and their part of the permutation is never drawn.
    """
    n_in, n_rows = signed(tree.start[0]), len(plan.target)
    _weigh_classes(plan, n_in, bag, walks.class_weights)
    for i in range(n_in, n_rows):
        row = walks.donors[i - n_in] = bag.rows[i]
        walks.loss[row] = _loss(plan, tree, walks.class_weights, bag.spare_rows[i], row)
    _link_top_splits(n_splits, tree, walks)

    cells, n_walks = plan.by_column, signed(0)
    for split in range(n_splits):
        if plan.is_cancelled[0]:
            return
        column = tree.column[tree.splits[split]]
        codes = cells.codes[column * cells.column_step :]
        link, n_drawn = signed(walks.last_top[column]), 0
        walks.last_top[column] = 0
        while link:
            top = link - 1
            link, left = signed(walks.previous_top[top]), tree.left[top]
            middle, repeats = signed(tree.stop[left]), walks.repeats[top]
            start, stop = signed(tree.start[top]), signed(tree.stop[top])
            ticket = take_tickets(bag.counter, stop - start) - start
            for i in range(start, stop):
                code = codes[draw_next(ticket + i, walks.donors, n_drawn, n_rows - n_in)]
                side, at = goes_right(tree.sides, top, code), np.uint64(n_walks)
                walks.row[at], walks.column[at] = bag.rows[np.uint64(i)], column
                walks.code[at], walks.leaf[at] = code, left + side
                walks.is_moving[at] = repeats | (side != (i >= middle))
                n_drawn += 1
                n_walks += 1
        if n_walks >= WALK_BATCH or split == n_splits - 1:
            _finish_walks(plan, n_walks, tree, walks, rises)
            n_walks = signed(0)


@inner
@kernel(borrow=True, inline=True)
def _weigh_classes(plan: Plan, n_in: int, bag: Bag, weights: Floats) -> None:
    n_rows = len(plan.target)
    for k in range(len(weights)):
        weights[k] = 0
    for i in range(n_in, n_rows):
        row = bag.rows[i]
        weights[signed(plan.target[row]) if plan.n_classes else 0] += _stake(plan, row)
    n_present, total = 0, 0.0
    for k in range(len(weights)):
        n_present += weights[k] > 0
        total += weights[k]
    for k in range(len(weights)):
        weights[k] = 1 / (n_present * weights[k] if plan.balanced else total)


@inner
@kernel(borrow=True, inline=True)
def _stake(plan: Plan, row: int) -> float:
    return float(plan.stakes[row]) if len(plan.stakes) else 1.0


@inner
@kernel(borrow=True, inline=True)
def _loss(plan: Plan, tree: Tree, class_weights: Floats, leaf: int, row: int) -> float:
    target, first = plan.target[row], tree.answers_start[leaf]
    if not plan.n_classes:
        return float(class_weights[0] * (tree.answers[first] - target) ** 2)
    share = tree.shares[first] * (tree.answers[first] == target)
    for k in range(first + 1, tree.answers_stop[leaf]):
        share += tree.shares[k] * (tree.answers[k] == target)
    return float(class_weights[np.uint64(signed(target))] * (1 - share))


@inner
@kernel(borrow=True, inline=True)
def _link_top_splits(n_splits: int, tree: Tree, walks: Walks) -> None:
    for split in range(n_splits):
        here = tree.splits[split]
        if tree.start[here] == tree.stop[here]:
            continue
        link = signed(walks.last_top[tree.column[here]])
        if link and tree.start[here] < tree.stop[link - 1]:  # Depth first, so it lies below.
            walks.repeats[link - 1] = True
        else:
            walks.previous_top[here], walks.repeats[here] = link, False
            walks.last_top[tree.column[here]] = here + 1


@inner
@kernel(borrow=True, inline=True)
def _finish_walks(plan: Plan, n_walks: int, tree: Tree, walks: Walks, rises: Floats) -> None:
    # Every walk takes one step in turn. No branch depends on the data, so the steps overlap.
    cells, queue = plan.by_row, walks.queue
    for walk in range(n_walks):
        queue[walk] = walk
    n_started = _keep_moving(queue, n_walks, walks.is_moving)
    for i in range(n_started):
        walk = walks.started[i] = queue[i]
        walks.is_moving[i] = tree.left[walks.leaf[walk]] != 0
    n_moving = _keep_moving(queue, n_started, walks.is_moving)
    while n_moving:
        for i in range(n_moving):
            walk = queue[i]
            here = walks.leaf[walk]
            column = tree.column[here]
            at = walks.row[walk] * cells.row_step + column * cells.column_step
            own = signed(cells.codes[at])
            code = own ^ (own ^ signed(walks.code[walk])) * (column == walks.column[walk])
            child = np.uint32(tree.left[here] + goes_right(tree.sides, here, code))
            walks.leaf[walk], walks.is_moving[i] = child, tree.left[child] != 0
        n_moving = _keep_moving(queue, n_moving, walks.is_moving)
    for i in range(n_started):
        walk = walks.started[i]
        row = walks.row[walk]
        loss = _loss(plan, tree, walks.class_weights, walks.leaf[walk], row)
        rises[walks.column[walk]] += (loss - walks.loss[row]) * _stake(plan, row)


@inner
@kernel(borrow=True, inline=True)
def _keep_moving(queue: Array, n_queued: int, is_moving: Array) -> int:
    """Close up the queue over the walks that have stopped, and return its new length."""
    n_kept = 0
    for first in range(0, n_queued, 64):
        flags = bits(load(is_moving, first, 64) != 0)
        flags &= ~np.uint64(0) >> np.uint64(max(0, first + 64 - n_queued))
        while flags:
            queue[np.uint64(n_kept)] = queue[np.uint64(first + trailing_zeros(flags))]
            flags &= flags - np.uint64(1)
            n_kept += 1
    return n_kept
