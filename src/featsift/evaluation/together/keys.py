"""What the user's table says of its rows besides the candidates' numbers: ids, index and dates."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd

from featsift.evaluation.together.subjects import Key
from featsift.runtime.arrays import Ints
from featsift.table.column import as_dates, encode_column
from featsift.table.source import Source
from featsift.table.table import Table

INDEX = "the index"
_MOST_READ, _FIRST_ROWS = 20, 100
_LEAST_SECONDS = 1e6


def outside_keys(source: Source, names: Iterable[Hashable], rows: Ints) -> list[Key]:
    """The index, and these columns, at the `rows`."""
    columns = [*_index_levels(source), *map(source.column, list(names)[:_MOST_READ])]
    keys = []
    for column in columns:
        if as_dates(column) is None:
            codes = pd.factorize(column.astype(str).where(column.notna()).to_numpy()[rows])[0]
            values = np.where(codes < 0, np.nan, codes)
            if is_number := pd.api.types.is_any_real_numeric_dtype(column):
                values = encode_column(column)[0][rows]
            keys.append(Key(column.name, values, not is_number))
    return keys


def date_keys(source: Source, table: Table, rows: Ints) -> list[Key]:
    """The dates in the index and among the table's columns, at the `rows`, in seconds."""
    if source.frame is None or table.is_sparse:
        return []
    first = np.abs(table.source[:_FIRST_ROWS][:, table.positions])
    # Dates are many seconds from 1970, which spares a look at most columns.
    names = table.names(np.flatnonzero((first > _LEAST_SECONDS).any(axis=0))[:_MOST_READ])
    columns = [*_index_levels(source), *map(source.column, names)]
    pairs = ((column.name, as_dates(column)) for column in columns)
    return [Key(name, seconds[rows], False) for name, seconds in pairs if seconds is not None]


def _index_levels(source: Source) -> Iterator[pd.Series]:
    if isinstance(source.frame, pd.DataFrame) and not isinstance(source.frame.index, pd.RangeIndex):
        index = source.frame.index
        for level, name in enumerate(index.names):
            values = index.get_level_values(level)
            is_dated = values.dtype.kind == "M" or isinstance(values, pd.PeriodIndex)
            if is_dated or not values.is_unique:
                yield pd.Series(values, name=INDEX if name is None else name)
