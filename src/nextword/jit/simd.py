"""Short vectors of float32 for kernels, where Numba's own vectoriser is not enough.

The compiler maps them onto whatever registers the processor has. They support `+ - * /`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from nextword.core.arrays import Floats
from nextword.jit.intrinsics import address, broadcast, intrinsic
from nextword.jit.kernels import CHECK_BOUNDS, helper
from nextword.jit.numba_internals import supported

WIDE, NARROW = 16, 8  # A wide vector fills a cache line, and a narrow one fills half of it.

REGISTER = WIDE if get_host_cpu_features().get("avx512f") else NARROW
"""The number of lanes in one AVX-512 or AVX register, or in two 128-bit registers."""
TWO_REGISTERS = 2 * REGISTER

Vector = Any

_INT32 = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


register_model(_VectorType)(_VectorModel)


@intrinsic
def splat(_: Any, value: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return broadcast(builder, args[0], lanes.literal_value)

    return _VectorType(lanes.literal_value)(types.float32, lanes), generate


@intrinsic
def _load(_: Any, array: Any, byte_offset: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args, args[2].type), align=4)

    return like(array, types.int64, like), generate


@intrinsic
def _store(_: Any, array: Any, byte_offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type), align=4)

    return types.void(array, types.int64, vector), generate


@intrinsic
def _lanes(_: Any, vector: Any) -> Any:
    return types.int64(vector), lambda *_: ir.IntType(64)(vector.lanes)


@helper
def _check(array: Floats, index: int, lanes: int) -> None:
    if CHECK_BOUNDS and not 0 <= index <= len(array) - lanes:
        raise IndexError("vector out of bounds")


@helper
def load_like(array: Floats, index: int, like: Vector) -> Vector:
    """Load a vector that has as many lanes as `like`."""
    _check(array, index, _lanes(like))
    return _load(array, 4 * index, like)


@helper
def load(array: Floats, index: int) -> Vector:
    return load_like(array, index, splat(0, WIDE))


@helper
def load_narrow(array: Floats, index: int) -> Vector:
    return load_like(array, index, splat(0, NARROW))


@helper
def load_register(array: Floats, index: int) -> Vector:
    return load_like(array, index, splat(0, REGISTER))


@helper
def store(array: Floats, index: int, vector: Vector) -> None:
    _check(array, index, _lanes(vector))
    _store(array, 4 * index, vector)


def _elementwise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Make an element-wise intrinsic of two vectors. A multiply and an add may be fused."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda _, builder, __, args: build(builder, *args)

    return apply


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    apply = _elementwise(
        lambda builder, *sides: getattr(builder, instruction)(*sides, flags=["contract"])
    )

    def implement(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, _VectorType) else None

    overload(function, jit_options=supported(forceinline=True))(implement)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
"""The element-wise maximum. A NaN in the second vector is propagated."""


@intrinsic
def where_positive(_: Any, test: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", args[0], ir.Constant(args[0].type, None))
        return builder.select(is_positive, *args[1:])

    return test(test, test, test), generate


@intrinsic
def sum_each(_: Any, vectors: Any) -> Any:
    """Sum each of up to eight wide vectors. Return the sums as a narrow vector, zero-padded."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def add_lanes(left: Any, right: Any, lanes: list[int], distance: int) -> Any:
            kind = ir.VectorType(_INT32, len(lanes))
            masks = (kind([lane + offset for lane in lanes]) for offset in (0, distance))
            return builder.fadd(*(builder.shuffle_vector(left, right, mask) for mask in masks))

        # Each step merges two vectors into one with twice as many sums, each of half the terms.
        parts = cgutils.unpack_tuple(builder, args[0])
        zeros = ir.Constant(parts[0].type, None)
        for terms in (8, 4, 2):
            lanes = [lane for lane in range(2 * WIDE) if not lane & terms]
            pairs = zip(parts[::2], [*parts[1::2], zeros], strict=False)
            parts = [add_lanes(left, right, lanes, terms) for left, right in pairs]
        return add_lanes(parts[0], zeros, list(range(0, WIDE, 2)), 1)

    return _VectorType(NARROW)(vectors), generate
