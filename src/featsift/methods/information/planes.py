"""MID and MIQ on a dense table of few states, where a pivot is just another column.

Each column becomes a plane of bits per state, once. A cell of a joint table is then the number of
bits that two planes share, and the margins give the last row and column.
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.information.binning import WORD, Coded
from featsift.methods.information.counted import Known, term
from featsift.methods.information.criteria import (
    Candidates,
    Lead,
    PerThread,
    fold,
    fold_next,
    visit,
)
from featsift.methods.information.edges import PADDING
from featsift.methods.information.entropy import c_log_c
from featsift.methods.information.vectors import match_word
from featsift.runtime.arrays import Array, Ints
from featsift.runtime.bits import popcount
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import inner, kernel

_MOST_CLASSES = 64  # Beyond this, a histogram of the rows is faster.
_BLOCK_COST = 2**19


class Planes(NamedTuple):
    """Column j has the states from `firsts[j]` up to `firsts[j + 1]`; the target comes last.

    State s has `margins[s]` rows, and unless it is the column's last, the plane `words[s - j]`.
    """

    words: Array
    firsts: Ints
    margins: Ints
    logs: Ints


def suits_planes(coded: Coded, n_classes: int) -> bool:
    return coded.has_few_states and n_classes <= _MOST_CLASSES


class PlaneTerms:
    def __init__(self, coded: Coded, classes: Ints, n_classes: int, k: int) -> None:
        n_rows, n_columns, n_words = len(classes), len(coded.n_states), -(-len(classes) // WORD)
        firsts = np.cumsum(np.concatenate([[0], coded.n_states, [n_classes]]))
        words = np.empty((firsts[-1] - n_columns - 1, n_words), np.uint64)
        logs = c_log_c(np.arange(n_rows + 1), n_rows)
        planes = Planes(words, firsts, np.empty(firsts[-1], np.int64), logs)
        self._picks, self._n_picks = np.empty(k, np.int64), 0
        self.block_size = max(1, _BLOCK_COST // (n_words * (len(words) // n_columns) ** 2 + 30))

        labels = np.full(n_words * WORD, PADDING, np.uint8)
        labels[:n_rows] = classes
        sums = np.empty((2, n_columns + 1), np.int64)
        _split(labels, np.zeros(1, np.int64), n_columns, planes, sums, _scratch())

        def split_block(start: int, stop: int) -> None:
            starts = coded.starts[start:stop]
            _split(coded.codes, starts, start, planes, sums, _scratch())

        run_blocks(split_block, n_columns, self.block_size)
        self._known = Known.of(sums[1, :-1], planes.margins[firsts[-2] :])
        self.relevance = self._known.relevance(sums[0, :-1])
        self.self_redundancy = self._known.entropies()
        shared = planes, self._known, self._picks
        self._own = PerThread(lambda: _PlaneCounter(*shared, _scratch()))

    def add_pick(self, column: int) -> None:
        self._picks[self._n_picks] = column
        self._n_picks += 1

    def advance(self, candidates: Candidates, columns: Ints, n_picks: int, lead: Lead) -> Lead:
        return visit(self._own.counter, candidates, columns, n_picks, lead)


def _scratch() -> Ints:
    return np.empty(_MOST_CLASSES, np.int64)


@kernel(borrow=True)
def _split(codes: Array, starts: Ints, first: int, planes: Planes, sums: Ints, left: Ints) -> None:
    """Fill in the columns from `first` on, and their S(f, y) and S(f)."""
    for column in range(first, first + len(starts)):
        last = planes.firsts[column + 1] - 1
        rest, total = len(planes.logs) - 1, 0
        for state in range(planes.firsts[column], last):
            code, plane, count = state - planes.firsts[column], planes.words[state - column], 0
            for w in range(len(plane)):
                word = match_word(codes, starts[column - first] + w * WORD, code)
                plane[w] = word
                count += popcount(word)
            planes.margins[state] = count
            rest, total = rest - count, total + planes.logs[count]
        planes.margins[last] = rest
        sums[0, column] = _log_sum(planes, column, len(planes.firsts) - 2, left)
        sums[1, column] = total + planes.logs[rest]


@inner
@kernel(inline=True, borrow=True)
def _log_sum(planes: Planes, ours: int, theirs: int, left: Ints) -> int:
    """S of the two columns' joint table. `left` keeps what remains of each margin of `theirs`."""
    words, firsts, margins, logs = planes
    first = np.uint64(firsts[np.uint64(theirs)])
    last = np.uint64(firsts[np.uint64(theirs + 1)] - firsts[np.uint64(theirs)] - 1)
    for other in range(np.uint64(last + np.uint64(1))):
        left[other] = margins[first + other]
    total = 0
    for state in range(firsts[np.uint64(ours)], firsts[np.uint64(ours + 1)] - 1):
        rest, plane = margins[np.uint64(state)], np.uint64(state - ours)
        for other in range(last):
            count, their_plane = 0, first + other - np.uint64(theirs)
            for w in range(words.shape[1]):
                count += popcount(words[plane, w] & words[their_plane, w])
            left[other] -= count
            rest, total = rest - count, total + logs[np.uint64(count)]
        left[last] -= rest
        total += logs[np.uint64(rest)]
    for other in range(np.uint64(last + np.uint64(1))):
        total += logs[np.uint64(left[other])]
    return total


class _PlaneCounter(NamedTuple):
    planes: Planes
    known: Known
    picks: Ints
    left: Ints


@fold_next.register(_PlaneCounter)
@inner
@kernel(inline=True, borrow=True)
def _fold_next(counter: _PlaneCounter, candidates: Candidates, column: int, _n_picks: int) -> None:
    pick = counter.picks[candidates.n_terms[column]]
    joint = _log_sum(counter.planes, column, pick, counter.left)
    fold(candidates, column, term(counter.known, candidates, column, pick, (joint, joint)))
