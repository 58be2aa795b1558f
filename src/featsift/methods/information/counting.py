"""The one counting primitive: the joint table of a column and a pivot.

A pivot is a column s joined with the classes y, in the state `s * n_classes + y`. Either part may
be constant, so the same table serves I(f; y), I(f; s) and I(f, s; y).
"""

from typing import NamedTuple

import numpy as np

from featsift.methods.information.binning import WORD, Coded
from featsift.methods.information.edges import PADDING
from featsift.methods.information.vectors import (
    BREAK_EVEN,
    LANES,
    count_overlaps,
    match_word,
    subtract,
)
from featsift.runtime.arrays import Array, Ints
from featsift.runtime.bits import popcount
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.memory import require_memory

CHUNK = 64  # Words at a time, so that a pivot's planes stay in the L1 cache across states.
_MOST_GROUPS = 16
NO_COLUMN = -1


class Pivots(NamedTuple):
    """Pivot p is in the state `joint[p, i]` in row i, and has the counts `margins[p]`.

    Its column alone has `n_states[p]` states.

    `planes[p, g, w, lane]` has a bit for each row of word w that is in the state `8 g + lane`.
    """

    joint: Array
    n_states: Ints
    margins: Ints
    planes: Array
    classes: Ints
    n_classes: int
    break_even: int
    copies: Ints  # What each row adds to a count. Empty if that is 1, as planes require.


