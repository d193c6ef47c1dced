"""Names for the array types that pass between modules."""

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
