"""Information from count tables.

With S(v) the sum of c log2 c over the counts of v, H(v) = (S() - S(v)) / n. The sums are kept in
fixed point, so they are exact in any order: dense, sparse and partitioned input agree to the bit.
"""

import numpy as np

from featsift.runtime.arrays import Ints
from featsift.runtime.kernel import inner, kernel


def units_per_bit(n_rows: int) -> float:
    """The finest fixed point in which S() has room to be added a few times."""
    return float(2.0 ** (54 - int(n_rows * np.log2(n_rows)).bit_length()))


def c_log_c(counts: Ints, n_rows: int) -> Ints:
    return np.asarray(counts * np.log2(np.maximum(counts, 1)) * units_per_bit(n_rows), np.int64)


@inner
@kernel(inline=True, borrow=True)
def log_sums(logs: Ints, table: Ints, shape: tuple[int, int, int], width: int) -> tuple[int, int]:
    """S(f, s, y) and S(f, s) from a table whose `shape` gives the states of f, s and y.

    `logs[c]` is `c_log_c` of c.
    """
    n_states, n_pivot_states, n_classes = shape
    with_classes, without = 0, 0
    if n_classes > 2:
        for state in range(n_states):
            for pivot_state in range(n_pivot_states):
                cell, total = state * width + pivot_state * n_classes, 0
                for label in range(n_classes):
                    count = table[np.uint64(cell + label)]
                    total += count
                    with_classes += logs[np.uint64(count)]
                without += logs[np.uint64(total)]
        return with_classes, without
    # Unused cells hold zeros, so one flat loop of fixed steps serves the commonest cases.
    for step in range(n_states * width >> 3):
        for pair in range(4):
            cell = 8 * step + 2 * pair
            left, right = table[np.uint64(cell)], table[np.uint64(cell + 1)]
            with_classes += logs[np.uint64(left)] + logs[np.uint64(right)]
            if n_classes == 2:
                without += logs[np.uint64(left + right)]
    return with_classes, without if n_classes == 2 else with_classes
