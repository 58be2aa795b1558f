"""Relevance and the criteria's terms, from count tables."""

from typing import NamedTuple

import numpy as np

from featsift.methods.information import counting
from featsift.methods.information.binning import Coded
from featsift.methods.information.counting import Pivots
from featsift.methods.information.criteria import (
    CMIM,
    DISR,
    MID,
    MIQ,
    Candidates,
    Lead,
    PerThread,
    fold,
    fold_next,
    visit,
)
from featsift.methods.information.entropy import c_log_c, log_sums, units_per_bit
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import inner, kernel
from featsift.table.weights import as_copies

_BLOCK_COST = 2**22
_FINE_TOTAL, _MOST_TOTAL = 2**18, 2**22


class Known(NamedTuple):
    """What every term shares: S(f) per column, S(y) and S(), as `entropy` defines them."""

    column_sums: Ints
    target_sum: int
    whole: int
    bits_per_unit: float

    @classmethod
    def of(cls, column_sums: Ints, class_counts: Ints) -> Known:
        n_rows = int(class_counts.sum())
        *per_class, whole = c_log_c(np.append(class_counts, n_rows), n_rows).tolist()
        return cls(column_sums, sum(per_class), whole, 1 / (units_per_bit(n_rows) * n_rows))

    def relevance(self, sums_with_target: Ints) -> Floats:
        """I(f; y) from S(f, y)."""
        shared = sums_with_target - self.column_sums - self.target_sum + self.whole
        return np.asarray(np.maximum(shared * self.bits_per_unit, 0))

    def entropies(self) -> Floats:
        return np.asarray((self.whole - self.column_sums) * self.bits_per_unit)


class CountedTerms:
    def __init__(
        self,
        coded: Coded,
        classes: Ints,
        n_classes: int,
        criterion: int,
        k: int,
        weights: Floats | None = None,
    ) -> None:
        n_rows, n_columns = len(classes), len(coded.n_states)
        self._coded, self._picks, self._n_picks = coded, np.empty(k, np.int64), 0
        self.block_size = max(1, _BLOCK_COST // (len(coded.codes) // n_columns + 1000))
        copies = np.empty(0, np.int64) if weights is None else _fixed_point(weights)
        total = int(copies.sum()) or n_rows
        self._logs = c_log_c(np.arange(total + 1), total)

        target = counting.empty_pivots(coded, 1, classes, n_classes, copies)
        counting.set_pivot(target, 0, coded, counting.NO_COLUMN)
        sums = np.empty((2, n_columns), np.int64)

        def sum_block(start: int, stop: int) -> None:
            scratch = counting.scratch(target)
            _sum_with_target(coded, start, stop, target, self._logs, sums, *scratch)

        run_blocks(sum_block, n_columns, self.block_size)
        self._known = Known.of(sums[1], target.margins[0])
        self.relevance = self._known.relevance(sums[0])
        self.self_redundancy = self._known.entropies()

        if criterion in (MID, MIQ):
            classes, n_classes = np.zeros(n_rows, np.int64), 1
        self._pivots = pivots = counting.empty_pivots(coded, k, classes, n_classes, copies)
        shared = coded, pivots, self._logs, self._known, self._picks
        self._own = PerThread(lambda: _TableCounter(*shared, *counting.scratch(pivots)))

    def add_pick(self, column: int) -> None:
        self._picks[self._n_picks] = column
        counting.set_pivot(self._pivots, self._n_picks, self._coded, column)
        self._n_picks += 1

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        return visit(self._own.counter, candidates, columns, n_picks, lead)


def _fixed_point(weights: Floats) -> Ints:
    """Whole numbers in proportion to the weights. Their sum is the length of the table of logs."""
    most = max(_MOST_TOTAL, 8 * len(weights))
    return as_copies(weights, most, np.clip(256, _FINE_TOTAL / len(weights), most / len(weights)))


@inner
@kernel(inline=True, borrow=True)
def term(
    known: Known, candidates: Candidates, column: int, pick: int, sums: tuple[int, int]
) -> float:
    """The criterion's term, in bits, from S(f, s, y) and S(f, s)."""
    with_classes, without = sums
    criterion = candidates.criterion
    if criterion == MID or criterion == MIQ:
        shared = without - known.column_sums[column] - known.column_sums[pick] + known.whole
        return float(max(0, shared) * known.bits_per_unit)
    joint = max(0, with_classes - without - known.target_sum + known.whole)
    if criterion == DISR:
        return joint / max(1, known.whole - with_classes)
    given = float(candidates.relevance[pick]) if criterion == CMIM else 0.0
    return max(0.0, joint * known.bits_per_unit - given)


@kernel(borrow=True)
def _sum_with_target(
    coded: Coded,
    start: int,
    stop: int,
    target: Pivots,
    logs: Ints,
    sums: Ints,
    table: Ints,
    words: Array,
) -> None:
    slot = len(target.joint) - 1  # Not the literal 0, for which Numba would compile `count` anew.
    for column in range(start, stop):
        width = counting.count(coded, column, target, slot, table, words)
        shape = (coded.n_states[column], target.n_states[slot], target.n_classes)
        sums[0, column], sums[1, column] = log_sums(logs, table, shape, width)


class _TableCounter(NamedTuple):
    coded: Coded
    pivots: Pivots
    logs: Ints
    known: Known
    picks: Ints
    table: Ints
    words: Array


@fold_next.register(_TableCounter)
@inner
@kernel(inline=True, borrow=True)
def _fold_next(counter: _TableCounter, candidates: Candidates, column: int, _n_picks: int) -> None:
    coded, pivots, logs, known, picks, table, words = counter
    slot = candidates.n_terms[column]
    width = counting.count(coded, column, pivots, slot, table, words)
    shape = (coded.n_states[column], pivots.n_states[slot], pivots.n_classes)
    sums = log_sums(logs, table, shape, width)
    fold(candidates, column, term(known, candidates, column, picks[slot], sums))
