"""The forward trie that holds an n-gram model, as packed records in one array of bytes.

Level `k` has one record for each n-gram of `k + 1` words, in order of their ids:

    WORD     the last word's id
    PROB     -log10 P(last word | the others), in ten-millionths
    BACKOFF  -log10 of the n-gram's weight as a context, in ten-millionths, signed
    CHILD    where its extensions start in the next level; the next record says where they end

Each field is as narrow as the model allows, and the top level has only the first two. With an
n-gram, its prefix and its suffix are always present. Ids are scattered evenly (`scattered_order`),
so a word's position among its siblings can be estimated from its id.

In a quantised trie, records are not padded to whole bytes, and above the unigrams PROB and BACKOFF
are indices into codebooks, which follow the records. If it is also compact, as all new ones are,
BACKOFF is narrower than PROB, and above the unigrams CHILD is stored apart (see `pointers`).
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from nextword.core.arrays import Array, Bytes, Doubles, Floats, Ids, Ints, read_only
from nextword.core.parallel import slices
from nextword.jit.intrinsics import (
    choose,
    load_eight,
    stack_array,
)
from nextword.jit.kernels import helper, kernel
from nextword.ngram.trie.columns import (
    ABSENT,
    BACKOFF,
    CHILD,
    CODEBOOK,
    FIRST_BIT,
    LANES,
    MASK,
    PROB,
    STRIDE,
    WORD,
    Column,
    column_of,
    prefetch_value,
    search_ranges,
    size_of,
    value_at,
    write_run,
)
from nextword.ngram.trie.pointers import (
    NODES_PER_SAMPLE,
    SAMPLE_BYTES,
    child_range,
    prefetch_pointer,
    prefetch_unary,
    write_unary,
)
from nextword.text.hash_table import keys_of
from nextword.text.vocabulary import SPECIAL_TOKENS, Vocabulary

UNITS_PER_LOG10 = 10**7
NEVER = (1 << 30) - 1
"""This is the cost of a zero probability. The smallest other probability is about 1e-107."""
QUANTIZED_BITS = range(4, 17)
MARGIN = 32
"""The records are padded on both sides by this many zero bytes, more than one record's size."""

_PROB_BITS, _BACKOFF_BITS = 30, 31
_SPARED_BACKOFF_BITS = 3  # Most contexts are rare, and share a few weights.
_POINTERS_PER_CALL = 1 << 20
_SIGN = 1 << (_BACKOFF_BITS - 1)
_NATS_PER_UNIT = math.log(10) / UNITS_PER_LOG10


