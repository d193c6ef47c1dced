"""Where everything lies in a KenLM binary file of format version 5.

A file has a header, an index of the words' hashes, the n-grams, and usually the words. It stores no
offsets, so every position is computed from the header. Values are log10, in float32.

A probing file has a hash table for each order above one. A trie is keyed by the reversed n-gram, so
a node's children each add a word on the left. Both hide flags in signs:

- A backoff of -0.0 means that the n-gram is the context of nothing.
- In a probing file, a probability is stored as positive if the n-gram is the suffix of another.
"""

import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from nextword.core.arrays import Bytes
from nextword.ngram.trie.columns import BACKOFF, CHILD, CODEBOOK, PROB, WORD

PROBING, PROBING_WITH_RESTS, TRIE, QUANTIZED_TRIE, ARRAY_TRIE, QUANTIZED_ARRAY_TRIE = range(6)
HIGH_BITS = 4
"""A fifth field of a layout: the table of a trie's array pointers (Raj and Whittaker 2003)."""
QUANTIZER_VERSION = 2
INDEX_ENTRY = np.dtype([("hash", "<i8"), ("id", "<u4")])

_FORMAT = b"mmap lm http://kheafield.com/code format version "
_SANITY = struct.pack("<56s3f3IQ", _FORMAT + b"5\n", 0, 1, -0.5, 1, 0xFFFFFFFF, 0, 1)
_FIXED = struct.Struct("<B3xfI?3xI")
_WIDEST, _WIDEST_CODE = 57, 25


class BadFileError(Exception):
    """Its message completes a sentence that starts with the file's name."""


def damaged(reason: str) -> BadFileError:
    return BadFileError(f"is damaged: {reason}. Get a whole copy, or build it again.")


class Packing(NamedTuple):
    """The -q, -b and -a of `build_binary`."""

    prob_bits: int = 0
    backoff_bits: int = 0
    pointer_bits: int = 0


