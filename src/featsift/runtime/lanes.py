"""Short vectors for kernels, for loops that the automatic vectoriser does not find.

They are generic LLVM vectors, so each processor gets its widest registers. Arithmetic and
comparisons work lane by lane, and a plain number on the right counts in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH, SQUARE = 16, 8
type Lanes = Any
_INDEX = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    """If `fused`, a multiplication and an addition may be rounded as one."""

    def __init__(self, element: Any, width: int, fused: bool = False) -> None:
        self.element, self.width, self.fused = element, width, fused
        super().__init__(f"Lanes({element} x {width}, {fused})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


register_model(LanesType)(_LanesModel)
_FLOATS, _WORDS = LanesType(types.float32, WIDTH), LanesType(types.uint32, WIDTH)


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(prefer_literal=True)(define)  # type: ignore[no-any-return]


def shuffle(builder: Any, vector: Any, picks: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(picks))(list(picks)))


def splat(builder: Any, value: Any, width: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, width)(None), value, _INDEX(0))
    return shuffle(builder, vector, [0] * width)


def as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    if isinstance(given, LanesType):
        return value
    return splat(builder, context.cast(builder, value, given, wanted.element), wanted.width)


def address(
    context: Any, builder: Any, array_type: Any, value: Any, position: Any, kind: LanesType
) -> Any:
    """A pointer to the lanes at a position in an array."""
    array = context.make_array(array_type)(context, builder, value)
    if context.enable_boundscheck:
        for end in (position, builder.add(position, position.type(kind.width - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    pointer = builder.gep(array.data, [position])
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: LanesType) -> Any:
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return address(context, builder, signature.args[0], arguments[0], position, kind)


def loader(kind: LanesType) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, signature, arguments, kind)
        return builder.load(pointer, align=1, typ=context.get_value_type(kind))

    return generate


@operation
def load(_typing: Any, array: Any, position: Any, width: Any) -> Any:
    """`width` neighbouring elements of a contiguous array, whatever its shape."""
    kind = LanesType(array.dtype, width.literal_value)
    return kind(array, position, width), loader(kind)


@operation
def store(_typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, lanes), 1)

    return (types.void(array, position, lanes), generate) if array.dtype == lanes.element else None


@operation
def floats(_typing: Any, value: Any) -> Any:
    """float32 lanes from a number, or from lanes of whole numbers below 2**31."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if value == _WORDS:
            return builder.sitofp(arguments[0], context.get_value_type(_FLOATS))
        return as_lanes(context, builder, arguments[0], value, _FLOATS)

    return _FLOATS(value), generate


def _convert(context: Any, builder: Any, vector: Any, given: Any, wanted: Any) -> Any:
    """One of the two types is a float, unless they are the same."""
    if not isinstance(given, types.Float):
        convert = builder.sitofp if given.signed else builder.uitofp
    elif not isinstance(wanted, types.Float):
        convert = builder.fptosi
    else:
        convert = builder.fpext if wanted.bitwidth > given.bitwidth else builder.fptrunc
    kind = context.get_value_type(LanesType(wanted, vector.type.count))
    return vector if given == wanted else convert(vector, kind)


@operation
def doubles(_typing: Any, lanes: Any) -> Any:
    """float64 lanes from lanes of any numbers."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[0], lanes.element, types.float64)

    return LanesType(types.float64, lanes.width)(lanes), generate


@operation
def transpose(
    _typing: Any, source: Any, _at: Any, _step: Any, out: Any, _out_at: Any, _out_step: Any
) -> Any:
    """out[out_at + j * out_step + i] = source[at + i * step + j], for i and j below SQUARE."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def lines(first: int) -> list[Any]:
            array, (value, at, step) = signature.args[first], arguments[first : first + 3]
            places = (builder.add(at, builder.mul(step, at.type(i))) for i in range(SQUARE))
            kind = LanesType(array.dtype, SQUARE)
            return [address(context, builder, array, value, place, kind) for place in places]

        vector = context.get_value_type(LanesType(source.dtype, SQUARE))
        rows = [builder.load(line, align=1, typ=vector) for line in lines(0)]
        rows = [_convert(context, builder, row, source.dtype, out.dtype) for row in rows]
        for bit in (1, 2, 4):  # Each round swaps one bit of the row with that of the lane.
            picks = [
                ir.VectorType(_INDEX, SQUARE)(
                    [(j & ~bit | half) + SQUARE * bool(j & bit) for j in range(SQUARE)]
                )
                for half in (0, bit)
            ]
            rows = [
                builder.shuffle_vector(rows[i & ~bit], rows[i | bit], picks[bool(i & bit)])
                for i in range(SQUARE)
            ]
        for row, line in zip(rows, lines(3), strict=True):
            builder.store(row, line, 1)

    signature = types.void(source, types.intp, types.intp, out, types.intp, types.intp)
    return (signature, generate) if source.layout == out.layout == "C" else None


@operation
def zeros(_typing: Any, array: Any, width: Any) -> Any:
    """Lanes of the array's type."""
    kind = LanesType(array.dtype, width.literal_value)
    return kind(array, width), lambda context, *_: context.get_value_type(kind)(None)


@operation
def words(_typing: Any, value: Any) -> Any:
    """uint32 lanes from lanes of bytes."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(arguments[0], context.get_value_type(_WORDS))

    return _WORDS(value), generate


@operation
def unzip(_typing: Any, pairs: Any) -> Any:
    """The even lanes and the odd lanes."""
    halves = types.UniTuple(LanesType(pairs.element, pairs.width // 2), 2)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        parts = [shuffle(builder, arguments[0], range(odd, pairs.width, 2)) for odd in (0, 1)]
        return context.make_tuple(builder, halves, parts)

    return halves(pairs), generate


@operation
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        other = as_lanes(context, builder, arguments[2], otherwise, chosen)
        return builder.select(arguments[0], arguments[1], other)

    return chosen(mask, chosen, otherwise), generate


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """One number from some float lanes, by combining their halves."""

    def reduce(_typing: Any, lanes: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            vector, width = arguments[0], lanes.width
            while width := width // 2:
                low, high = (shuffle(builder, vector, range(at, at + width)) for at in (0, width))
                vector = combine(builder, high, low)
            return builder.extract_element(vector, _INDEX(0))

        return lanes.element(lanes), generate

    return operation(reduce)


greatest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
least = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))


@operation
def bits(_typing: Any, mask: Any) -> Any:
    """A comparison's results as one word, with the first lane in the lowest bit."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.uint64(mask), generate


@operation
def lane_of(_typing: Any, lanes: Any, lane: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return lanes.element(lanes, lane), generate


def _define(function: Any, on_floats: str, on_words: str) -> None:
    """Give lanes an operator: an LLVM instruction for each kind, or a comparison's sign."""
    compares = not (on_floats or on_words).strip("_").isalpha()

    def result(left: Any, right: Any) -> Any:
        if isinstance(left, LanesType) and (left == right or isinstance(right, types.Number)):
            return LanesType(types.boolean, left.width) if compares else left
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, given = signature.args
        left, right = arguments[0], as_lanes(context, builder, arguments[1], given, kind)
        is_float = isinstance(kind.element, types.Float)
        name = on_floats if is_float else on_words
        if compares:
            return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(name, left, right)
        return getattr(builder, name)(left, right, flags=["contract"] * (is_float and kind.fused))

    type_callable(function)(lambda _context: result)
    for other in (LanesType, types.Number):
        lower_builtin(function, LanesType, other)(generate)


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
