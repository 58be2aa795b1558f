"""Arrays, sparse matrices and data frames become a Table. Input is checked here, once."""

from collections import Counter
from collections.abc import Hashable, Sequence
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from featsift.runtime.arrays import Array
from featsift.runtime.blocks import run_blocks
from featsift.runtime.memory import require_memory
from featsift.table.column import as_array, as_series, encode_column
from featsift.table.table import Table, column_names
from featsift.table.targets.kinds import as_target

MAX_COLUMNS = 50_000_000
_SCAN_CELLS = 2**20


def as_table(X: Any, y: Any = None, task: str = "auto") -> Table:
    """Check and convert the input. A Table passes through, with the target that it has."""
    table = X if isinstance(X, Table) else _convert(X)
    if y is None:
        return table
    y = y.compute() if is_lazy(y) else y
    check_paired(X, y, "y")
    target = as_target(y, task, table)
    check_length(table, len(target.values), "y")
    return table.with_rows(target=target)


def is_lazy(data: Any) -> bool:
    """Whether it is a Dask frame, series or array."""
    return hasattr(type(data), "__dask_graph__")


def check_length(table: Table, length: int, argument: str) -> None:
    if length != table.n_rows:
        raise ValueError(
            f"X has {table.n_rows:,} rows but {argument} has {length:,}: their lengths must match."
        )


def check_paired(X: Any, column: Any, argument: str) -> None:
    """Refuse to pair rows by position when their labels say otherwise."""
    if not (isinstance(X, pd.DataFrame) and isinstance(column, pd.Series | pd.DataFrame)):
        return
    ours, theirs = X.index, column.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
        raise ValueError(
            f"The index of {argument} holds the same labels as the index of X, in another order. "
            f"Align them, as in {argument}.loc[X.index], or pass {argument}.to_numpy() to pair "
            "them by position."
        )


def as_frame(X: Any) -> Any:
    """A pandas or Dask frame as it is, another library's as a narwhals frame, or else None."""
    if isinstance(X, pd.DataFrame) or (is_lazy(X) and hasattr(X, "columns")):
        return X
    if isinstance(X, np.ndarray) or is_lazy(X):
        return None
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect it first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_matrix(X: Any) -> Any:
    """A two-dimensional NumPy or Dask array or sparse matrix, with the values that `X` has."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X
    if is_lazy(X) and X.ndim == 2:
        return X
    if not (sparse.issparse(X) or isinstance(X, list | tuple) or hasattr(X, "__array__")):
        advice = " Read a file with featsift.read." * isinstance(X, str | PathLike)
        raise ValueError(
            f"X must be a data frame, an array, a sparse matrix or an AnnData object, and not a "
            f"{type(X).__name__}.{advice}"
        )
    return check_array(
        X if sparse.issparse(X) else as_array(X),
        accept_sparse=["csc", "csr"],
        dtype=None,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name="X",
    )


def take_columns(X: Any, positions: Sequence[int]) -> Any:
    """Some columns of the user's table, in its own type and with its own values."""
    frame, positions = as_frame(X), list(positions)
    if frame is None:
        return as_matrix(X)[:, positions]
    return frame.iloc[:, positions] if frame is X else frame[:, positions].to_native()


def _convert(X: Any) -> Table:
    frame = as_frame(X)
    data = as_matrix(X) if frame is None else frame
    n_rows, n_columns = data.shape
    if n_rows == 0 or n_columns == 0:
        raise ValueError(
            f"X has no {'rows' if n_rows == 0 else 'columns'}: its shape is {data.shape}."
        )
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"X has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")

    names = None if frame is None else unique_names(frame)
    if frame is None and data.dtype.kind not in "iufb":
        frame = _array_as_frame(data)
    levels: dict[int, Array] = {}
    if frame is not None:
        data, levels = _encode_frame(frame)
    source = _canonical_sparse(data) if sparse.issparse(data) else _canonical_dense(data)
    return Table(source, np.arange(n_columns), _scan(source, names), names, levels)


def unique_names(frame: Any) -> list[Hashable]:
    names = frame.columns.tolist() if isinstance(frame, pd.DataFrame) else frame.columns
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"X has duplicate column names: {name!r} occurs {count} times.")
    return list(names)