@dataclass
class Layout:
    counts: list[int]
    structure: int
    has_words: bool = True
    multiplier: float = 1.5
    packing: Packing = field(default_factory=Packing)

    def __post_init__(self) -> None:
        self.is_trie = self.structure >= TRIE
        self.is_quantized = self.structure in (QUANTIZED_TRIE, QUANTIZED_ARRAY_TRIE)
        self.columns = np.zeros((len(self.counts), 5, 5), np.int64)
        self.pointer_blocks: list[int] = []
        self.index_start = self.end = len(self.header())
        if self.is_trie:
            self._lay_out_trie()
        else:
            self._lay_out_probing()

    def header(self) -> bytes:
        order, search_version = len(self.counts), int(self.structure >= TRIE)
        fixed = _FIXED.pack(order, self.multiplier, self.structure, self.has_words, search_version)
        return _SANITY + fixed + struct.pack(f"<{order}Q4x", *self.counts)

    @classmethod
    def of_file(cls, data: Bytes) -> Self:
        """Read the header, and check that the file holds all that it describes."""
        _check_format(data[: len(_SANITY)].tobytes())
        order, multiplier, structure, has_words, version = _unpack(
            _FIXED.format, data, len(_SANITY)
        )
        counts = list(_unpack(f"<{order}Q", data, len(_SANITY) + _FIXED.size))
        if structure > QUANTIZED_ARRAY_TRIE or version != (structure >= TRIE):
            raise BadFileError(
                f"has version {version} of structure {structure}, which KenLM 0.3 does not write. "
                "Use its ARPA file, or build it again."
            )
        if order < 2 or not 0 < counts[0] < 1 << 31 or not 1 <= multiplier < 1 << 10:
            raise damaged("its header is impossible")
        if max(counts) > 8 * len(data):
            raise damaged("it is too short for the n-grams that its header counts")
        # Each setting lies at a position that depends on the settings before it.
        layout = cls(counts, structure, has_words, multiplier)
        packing = Packing()
        if layout.is_quantized:
            version, *bits = _unpack("3B", data, layout.quantizer_start)
            if version != QUANTIZER_VERSION or not 0 < min(bits) <= max(bits) <= _WIDEST_CODE:
                raise damaged("its quantiser is of no known kind")
            packing = Packing(*bits)
        for block in cls(counts, structure, has_words, multiplier, packing).pointer_blocks[:1]:
            packing = packing._replace(pointer_bits=_unpack("xB", data, block)[0])
        layout = cls(counts, structure, has_words, multiplier, packing)
        if layout.end > len(data):
            raise damaged(f"it is cut short by at least {layout.end - len(data):,} bytes")
        return layout

    @property
    def name(self) -> str:
        kind = "trie" if self.is_trie else "probing"
        return (
            "quantised " * self.is_quantized
            + kind
            + " with array pointers" * (self.structure >= ARRAY_TRIE)
        )

    def buckets(self, entries: int) -> int:
        """KenLM multiplies in float32, which matters for more than 2**23 entries."""
        return max(entries + 1, int(np.float32(self.multiplier) * np.float32(entries)))

    def _take(self, size: int) -> int:
        self.end += size
        return self.end - size

    def _place(self, level: int, start: int, widths: dict[int, int], size: int) -> None:
        """Place records of these fields and widths in bits. A negative field is left unnamed."""
        bit, stride = 8 * start, sum(widths.values())
        for name, width in widths.items():
            if name >= 0:
                self.columns[level, name] = bit, stride, (1 << min(width, _WIDEST)) - 1, 0, size
            bit += width

    def _lay_out_probing(self) -> None:
        self._take(8 + INDEX_ENTRY.itemsize * self.buckets(self.counts[0]))
        rest = {-1: 32} if self.structure == PROBING_WITH_RESTS else {}
        for level, count in enumerate(self.counts):
            size, widths = (self.buckets(count), {WORD: 64}) if level else (count + 1, {WORD: 0})
            widths |= {PROB: 32} | ({BACKOFF: 32} | rest if level + 1 < len(self.counts) else {})
            self._place(level, self._take(size * sum(widths.values()) // 8), widths, size)

    def _lay_out_trie(self) -> None:
        (words, *_), order = self.counts, len(self.counts)
        self._take(8 + 8 * words)
        self.quantizer_start = self._take(8 * self.is_quantized)
        values, codebooks = {PROB: 31, BACKOFF: 32}, {}
        if self.is_quantized:
            values = {BACKOFF: self.packing.backoff_bits, PROB: self.packing.prob_bits}
            for level in range(1, order):
                for name in (PROB, BACKOFF)[: 1 + (level + 1 < order)]:
                    codebooks[level, name] = self._take(4 << values[name])
        unigram = {WORD: 0, PROB: 32, BACKOFF: 32, CHILD: 64}
        self._place(0, self._take(16 * (words + 2)), unigram, words)
        for level, count in enumerate(self.counts[1:], 1):
            widths = {WORD: words.bit_length()}
            if level + 1 < order:
                widths |= values | {CHILD: self._place_high_bits(level)}
            else:
                widths[PROB] = values[PROB]
            size = -(-(count + 1) * sum(widths.values()) // 8) + 8
            self._place(level, self._take(size), widths, count)
        for (level, name), start in codebooks.items():
            self.columns[level, name, CODEBOOK] = start

    def _place_high_bits(self, level: int) -> int:
        """Place any table of the pointers' high bits, and return how many stay in the records."""
        count, children = self.counts[level : level + 2]
        bits = children.bit_length()
        if self.structure < ARRAY_TRIE:
            return bits
        choices = range(min(bits, self.packing.pointer_bits) + 1)
        bits -= min(choices, key=lambda chop: 64 * (children >> (bits - chop)) - chop * (count + 1))
        entries = (children >> bits) + 1
        self.pointer_blocks.append(block := self._take(8 * (1 + entries) + 7))
        self._place(level, -(-block // 8) * 8 + 8, {HIGH_BITS: 64}, entries)
        return bits


def _check_format(sanity: bytes) -> None:
    if b"incomplete" in sanity:
        raise BadFileError("is marked incomplete: build_binary did not finish it. Build it again.")
    if sanity.startswith(_FORMAT) and not sanity.startswith(_FORMAT + b"5\n"):
        raise BadFileError(
            "is not of version 5 of KenLM's format. Use its ARPA file, or build it again."
        )
    if sanity != _SANITY:
        raise damaged("its header is cut short, changed, or for another kind of processor")


def _unpack(fields: str, data: Bytes, start: int) -> tuple[Any, ...]:
    if start + struct.calcsize(fields) > len(data):
        raise damaged("it is cut short")
    return struct.unpack_from(fields, data.data, start)
