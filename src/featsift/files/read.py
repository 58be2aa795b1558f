"""A file of any format becomes a frame, a data set with a target, or an excerpt."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.files import matrices
from featsift.files.delimited import read_delimited
from featsift.files.labels import tidy_labels
from featsift.files.options import FileOptions, StrPath, option
from featsift.files.request import Request
from featsift.files.samples import join_samples
from featsift.files.source import WAY_OUT, read_utf8, suffix_of
from featsift.runtime.memory import TooLargeError, require_memory
from featsift.runtime.options import nearest
from featsift.table.names import find_column, fold, listing, match_names

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
# A suffix, and what reads it from a path and a Request. Any other is separated text.
TABLE_READERS = {
    **dict.fromkeys(_PARQUET, "parquet:read_parquet"),
    **dict.fromkeys(_WORKBOOKS, "workbook:read_workbook"),
}
_UNREAD = re.compile(
    r"\.(arff|arrow|bz2|dta|feather|h5|h5ad|html|jsonl?|mtx|npy|pdf|pickle|pkl|rdata|rds|sas7bdat|"
    r"sav|xml|xz|zip)"
)
_TARGET = "The target (-t)"


@dataclass(frozen=True)
class Dataset:
    """`X` is a frame, or for a matrix file an array or sparse matrix with columns x0, x1, ...

    `y` has gaps where rows are unlabelled. `task` is set only where the file settles it.
    """

    X: Any
    y: pd.Series | None
    task: str | None
    notes: list[str]
    inputs: list[Path]

    def task_or(self, asked: str) -> str:
        """The task that was asked for, or if that is "auto", the one that the file settles."""
        return self.task if asked == "auto" and self.task is not None else asked


@dataclass(frozen=True)
class Excerpt:
    """Some columns of a file: `typed` as `read` gives them, and `verbatim` as they were written."""

    typed: pd.DataFrame
    verbatim: pd.DataFrame
    notes: list[str]
    inputs: list[Path]

    def frame_for(self, path: StrPath) -> pd.DataFrame:
        """The form to write to `path`: formats that have types get the typed values."""
        if suffix_of(Path(path)) not in (*_WORKBOOKS, *_PARQUET):
            return self.verbatim
        is_text = [dtype == "str" for dtype in self.verbatim.dtypes]
        exact = self.verbatim.columns[np.logical_not(is_text)]
        frame = self.typed.copy()
        frame[exact] = self.verbatim[exact]
        return frame


class FileNote(UserWarning):
    """Something that `read` did to a file's content, such as skipping a title."""


