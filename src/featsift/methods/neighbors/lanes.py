"""Vectors for kernels, in generic LLVM IR, which maps them to each processor's registers.

The loops that need them keep several sums in registers across an outer loop, a form that the
automatic vectoriser does not find. `+`, `-`, `*` and `abs` work lane by lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)
_FEATURES = numba.config.CPU_FEATURES
# Four sums of this size and their operands fit in the registers. It never changes a result.
VECTOR_BYTES = (
    128 if "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
    else 64
)  # fmt: skip


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype} x {self.count})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


register_model(Lanes)(_LanesModel)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes = Lanes(signature.args[0].dtype)
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        last = builder.add(arguments[1], arguments[1].type(lanes.count - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    first = builder.gep(array.data, [arguments[1]])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _load(_typing_context: Any, array: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments), align=1, typ=vector)

    return Lanes(array.dtype)(array, types.intp), generate


def _store(_typing_context: Any, array: Any, _at: Any, _vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), generate


def _repeat(builder: Any, value: Any, count: int) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    return _pick(builder, builder.insert_element(empty, value, _INT32(0)), [0] * count)


def _pick(builder: Any, vector: Any, positions: Sequence[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(_INT32, len(positions))(list(positions))
    )


def _spread(_typing_context: Any, like: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[1], like.count)

    return like(like, like.dtype), generate


def _as_floats(_typing_context: Any, lanes: Any) -> Any:
    floats = Lanes(types.float32) if lanes.dtype == types.int32 else lanes

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(floats)
        return arguments[0] if lanes == floats else builder.sitofp(arguments[0], vector)

    return floats(lanes), generate


def _minus_twice_smaller_halves(_typing_context: Any, lanes: Any, _other: Any) -> Any:
    count = 2 * lanes.count

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b = (builder.bitcast(word, ir.VectorType(ir.IntType(16), count)) for word in arguments)
        least = builder.select(builder.icmp_signed("<", a, b), a, b)
        # In this form it becomes one multiply-add; a factor of +2 would become a shift.
        wide = ir.VectorType(_INT32, count)
        products = builder.mul(builder.sext(least, wide), wide([-2] * count))
        return builder.add(*(_pick(builder, products, range(half, count, 2)) for half in (0, 1)))

    return lanes(lanes, lanes), generate


def _where_unequal(_typing_context: Any, lanes: Any, _other: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b, values = arguments
        compare = builder.icmp_signed if lanes.dtype == types.int32 else builder.fcmp_unordered
        return builder.select(compare("!=", a, b), values, values.type(None))

    return lanes(lanes, lanes, lanes), generate


def _chooser(comparison: str) -> Any:
    def choose(_typing_context: Any, lanes: Any, _other: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *arguments), *arguments)

        return lanes(lanes, lanes), generate

    return intrinsic(choose)


def _reducer(comparison: str) -> Any:
    def reduce(_typing_context: Any, lanes: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            vector, count = arguments[0], lanes.count
            while count := count // 2:
                low, high = (_pick(builder, vector, range(at, at + count)) for at in (0, count))
                vector = builder.select(builder.fcmp_ordered(comparison, low, high), low, high)
            return builder.extract_element(vector, _INT32(0))

        return lanes.dtype(lanes), generate

    return intrinsic(reduce)


def _at_most(_typing_context: Any, lanes: Any, _limits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_ordered("<=", *arguments)
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    return types.uint64(lanes, lanes), generate


def _define_arithmetic(operation: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, Lanes) and left == right else None

    def generate(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(signature.return_type.dtype, types.Integer):
            return getattr(builder, instruction)(*arguments)
        return getattr(builder, f"f{instruction}")(*arguments, flags=["contract"])

    type_callable(operation)(lambda _context: typer)
    lower_builtin(operation, Lanes, Lanes)(generate)


def _absolute(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, vector = signature.return_type, arguments[0].type
    name = f"llvm.fabs.v{lanes.count}f{lanes.dtype.bitwidth}"
    fabs = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector]), name)
    return builder.call(fabs, arguments)


_define_arithmetic(operator.add, "add")
_define_arithmetic(operator.iadd, "add")
_define_arithmetic(operator.sub, "sub")
_define_arithmetic(operator.mul, "mul")
type_callable(abs)(lambda _context: lambda lanes: lanes if isinstance(lanes, Lanes) else None)
lower_builtin(abs, Lanes)(_absolute)

# Positions count the elements of a C-ordered array, whatever its shape.
load: Callable[[Any, int], Any] = intrinsic(_load)
store: Callable[[Any, int, Any], None] = intrinsic(_store)
# spread(like, value) has the type of `like`, and `value` in every lane.
spread: Callable[[Any, float], Any] = intrinsic(_spread)
larger: Callable[[Any, Any], Any] = _chooser(">")
smaller: Callable[[Any, Any], Any] = _chooser("<")
greatest_lane: Callable[[Any], float] = _reducer(">")
least_lane: Callable[[Any], float] = _reducer("<")
# A bit per lane, set where the first vector is at most the second.
at_most: Callable[[Any, Any], Any] = intrinsic(_at_most)
as_floats: Callable[[Any], Any] = intrinsic(_as_floats)
# Reads each int32 lane as two int16, and sums -2 min(a, b) over the two.
minus_twice_smaller_halves: Callable[[Any, Any], Any] = intrinsic(_minus_twice_smaller_halves)
# where_unequal(a, b, values) is 0 in the other lanes.
where_unequal: Callable[[Any, Any, Any], Any] = intrinsic(_where_unequal)
