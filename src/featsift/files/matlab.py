"""The arrays in a MATLAB file. This runs as a program, since a damaged file can crash its readers.

Its arguments are the file and the bytes that are free. It prints a pickle of what `read` returns.
"""

import math
import pickle
import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

_NUMBERS = ("double", "single", "logical", "int", "uint")
Variables = dict[str, Any]  # None stands for a string, table, date or other object.


def read(path: str, room: int) -> Variables | int:
    """Each variable, and each field of a struct; or the bytes needed, if they exceed `room`."""
    with open(path, "rb") as file:
        version = matlab.matfile_version(file)[0]
    content = _read_hdf5(path, room) if version == 2 else _read_classic(path, room)
    if isinstance(content, int):
        return content
    structs = [value for value in content.values() if isinstance(value, dict)]
    merged = {name: value for each in (*structs, content) for name, value in each.items()}
    return {name: value for name, value in merged.items() if not isinstance(value, dict)}


def _read_classic(path: str, room: int) -> Variables | int:
    with suppress(TypeError):  # SciPy cannot list a file that holds an object, but can load it.
        shapes = (shape for _, shape, kind in matlab.whosmat(path) if kind.startswith(_NUMBERS))
        if (size := 8 * sum(map(math.prod, shapes))) > room:
            return size
    content = matlab.loadmat(path, appendmat=False)
    return {name: _plain(value) for name, value in content.items() if not name.startswith("__")}


def _plain(value: Any) -> Any:
    if sparse.issparse(value):
        return value
    if type(value) is not np.ndarray:
        return None
    if value.dtype.names is None:
        return value
    if value.size == 1:
        return {name: _plain(value[name].flat[0]) for name in value.dtype.names}
    return {}


def _read_hdf5(path: str, room: int) -> Variables | int:
    import h5py

    with h5py.File(path, "r") as file:
        sizes: list[int] = []
        file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        if sum(sizes) > room:
            return int(sum(sizes))
        return {name: _node(file[name]) for name in file if not name.startswith("#")}


def _node(node: Any) -> Any:
    kind = bytes(node.attrs.get("MATLAB_class", b"double")).decode()
    if "MATLAB_sparse" in node.attrs:
        parts = (np.asarray(node.get(name, ()), np.int64) for name in ("ir", "jc"))
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        return sparse.csc_array((np.asarray(node.get("data", ())), *parts), shape)
    if not hasattr(node, "dtype"):
        return {name: _node(node[name]) for name in node} if kind == "struct" else None
    if "MATLAB_empty" in node.attrs:
        return np.empty((0, 0))
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in node[()].T])
    if kind == "cell":
        cells = (_node(node.file[link]) for link in node[()].flat)
        return np.fromiter(cells, object).reshape(node.shape).T
    return node[()].T if kind.startswith(_NUMBERS) and node.dtype.kind != "O" else None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        found = read(sys.argv[1], int(sys.argv[2]))
    except Exception as flaw:
        sys.exit(" ".join(str(flaw).split()) or type(flaw).__name__)
    pickle.dump(found, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
