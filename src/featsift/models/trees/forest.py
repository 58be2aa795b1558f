"""Grow trees on threads, score each as it finishes, and keep only the sums."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial

import numpy as np

from featsift.models.trees import state
from featsift.models.trees.codes import CodedTable
from featsift.models.trees.draws import draw_bootstrap
from featsift.models.trees.out_of_bag import permute_columns, vote
from featsift.models.trees.sorting import sorting_networks
from featsift.models.trees.state import (
    Bag,
    Batch,
    Cells,
    Node,
    Plan,
    Totals,
    Tree,
    Walks,
    signed,
)
from featsift.models.trees.tree import grow_tree
from featsift.runtime.arrays import Array, Floats, Mask
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.runtime.memory import require_memory

PERMUTATION, GINI, CORRECTED_GINI = IMPORTANCES = ("oob_permutation", "gini", "corrected_gini")
_BLOCK_CELLS = 2**20  # Rows times candidate columns in a block of trees: some milliseconds.
_SLOW_TREE_CELLS = 2**21  # From here, Ctrl-C does not wait for a tree to finish.


@dataclass(frozen=True)
class Settings:
    """A forest's options. `max_features` and `max_samples` are counts if whole, else shares.

    `weights` has one for each row of the coded table, and a mean of 1.
    """

    importance: str
    n_trees: int
    max_features: str | float
    least_leaf: int
    max_samples: float | None
    balanced: bool
    weights: Floats | None = None

    def n_candidates(self, table: CodedTable) -> int:
        n_columns, rule = table.n_columns, self.max_features
        if not isinstance(rule, str):
            return _count_of(rule, n_columns)
        if rule == "auto" and not table.n_classes:
            return max(1, n_columns // 3)
        return max(1, int(np.log2(n_columns) if rule == "log2" else np.sqrt(n_columns)))


@dataclass(frozen=True)
class Forest:
    """What is left of the trees. The out-of-bag figures cover the rows that some tree left out."""

    importance: Floats
    standard_error: Floats
    oob_score: float  # Accuracy, or R^2.
    row_errors: Floats  # Weighted Brier scores or squared errors; NaN if a row was never left out.


def grow_forest(
    table: CodedTable, settings: Settings, rng: np.random.Generator, label: str | None = None
) -> Forest:
    n_rows, n_scored, n_classes = table.n_rows, table.n_columns, table.n_classes
    n_candidates = settings.n_candidates(table)
    require_memory(
        32 * n_rows * n_classes,
        f"A forest's votes on {n_rows:,} rows and {n_classes:,} classes",
        "Use fewer rows or classes, or mrmr, jmi or info-gain.",
    )
    if settings.importance == CORRECTED_GINI:
        n_candidates *= 2  # So a real column is tried as often as it is without shadows.
        table = table.take(np.tile(np.arange(n_scored), 2))
        table.codes[n_scored:] = table.codes[:n_scored].take(rng.permutation(n_rows), axis=1)
    plan = as_plan(table, n_candidates, settings)
    permutes = settings.importance == PERMUTATION
    seeds = rng.integers(2**62, size=settings.n_trees)
    sums = _OrderedSums(state.new_totals(n_rows, n_scored, n_classes))

    def grow_block(start: int, stop: int) -> None:
        if plan.is_cancelled[0]:
            raise CancelledError
        totals = state.new_totals(n_rows, n_scored, n_classes)
        grow_trees(
            plan,
            seeds[start:stop],
            state.new_bag(n_rows, table.n_columns),
            state.new_node(n_rows),
            state.new_batch(),
            state.new_tree(n_rows),
            state.new_walks(n_rows, n_scored, n_classes) if permutes else None,
            np.zeros(n_scored),
            totals,
        )
        sums.add(start, stop, totals)

    tree_cells = plan.n_draws * max(n_candidates, 16)
    block_size = min(_BLOCK_CELLS // tree_cells + 1, max(32, -(-settings.n_trees // 4)))
    grow_all = partial(run_blocks, grow_block, settings.n_trees, block_size, label)
    if tree_cells < _SLOW_TREE_CELLS:
        grow_all()
    else:
        _run_aside(grow_all, plan.is_cancelled)
    return _summarise(sums.totals, table, settings)


def _run_aside(work: Callable[[], object], is_cancelled: Mask) -> None:
    """Work on another thread, because one that is inside a kernel cannot hear Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(copy_context().run, work)
            while wait([future], timeout=0.1).not_done:  # On Windows an endless wait is deaf too.
                pass
            future.result()
        finally:
            is_cancelled[0] = True


