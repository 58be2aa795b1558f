"""Word counts and rare flags. Most of their rows tie in distance, so counting does better."""

import numpy as np

from featsift.methods.copies import put_copies_last
from featsift.methods.information.selectors import JointInformation
from featsift.runtime.arrays import Ints
from featsift.table.table import Table

_JUDGED_COLUMNS, _JUDGED_ROWS, _PICKS = 10, 2_000, 150
_EMPTY = 0.8


def is_mostly_empty(table: Table, best: Ints) -> bool:
    """Whether the first of the `best` columns hold one value in most rows."""
    if not len(best):
        return False
    values = table.columns(best[:_JUDGED_COLUMNS])[:, :: -(-table.n_rows // _JUDGED_ROWS)]
    commonest = [np.unique(column, return_counts=True)[1].max() for column in values]
    return bool(np.mean(commonest) >= _EMPTY * values.shape[1])


def order_by_counting(table: Table, n_kept: int) -> Ints:
    """CMIM's order, with the copies of earlier picks last. The table's first columns are kept."""
    count = min(n_kept + _PICKS, table.n_columns)
    cmim = JointInformation(count, criterion="cmim", keep=table.names(slice(n_kept)))
    picks = cmim.fit(table).order_
    put_copies_last(table, picks, count, np.arange(n_kept))
    return picks
