"""A target that a few rows would dominate, made fit for choosing columns by."""

from dataclasses import replace

import numpy as np

from featsift.table.table import Table
from featsift.table.targets.amounts import Amounts
from featsift.table.targets.base import Target

_MOST_KURTOSIS = 12


def evenly_spread(table: Table) -> Table:
    """The table with tamed amounts, or with their ranks if a few rows would hold all their error.

    Offsets are in the target's own units, so with them it keeps those.
    """
    return table.with_rows(target=as_ranks(table.y) if is_heavy_tailed(table) else table.y.tamed())


def as_ranks(target: Target) -> Target:
    """On one scale, whatever the number of rows."""
    return replace(target, values=target.ranked().basis()[:, 0].copy())


def is_heavy_tailed(table: Table) -> bool:
    if type(table.y) is not Amounts or table.rows.offsets is not None:
        return False
    return bool(np.mean(table.y.tamed().basis() ** 4) > _MOST_KURTOSIS)
