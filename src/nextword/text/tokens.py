"""Tokens as spans of one byte string, so that no Python object is made for each."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import methodcaller
from typing import Self

import numpy as np

from nextword.core.arrays import Array, Bytes, Ints
from nextword.jit.kernels import kernel

ESCAPED_MARKS = {"<_s>": "<s>", "</_s>": "</s>"}
"""The tokens for sentence boundary marks that occur inside a line, and how they are written."""


@dataclass(frozen=True)
class Tokens:
    """Token `i` is `data[starts[i]:stops[i]]`, in UTF-8. An empty span ends a sentence."""

    data: bytes
    starts: Ints
    stops: Ints

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """Split a byte string in which a NUL follows each token."""
        stops = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        return cls(data, np.concatenate([[0], stops + 1])[:-1], stops)

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        cleaned = map(methodcaller("replace", "\0", "\ufffd"), strings)
        return cls.unpack("\0".join([*cleaned, ""]).encode(errors="replace"))

    def __len__(self) -> int:
        return len(self.starts)

    def select(self, which: Array | slice) -> "Tokens":
        return Tokens(self.data, self.starts[which], self.stops[which])

    def pack(self) -> bytes:
        """The inverse of `unpack`."""
        packed = np.empty(self.stops.sum() - self.starts.sum() + len(self), np.uint8)
        _pack(self.data, self.starts, self.stops, packed)
        return packed.tobytes()

    def strings(self) -> list[str]:
        return self.pack().decode().split("\0")[:-1]


@kernel
def _pack(data: bytes, starts: Ints, stops: Ints, packed: Bytes) -> None:
    size = 0
    for token in range(len(starts)):
        for position in range(starts[token], stops[token]):
            packed[size] = data[position]
            size += 1
        packed[size] = 0
        size += 1
