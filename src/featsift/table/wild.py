"""The wild values of a Dask table, by the rule that `scaling` applies in memory."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.graphs import computed, each
from featsift.table.partitioned import Block, PartitionedTable
from featsift.table.scaling import WILD

# The inner range leaves out 1% at each end. The sample's share beyond that is far below this.
_TAIL = 0.015


class Fences(NamedTuple):
    """The columns that may hold wild values, and the ends of their inner ranges."""

    columns: Ints
    low: Floats
    high: Floats

    @classmethod
    def none(cls) -> "Fences":
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0))

    def tame(self, values: Floats) -> Floats:
        """Move wild values to the nearer end, in place. `values` has a row per column."""
        for j, low, high in zip(*self, strict=True):
            values[j, values[j] < low - WILD * (high - low)] = low
            values[j, values[j] > high + WILD * (high - low)] = high
        return values


def find_fences(table: PartitionedTable) -> Fences:
    """The sample clears most columns. A pass then gathers the others' tails, to be exact."""
    extent = table.extent
    low, high = np.concatenate(table.map_sample(_rough_ends)).T
    reach = WILD * (high - low)
    is_suspect = (extent.low < low - reach) | (extent.high > high + reach)
    suspects = np.flatnonzero(is_suspect & ~extent.is_text)
    if not len(suspects):
        return Fences.none()
    rough = np.column_stack([low, high])[suspects]
    tails = table.source.map(partial(_tails, table.positions[suspects], rough))
    by_column = [[own[i] for own in tails] for i in range(len(suspects))]
    low, high = np.array(computed(each(_inner_range, by_column, rough))).T
    return Fences(suspects[high > low], low[high > low], high[high > low])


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
    n_outer = max(1, n_present // 100)
    ordered = np.sort(np.concatenate([values for _, values in tails]))
    if len(ordered) <= n_outer:
        return rough[0], rough[1]
    # A tail that is too short ends in values that equal the rough end.
    return min(ordered[n_outer], rough[0]), max(ordered[-1 - n_outer], rough[1])
