"""An array that grows, and moves to a temporary file when it is too large for memory."""

import math
import mmap
import os
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from nextword.core.arrays import Array
from nextword.storage import files


class GrowingArray:
    """A flat array that is filled from the front. Unused capacity costs no memory.

    Above `max_bytes`, it moves to a temporary file in `folder`, so it may be larger than memory.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        likely_size: int = 0,
        max_bytes: float = math.inf,
        folder: Path | None = None,
    ) -> None:
        self.size, self._max_bytes, self._folder = 0, max_bytes, folder
        self._buffer: Array = np.empty(int(min(likely_size, 1 << 28, max_bytes)), dtype)
        self._file: IO[bytes] | None = None

    def extend(self, values: Array) -> None:
        stop, dtype = self.size + values.size, self._buffer.dtype
        if stop * dtype.itemsize > self._max_bytes:
            with files.using_scratch(self._folder):
                if self._file is None:
                    self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                    self._file.write(self._buffer[: self.size].data)
                    self._buffer = np.empty(0, dtype)
                self._file.write(np.ascontiguousarray(values, dtype).data)
                self._file.flush()
        else:
            if stop > len(self._buffer):
                filled, self._buffer = self.array(), np.empty(2 * stop, dtype)
                self._buffer[: self.size] = filled
            self._buffer[self.size : stop] = values.reshape(-1)
        self.size = stop

    def array(self) -> Array:
        if self._file is None:
            return self._buffer[: self.size]
        with self._file:
            return np.frombuffer(_ScratchMap(self._file.fileno(), 0), self._buffer.dtype)


class _ScratchMap(mmap.mmap):
    pass


def release_pages(array: Array) -> None:
    """If an array is mapped from a scratch file, free its resident pages. The data is kept."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(mapping := getattr(owner, "obj", None), _ScratchMap) and os.name == "posix":
        mapping.madvise(mmap.MADV_DONTNEED)
