"""The states of short columns, a tile of 16 at a time, straight from the user's array.

What is sorted is a key of 32 bits: the value, roughly, and then its row. A column is plain if the
rough values differ on both sides of every cut, which settles its edges. Any other is handed back
in exact order, which takes few moves.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from featsift.methods.information.network import RUN, as_keys, merge_runs, merges, sort_run
from featsift.runtime.aligned import aligned
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.bits import prefetch
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import (
    SQUARE,
    WIDTH,
    bits,
    doubles,
    lane_of,
    load,
    store,
    transpose,
    where,
    zeros,
)
from featsift.table.table import Table

MOST_ROWS = 1500  # A network costs more per row as it grows, and here a histogram catches up.
_LEAST_CELLS, _MOST_CELLS, _HANDED_CELLS = 2**18, 2**22, 2**16
_MOVES_PER_ROW = 8


class _Plan(NamedTuple):
    """A key's `row_bits` hold its row. `merges`, `cuts` and `rises` are places in a tile."""

    n_rows: int
    row_bits: int
    merges: Array
    cuts: Ints
    rises: Ints


@lru_cache(maxsize=16)
def _plan(n_rows: int, height: int, n_bins: int, few: int) -> _Plan:
    """A plain column rises between some ranks: over `few` values, no tie at a cut, and no gap."""
    cuts = [n_rows * part // n_bins for part in range(1, n_bins)]
    rises = [((n_rows - 1) * i // few, (n_rows - 1) * (i + 1) // few) for i in range(few)]
    rises += [(max(rank - 1, 0), rank) for cut in cuts for rank in (cut, cut + 1)]
    rises.append((n_rows - 1, n_rows))
    row_bits = 2 ** (height - 1).bit_length() - 1
    return _Plan(n_rows, row_bits, merges(n_rows), np.array(cuts) * WIDTH, np.array(rises) * WIDTH)


def code_tiles(
    table: Table, n_bins: int, few: int, codes: Array, hand_back: Callable[[Ints, Floats], None]
) -> None:
    """Fill the row of `codes` of each plain column, as `write_codes` would, with `n_bins` states.

    Call `hand_back(columns, their sorted values)` for the others, a batch at a time.
    """
    n_rows, by_rows = table.n_rows, table.source.flags.c_contiguous
    cells = table.source.ravel(order="K").view()
    cells.flags.writeable = False  # One compiled form serves both kinds of array.
    stride = table.source.shape[1] if by_rows else 1
    offsets = table.positions * (1 if by_rows else n_rows)
    height = (n_rows // RUN + 1) * RUN  # The rows that are left over count as gaps.
    plan, words = _plan(n_rows, height, n_bins, few), codes.view(np.uint64)

    def code_block(start: int, stop: int) -> None:
        tile = aligned(((height + n_bins) * WIDTH,), np.float64)
        tile[n_rows * WIDTH :] = np.inf
        keys, room = aligned((height * WIDTH,), np.uint32), _HANDED_CELLS // n_rows + WIDTH
        others, ordered = np.empty(room, np.int64), np.empty((room, n_rows))
        while start < stop:
            start, count, is_sorted = _code(
                cells, stride, offsets[:stop], start, plan, tile, keys, words, others, ordered
            )
            if not is_sorted:
                ordered[:count].sort()
            if count:
                hand_back(others[:count], ordered[:count])

    n_cells = min(max(_LEAST_CELLS, n_rows * table.n_columns // 16), _MOST_CELLS)
    run_blocks(code_block, table.n_columns, WIDTH * -(-n_cells // (WIDTH * n_rows)))


@kernel(borrow=True)
def _code(
    cells: Array,
    stride: int,
    offsets: Ints,
    first: int,
    plan: _Plan,
    tile: Floats,
    keys: Array,
    words: Array,
    others: Ints,
    ordered: Floats,
) -> tuple[int, int, bool]:
    """Go on until `others` is full. Return the next column, their count, and if all are sorted.

    Column j has its rows at `cells[offsets[j] + stride * row]`. The tile's edges follow its rows.
    This is one function since Numba would compile each part twice.
    """
    n_rows, row_bits, network, cuts, rises = plan
    count, is_sorted, last = 0, True, len(offsets) - 1
    step, pace = n_rows if stride == 1 else 1, (n_rows << 16) // (len(network) + 1)
    while first <= last and count + WIDTH <= len(others):
        start, n_in_step = offsets[np.uint64(first)], 0
        for lane in range(WIDTH):
            n_in_step += offsets[np.uint64(min(first + lane, last))] == start + lane * step
        if n_in_step == WIDTH and stride > 1:
            for row in range(n_rows):
                store(tile, row * WIDTH, doubles(load(cells, start + row * stride, WIDTH)))
        elif n_in_step == WIDTH and n_rows >= SQUARE:
            for square in range((n_rows + SQUARE - 1) // SQUARE * 2):
                row, lane = min((square >> 1) * SQUARE, n_rows - SQUARE), (square & 1) * SQUARE
                transpose(cells, start + lane * step + row, step, tile, row * WIDTH + lane, WIDTH)
        else:
            for row in range(n_rows):
                for lane in range(WIDTH):
                    at = offsets[np.uint64(min(first + lane, last))] + row * stride
                    tile[np.uint64(row * WIDTH + lane)] = cells[np.uint64(at)]

        # Values far from zero would spend their few bits on what they have in common.
        a, b, c = load(tile, 0, WIDTH), load(tile, WIDTH, WIDTH), load(tile, 2 * WIDTH, WIDTH)
        low, high = where(a < b, a, b), where(a < b, b, a)
        centre = where(c < low, low, where(c < high, c, high))
        centre = where(centre < np.inf, centre, 0.0)
        for row in range(len(keys) // WIDTH):
            rough = as_keys(load(tile, row * WIDTH, WIDTH) - centre)
            store(keys, row * WIDTH, rough & ~row_bits | row)
        for at in range(0, len(keys), RUN * WIDTH):
            sort_run(keys, at)
        ahead, done = offsets[np.uint64(min(first + WIDTH + (stride > 1) * (WIDTH - 1), last))], 0
        for i in range(len(network)):
            while done < (i + 2) * pace >> 16:  # The next tile comes from memory meanwhile.
                prefetch(cells, ahead + done * max(stride, WIDTH) - WIDTH // 2)
                prefetch(cells, ahead + done * max(stride, WIDTH))
                done += 1
            merge_runs(keys, network[i, 0], network[i, 1])

        plain = np.int64((1 << min(WIDTH, last + 1 - first)) - 1)
        for i in range(len(rises)):
            below, above = load(keys, rises[i, 0], WIDTH), load(keys, rises[i, 1], WIDTH)
            plain &= np.int64(bits(below | row_bits < above))
        for lane in range(min(WIDTH, last + 1 - first)):
            if not plain >> lane & 1:
                is_sorted &= _insert(tile, keys, lane, row_bits, ordered[np.uint64(count)])
                others[np.uint64(count)], count = first + lane, count + 1
        for i in range(len(cuts)):
            for lane in range(WIDTH):
                row = keys[np.uint64(cuts[i] + lane)] & row_bits
                tile[np.uint64(len(keys) + i * WIDTH + lane)] = tile[np.uint64(row * WIDTH + lane)]

        for word in range(words.shape[1] if plain else 0):  # Its bytes are eight rows' states.
            states, n_left = zeros(words, WIDTH), n_rows - 8 * word
            for i in range(len(cuts) if n_left > 0 else 0):
                edge = load(tile, len(keys) + i * WIDTH, WIDTH)
                for row in range(8):
                    is_above = load(tile, (8 * word + row) * WIDTH, WIDTH) >= edge
                    states = where(is_above, states + (1 << 8 * row), states)
            if n_left < 8:
                states = states | -1 << 8 * max(n_left, 0)  # A byte of ones is PADDING.
            for lane in range(WIDTH):
                if first + lane <= last:
                    words[np.uint64(first + lane), word] = lane_of(states, lane)
        first += WIDTH
    return first, count, is_sorted


@inner
@kernel(borrow=True)
def _insert(tile: Floats, keys: Array, lane: int, row_bits: int, ordered: Floats) -> bool:
    """Copy out a lane, sorting it by insertion, unless its values crowd on a few keys."""
    greatest, moves_left = -np.inf, _MOVES_PER_ROW * len(ordered)
    for rank in range(len(ordered)):
        row = keys[np.uint64(rank * WIDTH + lane)] & row_bits
        value, at = tile[np.uint64(row * WIDTH + lane)], rank
        if value >= greatest or value != value:
            greatest = value
        else:
            while at and moves_left and not ordered[np.uint64(at - 1)] <= value:
                ordered[np.uint64(at)] = ordered[np.uint64(at - 1)]
                at, moves_left = at - 1, moves_left - 1
        ordered[np.uint64(at)] = value
    return moves_left > 0
