"""A copy of a better column adds nothing, so it goes last."""

import numpy as np

from featsift.methods.association import SAME, association
from featsift.runtime.arrays import Ints
from featsift.table.table import Table


def put_copies_last(table: Table, order: Ints, count: int, keep: Ints) -> int:
    """Among the first `count` of the order, in place. Returns how many of those are left."""
    alike = association(table.take_columns(order[:count]), np.arange(count))
    is_copy = (np.tril(alike, -1) >= SAME).any(axis=1) & ~np.isin(order[:count], keep)
    order[:] = np.concatenate([order[:count][~is_copy], order[count:], order[:count][is_copy]])
    return int(count - is_copy.sum())