def empty_pivots(
    coded: Coded, capacity: int, classes: Ints, n_classes: int, copies: Ints
) -> Pivots:
    n_words = -(-len(classes) // WORD)
    n_groups = -(-int(coded.n_states.max()) * n_classes // LANES)
    plane_groups = 0 if len(coded.zero_states) or len(copies) else min(n_groups, _MOST_GROUPS)
    require_memory(
        capacity * WORD * (n_words * (2 + plane_groups) + n_groups),
        f"Keeping {capacity:,} chosen columns",
        "Ask for a smaller k.",
    )
    return Pivots(
        np.empty((capacity, len(classes)), joint_type(n_groups * LANES)),
        np.empty(capacity, np.int64),
        np.empty((capacity, n_groups * LANES), np.int64),
        np.empty((capacity, plane_groups, n_words, LANES), np.uint64),
        np.ascontiguousarray(classes),
        n_classes,
        BREAK_EVEN,
        copies,
    )


def joint_type(n_states: int) -> type[np.unsignedinteger]:
    return np.uint16 if n_states < 2**16 else np.uint32


@kernel
def set_pivot(pivots: Pivots, slot: int, coded: Coded, column: int) -> None:
    """Make `column`, or a constant if it is NO_COLUMN, the pivot in `slot`."""
    joint, margins, planes = pivots.joint[slot], pivots.margins[slot], pivots.planes[slot]
    classes, n_classes, n_rows = pivots.classes, pivots.n_classes, len(pivots.classes)
    n_states = pivots.n_states[slot] = 1 if column == NO_COLUMN else coded.n_states[column]
    codes = np.zeros(n_rows + WORD, np.uint8)
    codes[n_rows:], margins[:] = PADDING, 0
    if column != NO_COLUMN:
        start = coded.starts[column]
        if len(coded.zero_states):
            codes[:n_rows] = coded.zero_states[column]
            for entry in range(start, coded.starts[column + 1]):
                codes[coded.rows[entry]] = coded.codes[entry]
        else:
            for i in range(n_rows):
                codes[i] = coded.codes[np.uint64(start + i)]

    for i in range(n_rows):
        joint[i] = codes[i] * n_classes + classes[i]
    n_groups = -(-n_states * n_classes // LANES)
    if n_groups > len(planes):
        for i in range(n_rows):
            margins[joint[i]] += pivots.copies[i] if len(pivots.copies) else 1
        return
    planes[:n_groups] = 0
    labels = np.zeros(WORD, np.uint8)
    for word in range(planes.shape[1]):
        word_classes = classes[word * WORD : (word + 1) * WORD]
        for i in range(len(word_classes) if n_classes > 1 else 0):
            labels[i] = word_classes[i]
        for state in range(n_states):
            in_state = match_word(codes, word * WORD, state)
            for label in range(n_classes):
                both = in_state & match_word(labels, 0, label)
                cell = state * n_classes + label
                planes[cell // LANES, word, cell % LANES] = both
                margins[cell] += popcount(both)


@inner
@kernel(inline=True, borrow=True)
def count(coded: Coded, column: int, pivots: Pivots, slot: int, table: Ints, words: Array) -> int:
    """Fill `table[state * width + pivot state]` with row counts, and return the width."""
    n_states, n_joint = coded.n_states[column], pivots.n_states[slot] * pivots.n_classes
    n_groups = (n_joint + LANES - 1) >> 3
    width = n_groups * LANES
    is_sparse = len(coded.zero_states) > 0
    rest = coded.zero_states[column] if is_sparse else n_states - 1
    has_planes = n_groups <= pivots.planes.shape[1]
    if has_planes and 0 < rest * n_groups <= pivots.break_even:
        _count_planes(coded, column, pivots, slot, table, n_groups, words)
    else:
        for cell in range(np.uint64(n_states * width)):
            table[cell] = 0
        if not is_sparse and len(pivots.copies):
            codes, joint = coded.codes[coded.starts[column] :], pivots.joint[slot]
            for i in range(len(joint)):
                table[np.uint64(codes[i] * width + joint[i])] += pivots.copies[i]
            return int(width)
        if not is_sparse:
            count_rows(coded.codes, coded.starts[column], pivots.joint[slot], table, width)
            return int(width)
        _count_stored(coded, column, pivots, slot, table, width)

    for group in range(n_groups):  # One state's counts are what the others leave of the margins.
        lane = group * LANES
        cell, first = rest * width + lane, int(rest == 0)
        margin = slot * pivots.margins.shape[1] + lane
        subtract(table, cell, pivots.margins, margin, first * width + lane)
        for state in range(first + 1, n_states):
            if state != rest:
                subtract(table, cell, table, cell, state * width + lane)
    return int(width)


@inner
@kernel(inline=True, borrow=True)
def _count_planes(
    coded: Coded, column: int, pivots: Pivots, slot: int, table: Ints, n_groups: int, words: Array
) -> None:
    """Count every state but the last."""
    _, plane_groups, n_words, _ = pivots.planes.shape
    start, n_counted = coded.starts[column], coded.n_states[column] - 1
    first = 0
    while first < n_words:
        size = min(CHUNK, n_words - first)
        for state in range(n_counted):
            for w in range(size):
                words[w] = match_word(coded.codes, start + (first + w) * WORD, state)
            for group in range(n_groups):
                plane = ((slot * plane_groups + group) * n_words + first) * LANES
                cell = (state * n_groups + group) * LANES
                count_overlaps(words, size, pivots.planes, plane, table, cell, first > 0)
        first += CHUNK


@inner
@kernel(inline=True, borrow=True)
def count_rows(codes: Array, start: int, joint: Array, table: Ints, width: int) -> None:
    """Add each row to `table[code * width + joint state]`. The column begins at `codes[start]`."""
    first, n_rows = np.uint64(start), np.uint64(len(joint))
    whole = n_rows - n_rows % np.uint64(4)
    for i in range(np.uint64(0), whole, np.uint64(4)):  # LLVM does not unroll this by itself.
        for offset in range(4):
            row = i + np.uint64(offset)
            table[np.uint64(codes[first + row] * width + joint[row])] += 1
    for i in range(whole, n_rows):
        table[np.uint64(codes[first + i] * width + joint[i])] += 1


@inner
@kernel(inline=True, borrow=True)
def _count_stored(
    coded: Coded, column: int, pivots: Pivots, slot: int, table: Ints, width: int
) -> None:
    for entry in range(np.uint64(coded.starts[column]), np.uint64(coded.starts[column + 1])):
        row = np.uint64(coded.rows[entry])
        cell = np.uint64(coded.codes[entry] * width + pivots.joint[np.uint64(slot), row])
        table[cell] += pivots.copies[row] if len(pivots.copies) else 1


def scratch(pivots: Pivots) -> tuple[Ints, Array]:
    """A table and words for `count`. No column has more states than a pivot can have."""
    width = pivots.margins.shape[1]
    return np.empty(width * (width // pivots.n_classes), np.int64), np.empty(CHUNK, np.uint64)
