"""The array types that pass between modules, and ways to make room for arrays."""

import mmap
import tempfile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nextword.core import files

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


def aligned_zeros(size: int) -> Floats:
    """Starting on a cache line, so that no vector load touches two."""
    room = np.zeros(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size]


class GrowingArray:
    """A flat array that is filled from the front. Room that stays unused costs no memory."""

    def __init__(self, dtype: DTypeLike, likely_size: int) -> None:
        self.size = 0
        self._room: Array = np.empty(min(likely_size, 1 << 28), dtype)

    def extend(self, values: Array) -> None:
        stop = self.size + values.size
        if stop > len(self._room):
            filled, self._room = self.array(), np.empty(2 * stop, self._room.dtype)
            self._room[: self.size] = filled
        self._room[self.size : stop] = values.reshape(-1)
        self.size = stop

    def array(self) -> Array:
        return self._room[: self.size]


class MappedArray:
    """The same in a temporary file, so that it may be larger than memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = dtype
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (the mapping outlives any block)

    def extend(self, values: Array) -> None:
        with files.using_scratch():
            self._file.write(values.astype(self._dtype, copy=False).data)
            self._file.flush()

    def array(self) -> Array:
        with self._file:
            return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)
