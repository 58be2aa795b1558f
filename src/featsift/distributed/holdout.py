"""A sample of a Dask table to score on, and the other rows to rank on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featsift.distributed.parts import Part
from featsift.distributed.table import PartitionedTable, hashed
from featsift.runtime.arrays import Floats, Mask
from featsift.table.column import as_times
from featsift.table.convert import take_columns
from featsift.table.sample import spread_rows

MOST_ROWS = 20_000
_LEAST_ROWS, _MOST_CELLS = 500, 2**25
_LEAST_HELD = 10  # Groups or times, so that the sample can be cut into folds.

Key = Callable[[Part], Floats]


class Holdout(NamedTuple):
    """Without a `rest`, the table was no larger than a sample, and `sample` is all of it."""

    sample: Part
    rest: PartitionedTable | None


def hold_out(
    table: PartitionedTable,
    group: int | None = None,
    time: int | None = None,
    alike: list[int] | None = None,
) -> Holdout:
    """The `rest` has none of the sample's groups, and only earlier times. Both give a column.

    Nor does it have a row that matches one of the sample's in all the columns of `alike`.
    """
    most = int(np.clip(_MOST_CELLS // table.n_columns, _LEAST_ROWS, MOST_ROWS))
    if table.n_rows <= most:
        return Holdout(table.collect(np.arange(table.n_rows)), None)
    size = min(most, table.n_rows // 3)
    rows = spread_rows(table.n_rows, size)
    sample = table.collect(rows)
    roles: list[tuple[Callable[..., Floats], Any]]
    roles = [(_group_key, group), (_time_key, time), (row_hashes, alike)]
    keys = [partial(key, column) for key, column in roles if column is not None]
    if not keys:
        return Holdout(sample, table.without(rows))

    share = (size / table.n_rows) ** (1 / len(keys))
    limits = [(key, _limit(key(sample), share)) for key in keys]
    held, rest = (table.where(partial(_on_side, limits, side)) for side in (True, False))
    if not (held.n_rows and rest.n_rows):
        raise ValueError("There are too few groups or times to hold some out for scoring.")
    return Holdout(held.collect(spread_rows(held.n_rows, min(size, held.n_rows))), rest)


def _limit(keys: Floats, share: float) -> float:
    """The key from which on rows are held out."""
    distinct = np.unique(keys)
    for_enough_keys = distinct[-min(_LEAST_HELD, max(1, len(distinct) // 2))]
    return float(min(for_enough_keys, np.quantile(keys, 1 - share, method="higher")))


def _on_side(limits: Sequence[tuple[Key, float]], is_held: bool, part: Part) -> Mask:
    return np.asarray(np.all([(key(part) >= limit) == is_held for key, limit in limits], axis=0))


def _group_key(column: int, part: Part) -> Floats:
    values = _column(part, column, "group")
    # Whole numbers may be floats in some partitions.
    codes, groups = pd.factorize(values.convert_dtypes() if values.dtype.kind == "f" else values)
    return np.asarray(hashed(np.asarray(groups))[codes], np.float64)


def row_hashes(columns: list[int], part: Part) -> Floats:
    """The same number for rows that match in `columns`, gaps included."""
    cells = pd.DataFrame(take_columns(part.X, columns))
    # Whole numbers and flags may be floats in some partitions.
    cells = cells.astype(dict.fromkeys(cells.select_dtypes(["number", "bool"]), "f8"))
    return np.asarray(pd.util.hash_pandas_object(cells, index=False), np.float64)


def _time_key(column: int, part: Part) -> Floats:
    values = _column(part, column, "time")
    return as_times(values, f"The time column {values.name!r}")


def _column(part: Part, column: int, role: str) -> pd.Series:
    values = pd.DataFrame(take_columns(part.X, [column])).iloc[:, 0]
    if values.isna().any():
        raise ValueError(f"The {role} column is missing in some rows. Fill them in.")
    return values
