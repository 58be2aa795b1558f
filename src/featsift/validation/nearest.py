"""One-nearest-neighbour predictions for a growing set of variables, in one pass."""

import numpy as np

from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel

_TILE = 4  # Test rows that share each pass over a training variable.
_BLOCK_COST = 2**25


def nearest_rows(train: Floats, test: Floats, variables: Ints, sizes: Ints) -> Ints:
    """Per size, each test row's nearest training row on the first `size` of `variables`.

    `train` and `test` hold a variable per row. Ties go to the earlier training row.
    """
    n_train, n_test = train.shape[1], test.shape[1]
    found = np.empty((len(sizes), n_test), np.int64)
    row_mask = 2 ** n_train.bit_length() - 1

    def search(start: int, stop: int) -> None:
        distances = np.empty((_TILE, n_train))
        _search(train, test, variables, sizes, start, stop, row_mask, distances, found)

    run_blocks(search, n_test, _TILE * max(1, _BLOCK_COST // (_TILE * n_train * len(variables))))
    return found


@kernel(borrow=True)
def _search(
    train: Floats,
    test: Floats,
    variables: Ints,
    sizes: Ints,
    start: int,
    stop: int,
    row_mask: int,
    distances: Floats,
    found: Ints,
) -> None:
    for first in range(start, stop, _TILE):
        distances[:] = 0
        done = 0
        for step in range(len(sizes)):
            for variable in variables[done : sizes[step]]:
                for row in range(first, min(first + _TILE, stop)):
                    totals = distances[row - first]
                    least = _add_squares(totals, train[variable], test[variable, row], row_mask)
                    found[step, row] = least & row_mask
            done = sizes[step]


@kernel(borrow=True, inline=True)
def _add_squares(totals: Floats, values: Floats, centre: float, row_mask: int) -> int:
    # Positive floats sort as their bits do. With the row in the lowest bits, one vectorised
    # integer minimum finds the least distance and its row, and rounding cannot split a tie.
    least = np.iinfo(np.int64).max
    for i in range(len(values)):
        total = totals[i] = totals[i] + (values[i] - centre) * (values[i] - centre)
        bits = int(np.float64(total).view(np.int64)) + (row_mask >> 1)
        least = min(least, bits & ~row_mask | i)
    return least
