"""Relevance and the criteria's terms, from count tables."""

from typing import NamedTuple

import numpy as np

from featsift.methods.information.binning import Coded
from featsift.methods.information.counting import (
    NO_COLUMN,
    Pivots,
    count,
    empty_pivots,
    scratch,
    set_pivot,
)
from featsift.methods.information.criteria import (
    CMIM,
    DISR,
    JMI,
    MID,
    MIQ,
    Candidates,
    fold,
    needs_term,
    raised,
)
from featsift.methods.information.entropy import Logs, log_sums, logs_for
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel

_BLOCK_COST = 2**22


class Known(NamedTuple):
    """What every term shares: S(f) per column, S(y), and the picks so far. See `entropy`."""

    logs: Logs
    column_sums: Ints
    target_sum: int
    picks: Ints


class CountedTerms:
    first_batch = 48

    def __init__(self, coded: Coded, classes: Ints, n_classes: int, criterion: int, k: int) -> None:
        n_rows, n_columns = len(classes), len(coded.n_states)
        self._coded, self._n_picks = coded, 0
        self._block = max(1, _BLOCK_COST // (len(coded.codes) // n_columns + 1000))

        logs = logs_for(n_rows)
        target = empty_pivots(coded, 1, classes, n_classes)
        set_pivot(target, 0, coded, NO_COLUMN)
        sums = np.empty((2, n_columns), np.int64)
        run_blocks(
            lambda start, stop: _sum_with_target(coded, start, stop, target, logs, sums),
            n_columns,
            self._block,
        )
        target_sum = margin_sum(logs, target.margins[0])
        self._known = Known(logs, sums[1], target_sum, np.empty(k, np.int64))
        shared = sums[0] - sums[1] - target_sum + logs.whole
        self.relevance: Floats = np.maximum(shared * logs.bits_per_unit, 0)
        self.self_redundancy: Floats = (logs.whole - sums[1]) * logs.bits_per_unit

        if criterion in (MID, MIQ):
            classes, n_classes = np.zeros(n_rows, np.int64), 1
        self._pivots = empty_pivots(coded, k, classes, n_classes)
        if criterion in (JMI, DISR):  # They have no bound, so batches would gain nothing.
            self.first_batch = n_columns

    def add_pick(self, column: int) -> None:
        self._known.picks[self._n_picks] = column
        set_pivot(self._pivots, self._n_picks, self._coded, column)
        self._n_picks += 1

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, best: float) -> None:
        def advance_block(start: int, stop: int) -> None:
            block = columns[start:stop]
            _advance(self._coded, self._pivots, self._known, candidates, block, n_picks, best)

        run_blocks(advance_block, len(columns), self._block)


@kernel
def margin_sum(logs: Logs, counts: Ints) -> int:
    return log_sums(logs, counts, (1, len(counts), 1), len(counts))[1]


@kernel(inline=True)
def term(
    known: Known, candidates: Candidates, column: int, pick: int, sums: tuple[int, int]
) -> float:
    """The criterion's term, in bits, from S(f, s, y) and S(f, s)."""
    with_classes, without = sums
    logs, criterion = known.logs, candidates.criterion
    if criterion == MID or criterion == MIQ:
        shared = without - known.column_sums[column] - known.column_sums[pick] + logs.whole
        return max(0.0, float(shared * logs.bits_per_unit))
    joint = max(0, with_classes - without - known.target_sum + logs.whole)
    if criterion == DISR:
        return joint / max(1, logs.whole - with_classes)
    given = float(candidates.relevance[pick]) if criterion == CMIM else 0.0
    return max(0.0, joint * logs.bits_per_unit - given)


@kernel
def _sum_with_target(
    coded: Coded, start: int, stop: int, target: Pivots, logs: Logs, sums: Ints
) -> None:
    table, words = scratch(coded, np.arange(start, stop), target)
    for column in range(start, stop):
        width = count(coded, column, target, np.int64(0), table, words)
        shape = (coded.n_states[column], np.int64(1), target.n_classes)
        sums[0, column], sums[1, column] = log_sums(logs, table, shape, width)


@kernel
def _advance(
    coded: Coded,
    pivots: Pivots,
    known: Known,
    candidates: Candidates,
    columns: Ints,
    n_picks: int,
    best: float,
) -> None:
    table, words = scratch(coded, columns, pivots)
    for column in columns:
        while needs_term(candidates, column, n_picks, best):
            slot = candidates.n_terms[column]
            width = count(coded, column, pivots, slot, table, words)
            shape = (coded.n_states[column], pivots.n_states[slot], pivots.n_classes)
            sums = log_sums(known.logs, table, shape, width)
            fold(candidates, column, term(known, candidates, column, known.picks[slot], sums))
        best = raised(candidates, column, n_picks, best)
