"""Machine operations that kernels need and Numba does not offer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

from nextword.core.arrays import Bytes
from nextword.jit.kernels import CHECK_BOUNDS, helper

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba_intrinsic

# Kernels cast with these. `int` keeps a narrow or unsigned type, and mixing those gives floats.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]

_INT8, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def address(context: Any, builder: Any, signature: Any, args: Any, item_type: Any) -> Any:
    """A pointer into the first argument, at the byte offset that the second one gives."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    byte = builder.gep(builder.bitcast(data, _INT8.as_pointer()), [args[1]])
    return builder.bitcast(byte, item_type.as_pointer())


def broadcast(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(blank, value, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT32, lanes), None))


def _prefetcher(for_writing: bool) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, signature, args, _INT8)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        keep_longest, is_data = _INT32(3), _INT32(1)
        builder.call(function, [pointer, _INT32(int(for_writing)), keep_longest, is_data])

    return intrinsic(lambda _, array, byte_offset: (types.void(array, types.int64), generate))


prefetch = _prefetcher(for_writing=False)
"""Start to load a byte offset of an array into the cache. It is harmless when out of bounds."""
prefetch_to_write = _prefetcher(for_writing=True)
"""Like `prefetch`, but also takes the cache line from other cores, to prepare for a write."""


@intrinsic
def _load(_: Any, buffer: Any, byte_offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args, _INT64), align=1)

    return types.int64(buffer, types.int64), generate


@intrinsic
def _store(_: Any, buffer: Any, byte_offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, _INT64), align=1)

    return types.void(buffer, types.int64, types.int64), generate


@helper
def load_eight(buffer: bytes | Bytes, offset: int) -> int:
    """Eight bytes from any offset, as a little-endian integer."""
    if CHECK_BOUNDS and not 0 <= offset <= len(buffer) - 8:
        raise IndexError("load out of bounds")
    return _load(buffer, offset)  # type: ignore[no-any-return]


@helper
def store_eight(buffer: Bytes, offset: int, value: int) -> None:
    if CHECK_BOUNDS and not 0 <= offset <= len(buffer) - 8:
        raise IndexError("store out of bounds")
    _store(buffer, offset, value)


@intrinsic
def _match(_: Any, buffer: Any, byte_offset: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_INT8, 64)
        content = builder.load(address(context, builder, signature, args, vector), align=1)
        low, high = (broadcast(builder, bound, 64) for bound in args[2:])
        inside = builder.icmp_unsigned("<=", builder.sub(content, low), builder.sub(high, low))
        return builder.bitcast(inside, _INT64)

    return types.int64(buffer, types.int64, types.uint8, types.uint8), generate


@helper
def bytes_between(data: bytes, offset: int, low: int, high: int) -> int:
    """A bit mask of the 64 bytes at `offset`. A bit is set if its byte is from `low` to `high`."""
    if offset + 64 <= len(data):
        return signed(_match(data, offset, low, high))
    bits = 0
    for index in range(len(data) - offset):
        bits |= signed(low <= data[offset + index] <= high) << index
    return bits


@intrinsic
def trailing_zeros(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_ones(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Select one of two numbers without a branch, for conditions that are unpredictable."""
    kind = types.float64 if isinstance(if_true, types.Float) else types.int64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), generate


@helper
def clamp(value: int, least: int, most: int) -> int:
    """Limit a value without the branches of `min` and `max`. If `least > most`, return `least`."""
    value = choose(signed(unsigned(most) - unsigned(value)) < 0, most, value)
    return signed(choose(signed(unsigned(value) - unsigned(least)) < 0, least, value))


@intrinsic
def stack_array(_: Any, count: Any, dtype: Any) -> Any:
    """Uninitialised scratch space of a constant size, which lasts until the kernel returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item_type = context.get_data_type(array_type.dtype)
        item_size = _INT64(context.get_abi_sizeof(item_type))
        data = cgutils.alloca_once(builder, item_type, size=count.literal_value)
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array, data=data, shape=[args[0]], strides=[item_size], itemsize=item_size, meminfo=None
        )
        return array._getvalue()

    return array_type(count, dtype), generate
