"""Vector operations for counting, in portable LLVM. Numba's loops cannot express them."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featsift.runtime.arrays import Array
from featsift.runtime.lanes import LanesType, shuffle, splat

LANES = 8
_BYTES, _WORDS = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(64), LANES)

# How many `count_overlaps` calls per word cost as much as a histogram of the word's 64 rows.
BREAK_EVEN = 64 if binding.get_host_cpu_features().get("avx512vpopcntdq") else 28


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


def _match_word(_typing_context: Any, codes: Any, _offset: Any, _state: Any) -> Any:
    """A bit for each of the 64 codes from `offset` that equals `state`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, offset, state = arguments
        chunk = builder.load(_pointer(context, builder, codes, array, offset, _BYTES), align=1)
        wanted = splat(builder, builder.trunc(state, ir.IntType(8)), _BYTES.count)
        return builder.bitcast(builder.icmp_unsigned("==", chunk, wanted), ir.IntType(64))

    return types.uint64(codes, types.int64, types.int64), generate


def _popcounts(_typing_context: Any, lanes: Any) -> Any:
    """The number of set bits in each of 8 words."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.call(_ctpop(builder), arguments)

    return lanes(lanes), generate


def _look_up(_typing_context: Any, table: Any, _position: Any) -> Any:
    """table[position], by a load that LLVM may not merge into a gather, which is far slower."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, position = arguments
        address = _pointer(context, builder, table, array, position, ir.IntType(64))
        return builder.load_atomic(address, "unordered", 8)

    return types.int64(table, types.int64), generate


def _ctpop(builder: Any) -> Any:
    signature = ir.FunctionType(_WORDS, [_WORDS])
    return cgutils.get_or_insert_function(builder.module, signature, f"llvm.ctpop.v{LANES}i64")


def _count_overlaps(
    _typing_context: Any,
    words: Any,
    _n: Any,
    planes: Any,
    _start: Any,
    table: Any,
    _cell: Any,
    _add: Any,
) -> Any:
    """Set, or `add` to, 8 cells: the sum over w < n of popcount(words[w] & planes[start + 8w:])."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word_array, n, plane_array, start, table_array, cell, add = arguments
        ours = _pointer(context, builder, words, word_array, n.type(0), n.type)
        theirs = _pointer(context, builder, planes, plane_array, start, _WORDS)
        out = _pointer(context, builder, table, table_array, cell, _WORDS)
        popcount = _ctpop(builder)
        total = cgutils.alloca_once_value(builder, ir.Constant(_WORDS, None))
        with builder.if_then(add):
            builder.store(builder.load(out, align=8), total)
        with cgutils.for_range(builder, n) as loop:
            word = splat(builder, builder.load(builder.gep(ours, [loop.index])), LANES)
            both = builder.and_(word, builder.load(builder.gep(theirs, [loop.index]), align=8))
            builder.store(builder.add(builder.load(total), builder.call(popcount, [both])), total)
        builder.store(builder.load(total), out, align=8)
        return context.get_dummy_value()

    offset = types.int64
    return types.void(words, offset, planes, offset, table, offset, types.boolean), generate


def _subtract(
    _typing_context: Any, table: Any, _cell: Any, whole: Any, _start: Any, _part: Any
) -> Any:
    """table[cell:] = whole[start:] - table[part:], for 8 cells."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        table_array, cell, whole_array, start, part = arguments
        left = builder.load(_pointer(context, builder, whole, whole_array, start, _WORDS), align=8)
        right = builder.load(_pointer(context, builder, table, table_array, part, _WORDS), align=8)
        out = _pointer(context, builder, table, table_array, cell, _WORDS)
        builder.store(builder.sub(left, right), out, align=8)
        return context.get_dummy_value()

    return types.void(table, types.int64, whole, types.int64, types.int64), generate


def _pair_products(_typing_context: Any, lanes: Any, _other: Any) -> Any:
    """The products of int16 lanes, summed in pairs, as float32. x86 has one instruction for it."""
    kind = LanesType(types.float32, lanes.width // 2)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), lanes.width)
        products = builder.mul(*(builder.sext(each, wide) for each in arguments))
        halves = (shuffle(builder, products, range(odd, lanes.width, 2)) for odd in (0, 1))
        return builder.sitofp(builder.add(*halves), context.get_value_type(kind))

    return kind(lanes, lanes), generate


pair_products: Callable[[Any, Any], Any] = intrinsic(_pair_products)
match_word: Callable[[Array, int, int], int] = intrinsic(_match_word)
look_up: Callable[[Array, int], int] = intrinsic(_look_up)
popcounts: Callable[[Any], Any] = intrinsic(_popcounts)
count_overlaps: Callable[[Array, int, Array, int, Array, int, bool], None] = intrinsic(
    _count_overlaps
)
subtract: Callable[[Array, int, Array, int, int], None] = intrinsic(_subtract)
