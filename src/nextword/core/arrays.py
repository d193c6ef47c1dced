"""The array types that pass between modules, and small functions on arrays."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

_Array = TypeVar("_Array", bound=Array)

NARROW_INDEX: type[np.unsignedinteger[Any]] = np.uint32


def index_type(largest: int) -> type[np.integer[Any]]:
    """For arrays of positions, which are half the size where 32 bits will do."""
    return NARROW_INDEX if largest <= np.iinfo(NARROW_INDEX).max else np.int64


def read_only(array: _Array) -> _Array:
    """A read-only view. Numba compiles anew for those, so trained arrays mimic loaded ones."""
    view = array.view()
    view.flags.writeable = False
    return view


def offsets_of(sizes: Array) -> Ints:
    """Where each of some consecutive runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def aligned_zeros(size: int) -> Floats:
    """Starting on a cache line, so that no vector load touches two."""
    room = np.zeros(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size]