def as_plan(table: CodedTable, n_candidates: int, settings: Settings) -> Plan:
    n_rows, n_columns, one = table.n_rows, table.n_columns, np.uint64(1)
    by_row = by_column = Cells(table.codes.ravel(), one, np.uint64(n_rows))
    if n_columns < 2 * n_rows:
        by_row = Cells(table.codes.T.flatten(), np.uint64(n_columns), one)
    n_draws = n_rows if settings.max_samples is None else _count_of(settings.max_samples, n_rows)
    rates = stakes = np.empty(0)
    if (weights := settings.weights) is not None:
        # Rows are drawn evenly and then multiplied, or a heavy row would never be out of the bag.
        # A light row is out more often, which its stake makes up for.
        rates = weights / np.mean(weights**2)
        stakes = weights * np.exp(np.minimum(rates, 1) * n_draws / n_rows)
    return Plan(
        by_column,
        by_row,
        (table.n_codes * table.is_text).astype(np.uint8),
        table.has_gap & ~table.is_text,
        table.target,
        table.n_classes,
        int(table.n_codes.max()),
        n_candidates,
        settings.least_leaf,
        n_draws,
        rates,
        stakes,
        settings.balanced,
        sorting_networks(),
        np.zeros(1, bool),
    )


def _count_of(amount: float, total: int) -> int:
    count = amount if isinstance(amount, int | np.integer) else amount * total
    return int(min(max(count, 1), total))


class _OrderedSums:
    """Adds blocks in the order of their trees, so that the threads' timing cannot move a digit."""

    def __init__(self, totals: Totals) -> None:
        self.totals = totals
        self._n_added = 0
        self._waiting: dict[int, tuple[int, Totals]] = {}
        self._lock = threading.Lock()

    def add(self, start: int, stop: int, block: Totals) -> None:
        with self._lock:
            self._waiting[start] = stop, block
            while self._n_added in self._waiting:
                self._n_added, block = self._waiting.pop(self._n_added)
                for total, part in zip(self.totals, block, strict=True):
                    total += part


def _summarise(totals: Totals, table: CodedTable, settings: Settings) -> Forest:
    n_trees = settings.n_trees
    mean = totals.importance / n_trees
    variance = np.maximum(totals.squares / n_trees - mean**2, 0)
    error = np.sqrt(variance / (n_trees - 1)) if n_trees > 1 else np.full_like(mean, np.nan)
    unit = (abs(mean).sum() or 1.0) if settings.importance != PERMUTATION else 1.0

    tested = np.flatnonzero(totals.n_votes)
    answers, target = totals.votes[tested] / totals.n_votes[tested, None], table.target[tested]
    row_errors, score = np.full(table.n_rows, np.nan), np.nan
    weights = np.ones(table.n_rows) if settings.weights is None else settings.weights
    if table.n_classes and len(tested):
        score = np.average(answers.argmax(axis=1) == target, weights=weights[tested])
        answers[np.arange(len(tested)), target.astype(np.int64)] -= 1
        row_errors[tested] = np.einsum("ij,ij->i", answers, answers)
    elif len(tested):
        row_errors[tested] = (answers[:, 0] - target) ** 2
        variance = np.cov(table.target, aweights=weights, bias=True)
        score = 1 - np.average(row_errors[tested], weights=weights[tested]) / variance
    return Forest(mean / unit, error / unit, float(score), weights * row_errors)


@kernel(borrow=True)
def grow_trees(
    plan: Plan,
    seeds: Array,
    bag: Bag,
    node: Node,
    batch: Batch,
    tree: Tree,
    walks: Walks | None,
    scores: Floats,
    totals: Totals,
) -> None:
    """Score by permutation if there are `walks`, and else by gains; only that code is compiled.

    Columns past the end of `scores` are shadows, whose gains count against their originals.
    """
    n_scored = len(scores)
    for i in range(len(seeds)):
        bag.counter[0] = seeds[i]
        n_in = draw_bootstrap(bag, plan.n_draws, plan.rates)
        n_splits = grow_tree(plan, n_in, bag, node, batch, tree)
        vote(plan, n_in, n_splits, bag, tree, totals)
        if walks is not None:
            permute_columns(plan, n_splits, bag, tree, walks, scores)
        for split in range(n_splits if walks is None else 0):
            here = tree.splits[split]
            left, column = tree.left[here], signed(tree.column[here])
            gain = max(tree.impurity[here] - tree.impurity[left] - tree.impurity[left + 1], 0.0)
            scores[column % n_scored] += gain if column < n_scored else -gain
        for split in range(n_splits):
            column = signed(tree.column[tree.splits[split]]) % n_scored
            totals.importance[column] += scores[column]
            totals.squares[column] += scores[column] ** 2
            scores[column] = 0
