"""Parquet files bring their own types, so their values are taken as they are."""

from pathlib import Path
from types import ModuleType

import pandas as pd

from featsift.files.cells import TEXT
from featsift.files.options import option
from featsift.files.request import Request, assemble
from featsift.files.source import WAY_OUT, parsing, stoppably
from featsift.runtime.memory import require_memory
from featsift.table.names import match_names, tidy


def parquet_library() -> ModuleType:
    try:
        from pyarrow import parquet
    except ImportError:
        raise ValueError("Parquet needs pyarrow: pip install pyarrow.") from None
    library: ModuleType = parquet
    return library


def read_parquet(path: Path, request: Request) -> pd.DataFrame:
    library = parquet_library()
    with parsing("a Parquet file"), library.ParquetFile(path) as file:
        columns = None
        if request.wanted is not None and not request.options.features_in_rows:
            chosen = request.choose(names := file.schema_arrow.names)
            columns = [name for name in dict.fromkeys(names) if name in chosen]
        width = file.metadata.num_columns if columns is None else len(columns)
        require_memory(16 * file.metadata.num_rows * width, "Reading it", WAY_OUT)
        table = stoppably(lambda: file.read(columns, use_pandas_metadata=True))
        frame = stoppably(lambda: table.to_pandas(date_as_object=False))
        if columns is not None:  # Whole numbers with gaps would be rounded to floats.
            exact = table.to_pandas(types_mapper=pd.ArrowDtype)
            request.verbatim.update({tidy(str(n)): column.array for n, column in exact.items()})
        if named := [name for name in frame.index.names if name is not None]:
            frame = frame.reset_index(named)
    if request.options.features_in_rows:
        frame = _turned(frame)
    names = [tidy(str(name)) for name in frame.columns]
    groups = request.plan(names, "column", range(1, len(names) + 1))
    frame = assemble(frame.set_axis(range(len(names)), axis=1), groups)
    for name in match_names(request.options.text, list(groups)).values():
        column = frame[name].convert_dtypes()  # Spares whole numbers with gaps a ".0".
        frame[name] = column.astype(TEXT).where(column.notna())
    if gaps := request.options.missing:
        frame = frame.mask(frame.isin([*gaps, *request.options.missing_numbers]))
    return frame


def _turned(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex) and len(frame.columns):
        frame = frame.set_index(frame.columns[0])
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "iufb":
            raise ValueError(
                f"With {option('features_in_rows')}, every column but the first must hold "
                f"numbers, and {name!r} does not."
            )
    return frame.astype("float64").T
