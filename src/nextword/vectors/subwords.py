"""Vectors for character n-grams, from which any word gets one (Bojanowski et al. 2017)."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints, offsets_of
from nextword.jit.intrinsics import signed
from nextword.jit.kernels import helper, kernel
from nextword.storage.modelfile import StoredModel
from nextword.text.tokens import Tokens
from nextword.vectors.options import LONGEST_NGRAM

ABSENT = -1

_FNV_START, _FNV_FACTOR, _LOW_32 = 2166136261, 16777619, 0xFFFFFFFF
_OPENING, _CLOSING = b"<>"


class Lengths(NamedTuple):
    """The lengths of the n-grams, in characters, counting the < and > around a word."""

    least: int
    most: int
    has_short_chinese: bool
    """Whether shorter runs of Chinese characters count too. Each is a morpheme, as `ing` is."""

    def hashes_of(self, words: Tokens) -> tuple[Ints, Ints]:
        """fastText's hash of every n-gram of each word, and where each word's start."""
        spans, sizes = (words.data, words.starts, words.stops), np.empty(len(words), np.int64)
        _hash_ngrams(*spans, self, sizes, np.empty(0, np.int64))
        _hash_ngrams(*spans, self, sizes, hashes := np.empty(sizes.sum(), np.int64))
        return hashes, offsets_of(sizes)


@dataclass(frozen=True)
class Subwords:
    lengths: Lengths
    table: Floats
    hashes: Ints | None = None
    rows: Ids | None = None
    """The sorted hashes that have a row, and their rows. In fastText's table, a row is a bucket."""

    def rows_of(self, hashes: Ints) -> Ints:
        if self.hashes is None or self.rows is None:
            return hashes % len(self.table)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[places] == hashes, self.rows[places], ABSENT).astype(np.int64)

    def vector_of(self, word: str) -> Floats | None:
        """The mean of the vectors of its n-grams. It is None if no n-gram has one."""
        rows = self.rows_of(self.lengths.hashes_of(Tokens.of([word]))[0])
        return self.table[rows[rows != ABSENT]].mean(0) if (rows != ABSENT).any() else None

    def arrays(self) -> dict[str, Array]:
        named = {"ngram_vectors": self.table, "ngram_hashes": self.hashes, "ngram_rows": self.rows}
        return {name: array for name, array in named.items() if array is not None}

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        least, most, has_short_chinese = stored.settings["char_ngrams"]
        table, hashes, rows = (
            stored.arrays["ngram_vectors"],
            *map(stored.arrays.get, ("ngram_hashes", "ngram_rows")),
        )
        fits = (
            table.ndim == 2 and len(table) and table.shape[1:] == stored.arrays["vectors"].shape[1:]
        )
        if hashes is not None and rows is not None:
            fits = fits and hashes.shape == rows.shape == (len(rows),) and rows.dtype == np.int32
            fits = fits and 0 <= rows.min() <= rows.max() < len(table)
        if not (fits and table.dtype == np.float32 and 0 <= least <= most <= LONGEST_NGRAM):
            raise ValueError("its character n-grams do not fit its vectors")
        return cls(Lengths(int(least), int(most), bool(has_short_chinese)), table, hashes, rows)


@kernel
def _hash_ngrams(
    data: bytes, starts: Ints, stops: Ints, lengths: Any, sizes: Ints, hashes: Ints
) -> None:
    """Count each word's n-grams, and fill `hashes` unless it is empty."""
    count = 0
    for word in range(len(starts)):
        start, stop, before = starts[word], stops[word], count
        for first in range(start - 1, stop + 1):
            if _byte_at(data, start, stop, first) & 0xC0 == 0x80:  # It continues a character.
                continue
            state, at, is_chinese = signed(_FNV_START), first, lengths.has_short_chinese
            for length in range(1, lengths.most + 1):
                is_chinese &= 0xE4 <= _byte_at(data, start, stop, at) <= 0xE9
                while True:  # This is FNV-1a, in which fastText extends each byte's sign.
                    byte, at = _byte_at(data, start, stop, at), at + 1
                    state = ((state ^ (byte - 2 * (byte & 0x80))) & _LOW_32) * _FNV_FACTOR & _LOW_32
                    if _byte_at(data, start, stop, at) & 0xC0 != 0x80:
                        break
                is_bracket = length == 1 and (first < start or at > stop)
                if (length >= lengths.least or is_chinese) and not is_bracket:
                    if len(hashes):
                        hashes[count] = state
                    count += 1
                if at > stop:
                    break
        sizes[word] = count - before


@helper
def _byte_at(data: bytes, start: int, stop: int, at: int) -> int:
    return signed(_OPENING if at < start else _CLOSING if at >= stop else data[at])