def _array_as_frame(array: Array) -> pd.DataFrame:
    frame = pd.DataFrame(array, columns=column_names(None, np.arange(array.shape[1])))
    if array.dtype.kind in "US":  # NumPy turns numbers into text when it stacks them with text.
        for name in frame:
            try:
                frame[name] = frame[name].astype(np.float64)
            except ValueError:
                continue
    return frame


def _encode_frame(frame: Any) -> tuple[Any, dict[int, Array]]:
    is_pandas = isinstance(frame, pd.DataFrame)
    if is_pandas:
        dtypes = frame.dtypes.tolist()
        if all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in set(dtypes)):
            return frame.sparse.to_coo(), {}
    else:  # On a wide table, polars' own list comes many times faster than a schema.
        is_polars = frame.implementation.is_polars()
        dtypes = frame.to_native().dtypes if is_polars else frame.schema.dtypes()
    kinds = list(map(type, dtypes))
    examples = dict(zip(kinds, dtypes, strict=True))
    is_plain = {kind: _is_plain(dtype, is_pandas) for kind, dtype in examples.items()}
    if all(is_plain.values()):
        return frame.to_numpy(), {}

    cells = frame.iloc if is_pandas else frame
    require_memory(8 * len(frame) * len(dtypes), "Coding this table", "Use fewer rows or columns.")
    columns = np.empty((len(dtypes), len(frame)))
    numeric = [j for j, kind in enumerate(kinds) if is_plain[kind]]
    if numeric:
        columns[numeric] = cells[:, numeric].to_numpy().T
    others = [j for j, kind in enumerate(kinds) if not is_plain[kind]]
    if is_pandas:
        series = (column for _, column in cells[:, others].items())
    else:
        series = (_as_pandas(column) for column in cells[:, others].iter_columns())
    levels = {}
    for j, column in zip(others, series, strict=True):
        columns[j], found = encode_column(column, reads_dates=True)
        if found is not None:
            levels[j] = found
    return columns.T, levels


def _as_pandas(column: Any) -> pd.Series:
    """polars' categories go by their codes, which spares making a string for every row."""
    native = column.to_native()
    if not (column.implementation.is_polars() and column.dtype in (nw.Categorical, nw.Enum)):
        return as_series(native, "X")
    codes, levels = pd.factorize(native.to_physical().to_numpy())
    if not len(levels):
        return as_series(native, "X")
    firsts = np.maximum.accumulate(codes).searchsorted(np.arange(len(levels)))
    return pd.Series(pd.Categorical.from_codes(codes, native.gather(firsts).to_list()))


def _is_plain(dtype: Any, is_pandas: bool) -> bool:
    if is_pandas:
        return isinstance(dtype, np.dtype) and dtype.kind in "iuf"
    return bool(dtype.is_integer() or dtype.is_float())


def _canonical_dense(array: Array) -> Array:
    if array.dtype == bool:
        array = array.view(np.uint8)
    if not array.dtype.isnative or array.dtype.char in "eg" or not array.flags.aligned:
        return array.astype(np.float64)
    return array if array.flags.forc else array.copy(order="K")


def _canonical_sparse(matrix: Any) -> sparse.csc_array:
    columns = sparse.csc_array(matrix, dtype=np.float64, copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    return columns


def _scan(source: Any, names: Sequence[Hashable] | None) -> bool:
    """Whether any value is missing. Infinity is refused."""
    cells = source.data if sparse.issparse(source) else source.ravel(order="K")
    if cells.dtype.kind != "f":
        return False

    def scan_block(start: int, stop: int) -> tuple[bool, bool]:
        block = cells[start:stop]
        with np.errstate(all="ignore"):
            if np.isfinite(np.dot(block, block)):  # The fastest pass that NumPy offers.
                return False, False
        return bool(np.isnan(block).any()), bool(np.isinf(block).any())

    found = run_blocks(scan_block, len(cells), _SCAN_CELLS)
    if any(infinite for _, infinite in found):
        rows, columns = (abs(source) == np.inf).nonzero()
        raise ValueError(
            f"Column {column_names(names, columns[:1])[0]!r} holds infinity, at row position "
            f"{rows[0]}. Replace it with a number or a missing value."
        )
    return any(missing for missing, _ in found)
