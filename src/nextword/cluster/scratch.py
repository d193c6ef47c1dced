"""Arrays in a scratch folder, for work that is larger than memory or is shared between machines.

A file is written once, by one task, under a new name. So a task can be repeated after a worker is
lost, and no two machines ever write to the same file.
"""

import bisect
import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from nextword.core.arrays import Array, Ints, offsets_of
from nextword.storage import files
from nextword.storage.locks import claimed, remove_if_abandoned

_PREFIX, _LOCK = ".nextword-", "in-use"


@dataclass(frozen=True)
class FileArray:
    """An array in a file. A slice reads those rows."""

    path: str
    row: np.dtype[Any]
    size: int
    shift: int = 0  # This is added to each value as it is read.

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(self.size)
        values = np.empty(stop - start, self.row)
        with files.using_scratch(self.path), open(self.path, "rb") as file:  # noqa: PTH123 (faster)
            file.seek(start * self.row.itemsize)
            if file.readinto(values.data) != values.nbytes:
                raise OSError("it is cut short")
        return values + np.int64(self.shift) if self.shift else values

    def delete(self) -> None:
        with contextlib.suppress(OSError):  # Deleting only frees disk space early, so it may fail.
            Path(self.path).unlink()


class ChunkedArray:
    """A concatenation of arrays, each in a file or in memory. A slice may span several."""

    def __init__(self, pieces: Iterable[FileArray | Array], dtype: DTypeLike) -> None:
        self._pieces, self._dtype = [piece for piece in pieces if len(piece)], dtype
        self._starts = [0, *accumulate(map(len, self._pieces))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(len(self))
        first, end = bisect.bisect(self._starts, start) - 1, bisect.bisect_left(self._starts, stop)
        parts = [
            piece[max(start - offset, 0) : stop - offset]
            for piece, offset in zip(self._pieces[first:end], self._starts[first:], strict=False)
        ]
        if len(parts) == 1 and isinstance(self._pieces[first], FileArray):
            return parts[0].astype(self._dtype, copy=False)
        return np.concatenate([np.empty(0, self._dtype), *parts], dtype=self._dtype)

    def delete(self) -> None:
        for piece in self._pieces:
            if isinstance(piece, FileArray):
                piece.delete()


@dataclass(frozen=True)
class Partitioned:
    """One task's output rows, with one partition for each task of the next stage."""

    rows: FileArray
    bounds: FileArray

    def partition(self, number: int) -> Array:
        start, stop = self.bounds[number : number + 2].tolist()
        return self.rows[start:stop]

    def delete(self) -> None:
        self.rows.delete()
        self.bounds.delete()


@dataclass(frozen=True)
class ScratchFolder:
    folder: Path

    def put(self, array: Array) -> FileArray:
        return self.put_all([array])

    def put_all(self, arrays: Iterable[Array]) -> FileArray:
        """Write one or more arrays with the same row type to one file."""
        path, size = self.folder / os.urandom(8).hex(), 0
        first = next(arrays := iter(arrays))
        with files.using_scratch(self.folder), path.open("xb") as file:
            for array in chain([first], arrays):
                file.write(np.ascontiguousarray(array).data)
                size += len(array)
        return FileArray(str(path), np.dtype((first.dtype, first.shape[1:])), size)

    def put_partitioned(self, rows: Array, targets: Array, count: int) -> Partitioned:
        """Write the rows in `count` partitions. Row `i` goes to partition `targets[i]`."""
        bounds = offsets_of(np.bincount(targets, minlength=count))
        return Partitioned(self.put(rows.take(partition_order(targets), axis=0)), self.put(bounds))


def partition_order(targets: Array) -> Ints:
    """The stable order that sorts the targets. A narrow type lets NumPy use its radix sort."""
    return targets.astype(np.min_scalar_type(targets.max(initial=0))).argsort(kind="stable")


@contextlib.contextmanager
def scratch_in(parent: Path | None) -> Iterator[ScratchFolder]:
    """Create a scratch folder, and delete it afterwards, even after an error."""
    with contextlib.ExitStack() as stack:
        with files.using_scratch(parent):
            for lock in Path(parent or tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
                if remove_if_abandoned(lock):  # The run that made this folder was killed.
                    shutil.rmtree(lock.parent, ignore_errors=True)
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
            stack.callback(_remove, folder)
            stack.enter_context(claimed(folder / _LOCK))
        yield ScratchFolder(folder)


def _remove(folder: Path) -> None:
    with contextlib.suppress(OSError):  # After the rename, running tasks cannot add more files.
        folder = folder.rename(f"{folder}-done")
    shutil.rmtree(folder, ignore_errors=True)
