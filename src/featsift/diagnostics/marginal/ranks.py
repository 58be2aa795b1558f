"""The ranks of many columns at once."""

import numpy as np

from featsift.runtime.arrays import Floats, Ints, Mask
from featsift.runtime.kernel import kernel


def centred_ranks(block: Floats) -> Floats:
    """Of each row, with ties at their mean rank, and gaps at 0."""
    block, last_bits = np.ascontiguousarray(block, np.float64), 2 ** block.shape[1].bit_length() - 1
    # Sorting values whose last bits hold their place takes a third of the time of `argsort`.
    keys = np.fmin(block, np.finfo(np.float64).max).view(np.int64)
    keys &= ~last_bits
    keys |= np.arange(block.shape[1])
    keys.view(np.float64).sort()
    keys &= last_bits
    ranks, is_wrong = np.zeros(block.shape), np.zeros(len(block), bool)
    _write_ranks(block, keys, ranks, is_wrong)
    if is_wrong.any():  # Some values differ in those bits alone.
        rest, exact = block[is_wrong], np.zeros((is_wrong.sum(), block.shape[1]))
        _write_ranks(rest, np.argsort(rest, axis=1), exact, is_wrong.copy())
        ranks[is_wrong] = exact
    return ranks


@kernel(borrow=True)
def _write_ranks(block: Floats, orders: Ints, ranks: Floats, is_wrong: Mask) -> None:
    for j in range(len(block)):
        values, order, start, count = block[j], orders[j], 0, block.shape[1]
        while count and values[order[count - 1]] != values[order[count - 1]]:
            count -= 1
        last = values[order[0]]
        for stop in range(1, count + 1):
            value = values[np.uint64(order[stop])] if stop < count else np.inf
            if value != last:
                is_wrong[j] |= not value > last
                for at in range(start, stop):
                    ranks[j, np.uint64(order[at])] = (start + stop - count) / 2
                start, last = stop, value
