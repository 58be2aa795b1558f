"""The arrays that a tree is grown in. Python allocates them, and the kernels only borrow them.

Positions are unsigned wherever they are stored, which spares each use a test for a negative index.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from featsift.runtime.aligned import aligned
from featsift.runtime.arrays import Array, Floats, Mask
from featsift.runtime.lanes import WIDTH

GAP = 255  # The code of a missing value.
N_CODES = 256
SORTED_ROWS = 128  # The most rows in a node that is searched by sorting.
MOST_COPIES = 15  # The most bootstrap copies of one row: a sort key has four bits for them.
WALK_BATCH = 1024  # Permuted rows that wait to go down a tree together.

# In a kernel `int` leaves an unsigned number unsigned, and a variable of both kinds is a float.
signed = cast(Callable[[Any], int], np.int64)


class Cells(NamedTuple):
    """A table's codes: that of (row, column) is at `row * row_step + column * column_step`."""

    codes: Array
    row_step: np.uint64
    column_step: np.uint64


class Plan(NamedTuple):
    """What all the trees of a forest share. Rows are sorted by `target`."""

    by_column: Cells
    by_row: Cells  # For scattered rows. On a wide table it is `by_column` again.
    n_levels: Array  # By column: a bound on its codes if it is text, else 0.
    has_gap: Mask  # False for text, whose gaps are one more level.
    target: Floats
    n_classes: int  # 0 for regression.
    n_codes: int  # A bound on the codes other than GAP, and on the levels of a text column.
    n_candidates: int
    least_leaf: int
    n_draws: int
    rates: (
        Floats  # By row: the copies that one draw of it gives, on average. Empty without weights.
    )
    stakes: Floats  # By row: its part in the out-of-bag error. Empty without weights.
    balanced: bool  # Whether each class has an equal part in the out-of-bag error.
    network: Array  # The comparators that sort m rows are from `network[m]` to `network[m + 1]`.
    is_cancelled: Mask  # One flag, which another thread sets to end the trees that are growing.


class Tree(NamedTuple):
    """Arrays by node. The root is node 0, and a node's right child follows its left."""

    left: Array  # 0 at a leaf.
    column: Array
    sides: Array  # Four words a node: the codes whose bit is set go right.
    impurity: Floats  # Times the node's weight.
    start: Array  # A node's range in a list of rows: first those in the bag, then those out of it.
    stop: Array
    splits: Array  # The inner nodes, depth first.
    answers_start: Array  # A leaf's range in `answers` and `shares`.
    answers_stop: Array
    answers: Floats  # A class, or the mean target.
    shares: Floats


class Bag(NamedTuple):
    """A tree's sample of rows and columns."""

    counter: Array  # Of the tickets for random draws.
    copies: Array
    rows: Array
    spare_rows: Array
    columns: Array
    pending: Array


class Node(NamedTuple):
    """The rows of the node that is being split. A group is a run of them with one target value."""

    offsets: Array  # Where each row starts in the `Cells` that the search reads.
    groups: Array
    group_stops: Array
    group_weights: Floats
    pairs: Array  # Two floats a row: what it adds to a histogram.
    tags: Array  # The low 24 bits of each row's sort key.


class Batch(NamedTuple):
    """Up to WIDTH candidate columns, a lane each. Arrays by code or by row hold all the lanes."""

    offsets: Array  # Where each lane's column starts in the `Cells`.
    tile: Array
    keys: Array
    histogram: Array  # Two floats for each code and lane; zero between uses.
    sums: Array
    levels: Array  # For each text lane: the levels in the node, each under its sort key.
    n_levels: Array  # 0 for a lane of numbers.
    level_sums: Array
    ranks: Array  # For each text lane: each level's place in the order of the keys.
    handicaps: Array


class Walks(NamedTuple):
    """Out-of-bag rows on their way down a tree, each with one column's code replaced."""

    started: Array  # The walks that may end in another leaf.
    queue: Array  # Those that have not reached it.
    is_moving: Array
    row: Array
    column: Array
    code: Array
    leaf: Array
    loss: Floats  # By row, with nothing replaced.
    class_weights: Floats
    donors: Array
    last_top: Array  # By column: its latest split with none on the same column above it.
    previous_top: Array  # By node: the one before. Both count from 1, so that 0 is none.
    repeats: Mask  # By node: whether its column is split on again further down.


class Totals(NamedTuple):
    """Sums over trees."""

    importance: Floats
    squares: Floats
    votes: Floats  # By row: a share per class, or the prediction.
    n_votes: Floats


def new_tree(n_rows: int) -> Tree:
    n_nodes = 2 * n_rows
    left, column, start, stop, splits, first, last = np.empty((7, n_nodes), np.uint32)
    sides, impurity = np.empty(4 * n_nodes, np.uint64), np.empty(n_nodes)
    answers, shares = np.empty((2, n_rows))
    return Tree(left, column, sides, impurity, start, stop, splits, first, last, answers, shares)


def new_bag(n_rows: int, n_columns: int) -> Bag:
    rows, spare_rows, pending = np.empty((3, n_rows + 1), np.uint32)
    columns = np.arange(n_columns, dtype=np.uint32)
    copies = np.empty(n_rows, np.uint8)
    return Bag(np.empty(1, np.int64), copies, rows, spare_rows, columns, pending)


def new_node(n_rows: int) -> Node:
    groups, group_stops, tags = np.zeros((3, n_rows), np.uint32)
    pairs = np.empty(2 * n_rows, np.float32)
    return Node(np.empty(n_rows, np.uint64), groups, group_stops, np.empty(n_rows), pairs, tags)


def new_batch() -> Batch:
    return Batch(
        offsets=np.zeros(WIDTH, np.uint64),
        tile=aligned(((SORTED_ROWS + 1) * WIDTH,), np.uint8, np.zeros),
        keys=aligned(((SORTED_ROWS + 1) * WIDTH,), np.uint32, np.zeros),
        histogram=aligned((2 * N_CODES * WIDTH,), np.float32, np.zeros),
        sums=aligned((3 * N_CODES * WIDTH,), np.float32, np.zeros),
        levels=np.zeros((WIDTH, N_CODES + WIDTH), np.uint32),
        n_levels=np.zeros(WIDTH, np.int64),
        level_sums=np.zeros(2 * N_CODES, np.float32),
        ranks=np.zeros((WIDTH, N_CODES), np.uint8),
        handicaps=np.zeros(WIDTH, np.float32),
    )


def new_walks(n_rows: int, n_columns: int, n_classes: int) -> Walks:
    capacity = n_rows + WALK_BATCH
    row, column, leaf = np.empty((3, capacity), np.uint32)
    return Walks(
        started=np.empty(capacity, np.uint32),
        queue=np.empty(capacity, np.uint32),
        is_moving=np.zeros(capacity + 64, np.uint8),
        row=row,
        column=column,
        code=np.empty(capacity, np.uint8),
        leaf=leaf,
        loss=np.empty(n_rows),
        class_weights=np.empty(max(n_classes, 1)),
        donors=np.empty(n_rows, np.uint32),
        last_top=np.zeros(n_columns, np.uint32),
        previous_top=np.empty(2 * n_rows, np.uint32),
        repeats=np.empty(2 * n_rows, bool),
    )


def new_totals(n_rows: int, n_scored: int, n_classes: int) -> Totals:
    votes = np.zeros((n_rows, max(n_classes, 1)))
    return Totals(np.zeros(n_scored), np.zeros(n_scored), votes, np.zeros(n_rows))
