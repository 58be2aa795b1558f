"""Which of some chosen columns can be claimed."""

import numpy as np

from featsift.methods.signals.search import LEAST_ROWS, find_signals
from featsift.runtime.arrays import Ints
from featsift.table.table import Table

_MOST_CELLS = 2_000_000


def discovered_sets(table: Table, chosen: Ints, seed: int, fdr: float = 0.1) -> Ints | None:
    """Per chosen column, the number of its set as `discover` gives it, or 0 if it is in none.

    None where the search would not be cheap, or could promise nothing.
    """
    is_cheap = table.is_in_memory and table.n_rows * table.n_columns <= _MOST_CELLS
    if not is_cheap or table.rows.weights is not None:
        return None
    findings, numbers = find_signals(table, seed), np.zeros(table.n_columns, np.int64)
    for number, signal in enumerate(findings.discovered(fdr), 1):
        numbers[signal.members] = number
    return numbers[chosen] if findings.freedom + 1 >= LEAST_ROWS else None
