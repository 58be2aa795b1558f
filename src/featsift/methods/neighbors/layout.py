"""Kernels that copy columns into the rows and panels that `distances` describes."""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel
from featsift.runtime.lanes import SQUARE, load, store, transpose

PACK_ROWS = SQUARE
_PACK_WORDS = 128
_MOST = 2.0**15 - 1


@kernel
def write_rows(block: Floats, places: Ints, first: int, rows: Floats) -> None:
    """Store the columns that are the rows of `block`, from `first` on, with samples at `places`."""
    n_columns, n_rows = block.shape
    whole = n_columns - n_columns % SQUARE if n_rows >= SQUARE else 0
    square = np.empty(SQUARE * SQUARE)
    for top in range(0, n_rows, SQUARE):
        i = min(top, n_rows - SQUARE)
        for f in range(0, whole, SQUARE):
            transpose(block, f * n_rows + i, n_rows, square, 0, SQUARE)
            for r in range(SQUARE):
                at = places[np.uint64(i + r)] * rows.shape[1] + first + f
                store(rows, at, load(square, r * SQUARE, SQUARE))
    for f in range(whole, n_columns):
        for i in range(n_rows):
            rows[np.uint64(places[i]), np.uint64(first + f)] = block[np.uint64(f), i]


@kernel(borrow=True)
def pack_words(
    rows: Array, first_row: int, first: int, count: int, panels: Array, lane: int, word: int
) -> None:
    """Copy `count` columns of some rows to the panels, at a given lane and word."""
    _, n_words, width = panels.shape
    p, offset, whole = lane // width, lane % width, count - count % SQUARE
    for w in range(0, whole, SQUARE):
        at, place = first_row * rows.shape[1] + first + w, (p * n_words + word + w) * width + offset
        transpose(rows, at, rows.shape[1], panels, place, width)
    for w in range(whole, count):
        for r in range(PACK_ROWS):
            panels[p, word + w, offset + r] = rows[first_row + r, first + w]


@kernel(reorder=True, borrow=True)
def pack_floats(
    rows: Floats, start: int, stop: int, n_numeric: int, squared: bool, panels: Array, sums: Floats
) -> None:
    """Pack some rows, and sum the numbers of each, or their squares."""
    for first in range(start, stop, PACK_ROWS):
        pack_words(rows, first, 0, panels.shape[1], panels, first, 0)
        for i in range(first, first + PACK_ROWS):
            row, total = rows[i], 0.0
            for f in range(n_numeric):
                total += row[f] * row[f] if squared else row[f]
            sums[i] = total


@kernel
def pack_fixed(
    rows: Floats, start: int, stop: int, n_numeric: int, unit: int, panels: Array, sums: Floats
) -> None:
    """Pack some rows, with numbers rounded to multiples of 1 / `unit`.

    `sums` gets two rows: the sum of each sample's multiples, and of its rounding errors.
    """
    halves = np.zeros((PACK_ROWS, 2 * _PACK_WORDS), np.int16)
    words, first_text = halves.view(np.int32), (n_numeric + 1) // 2
    for first in range(start, stop, PACK_ROWS):
        for word in range(0, first_text, _PACK_WORDS):
            count = min(2 * _PACK_WORDS, n_numeric - 2 * word)
            for r in range(PACK_ROWS):
                total, error = _round(rows, first + r, 2 * word, count, unit, halves, r)
                sums[0, first + r] += total
                sums[1, first + r] += error
                if count % 2:
                    halves[r, count] = 0
            pack_words(words, 0, 0, (count + 1) // 2, panels, first, word)
        pack_words(rows, first, n_numeric, panels.shape[1] - first_text, panels, first, first_text)


@kernel(reorder=True, borrow=True)
def _round(
    rows: Floats, i: int, first: int, count: int, unit: int, halves: Array, r: int
) -> tuple[float, float]:
    values, out, total, error = rows[i, first:], halves[r], 0.0, 0.0
    for f in range(count):
        scaled = values[f] * unit
        fixed = np.rint(scaled if scaled < _MOST else _MOST)
        out[f] = np.int32(fixed)
        total += fixed
        error += abs(fixed - scaled)
    return total, error
