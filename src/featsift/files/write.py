"""Tables and text are written whole or not at all, and never over an input."""

import csv
import gzip
import io
import math
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from featsift.files.formulas import escape
from featsift.files.options import StrPath
from featsift.files.parquet import parquet_library
from featsift.files.source import suffix_of
from featsift.files.staging import check_not_input, check_writable
from featsift.runtime.progress import track

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}
_PART_CELLS, _LEAST_ROWS = 2**19, 20
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_TEXT, _EXCEL_WHOLE = 1_048_575, 16_384, 32_767, 10**15


def check_table_path(path: StrPath, *, inputs: Iterable[StrPath]) -> None:
    """Raise what `write_table` would about the path, so that a command can ask before it works."""
    path = Path(path)
    suffix = suffix_of(path) if path.suffix.lower() == ".gz" else path.suffix.lower() or "none"
    if suffix not in _SEPARATORS and path.suffix.lower() not in (".xlsx", ".parquet"):
        raise ValueError(
            f"Cannot tell how to write {path}. End its name in .csv, .tsv, .csv.gz, .tsv.gz, .xlsx "
            "or .parquet."
        )
    if suffix == ".parquet":
        parquet_library()
    _check_file_path(path, inputs)


def write_table(frame: pd.DataFrame, path: StrPath, *, inputs: Iterable[StrPath]) -> None:
    """The suffix picks the format. Row names, if the frame has any, come first."""
    check_table_path(path, inputs=inputs)
    step = max(_PART_CELLS // max(frame.shape[1], 1), _LEAST_ROWS)
    is_text = suffix_of(Path(path)) in _SEPARATORS
    with track("Writing", len(frame) if is_text else None) as advance:

        def parts() -> Iterator[pd.DataFrame]:
            for start in range(0, max(len(frame), 1), step):
                yield (part := frame.iloc[start : start + step])
                advance(len(part))

        write_parts(parts() if is_text else [frame], Path(path))


def write_parts(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """As `write_table` for the frames below each other. Text is written as it comes."""
    suffix, frames = suffix_of(path), (frame.rename(columns=str) for frame in frames)
    with _replacing(path) as file:
        if suffix in _SEPARATORS:
            is_packed = path.suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", 6, file, 0) if is_packed else nullcontext(file) as out:
                for i, frame in enumerate(map(_with_row_names, frames)):
                    _write_delimited(frame, out, _SEPARATORS[suffix], has_header=not i)
            return
        whole, *others = frames
        if others:
            whole = pd.concat([whole, *others], ignore_index=isinstance(whole.index, pd.RangeIndex))
        if suffix == ".parquet":
            whole.to_parquet(file)
        else:
            _write_workbook(_with_row_names(whole), file)


def write_text(path: StrPath, text: str, *, inputs: Iterable[StrPath]) -> None:
    _check_file_path(Path(path), inputs)
    with _replacing(Path(path)) as file:
        file.write(text.encode(errors="backslashreplace"))


def _check_file_path(path: Path, inputs: Iterable[StrPath]) -> None:
    final = Path(os.path.realpath(path.expanduser()))
    if final.exists() and not final.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    check_writable(final.parent)
    check_not_input(path.expanduser(), inputs)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, or of what it links to, once it is complete."""
    final = Path(os.path.realpath(path.expanduser()))
    draft = final.with_name(f".featsift-{secrets.token_hex(6)}.tmp")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def _with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.index.names == [None] and isinstance(frame.index, pd.RangeIndex):
        return frame
    names = ["" if name is None else str(name) for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def _write_delimited(frame: pd.DataFrame, file: Any, sep: str, has_header: bool) -> None:
    names = [escape(name) for name in frame.columns]
    cells = np.empty(frame.shape, object)
    # Floats go in one step, since a step for each column is slow in a wide table.
    is_float = (frame.dtypes == np.float64).to_numpy(bool)
    cells[:, is_float] = frame.iloc[:, is_float].to_numpy()
    for j in np.flatnonzero(~is_float).tolist():
        column = frame.iloc[:, j]
        if column.dtype.kind == "O":
            cells[:, j] = pd.Series(
                [escape(c) if isinstance(c, str) else c for c in column.tolist()], dtype=object
            )
        else:
            cells[:, j] = column.astype(str)
    cells[frame.isna().to_numpy(bool)] = ""
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator="\n").writerows(
        [names] * has_header + cells.tolist()
    )
    file.write(text.getvalue().encode())


def _write_workbook(frame: pd.DataFrame, file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    if len(frame) > _EXCEL_ROWS or frame.shape[1] > _EXCEL_COLUMNS:
        raise ValueError(
            f"A sheet holds {_EXCEL_ROWS:,} rows by {_EXCEL_COLUMNS:,} columns, and this table has "
            f"{len(frame):,} by {frame.shape[1]:,}. Write .csv or .parquet instead."
        )
    settings = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    packed = io.BytesIO()  # The library would turn a full disk into an error of its own.
    with Workbook(packed, settings) as book:
        sheet = book.add_worksheet()
        for j, (name, column) in enumerate(frame.items()):
            for i, value in enumerate([name, *column.astype(object).where(column.notna(), "")]):
                value = value.item() if isinstance(value, np.number | np.bool_) else value
                if _fits_cell(value):
                    sheet.write(i, j, value)
                elif len(text := str(value)) > _EXCEL_TEXT:
                    raise ValueError(
                        f"Column {name!r} holds text too long for a spreadsheet's cell. Write "
                        ".csv or .parquet instead."
                    )
                elif text:
                    sheet.write_string(i, j, text)
    file.write(packed.getbuffer())


def _fits_cell(value: object) -> bool:
    """Whether a spreadsheet has a type for the value that keeps it."""
    if isinstance(value, pd.Timestamp):
        return value.tz is None and value.year > 1900
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < _EXCEL_WHOLE
