"""Information from count tables.

With S(v) the sum of c log2 c over the counts of v, H(v) = (S() - S(v)) / n. The sums are kept in
fixed point, so they are exact in any order: dense, sparse and partitioned input agree to the bit.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Ints
from featsift.runtime.kernel import kernel

_TABULATED = 2**15


class Logs(NamedTuple):
    """`table[c]` is c log2 c in units of 1 / `scale`; `whole` is that for all `n_rows`."""

    table: Ints
    scale: float
    whole: int
    bits_per_unit: float


@lru_cache(maxsize=16)
def logs_for(n_rows: int) -> Logs:
    scale = 2.0 ** (54 - int(n_rows * np.log2(n_rows)).bit_length())
    counts = np.append(np.arange(min(n_rows + 1, _TABULATED)), n_rows)
    values = (counts * np.log2(np.maximum(counts, 1)) * scale).astype(np.int64)
    return Logs(values[:-1], scale, int(values[-1]), 1 / (scale * n_rows))


@kernel(inline=True)
def _c_log_c(logs: Logs, count: int) -> int:
    if count < _TABULATED:
        return int(logs.table[np.uint64(count)])
    return int(count * np.log2(count) * logs.scale)


@kernel(inline=True)
def log_sums(logs: Logs, table: Ints, shape: tuple[int, int, int], width: int) -> tuple[int, int]:
    """S(f, s, y) and S(f, s) from a table whose `shape` gives the states of f, s and y."""
    n_states, n_pivot_states, n_classes = shape
    with_classes, without = 0, 0
    for state in range(n_states):
        cell = state * width
        if n_classes == 1:
            for pivot_state in range(n_pivot_states):
                without += _c_log_c(logs, table[np.uint64(cell + pivot_state)])
            continue
        for _ in range(n_pivot_states):
            total = 0
            for label in range(n_classes):
                count = table[np.uint64(cell + label)]
                total += count
                with_classes += _c_log_c(logs, count)
            without += _c_log_c(logs, total)
            cell += n_classes
    return with_classes, without
