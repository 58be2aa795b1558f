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

from featsift.files import h5ad, matrices
from featsift.files.cells import TEXT
from featsift.files.labels import tidy_labels
from featsift.files.options import FileOptions, StrPath, option
from featsift.files.request import Request
from featsift.files.samples import join_samples
from featsift.files.source import PARQUET, WAY_OUT, read_utf8, suffix_of
from featsift.files.text import read_text
from featsift.runtime.memory import TooLargeError, require_memory
from featsift.runtime.options import nearest
from featsift.runtime.progress import track
from featsift.table.assay import Assay
from featsift.table.convert import as_table
from featsift.table.counts import looks_like_counts
from featsift.table.identifiers import find_identifiers, is_id_name
from featsift.table.names import find_column, fold, listing, match_names

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A suffix, and what reads it from a path and a Request. Any other is separated text.
TABLE_READERS = {
    **dict.fromkeys(PARQUET, "parquet:read_parquet"),
    **dict.fromkeys(_WORKBOOKS, "workbook:read_workbook"),
    ".h5ad": "h5ad:read_h5ad",
}
_UNREAD = re.compile(
    r"\.(arff|arrow|bz2|dta|feather|gctx|h5|html|jsonl?|loom|mtx|npy|pdf|pickle|pkl|rdata|rds|"
    r"sas7bdat|sav|xml|xz|zip)"
)
_TARGET = "The target (-t)"


@dataclass(frozen=True)
class Dataset:
    """`X` is a frame, or for a matrix file an array or sparse matrix with columns x0, x1, ...,
    or for an .h5ad file an AnnData object.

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
        if suffix_of(Path(path)) not in (*_WORKBOOKS, *PARQUET):
            return self.verbatim
        is_text = [dtype == TEXT for dtype in self.verbatim.dtypes]
        exact = self.verbatim.columns[np.logical_not(is_text)]
        frame = self.typed.copy()
        frame[exact] = self.verbatim[exact]
        return frame


class FileNote(UserWarning):
    """Something that `read` did to a file's content, such as skipping a title."""