class Trie:
    def __init__(
        self,
        sizes: Sequence[int],
        records: Bytes | None = None,
        bits: int | None = None,
        is_compact: bool = False,
    ) -> None:
        """Hold `sizes` n-grams per level. It is blank if no `records`, quantised if `bits`."""
        self.sizes, self.bits = [int(size) for size in sizes], bits
        self.order, self.is_compact = len(self.sizes), is_compact
        self.layout, byte_count = _lay_out(self.sizes, bits, is_compact)
        self._writable = np.zeros(byte_count, np.uint8) if records is None else records
        if self._writable.shape != (byte_count,) or self._writable.dtype != np.uint8:
            raise ValueError("the records do not fit the n-gram counts")
        self.records = read_only(self._writable)

    def read(self, level: int, field: int, start: int, stop: int) -> Array:
        values = np.empty(stop - start, np.int64 if field == CHILD else np.int32)
        _read_run(self.records, self.layout, level, field, start, values)
        return values

    def gather(self, level: int, field: int, nodes: Ints) -> Ids:
        values = np.empty(len(nodes), np.int32)
        _gather(self.records, self.layout, level, field, nodes, values)
        return values

    def write(self, level: int, field: int, start: int, values: Array) -> None:
        """Threads may write different records at once, and read other fields of any record."""
        if not 0 <= start <= self.sizes[level] + 1 - len(values):
            raise IndexError("write outside the level")
        write_run(self._writable, self.layout, level, field, start, _as_field(field, values))

    def copy_pointers(self, source: "Trie", level: int) -> None:
        column, size = self.layout[level, CHILD], self.sizes[level]
        bits, first = size + self.sizes[level + 1], column[CODEBOOK]
        if first:
            self._writable[first : first + (bits + 7) // 8] = 0xFF
        for part in slices(size + 1, _POINTERS_PER_CALL):
            pointers = source.read(level, CHILD, part.start, part.stop)
            if first:
                write_unary(self._writable, column, bits, part.start, pointers)
            else:
                self.write(level, CHILD, part.start, pointers)

    def quantized_fields(self, level: int) -> list[int]:
        return [field for field in (PROB, BACKOFF) if self.layout[level, field, CODEBOOK]]

    def write_codebook(self, level: int, field: int, costs: Ids) -> None:
        start = self.layout[level, field, CODEBOOK]
        self._writable[start : start + costs.nbytes] = costs.astype("<i4").view(np.uint8)

    def find(self, level: int, parents: Ints, words: Ids) -> Ints:
        """Return the nodes in `level` that extend each parent by its word, or `ABSENT`."""
        nodes = np.empty(len(parents), np.int64)
        find_children(self.records, self.layout, level, parents, words, nodes)
        return nodes


def packed(sizes: list[int], level: int, fields: dict[int, Array], count: int) -> Bytes:
    """Pack a run of unquantised records into a separate array. Fields not given are 0."""
    layout = _lay_out(sizes, None)[0]
    layout[level, :, FIRST_BIT] -= layout[level, WORD, FIRST_BIT]
    records = np.zeros(count * layout[level, WORD, STRIDE] // 8 + MARGIN, np.uint8)
    for field, values in fields.items():
        write_run(records, layout, level, field, 0, _as_field(field, values))
    return records[:-MARGIN]


def _as_field(field: int, values: Array) -> Array:
    return np.ascontiguousarray(values, np.int64 if field == CHILD else np.int32)


def scattered_order(vocabulary: Vocabulary) -> Ints:
    """Return the special ids, then the others in order of their tokens' hashes."""
    specials = len(SPECIAL_TOKENS)
    others = np.argsort(keys_of(vocabulary.tokens)[specials:])
    return np.concatenate([np.arange(specials), specials + others])


def costs_of(probabilities: Array, is_weight: bool = False) -> Ids:
    """Convert probabilities to fixed-point -log10 values. Only a weight may be above one."""
    with np.errstate(divide="ignore"):
        costs = np.log(probabilities) * (-1 / _NATS_PER_UNIT)
    costs = costs.clip(-0.9 * NEVER * is_weight, 1.5 * NEVER)  # float32 cannot hold NEVER.
    rounded: Ids = np.rint(costs).astype(np.int32)
    return np.minimum(rounded, NEVER)


def logs_of(costs: Ids) -> Doubles:
    """Return natural logarithms. A zero probability gives about -247, not -inf."""
    return np.multiply(costs, -_NATS_PER_UNIT, dtype=np.float64)


def probabilities_of(costs: Ids) -> Floats:
    logs: Floats = costs.astype(np.float32) * np.float32(-_NATS_PER_UNIT)
    return np.exp(logs)


def _lay_out(sizes: list[int], bits: int | None, is_compact: bool = False) -> tuple[Ints, int]:
    if min(sizes) < 0 or (bits is not None and bits not in QUANTIZED_BITS):
        raise ValueError("an n-gram count or the number of bits is out of range")
    layout = np.zeros((len(sizes), 4, 5), np.int64)
    byte = MARGIN  # This lets node -1, `ABSENT`, be read in any level.
    for level, size in enumerate(sizes):
        value_bits = [bits, bits] if bits and level else [_PROB_BITS, _BACKOFF_BITS]
        if is_compact and level:
            value_bits[1] = max(value_bits[1] - _SPARED_BACKOFF_BITS, QUANTIZED_BITS[0])
        widths = [(sizes[0] - 1).bit_length(), value_bits[0], 0, 0]
        if level + 1 < len(sizes):
            widths[BACKOFF:] = (
                value_bits[1],
                0 if is_compact and level else sizes[level + 1].bit_length(),
            )
        stride = sum(widths) if bits else -(-sum(widths) // 8) * 8  # Threads share no byte.
        for field, width in enumerate(widths):
            layout[level, field] = 8 * byte + sum(widths[:field]), stride, (1 << width) - 1, 0, size
        byte += -(-(size + 1) * stride // 8)  # An extra record ends the last child range.
    for level, field in product(range(1, len(sizes)), (PROB, BACKOFF)):
        if bits and layout[level, field, MASK]:
            layout[level, field, CODEBOOK] = byte
            byte += 4 * (int(layout[level, field, MASK]) + 1)
    for level in range(1, len(sizes) - 1) if is_compact else ():
        width, first = (
            8 * SAMPLE_BYTES,
            byte + (sizes[level] // NODES_PER_SAMPLE + 1) * SAMPLE_BYTES,
        )
        layout[level, CHILD] = 8 * byte, width, (1 << width) - 1, first, sizes[level]
        byte = first + (sizes[level] + sizes[level + 1]) // 8 + 1
    return layout, byte + MARGIN


@helper
def cost_at(records: Bytes, column: Column, node: int) -> int:
    value = value_at(records, column, node)
    if column[CODEBOOK]:
        value = load_eight(records, column[CODEBOOK] + 4 * value) & (2 * _SIGN - 1)
    return (value ^ _SIGN) - _SIGN


@helper
def log_at(records: Bytes, column: Column, node: int) -> float:
    """Return a probability or a backoff weight as a natural logarithm."""
    cost = cost_at(records, column, node)
    return -math.inf if cost == NEVER else cost * -_NATS_PER_UNIT


@helper
def children_of(records: Bytes, layout: Ints, level: int, node: int) -> tuple[int, int]:
    """Return a node's range in the next level. It is in bounds even for corrupt records."""
    start, stop = child_range(records, column_of(layout, level, CHILD), node)
    return start, min(stop, size_of(layout, level + 1))


@kernel
def find_children(
    records: Bytes, layout: Ints, level: int, parents: Ints, words: Ids, nodes: Ints
) -> None:
    child_column, size = column_of(layout, level - 1, CHILD), size_of(layout, level)
    starts, stops = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    for first in range(0, len(parents), LANES):
        batch = parents[first : first + LANES]
        for lane in range(len(batch)):
            prefetch_pointer(records, child_column, batch[lane])
        for lane in range(len(batch) if child_column[CODEBOOK] else 0):
            prefetch_unary(records, child_column, batch[lane])
        for lane in range(len(batch)):
            starts[lane], stop = child_range(records, child_column, batch[lane])
            stops[lane] = choose(batch[lane] == ABSENT, 0, min(stop, size))
        found = nodes[first : first + len(batch)]
        search_ranges(records, layout, level, starts, stops, words[first:], found)


@kernel
def _read_run(
    records: Bytes, layout: Ints, level: int, field: int, start: int, values: Array
) -> None:
    column = column_of(layout, level, field)
    if field in (PROB, BACKOFF):
        for offset in range(len(values)):
            values[offset] = cost_at(records, column, start + offset)
    elif column[CODEBOOK]:
        for offset in range(len(values)):
            values[offset] = child_range(records, column, start + offset)[0]
    else:
        for offset in range(len(values)):
            values[offset] = value_at(records, column, start + offset)


@kernel
def _gather(records: Bytes, layout: Ints, level: int, field: int, nodes: Ints, values: Ids) -> None:
    column = column_of(layout, level, field)
    for index in range(len(nodes)):
        prefetch_value(records, column, nodes[min(index + 32, len(nodes) - 1)])
        values[index] = cost_at(records, column, nodes[index])
