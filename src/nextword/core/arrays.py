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
    """The integer type for indices up to `largest`: 32 bits if that is enough, or else 64."""
    return NARROW_INDEX if largest <= np.iinfo(NARROW_INDEX).max else np.int64


def read_only(array: _Array) -> _Array:
    """A read-only view, like a loaded array, so that Numba compiles one kernel for both."""
    view = array.view()
    view.flags.writeable = False
    return view


def offsets_of(sizes: Array) -> Ints:
    """The start offset of each segment of these sizes, followed by the total size."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def aligned_zeros(size: int) -> Floats:
    """An array of zeros that starts on a cache line, so that no vector load spans two lines."""
    buffer = np.zeros(size + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size]
