"""What a worker does with its rows: bin them, pack several columns to a byte, and count.

Columns that share a byte form a bundle, whose state is their states written as digits. That
shrinks what a worker keeps, and one count of a bundle gives the tables of all its columns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.distributed.table import Block
from featsift.methods.information.binning import Cuts
from featsift.methods.information.counting import count_rows, joint_type
from featsift.methods.information.edges import write_codes
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.kernel import kernel

_BYTE = 256
_BLOCK_CELLS, _LEAST_WIDTH = 2**16, 4


class Layout(NamedTuple):
    """Column j is in the state `byte // place[j] % n_states[j]` of the bundle `bundle[j]`."""

    n_states: Ints
    bundle: Ints
    place: Ints

    @classmethod
    def of(cls, n_states: Ints) -> Layout:
        bundle, place = np.empty((2, len(n_states)), np.int64)
        current, used = 0, 1
        for j, size in enumerate(n_states.tolist()):
            if used * size > _BYTE:
                current, used = current + 1, 1
            bundle[j], place[j] = current, used
            used *= size
        return cls(n_states, bundle, place)

    def states(self, column: int) -> Ints:
        """The column's state for each value of its byte."""
        return np.asarray(np.arange(_BYTE) // self.place[column] % self.n_states[column])


class Packed(NamedTuple):
    """`bundles` has a row of bytes per bundle."""

    bundles: Array
    classes: Array


def pack(positions: Ints, cuts: Cuts, target: Cuts | None, layout: Layout, block: Block) -> Packed:
    """`target` cuts a numeric target into classes."""
    table = block.table.take_columns(positions)
    bundles = np.zeros((layout.bundle[-1] + 1, table.n_rows), np.uint8)
    # One buffer throughout: Dask has workers give memory back at once, so each new one is slow.
    buffer = np.empty((max(_LEAST_WIDTH, _BLOCK_CELLS // table.n_rows), table.n_rows))
    for start in range(0, table.n_columns, len(buffer)):
        values = buffer[: table.n_columns - start]
        table.columns(slice(start, start + len(values)), values)
        for j, codes in enumerate(_codes(values, cuts, start), start):
            bundles[layout.bundle[j]] += codes * np.uint8(layout.place[j] % _BYTE)
    classes = block.y if target is None else _codes(block.y[None].copy(), target, 0)[0]
    return Packed(bundles, classes.astype(np.uint16))


def _codes(values: Floats, cuts: Cuts, first: int) -> Array:
    """The states of the columns from `first` on, whose values are the rows of `values`."""
    for j, column in enumerate(values, first):
        if j in cuts.text:
            levels, states = cuts.text[j]
            found = states[pd.Index(levels).get_indexer(column)]
            np.copyto(column, found, where=~np.isnan(column))
    codes = np.empty(values.shape, np.uint8)
    starts, own = np.arange(len(values) + 1) * values.shape[1], slice(first, first + len(values))
    edges, n_edges = cuts.edges[own].copy(), cuts.n_edges[own].copy()
    write_codes(values.ravel(), starts, edges, n_edges, codes.ravel(), starts)
    return codes


def merge(parts: Sequence[Packed]) -> Packed:
    return Packed(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def count_tables(
    layout: Layout, columns: Ints, picks: Ints, shape: tuple[int, int, int], packed: Packed
) -> Array:
    """Per column and the pick beside it (-1 for none), the counts by their states and the class.

    `shape` is that of one table. With one class, the target is left out.
    """
    n_states, n_pick_states, n_classes = shape
    tables = np.zeros((len(columns), n_states, n_pick_states * n_classes), np.int64)
    pivot = np.empty(len(packed.classes), joint_type(tables.shape[2]))
    scratch = np.empty(_BYTE * tables.shape[2], np.int64)
    bundles, classes = (_frozen(array) for array in packed)
    layout = Layout(*map(_frozen, layout))
    firsts = np.flatnonzero(np.diff(picks, prepend=-2))
    for first, last in zip(firsts, [*firsts[1:], len(picks)], strict=True):
        pick = picks[first]
        states = layout.states(pick) * (n_classes if pick >= 0 else 0)
        _join(bundles[layout.bundle[pick]], states, classes, n_classes > 1, pivot)
        _count(
            bundles.ravel(), layout, columns[first:last].copy(), pivot, scratch, tables[first:last]
        )
    return tables


def _frozen(array: Array) -> Array:
    """What comes from another process may be read-only; one compiled form then serves both."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel(borrow=True)
def _join(bundle: Array, states: Ints, classes: Array, with_classes: bool, pivot: Array) -> None:
    for i in range(len(pivot)):
        pivot[i] = states[bundle[i]]
    for i in range(len(pivot) if with_classes else 0):
        pivot[i] += classes[i]


@kernel(borrow=True)
def _count(
    bundles: Array, layout: Layout, columns: Ints, pivot: Array, counts: Ints, tables: Ints
) -> None:
    width, counted = tables.shape[2], -1
    for i in range(len(columns)):
        column = columns[i]
        if layout.bundle[column] != counted:
            counted = layout.bundle[column]
            counts[:] = 0
            count_rows(bundles, counted * len(pivot), pivot, counts, width)
        for byte in range(_BYTE):
            state = byte // layout.place[column] % layout.n_states[column]
            for cell in range(width):
                tables[i, state, cell] += counts[byte * width + cell]
