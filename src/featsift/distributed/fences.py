"""The wild values of a Dask table, by the rule of `table.wild`, over all its rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from featsift.distributed.graphs import computed, each
from featsift.distributed.table import Block, PartitionedTable
from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.table.wild import WILD, Fences

# The inner range leaves out 1% at each end. The sample's share beyond that is far below this.
_TAIL = 0.015


def no_fences(n_columns: int) -> Fences:
    return Fences(np.zeros(n_columns), np.zeros(n_columns), WILD.reach)


def find_fences(table: PartitionedTable) -> Fences:
    """The sample clears most columns. A pass then gathers the others' tails, to be exact."""
    extent = table.extent
    low, high = np.concatenate(table.map_sample(_rough_ends)).T
    reach = WILD.reach * (high - low)
    is_suspect = (extent.low < low - reach) | (extent.high > high + reach)
    suspects = np.flatnonzero(is_suspect & ~extent.is_text)
    fences = no_fences(table.n_columns)
    if not len(suspects):
        return fences
    rough = np.column_stack([low, high])[suspects]
    tails = table.source.map(partial(_tails, table.positions[suspects], rough))
    by_column = [[own[i] for own in tails] for i in range(len(suspects))]
    ends = np.array(computed(each(_inner_range, by_column, rough)))
    fences.low[suspects], fences.high[suspects] = ends.T
    return fences


def _rough_ends(sample: Floats, _is_text: Mask) -> Floats:
    """Two values per column that lie within its inner range."""
    n_present = (~np.isnan(sample)).sum(axis=1)
    rank = np.minimum((n_present * _TAIL).astype(np.int64) + 1, (n_present - 1) // 2)
    return np.take_along_axis(np.sort(sample), np.column_stack([rank, n_present - 1 - rank]), 1)


def _tails(positions: Ints, rough: Floats, block: Block) -> list[tuple[int, Floats]]:
    columns = (block.table.columns([position])[0] for position in positions)
    return [
        (int((~np.isnan(values)).sum()), values[(values < low) | (values > high)])
        for values, (low, high) in zip(columns, rough, strict=True)
    ]


def _inner_range(tails: Sequence[tuple[int, Floats]], rough: Floats) -> tuple[float, float]:
    n_present = sum(count for count, _ in tails)
    n_outer = max(1, n_present // WILD.one_in)
    ordered = np.sort(np.concatenate([values for _, values in tails]))
    if len(ordered) <= n_outer:
        return rough[0], rough[1]
    # A tail that is too short ends in values that equal the rough end.
    return min(ordered[n_outer], rough[0]), max(ordered[-1 - n_outer], rough[1])
