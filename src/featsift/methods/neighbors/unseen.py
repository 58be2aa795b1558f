"""Columns that Relief cannot judge, because near rows hardly ever differ in them.

Among many rows and few columns, nearly all of a row's neighbours share its value of a flag, which
then scores about 0 however well it predicts.
"""

import numpy as np

from featsift.methods.neighbors.space import Space
from featsift.methods.scatter import explained_share
from featsift.runtime.arrays import Floats, Mask
from featsift.table.encoder import standardize
from featsift.table.table import Table

_SELDOM = 0.25  # As a share of the mean diff between random rows.
_FEW_VALUES = 10
_FAR = 32  # Where rows lie further apart, no one column keeps them from being neighbours.


def least_seen_diffs(space: Space) -> Floats:
    """Per column, the mean diff to neighbours below which it is unseen. 0 where it cannot be."""
    n_rows, means = space.n_rows, np.zeros(space.n_columns)
    some = np.arange(4) * n_rows // 4
    if space.n_columns > n_rows or space.strip(some)[:, :n_rows].mean() > _FAR * space.unit:
        return means
    for j in range(space.n_columns):
        values, counts = np.unique(space.rows[:n_rows, j], return_counts=True)
        shares = counts / n_rows
        if j >= space.n_numeric:
            means[j] = 1 - shares @ shares
        elif len(values) <= _FEW_VALUES:
            means[j] = shares @ abs(values[:, None] - values) @ shares
    return _SELDOM * means


def estimate_unseen(table: Table, scores: Floats, is_unseen: Mask, clip: bool) -> Floats:
    """The scores, with an estimate for each unseen column.

    The estimate is the share of variance that the column explains alone, scaled down so that it
    passes no column that explains more.
    """
    columns = standardize(table, clip)
    target_dimensions = table.y.dimensions
    by_chance = columns.dimensions * target_dimensions / (table.n_rows - 1)
    shares = np.maximum(explained_share(columns, table.y) - by_chance, 0)
    shares /= np.minimum(columns.dimensions, target_dimensions)
    rates = np.ones(len(scores))
    np.divide(scores, shares, out=rates, where=~is_unseen & (shares > 0))
    strongest_first = np.lexsort((is_unseen, -shares))
    rates[strongest_first] = np.minimum.accumulate(rates[strongest_first].clip(0, 1))
    return np.where(is_unseen, np.maximum(rates * shares, scores), scores)
