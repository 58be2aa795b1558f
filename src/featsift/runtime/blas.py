"""SciPy's BLAS and LAPACK, callable from kernels, on C-ordered float64 arrays.

The routines are linked by name rather than by address, which lets their callers be cached.
Fortran sees each array transposed, and takes every scalar by address. SciPy's own wrappers
hold the GIL, so folds on threads would wait for each other.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.kernel import kernel


@cache
def check_integers() -> None:
    """Refuse a BLAS whose integers have 64 bits, since `factor_pivoted` reads 32-bit pivots."""
    address = get_cython_function_address("scipy.linalg.cython_blas", "dscal")
    scale = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(address)
    # With 32 bits this length is 1. With 64 it is below zero, and nothing is scaled.
    length, factor, vector, step = (
        np.array([1, -1], np.int32),
        np.full(1, 2.0),
        np.ones(1),
        np.ones(1, np.int64),
    )
    scale(*(array.ctypes.data for array in (length, factor, vector, step)))
    if vector[0] != 2:
        raise ImportError(
            "This method needs a SciPy whose BLAS has 32-bit integers, and this one has 64 "
            "(ILP64). Install SciPy from PyPI or conda-forge, or use another method."
        )


def _routine(library: str, name: str, n_arguments: int) -> Any:
    symbol = f"featsift_{name}"
    add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * n_arguments))


def _address(_typing_context: Any, value: Any) -> Any:
    """The address of an array's data, or of a copy of a scalar on the caller's stack."""
    is_count = isinstance(value, types.Integer) and value.bitwidth > 8
    kind = types.int64 if is_count else value  # Its first four bytes serve a 32-bit BLAS.

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if isinstance(kind, types.Array):
            pointer = context.make_array(kind)(context, builder, arguments[0]).data
        else:
            pointer = cgutils.alloca_once_value(builder, arguments[0])
        return builder.bitcast(pointer, cgutils.voidptr_t)

    return types.voidptr(kind), generate


_at: Any = intrinsic(_address)
_dgemm, _dgemv = _routine("blas", "dgemm", 13), _routine("blas", "dgemv", 11)
_dsyrk, _dtrsm = _routine("blas", "dsyrk", 10), _routine("blas", "dtrsm", 11)
_dpotrf, _dgetrf = _routine("lapack", "dpotrf", 5), _routine("lapack", "dgetrf", 6)
_dtrmm, _dtrtri = _routine("blas", "dtrmm", 11), _routine("lapack", "dtrtri", 6)
_AS_IS, _TRANSPOSED, _ANY_DIAGONAL = np.frombuffer(b"NTN", np.uint8)
_LOWER, _UPPER, _LEFT, _RIGHT = np.frombuffer(b"LULR", np.uint8)


@kernel
def add_product(factor: float, left: Floats, right: Floats, transpose: bool, out: Floats) -> None:
    """out += factor * left @ right, or with `right` transposed."""
    if left.size == 0 or right.size == 0:
        return
    form, one = _at(_TRANSPOSED if transpose else _AS_IS), _at(1.0)
    height, width = _at(right.shape[0]), _at(right.shape[1])
    if len(left) == 1:
        step = _at(1)
        _dgemv(
            form,
            width,
            height,
            _at(factor),
            _at(right),
            width,
            _at(left),
            step,
            one,
            _at(out),
            step,
        )
    else:
        inner, outer = _at(left.shape[1]), _at(out.shape[1])
        _dgemm(
            form,
            _at(_AS_IS),
            outer,
            _at(len(left)),
            inner,
            _at(factor),
            _at(right),
            width,
            _at(left),
            inner,
            one,
            _at(out),
            outer,
        )


@kernel
def divide_by_triangle(vectors: Floats, upper: Floats, transpose: bool) -> None:
    """vectors @= the inverse of `upper`'s upper triangle, or of that triangle's transpose."""
    form, side = _at(_TRANSPOSED if transpose else _AS_IS), _at(len(upper))
    left, lower, diagonal, count = _at(_LEFT), _at(_LOWER), _at(_ANY_DIAGONAL), _at(len(vectors))
    _dtrsm(left, lower, form, diagonal, side, count, _at(1.0), _at(upper), side, _at(vectors), side)


@kernel
def add_gram(block: Floats, of_rows: bool, out: Floats) -> None:
    """Add block @ block.T (`of_rows`) or block.T @ block to the upper triangle of `out`."""
    form, one, side = _at(_TRANSPOSED if of_rows else _AS_IS), _at(1.0), _at(len(out))
    depth, width = _at(block.size // len(out)), _at(block.shape[1])
    _dsyrk(_at(_LOWER), form, side, depth, one, _at(block), width, one, _at(out), side)


@kernel
def factor_positive(upper: Floats) -> bool:
    """Replace the upper triangle of U'U by U, and say whether the matrix was positive."""
    side, status = _at(len(upper)), np.zeros(1, np.int64)
    _dpotrf(_at(_LOWER), side, _at(upper), side, _at(status))
    return bool(status[0] == 0)


@kernel(borrow=True)
def whiten(lower: Floats, rows: Floats) -> None:
    """Replace the lower triangle of LL' by the inverse of L, and `rows` by that times them."""
    side, upper, diagonal, status = _at(len(lower)), _at(_UPPER), _at(_ANY_DIAGONAL), _at(0)
    _dpotrf(upper, side, _at(lower), side, status)
    _dtrtri(upper, diagonal, side, _at(lower), side, status)
    right, form, width, one = _at(_RIGHT), _at(_AS_IS), _at(rows.shape[1]), _at(1.0)
    _dtrmm(right, upper, form, diagonal, width, side, one, _at(lower), side, _at(rows), width)


@kernel
def factor_pivoted(wide: Floats) -> Ints:
    """Replace `wide` by L and U, where U has ones on its diagonal, and wide[:, result] = L U."""
    height, width = wide.shape
    swaps, status, order = np.zeros(height, np.int32), np.zeros(1, np.int32), np.arange(width)
    _dgetrf(_at(width), _at(height), _at(wide), _at(width), _at(swaps), _at(status))
    for i in range(height):
        order[i], order[swaps[i] - 1] = order[swaps[i] - 1], order[i]
    return order