def read(path: StrPath, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, MATLAB, .npz or svmlight file as people really save it.

    The options are those of the command line: `sep`, `decimal`, `encoding`, `sheet`,
    `features_in_rows`, `samples`, `duplicates`, `header_row`, `skip_rows`, `ragged`, `missing`,
    `text`, `stray_words` and `dates`. Where the file is ambiguous, a ValueError names the one to
    set. What was skipped or left unmatched is told in `FileNote` warnings.
    """
    request = Request(FileOptions(**options))
    frame = _read_frame(_existing(path), request)
    _check_text_option(request)
    for note in request.notes.sentences():
        warnings.warn(note, FileNote, stacklevel=2)
    return frame


def read_dataset(
    path: StrPath, options: FileOptions, target: str | None, *, unused: Sequence[str] = ()
) -> Dataset:
    """The features and the target. A doubt about the values of `unused` columns is no error."""
    path, request, task = _existing(path), Request(options, lenient=unused), None
    if _is_matrix(path):
        X, y = _read_matrix(path, request, target)
        if target is not None:
            find_column(target, [] if y is None else [y.name], _TARGET)
        if y is not None and suffix_of(path) == ".mat" and _counts_classes(y):
            task = "classification"
    else:
        X, y = _read_frame(path, request), None
        _check_text_option(request)
        if not isinstance(X.index, pd.RangeIndex):
            request.notes.add("Set aside the row names: {}.", *X.index.tolist())
        if target is not None:
            name = find_column(target, X.columns.tolist(), _TARGET)
            X, y = X.drop(columns=name), X[name]
    if y is not None and not match_names(options.text, [y.name]):
        y = tidy_labels(y, request.notes)
    return Dataset(X, y, task, request.notes.sentences(), _inputs(path, options))


def read_verbatim(
    path: StrPath,
    options: FileOptions,
    columns: Sequence[str],
    optional_columns: Sequence[str] = (),
    text_columns: Sequence[str] = (),
    width: int | None = None,
) -> Excerpt:
    """The optional columns that the file has, then `columns`, under the names that were asked for.

    Names match despite letter case and spaces. The last optional column may name a matrix file's
    labels. `text_columns` are text whatever they look like.
    The names of a matrix's columns are positions, which mean nothing unless it has this `width`.
    """
    path = _existing(path)
    optional = [name for name in optional_columns if name not in columns]
    wanted = list(dict.fromkeys([*optional, *columns]))
    options = replace(options, text=[*options.text, *text_columns])
    request = Request(options, wanted, lenient=optional, width=width)
    frame = _read_frame(path, request)
    found = match_names(wanted, frame.columns.tolist())
    if absent := [name for name in columns if name not in found]:
        others = [name for name in request.seen if name not in found.values()]
        raise ValueError(
            f"{path} lacks the column{'s' * (len(absent) > 1)} {listing(absent)}."
            f"{nearest(absent[0], others)}"
        )
    names = [name for name in wanted if name in found]
    typed = frame[[found[name] for name in names]].set_axis(names, axis=1)
    cells = {name: request.verbatim.get(found[name], typed[name].array) for name in names}
    verbatim = pd.DataFrame(cells, typed.index)
    return Excerpt(typed, verbatim, request.notes.sentences(), _inputs(path, options))


def _read_frame(path: Path, request: Request) -> pd.DataFrame:
    options = request.options
    if _is_matrix(path):
        return _matrix_frame(path, request)
    if options.samples is None:
        return _read_table(path, request)
    shared = FileOptions(
        encoding=options.encoding,
        missing=options.missing,
        text=options.text,
        stray_words=options.stray_words,
        dates=options.dates,
    )
    sheet = _read_table(_existing(options.samples), replace(request, options=shared, wanted=None))
    if request.wanted is not None:  # Any of the sheet's names could be that of the ids.
        request = replace(
            request,
            wanted=[*request.wanted, *sheet.columns],
            lenient=[*request.lenient, *sheet.columns.difference(request.wanted)],
        )
    return join_samples(_read_table(path, request), sheet, request.notes)


def _read_table(path: Path, request: Request) -> pd.DataFrame:
    with _naming(path):
        if suffix_of(path) in TABLE_READERS:
            return resolve_name(f"featsift.files.{TABLE_READERS[suffix_of(path)]}")(path, request)
        if _UNREAD.fullmatch(suffix_of(path)):
            raise ValueError(
                f"{suffix_of(path)} files are not read. Save the table as CSV, TSV, .xlsx, "
                "Parquet, .mat, .npz or svmlight."
            )
        return read_delimited(read_utf8(path, request.options.encoding), request)


def _is_matrix(path: Path) -> bool:
    return suffix_of(path) in matrices.READERS or matrices.is_svmlight(path)


def _read_matrix(path: Path, request: Request, target: str | None) -> tuple[Any, pd.Series | None]:
    with _naming(path):
        if request.options.samples is not None:
            raise ValueError(f"It has no sample ids, so {option('samples')} cannot be joined.")
        return matrices.read_matrix(path, request, target)


def _matrix_frame(path: Path, request: Request) -> pd.DataFrame:
    X, y = _read_matrix(path, request, request.lenient[-1] if request.lenient else None)
    if request.width not in (None, X.shape[1]) and not matrices.is_svmlight(path):
        raise ValueError(
            f"The columns were chosen by position among {request.width}, and {path} has "
            f"{X.shape[1]}."
        )
    if request.wanted is None:
        columns: Sequence[int] = range(X.shape[1])
        require_memory(1000 * X.shape[1], f"A frame of {X.shape[1]:,} columns", WAY_OUT)
    else:
        asked = (re.fullmatch(r"x([0-9]{1,18})", fold(name)) for name in request.wanted)
        columns = sorted({int(found[1]) for found in asked if found})
        if columns and matrices.is_svmlight(path):  # It does not mention last columns of zeros.
            X.resize(X.shape[0], max(X.shape[1], columns[-1] + 1))
        columns = [j for j in columns if j < X.shape[1]]
        X = sparse.csr_array(X)[:, columns] if sparse.issparse(X) else X[:, columns]
        require_memory(8 * X.shape[0] * len(columns), "A table of these columns", WAY_OUT)
        X = X.toarray() if sparse.issparse(X) else X
    names = [f"x{j}" for j in columns]
    if sparse.issparse(X):
        frame = _sparse_frame(X, names)
    else:
        frame = pd.DataFrame(
            X.astype(X.dtype.newbyteorder("="), copy=False), columns=names, copy=False
        )
    return frame if y is None else pd.concat([frame, y], axis=1)


def _sparse_frame(X: Any, names: list[str]) -> pd.DataFrame:
    """pandas' own conversion would turn the zeros of a float matrix into gaps."""
    frame = pd.DataFrame.sparse.from_spmatrix(X.astype(np.float64))
    arrays = (column.array for _, column in frame.items())
    with_zeros = (
        pd.arrays.SparseArray(array.sp_values, array.sp_index, fill_value=0.0) for array in arrays
    )
    return pd.DataFrame(dict(zip(names, with_zeros, strict=True)), copy=False)


def _counts_classes(y: pd.Series) -> bool:
    if y.dtype.kind not in "iuf":
        return False
    classes = np.unique(y.dropna())
    return len(classes) < len(y) and np.array_equal(classes, np.arange(1, len(classes) + 1))


def _check_text_option(request: Request) -> None:
    for name in request.options.text:
        find_column(name, request.seen, option("text"))


def _existing(path: StrPath) -> Path:
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a file.")
    if not path.exists():
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        raise FileNotFoundError(f"There is no file {path}.{nearest(path.name, siblings)}")
    return path


def _inputs(path: Path, options: FileOptions) -> list[Path]:
    return [path] if options.samples is None else [path, _existing(options.samples)]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ValueError
        raise kind(f"{path}: {error}") from error.__cause__
