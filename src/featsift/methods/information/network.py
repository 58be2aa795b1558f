"""Batcher's odd-even merge sort, on the rows of a tile that has a column in each lane.

A network makes the same comparisons whatever the values, so it sorts all the lanes at once, without
a branch or a shuffle. Its wires carry sorted runs of rows, which are merged in registers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featsift.runtime.arrays import Array, Ints
from featsift.runtime.lanes import WIDTH, Lanes, LanesType, address

RUN = 8
_CACHED_WIRES = 64  # So many runs fit the L1 cache.
_KEYS = LanesType(types.uint32, WIDTH)


def _comparisons(n_wires: int, n_sorted: int = 1) -> Ints:
    """Pairs of wires, if each `n_sorted` are in order already. Stretches end one at a time."""
    wires, pairs, turns = np.arange(n_wires), [np.empty((0, 2), int)], [np.empty(0, int)]
    for level in range(n_sorted.bit_length() - 1, (n_wires - 1).bit_length()):
        size = 2 << level
        for gap in (size >> shift for shift in range(1, level + 2)):
            is_low = (wires & gap > 0) != (2 * gap == size)
            low = wires[is_low & (wires % size + gap < size) & (wires + gap < n_wires)]
            pairs.append(np.column_stack([low, low + gap]))
            turns.append(low | (max(size, _CACHED_WIRES) - 1))
    return np.concatenate(pairs)[np.argsort(np.concatenate(turns), kind="stable")]


def merges(n_rows: int) -> Array:
    """The places to give `merge_runs`, in turn, once `sort_run` has been over a tile."""
    return (_comparisons(-(-n_rows // RUN)) * RUN * WIDTH).astype(np.uint32)


def _exchanges(n_sorted: int) -> Callable[..., None]:
    """Code that sorts the rows of the runs at some places."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, (keys, *places) = context.get_value_type(_KEYS), arguments
        pointers = [
            address(context, builder, signature.args[0], keys, builder.add(at, at.type(i)), _KEYS)
            for at in places
            for i in range(0, RUN * WIDTH, WIDTH)
        ]
        rows = [builder.load(pointer, align=4, typ=vector) for pointer in pointers]
        binary = ir.FunctionType(vector, [vector, vector])
        extremes = [
            cgutils.get_or_insert_function(builder.module, binary, f"llvm.{name}.v{WIDTH}i32")
            for name in ("umin", "umax")
        ]
        for low, high in _comparisons(len(rows), n_sorted).tolist():
            rows[low], rows[high] = [builder.call(f, [rows[low], rows[high]]) for f in extremes]
        for row, pointer in zip(rows, pointers, strict=True):
            builder.store(row, pointer, align=4)

    return generate


def _sort_run(_typing_context: Any, keys: Any, _at: Any) -> Any:
    return types.void(keys, types.int64), _exchanges(1)


def _merge_runs(_typing_context: Any, keys: Any, _low: Any, _high: Any) -> Any:
    return types.void(keys, types.int64, types.int64), _exchanges(RUN)


def _as_keys(_typing_context: Any, values: Any) -> Any:
    """Words that order float64 lanes as float32 would. NaN counts as infinity."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        words, singles = context.get_value_type(_KEYS), ir.VectorType(ir.FloatType(), WIDTH)
        rounded = builder.fadd(builder.fptrunc(arguments[0], singles), singles(None))  # No -0.
        top = singles([float("inf")] * WIDTH)
        rounded = builder.select(builder.fcmp_ordered("<", rounded, top), rounded, top)
        pattern = builder.bitcast(rounded, words)
        flips = builder.or_(builder.ashr(pattern, words([31] * WIDTH)), words([-(2**31)] * WIDTH))
        return builder.xor(pattern, flips)

    return _KEYS(values), generate


sort_run: Callable[[Array, int], None] = intrinsic(_sort_run)
merge_runs: Callable[[Array, int, int], None] = intrinsic(_merge_runs)
as_keys: Callable[[Lanes], Lanes] = intrinsic(_as_keys)
