"""What the two ways of searching a node share.

With L and R the weights of the two sides, a cut lowers the summed squared error by
(L + R) e^2 / (L R), where e is the sum of one side's deviations from the node's mean. Gini impurity
is the squared error of the class indicators, so two classes are searched as one number.
"""

from typing import NamedTuple

import numpy as np

from featsift.models.trees.state import Batch, Node
from featsift.runtime.arrays import Array
from featsift.runtime.kernel import inner, kernel
from featsift.runtime.lanes import WIDTH, Lanes, floats, where


class Search(NamedTuple):
    """The sizes of one node and one batch of candidate columns."""

    n_rows: int
    n_classes: int  # 0 when the target is searched as one number.
    weight: float
    mean: float  # Of the targets in the sort keys.
    least_leaf: int
    n_codes: int
    n_lanes: int
    by_rank: bool  # Whether text lanes are to be read through `Batch.ranks`.


@inner
@kernel(borrow=True, inline=True)
def fill_tile(
    codes: Array, start: int, stop: int, search: Search, node: Node, batch: Batch
) -> None:
    """Copy these rows' codes into the lanes, with ranks in place of text levels.

    This loop does nothing else, so that many of its cache misses can be under way at once.
    """
    tile, offsets = batch.tile, node.offsets[start:stop]
    for lane in range(0, search.n_lanes, 4):
        a, b = batch.offsets[lane], batch.offsets[lane + 1]
        c, d = batch.offsets[lane + 2], batch.offsets[lane + 3]
        for i in range(len(offsets)):
            row, at = offsets[i], np.uint64(i * WIDTH + lane)
            tile[at] = codes[row + a]
            tile[at + np.uint64(1)] = codes[row + b]
            tile[at + np.uint64(2)] = codes[row + c]
            tile[at + np.uint64(3)] = codes[row + d]
    for lane in range(search.n_lanes if search.by_rank else 0):
        for i in range(len(offsets) if batch.n_levels[lane] else 0):
            at = np.uint64(i * WIDTH + lane)
            tile[at] = batch.ranks[lane, tile[at]]


@inner
@kernel(borrow=True, inline=True)
def no_cuts() -> tuple[Lanes, Lanes]:
    """Gains and codes before any cut is found. A cut that gains nothing still counts."""
    return floats(-1), floats(0)


@inner
@kernel(borrow=True, inline=True)
def better_cuts(
    best: tuple[Lanes, Lanes], gain: Lanes, code: Lanes, weight: Lanes, search: Search
) -> tuple[Lanes, Lanes]:
    """Take the new cut where it gains more, and leaves enough weight on each side."""
    fits = (weight >= search.least_leaf) & (floats(search.weight - search.least_leaf) >= weight)
    gain = where(fits, gain, -1)
    is_better = gain > best[0]
    return where(is_better, gain, best[0]), where(is_better, code, best[1])
