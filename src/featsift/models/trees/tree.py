"""Grow one tree in full, for classes or for numbers."""

import numpy as np

from featsift.models.trees.split import NO_SPLIT, find_split, mark_threshold
from featsift.models.trees.state import (
    GAP,
    Bag,
    Batch,
    Cells,
    Node,
    Plan,
    Tree,
    signed,
)
from featsift.runtime.arrays import Array
from featsift.runtime.kernel import inner, kernel

_SCATTERED = 16  # With fewer than one row in so many, a column's cache lines are mostly wasted.


@inner
@kernel(borrow=True)
def grow_tree(plan: Plan, n_in: int, bag: Bag, node: Node, batch: Batch, tree: Tree) -> int:
    """Grow a tree on the first `n_in` rows of the bag, and return its number of splits."""
    tree.start[0], tree.stop[0], bag.pending[0] = 0, n_in, 0
    n_pending, n_splits, n_answers = 1, 0, 0
    while n_pending:
        n_pending -= 1
        here = signed(bag.pending[n_pending])
        rows, sides = bag.rows[tree.start[here] : tree.stop[here]], tree.sides[4 * here :]
        n_groups, weight, mean, tree.impurity[here] = _group_rows(plan, rows, bag, node)
        cells = cells_for(plan, len(rows))
        column = NO_SPLIT
        if n_groups > 1 and weight >= 2 * plan.least_leaf and not plan.is_cancelled[0]:
            column = find_split(plan, cells, rows, n_groups, weight, bag, node, batch, sides)

        if column == NO_SPLIT:
            tree.left[here], tree.answers_start[here] = 0, n_answers
            tree.answers[n_answers], tree.shares[n_answers] = mean, 1.0
            for group in range(n_groups if plan.n_classes else 0):
                tree.answers[n_answers + group] = plan.target[rows[node.group_stops[group] - 1]]
                tree.shares[n_answers + group] = node.group_weights[group] / weight
            n_answers += n_groups if plan.n_classes else 1
            tree.answers_stop[here] = n_answers
            continue

        left = 2 * n_splits + 1
        tree.left[here], tree.column[here], tree.splits[n_splits] = left, column, here
        n_splits += 1
        n_left = divide_rows(cells, tree, here, bag)
        _place_unseen_codes(cells, rows, n_left, column, plan.n_levels[column] > 0, sides)
        bag.pending[n_pending], bag.pending[n_pending + 1] = left + 1, left
        n_pending += 2
    return n_splits


@inner
@kernel(borrow=True, inline=True)
def cells_for(plan: Plan, n_rows: int) -> Cells:
    return plan.by_row if n_rows * _SCATTERED < len(plan.target) else plan.by_column


@inner
@kernel(borrow=True, inline=True)
def goes_right(sides: Array, node: int, code: int) -> int:
    word = sides[np.uint64(4 * signed(node) + (signed(code) >> 6))]
    return signed(word >> np.uint64(code & 63) & np.uint64(1))


@inner
@kernel(borrow=True, inline=True)
def divide_rows(cells: Cells, tree: Tree, here: int, bag: Bag) -> int:
    """Hand a node's rows to its children, keeping their order. Return how many go left."""
    start, stop, left = tree.start[here], tree.stop[here], tree.left[here]
    rows, column = bag.rows[start:stop], tree.column[here] * cells.column_step
    n_right = 0
    # Sides are read 64 rows ahead. A store whose address awaited a cache miss would hold up every
    # later load, on a processor that does not guess at such stores.
    for first in range(0, len(rows), 64):
        some, flags = rows[first : first + 64], 0
        for i in range(len(some)):
            flags |= (
                goes_right(tree.sides, here, cells.codes[some[i] * cells.row_step + column]) << i
            )
        for i in range(len(some)):  # Writing to both sides costs less than a branch on the side.
            rows[np.uint64(first + i - n_right)] = bag.spare_rows[np.uint64(n_right)] = some[i]
            n_right += flags >> i & 1
    n_left = len(rows) - n_right
    for i in range(n_right):
        rows[np.uint64(n_left + i)] = bag.spare_rows[i]
    tree.start[left], tree.stop[left + 1] = start, stop
    tree.stop[left] = tree.start[left + 1] = start + n_left
    return n_left


@inner
@kernel(borrow=True, inline=True)
def _group_rows(plan: Plan, rows: Array, bag: Bag, node: Node) -> tuple[int, float, float, float]:
    """Return the number of classes (for numbers, 1 or 2), and the weight, mean and impurity."""
    least, weight, total, squares = plan.target[rows[0]], 0, 0.0, 0.0
    if not plan.n_classes:
        for i in range(len(rows)):
            excess, copies = plan.target[rows[i]] - least, signed(bag.copies[rows[i]])
            weight += copies
            total += copies * excess
            squares += copies * excess * excess
        return 1 + (excess > 0), float(weight), least + total / weight, squares - total**2 / weight
    group = i = 0
    while i < len(rows):
        target, class_weight = plan.target[rows[i]], 0
        while i < len(rows) and plan.target[rows[np.uint64(i)]] == target:
            class_weight += signed(bag.copies[rows[np.uint64(i)]])
            node.groups[np.uint64(i)] = group
            i += 1
        node.group_stops[group], node.group_weights[group] = i, class_weight
        group += 1
        weight += class_weight
        squares += class_weight * class_weight
    return group, float(weight), least, weight - squares / weight


@inner
@kernel(borrow=True, inline=True)
def _place_unseen_codes(
    cells: Cells, rows: Array, n_left: int, column: int, is_text: bool, sides: Array
) -> None:
    """Numbers part midway between the two sides. New levels and gaps go with the most rows."""
    codes = cells.codes[np.uint64(column) * cells.column_step :]
    left_is_larger = 2 * n_left >= len(rows)
    if is_text:
        if not left_is_larger:
            mark_threshold(sides, -1, False)
            for i in range(n_left):
                level = np.uint64(codes[rows[i] * cells.row_step])
                sides[level >> np.uint64(6)] &= ~(np.uint64(1) << (level & np.uint64(63)))
        return
    last_left, first_right, has_gap = -1, GAP, False
    for i in range(len(rows)):
        code = signed(codes[rows[i] * cells.row_step])
        has_gap |= code == GAP
        last_left = max(last_left, code if (i < n_left) & (code != GAP) else -1)
        first_right = min(first_right, GAP if i < n_left else code)
    if first_right == GAP:  # The gaps split off alone.
        last_left = GAP - 1
    elif last_left >= 0:
        last_left = (last_left + first_right) // 2
    mark_threshold(sides, last_left, not goes_right(sides, 0, GAP) if has_gap else left_is_larger)
