"""Short vectors for kernels: one lane per candidate column.

They are generic LLVM vectors, so each processor gets its widest registers. Arithmetic and
comparisons work lane by lane, and a plain number on the right counts in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes: TypeAlias = Any
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element} x {width})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


register_model(_LanesType)(_LanesModel)
_FLOATS, _WORDS = _LanesType(types.float32, WIDTH), _LanesType(types.uint32, WIDTH)


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(prefer_literal=True)(define)  # type: ignore[no-any-return]


def _shuffle(builder: Any, vector: Any, picks: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(picks))(list(picks)))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    element = context.cast(builder, value, given, wanted.element)
    vector = builder.insert_element(context.get_value_type(wanted)(None), element, _INDEX(0))
    return _shuffle(builder, vector, [0] * wanted.width)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: _LanesType) -> Any:
    """A pointer to the lanes at (array, position), the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for end in (position, builder.add(position, position.type(kind.width - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    pointer = builder.gep(array.data, [position])
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


@_operation
def load(_typing: Any, array: Any, position: Any, width: Any) -> Any:
    """`width` neighbouring elements of a contiguous array."""
    kind = _LanesType(array.dtype, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, signature, arguments, kind)
        return builder.load(pointer, align=1, typ=context.get_value_type(kind))

    return kind(array, position, width), generate


@_operation
def store(_typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, lanes), 1)

    return (types.void(array, position, lanes), generate) if array.dtype == lanes.element else None


@_operation
def floats(_typing: Any, value: Any) -> Any:
    """float32 lanes from a number, or from lanes of whole numbers below 2**31."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if value == _WORDS:
            return builder.sitofp(arguments[0], context.get_value_type(_FLOATS))
        return _as_lanes(context, builder, arguments[0], value, _FLOATS)

    return _FLOATS(value), generate


@_operation
def words(_typing: Any, value: Any) -> Any:
    """uint32 lanes from lanes of bytes."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(arguments[0], context.get_value_type(_WORDS))

    return _WORDS(value), generate


@_operation
def unzip(_typing: Any, pairs: Any) -> Any:
    """The even lanes and the odd lanes."""
    halves = types.UniTuple(_LanesType(pairs.element, pairs.width // 2), 2)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        parts = [_shuffle(builder, arguments[0], range(odd, pairs.width, 2)) for odd in (0, 1)]
        return context.make_tuple(builder, halves, parts)

    return halves(pairs), generate


@_operation
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        other = _as_lanes(context, builder, arguments[2], otherwise, chosen)
        return builder.select(arguments[0], arguments[1], other)

    return chosen(mask, chosen, otherwise), generate


@_operation
def greatest(_typing: Any, lanes: Any) -> Any:
    """The greatest of some float lanes."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        most, step = arguments[0], 1
        while step < lanes.width:
            other = _shuffle(builder, most, [lane ^ step for lane in range(lanes.width)])
            most = builder.select(builder.fcmp_ordered(">", other, most), other, most)
            step *= 2
        return builder.extract_element(most, _INDEX(0))

    return lanes.element(lanes), generate


@_operation
def bits(_typing: Any, mask: Any) -> Any:
    """A comparison's results as one word, with the first lane in the lowest bit."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.uint64(mask), generate


@_operation
def lane_of(_typing: Any, lanes: Any, lane: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return lanes.element(lanes, lane), generate


def _define(function: Any, on_floats: str, on_words: str) -> None:
    """Give lanes an operator: an LLVM instruction for each kind, or a comparison's sign."""
    compares = not (on_floats or on_words).strip("_").isalpha()

    def result(left: Any, right: Any) -> Any:
        if isinstance(left, _LanesType) and (left == right or isinstance(right, types.Number)):
            return _LanesType(types.boolean, left.width) if compares else left
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, given = signature.args
        left, right = arguments[0], _as_lanes(context, builder, arguments[1], given, kind)
        is_float = isinstance(kind.element, types.Float)
        name = on_floats if is_float else on_words
        if compares:
            return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(name, left, right)
        return getattr(builder, name)(left, right)

    type_callable(function)(lambda _context: result)
    for other in (_LanesType, types.Number):
        lower_builtin(function, _LanesType, other)(generate)


for _function, _on_floats, _on_words in [
    (operator.add, "fadd", "add"),
    (operator.iadd, "fadd", "add"),
    (operator.sub, "fsub", "sub"),
    (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv", ""),
    (operator.and_, "", "and_"),
    (operator.or_, "", "or_"),
    (operator.lshift, "", "shl"),
    (operator.rshift, "", "lshr"),
    (operator.eq, "==", "=="),
    (operator.ne, "!=", "!="),
    (operator.lt, "<", "<"),
    (operator.le, "<=", "<="),
    (operator.gt, ">", ">"),
    (operator.ge, ">=", ">="),
]:
    _define(_function, _on_floats, _on_words)