def read(path: StrPath, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, MATLAB, .npz or svmlight file as people really save it,
    or a GEO series matrix, .h5ad, featureCounts, HTSeq or GCT file as it was downloaded.

    The options are those of the command line: `sep`, `decimal`, `encoding`, `sheet`, `layer`,
    `features_in_rows`, `samples`, `duplicates`, `header_row`, `skip_rows`, `ragged`, `missing`,
    `text`, `stray_words` and `dates`. Where the file is ambiguous, a ValueError names the one to
    set. What was skipped or left unmatched is told in `FileNote` warnings.
    """
    request = Request(FileOptions(**options))
    frame = read_frame(_existing(path), request)
    _check_text_option(request)
    if request.doubts:
        request.notes.add(
            f"Read as text, for mixing numbers or dates with words: {{}}. See "
            f"{option('stray_words')} and {option('dates')}.",
            *request.doubts,
        )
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
        if options.features_in_rows and looks_like_counts(as_table(X)):
            X = Assay().mark(matrices.as_frame(X, [f"x{j}" for j in range(X.shape[1])]))
    elif suffix_of(path) == ".h5ad":
        sheet = _read_sheet(request)
        with _reading(path):
            X, y = h5ad.read_anndata(path, request, sheet, target)
    else:
        X, y = read_frame(path, request), None
        _check_text_option(request)
        if not isinstance(X.index, pd.RangeIndex):
            request.notes.add("Set aside the row names: {}.", *X.index.tolist())
        if target is not None:
            name = find_column(target, X.columns.tolist(), _TARGET)
            if name in request.doubts:
                raise ValueError(f"{path}: {request.doubts[name]}")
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
    seeks_ids: bool = False,
) -> Excerpt:
    """The optional columns that the file has, then `columns`, under the names that were asked for.

    Names match despite letter case and spaces. The last optional column may name a matrix file's
    labels. `text_columns` are text whatever they look like.
    The names of a matrix's columns are positions, which mean nothing unless it has this `width`.
    With `seeks_ids`, any other columns that name the rows come first.
    """
    path = _existing(path)
    optional = [name for name in optional_columns if name not in columns]
    wanted = list(dict.fromkeys([*optional, *columns]))
    options = replace(options, text=[*options.text, *text_columns])
    request = Request(options, wanted, lenient=optional, width=width, seeks_ids=seeks_ids)
    frame = read_frame(path, request)
    found = match_names(wanted, frame.columns.tolist())
    if absent := [name for name in columns if name not in found]:
        others = [name for name in request.seen if name not in found.values()]
        raise ValueError(
            f"{path} lacks the column{'s' * (len(absent) > 1)} {listing(absent)}."
            f"{nearest(absent[0], others)}"
        )
    ids = _ids_among(frame[[name for name in frame if name in request.maybe_ids]])
    names, found = [*ids, *(name for name in wanted if name in found)], found | {n: n for n in ids}
    typed = frame[[found[name] for name in names]].set_axis(names, axis=1)
    cells = {name: request.verbatim.get(found[name], typed[name].array) for name in names}
    verbatim = pd.DataFrame(cells, typed.index)
    return Excerpt(typed, verbatim, request.notes.sentences(), _inputs(path, options))


def _ids_among(frame: pd.DataFrame) -> list[str]:
    """A new file may have too few rows to judge by, so a column's name is enough."""
    numbers = frame.select_dtypes("float")
    frame = frame.drop(columns=numbers.columns[np.isinf(numbers).any()])
    found = find_identifiers(as_table(frame)) if frame.size else {}
    return [name for j, name in enumerate(frame.columns) if j in found or is_id_name(name)]


def read_frame(path: Path, request: Request) -> pd.DataFrame:
    if _is_matrix(path):
        frame = _matrix_frame(path, request)
        return Assay().mark(frame) if request.options.features_in_rows else frame
    sheet = _read_sheet(request)
    if sheet is not None and request.wanted is not None:  # Any of its names could be the ids'.
        request = replace(
            request,
            wanted=[*request.wanted, *sheet.columns],
            lenient=[*request.lenient, *sheet.columns.difference(request.wanted)],
        )
    data = _read_table(path, request)
    frame = data if sheet is None else join_samples(data, sheet, request.notes)
    assay = Assay.of(data) or (Assay() if request.options.features_in_rows else None)
    if assay is None:
        return frame
    annotations = [*assay.annotations, *(Assay.of(sheet) or Assay()).annotations]
    return Assay(annotations, frame.columns[data.shape[1] :].tolist(), assay.layer).mark(frame)


def _read_sheet(request: Request) -> pd.DataFrame | None:
    options = request.options
    if options.samples is None:
        return None
    shared = FileOptions(
        encoding=options.encoding,
        missing=options.missing,
        text=options.text,
        stray_words=options.stray_words,
        dates=options.dates,
    )
    request = replace(request, options=shared, wanted=None, is_sheet=True)
    return _read_table(_existing(options.samples), request)


def _read_table(path: Path, request: Request) -> pd.DataFrame:
    with _reading(path):
        if request.options.layer is not None and suffix_of(path) != ".h5ad":
            raise ValueError(f"{option('layer')} is for .h5ad files.")
        if suffix_of(path) in TABLE_READERS:
            return resolve_name(f"featsift.files.{TABLE_READERS[suffix_of(path)]}")(path, request)
        if _UNREAD.fullmatch(suffix_of(path)):
            raise ValueError(
                f"{suffix_of(path)} files are not read. Save the table as CSV, TSV, .xlsx, "
                "Parquet, .h5ad, .gct, .mat, .npz or svmlight."
            )
        return read_text(read_utf8(path, request.options.encoding), request)


def _is_matrix(path: Path) -> bool:
    return suffix_of(path) in matrices.READERS or matrices.is_svmlight(path)


def _read_matrix(path: Path, request: Request, target: str | None) -> tuple[Any, pd.Series | None]:
    with _reading(path):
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
    frame = matrices.as_frame(X, [f"x{j}" for j in columns])
    return frame if y is None else pd.concat([frame, y], axis=1)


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
def _reading(path: Path) -> Iterator[None]:
    """Shows that work goes on, and puts the file's name before any error."""
    try:
        with track("Reading", None):
            yield
    except ValueError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ValueError
        raise kind(f"{path}: {error}") from error.__cause__
