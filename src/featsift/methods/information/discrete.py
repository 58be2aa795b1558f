"""A short cut for tables of small whole numbers, such as genotypes: no floats and no sorting."""

import numpy as np

from featsift.methods.information.edges import PADDING
from featsift.runtime.arrays import Array, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import inner, kernel
from featsift.table.table import Table

_BLOCK_CELLS = 2**21
_BAND, _SPAN = 64, 512  # A tile of bytes that fits the L1 cache.


def code_discrete(table: Table, few: int, length: int) -> tuple[Array, Ints] | None:
    """Codes for the whole source, a row of `length` per column, and the table's state counts.

    None unless each column holds at most `few` different numbers from -64 to 63.
    """
    source = table.source
    sample = source[0] if len(source) < 64 else source[:64, table.positions[0]]
    looks_small = (abs(sample) < 64).all() and (sample == np.floor(sample)).all()
    if table.has_missing or 2 * table.n_columns < source.shape[1] or not looks_small:
        return None

    by_rows = source.flags.c_contiguous
    lines = (source if by_rows else source.T).view()
    lines.flags.writeable = False
    codes = np.empty((source.shape[1], length), np.uint8)
    narrow = _narrow_rows if by_rows else _narrow_columns
    size = _BAND * max(1, _BLOCK_CELLS // (_BAND * lines.shape[1]))
    if not all(run_blocks(lambda start, stop: narrow(lines, start, stop, codes), len(lines), size)):
        return None

    def number_block(start: int, stop: int) -> Ints:
        return _number_states(codes, table.positions[start:stop], table.n_rows, few)

    blocks = run_blocks(number_block, table.n_columns, max(1, 4 * _BLOCK_CELLS // length))
    n_states = np.concatenate(blocks)
    return (codes, n_states) if n_states.all() else None


@inner
@kernel(inline=True, borrow=True)
def _narrow(values: Array, out: Array) -> bool:
    """Write each value plus 64 as a byte, and say whether all were whole and in range."""
    inexact = False
    for i in range(len(values)):
        value = values[i]
        byte = np.int8(value if -64 <= value < 64 else 0)
        out[i] = byte + 64
        inexact |= byte != value
    return not inexact


@kernel(borrow=True)
def _narrow_columns(columns: Array, start: int, stop: int, codes: Array) -> bool:
    for j in range(start, stop):  # noqa: SIM110
        if not _narrow(columns[j], codes[j]):
            return False
    return True


@kernel
def _narrow_rows(rows: Array, start: int, stop: int, codes: Array) -> bool:
    tile = np.zeros((_BAND, _SPAN + 64), np.uint8)  # The slack spreads rows over the cache's sets.
    for top in range(start, stop, _BAND):
        for left in range(0, rows.shape[1], _SPAN):
            if not _narrow_tile(rows[top : top + _BAND], left, tile.ravel(), codes, top):
                return False
    return True


@inner
@kernel(borrow=True)
def _narrow_tile(band: Array, left: int, tile: Array, codes: Array, top: int) -> bool:
    for i in range(len(band)):
        if not _narrow(band[i, left : left + _SPAN], tile[i * (_SPAN + 64) :]):
            return False
    for j in range(min(_SPAN, band.shape[1] - left)):
        out, column = codes[left + j, top:], tile[j:]
        for i in range(_BAND):
            out[i] = column[i * (_SPAN + 64)]
    return True


@kernel
def _number_states(codes: Array, positions: Ints, n_rows: int, few: int) -> Ints:
    n_states = np.empty(len(positions), np.int64)
    for j in range(len(positions)):
        n_states[j] = _renumber(codes, positions[j], n_rows, few)
    return n_states


@inner
@kernel(inline=True, borrow=True)
def _renumber(codes: Array, position: int, n_rows: int, few: int) -> int:
    """Number a column's values 0, 1, ... in place, and count them; 0 if there are over `few`."""
    column = codes[position]
    column[n_rows:] = column[0]
    n_states, floor = 0, np.uint8(0)
    while True:
        # Values already renumbered lie below `floor`, so they wrap round to 128 or more.
        least = np.uint8(255)
        for i in range(len(column)):
            least = min(least, np.uint8(column[i] - floor))
        if least >= 128:
            column[n_rows:] = PADDING
            return n_states
        if n_states == few:
            return 0
        value, state = np.uint8(floor + least), np.uint8(n_states)
        for i in range(len(column)):
            column[i] = state if column[i] == value else column[i]
        n_states, floor = n_states + 1, np.uint8(value + 1)
