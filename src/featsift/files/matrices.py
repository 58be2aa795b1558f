"""Files that hold a matrix without column names, and its labels: .mat, .npz and svmlight."""

import io
import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.files.options import option
from featsift.files.request import Request
from featsift.files.source import (
    WAY_OUT,
    check_size,
    check_zip_size,
    opened,
    parsing,
    read_utf8,
    room_for,
    suffix_of,
)
from featsift.runtime.memory import TooLargeError
from featsift.table.names import listing

_MATRIX_NAMES = ("x", "fea", "data", "features")
_LABEL_NAMES = ("y", "gnd", "labels", "label", "target", "class")
MAX_MATRIX_COLUMNS = 50_000_000
_SVMLIGHT_ROW = re.compile(rb"^[-+]?[0-9][0-9.e+-]*(?: qid:[0-9]+)?[ \t]+[0-9]+:[-+.0-9]")


def is_svmlight(path: Path) -> bool:
    """These files are often called .txt, .dat or nothing at all, so their first row tells."""
    if suffix_of(path) in (".svm", ".svmlight", ".libsvm"):
        return True
    if suffix_of(path) in (".csv", ".tsv", *READERS) or not path.is_file():
        return False
    with parsing("a file"), opened(path) as file:
        rows = [row for row in file.read(4096).splitlines() if len(row.split()) > 1]
    return bool(_SVMLIGHT_ROW.match(next((row for row in rows if row[:1] != b"#"), b"")))


def read_matrix(path: Path, request: Request, target: str | None) -> tuple[Any, pd.Series | None]:
    """The matrix, with a row per sample, and the labels: the variable `target`, or else Y."""
    reader = READERS.get(suffix_of(path))
    variables = reader(path, request) if reader else _read_svmlight(path, request.options.encoding)
    matrices = [
        name
        for name, value in variables.items()
        if value.ndim == 2 and value.dtype.kind in "iufb" and name.lower() not in _LABEL_NAMES
    ]
    grids = [name for name in matrices if min(variables[name].shape) > 1]
    name = _first_called(_MATRIX_NAMES, matrices) or (grids[0] if len(grids) == 1 else None)
    if name is None:
        raise ValueError(
            f"It needs a two-dimensional array of numbers named X; it holds "
            f"{listing(variables) or 'no arrays'}. {' '.join(request.notes.sentences())}".strip()
        )
    X = variables.pop(name)
    X = X.T if request.options.features_in_rows else X
    if 0 in X.shape:
        raise ValueError("It is empty.")
    if X.shape[1] > MAX_MATRIX_COLUMNS:
        raise ValueError(f"It has {X.shape[1]:,} columns; the limit is {MAX_MATRIX_COLUMNS:,}.")
    check_indices(X)
    labels = _first_called((str(target).strip().lower(), *_LABEL_NAMES), list(variables))
    if labels is None:
        return X, None
    return X, _as_labels(variables[labels], labels, X.shape, request)


def as_frame(X: Any, names: Sequence[Hashable]) -> pd.DataFrame:
    """A sparse matrix gives sparse columns."""
    if not sparse.issparse(X):
        native = X.astype(X.dtype.newbyteorder("="), copy=False)
        return pd.DataFrame(native, columns=names, copy=False)
    # pandas' own conversion would turn the zeros of a float matrix into gaps.
    frame = pd.DataFrame.sparse.from_spmatrix(X.astype(np.float64))
    arrays = (column.array for _, column in frame.items())
    with_zeros = (
        pd.arrays.SparseArray(array.sp_values, array.sp_index, fill_value=0.0) for array in arrays
    )
    return pd.DataFrame(dict(zip(names, with_zeros, strict=True)), copy=False)


def check_indices(X: Any) -> None:
    """SciPy's routines trust a sparse matrix's indices, and a damaged file's would crash them."""
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        with parsing("a sparse matrix"):
            X.check_format(full_check=True)


def _first_called(wanted: tuple[str, ...], names: list[str]) -> str | None:
    return next((name for folded in wanted for name in names if name.lower() == folded), None)


def _as_labels(values: Any, name: str, shape: tuple[int, int], request: Request) -> pd.Series:
    n_rows = shape[0]
    if sparse.issparse(values):
        check_indices(values)
        check_size(8 * math.prod(values.shape), 1)
        values = values.toarray()
    is_grid = values.ndim == 2 and len(values) == n_rows < values.size
    if is_grid and values.dtype.kind in "iufb" and ((values > 0).sum(axis=1) == 1).all():
        request.notes.add(f"{name} has a column per class, so its classes are 1, 2, ...")
        values = values.argmax(axis=1) + 1
    if values.size != n_rows or values.size not in (*values.shape, 1):
        turn = f" If samples are columns, set {option('features_in_rows')}." * (
            shape[1] in values.shape
        )
        raise ValueError(
            f"{name} must hold one label for each of {n_rows:,} rows; its shape is "
            f"{values.shape}.{turn}"
        )
    labels = values.ravel()
    with parsing("labels"):
        if labels.dtype.kind in "OSU":  # MATLAB's empty cells are arrays, and it pads text.
            cells = [np.ravel(cell).tolist() or [None] for cell in labels]
            plain = [cell.decode() if isinstance(cell, bytes) else cell for (cell,) in cells]
            return pd.Series([c.strip() if isinstance(c, str) else c for c in plain], name=name)
        if labels.dtype.kind not in "iufbM":
            raise TypeError(f"{name} holds neither numbers nor text")
        return pd.Series(labels.astype(labels.dtype.newbyteorder("=")), name=name)


def _read_mat(path: Path, request: Request) -> dict[str, Any]:
    program, room = Path(__file__).with_name("matlab.py"), room_for(2)
    words = [sys.executable, "-P", str(program), str(path.absolute()), str(room)]
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with parsing("a MATLAB file"):
        done = subprocess.run(words, capture_output=True, env=settings)
        if done.returncode:
            cause = done.stderr.decode(errors="replace") if done.returncode == 1 else ""
            raise ValueError(cause or "it is damaged")
        content = pickle.loads(done.stdout)
    if isinstance(content, int):
        check_size(content, 2)
        raise TooLargeError(f"It holds {content / 1e9:,.1f} GB when unpacked. {WAY_OUT}")
    if any(value is None for value in content.values()):
        request.notes.add(
            "Skipped MATLAB objects, such as strings, tables and dates. To use one, save it as "
            "numbers, or with cellstr."
        )
    return {name: value for name, value in content.items() if value is not None}


def _read_npz(path: Path, _request: Request) -> dict[str, Any]:
    with parsing("a NumPy .npz file of numbers or text"):
        check_zip_size(path, 1)
        with np.load(path, allow_pickle=False) as archive:
            if {"format", "shape", "data"} <= set(archive):  # Written by scipy.sparse.save_npz.
                labels = {name: archive[name] for name in archive if name.lower() in _LABEL_NAMES}
                matrix = sparse.load_npz(path)
                return {"X": matrix, **labels}
            names = {"arr_0": "X", "arr_1": "y"}  # What np.savez(path, X, y) calls them.
            return {names.get(name, name): np.asarray(archive[name]) for name in archive}


def _read_svmlight(path: Path, encoding: str | None) -> dict[str, Any]:
    from sklearn.datasets import load_svmlight_file

    data = read_utf8(path, encoding)
    with parsing("an svmlight file"):
        # Guessing the first index would shift the columns of a file that happens to lack it.
        X, y = load_svmlight_file(io.BytesIO(data), zero_based=True)
    return {"X": sparse.csr_array(X), "y": y}


READERS = {".mat": _read_mat, ".npz": _read_npz}
