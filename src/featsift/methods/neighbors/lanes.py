"""The vector operations that only distances need, on lanes as wide as the processor suits."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, type_callable

from featsift.runtime.lanes import LanesType, loader, shuffle, splat

_INT32 = ir.IntType(32)
_FEATURES = numba.config.CPU_FEATURES
# Four sums of this size and their operands fit in the registers. It never changes a result.
VECTOR_BYTES = (
    128 if "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
    else 64
)  # fmt: skip


def _lanes_of(element: Any) -> LanesType:
    return LanesType(element, 8 * VECTOR_BYTES // element.bitwidth, fused=True)


def _load(_typing_context: Any, array: Any, _at: Any) -> Any:
    return _lanes_of(array.dtype)(array, types.intp), loader(_lanes_of(array.dtype))


def _spread(_typing_context: Any, like: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return splat(builder, arguments[1], like.width)

    return like(like, like.element), generate


def _as_floats(_typing_context: Any, lanes: Any) -> Any:
    floats = _lanes_of(types.float32) if lanes.element == types.int32 else lanes

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(floats)
        return arguments[0] if lanes == floats else builder.sitofp(arguments[0], vector)

    return floats(lanes), generate


def _minus_twice_smaller_halves(_typing_context: Any, lanes: Any, _other: Any) -> Any:
    count = 2 * lanes.width

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b = (builder.bitcast(word, ir.VectorType(ir.IntType(16), count)) for word in arguments)
        least = builder.select(builder.icmp_signed("<", a, b), a, b)
        # In this form it becomes one multiply-add; a factor of +2 would become a shift.
        wide = ir.VectorType(_INT32, count)
        products = builder.mul(builder.sext(least, wide), wide([-2] * count))
        return builder.add(*(shuffle(builder, products, range(half, count, 2)) for half in (0, 1)))

    return lanes(lanes, lanes), generate


def _where_unequal(_typing_context: Any, lanes: Any, _other: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b, values = arguments
        compare = builder.icmp_signed if lanes.element == types.int32 else builder.fcmp_unordered
        return builder.select(compare("!=", a, b), values, values.type(None))

    return lanes(lanes, lanes, lanes), generate


def _chooser(comparison: str) -> Any:
    def choose(_typing_context: Any, lanes: Any, _other: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *arguments), *arguments)

        return lanes(lanes, lanes), generate

    return intrinsic(choose)


def _absolute(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, vector = signature.return_type, arguments[0].type
    name = f"llvm.fabs.v{lanes.width}f{lanes.element.bitwidth}"
    fabs = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector]), name)
    return builder.call(fabs, arguments)


type_callable(abs)(lambda _context: lambda lanes: lanes if isinstance(lanes, LanesType) else None)
lower_builtin(abs, LanesType)(_absolute)

# Positions count the elements of a C-ordered array, whatever its shape.
load: Callable[[Any, int], Any] = intrinsic(_load)
# spread(like, value) has the type of `like`, and `value` in every lane.
spread: Callable[[Any, float], Any] = intrinsic(_spread)
larger: Callable[[Any, Any], Any] = _chooser(">")
smaller: Callable[[Any, Any], Any] = _chooser("<")
as_floats: Callable[[Any], Any] = intrinsic(_as_floats)
# Reads each int32 lane as two int16, and sums -2 min(a, b) over the two.
minus_twice_smaller_halves: Callable[[Any, Any], Any] = intrinsic(_minus_twice_smaller_halves)
# where_unequal(a, b, values) is 0 in the other lanes.
where_unequal: Callable[[Any, Any, Any], Any] = intrinsic(_where_unequal)
