"""A text column is cut like numbers, once its levels are ranked by their mean target in the node.

For two classes and for regression, the best of those cuts is the best of all sets of levels. With
more classes, the levels are ranked by their share of one class.
"""

import numpy as np

from featsift.methods.forest.state import Batch, Node, inner
from featsift.runtime.arrays import Array
from featsift.runtime.kernel import kernel

_FREE_LEVELS = 8  # These gain about as much by chance as the best threshold on numbers does.
_SHELL_STEPS = (57, 23, 10, 4, 1)


@inner
@kernel(borrow=True, inline=True)
def handicap(n_levels: int, n_rows: int) -> float:
    """The share of a node's impurity that so many levels remove by chance, beyond the first few.

    Parting pure noise by the sign of each level's mean explains 2 / pi of a row's variance per
    level, or 0.85 with bootstrap copies. Left in, that wins every node for a column of zip codes.
    """
    return 0.85 * max(0, n_levels - _FREE_LEVELS) / n_rows


@inner
@kernel(borrow=True)
def rank_levels(codes: Array, n_rows: int, group: int, lane: int, node: Node, batch: Batch) -> None:
    """List a lane's levels by their share of `group`, or by their mean if that is negative.

    Each entry holds the level in its low byte, under the value that it is sorted by.
    """
    levels, sums, column = batch.levels[lane], batch.level_sums, batch.offsets[lane]
    n_levels = 0
    for i in range(n_rows):
        level = codes[node.offsets[i] + column]
        at = np.uint64(2 * np.int64(level))
        weight, value = node.pairs[2 * i], node.pairs[2 * i + 1]
        if group >= 0:
            weight += value
            value = weight * np.float32(node.groups[i] == group)
        levels[np.uint64(n_levels)] = level
        n_levels += sums[at] == 0
        sums[at] += weight
        sums[at + np.uint64(1)] += value
    for rank in range(n_levels):
        at = np.uint64(2) * levels[rank]
        mean = np.float64(sums[at + np.uint64(1)] / sums[at])  # Within +/- 2**20.
        levels[rank] |= np.uint64(np.int64((mean + 2.0**21) * 2.0**28) << 8)
        sums[at] = sums[at + np.uint64(1)] = 0
    batch.n_levels[lane] = n_levels

    for step in _SHELL_STEPS:
        for rank in range(step, n_levels):
            moving, to = levels[rank], rank
            while to >= step and levels[to - step] > moving:
                levels[to] = levels[to - step]
                to -= step
            levels[to] = moving
    for rank in range(n_levels):
        batch.ranks[lane, np.uint8(levels[rank])] = rank
