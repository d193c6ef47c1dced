"""Child pointers, which a compact trie stores in unary, as in Elias-Fano coding.

Each node has a one for each of its children, and then a zero. So a node's pointer is the number of
ones before its own bits. The column holds that number for every 32nd node, and its codebook offset
says where the bits are. A plain trie has no such offset, and has every pointer in the column.
"""

import numpy as np

from nextword.core.arrays import Bytes, Ints
from nextword.jit.intrinsics import clamp, count_ones, load_eight, prefetch, signed, trailing_zeros
from nextword.jit.kernels import helper, kernel
from nextword.ngram.trie.columns import CODEBOOK, FIRST_BIT, Column, prefetch_value, value_at

NODES_PER_SAMPLE, SAMPLE_BYTES = 32, 5

_SHIFT = NODES_PER_SAMPLE.bit_length() - 1
_WINDOW = 56  # Eight bytes hold this many bits from any offset.


@helper
def prefetch_pointer(records: Bytes, column: Column, node: int) -> None:
    prefetch_value(records, column, node >> _SHIFT if column[CODEBOOK] else node)


@helper
def prefetch_unary(records: Bytes, column: Column, node: int) -> None:
    prefetch(records, column[CODEBOOK] + (_sampled_bit(records, column, node) >> 3) + 7)


@helper
def child_range(records: Bytes, column: Column, node: int) -> tuple[int, int]:
    """Corrupt records may give any range, but its start is never negative."""
    if not column[CODEBOOK]:
        return value_at(records, column, node), value_at(records, column, node + 1)
    if node < 0:
        return 0, 0
    bit, skipped = _sampled_bit(records, column, node), node & (NODES_PER_SAMPLE - 1)
    first = _after_zeros(records, column[CODEBOOK], bit, skipped) if skipped else bit
    return first - node, _after_zeros(records, column[CODEBOOK], first, 1) - 1 - node


@helper
def _sampled_bit(records: Bytes, column: Column, node: int) -> int:
    return value_at(records, column, node >> _SHIFT) + (node & -NODES_PER_SAMPLE)


@helper
def _after_zeros(records: Bytes, first_byte: int, bit: int, count: int) -> int:
    """The position after the next `count` zeros."""
    while first_byte + (bit >> 3) + 8 <= len(records):
        zeros = ~(load_eight(records, first_byte + (bit >> 3)) >> (bit & 7)) & ((1 << _WINDOW) - 1)
        if count_ones(zeros) >= count:
            for _ in range(count - 1):
                zeros &= zeros - 1
            return bit + signed(trailing_zeros(zeros)) + 1
        bit, count = bit + _WINDOW, count - count_ones(zeros)
    return bit + count


@kernel
def write_unary(records: Bytes, column: Ints, bits: int, start: int, pointers: Ints) -> None:
    """Write the pointers of the nodes from `start`. All `bits` of the level must begin as ones."""
    for node in range(start, start + len(pointers)):
        pointer = pointers[node - start]
        if node % NODES_PER_SAMPLE == 0:
            sample = (column[FIRST_BIT] >> 3) + (node >> _SHIFT) * SAMPLE_BYTES
            for byte in range(SAMPLE_BYTES):
                records[sample + byte] = (pointer >> 8 * byte) & 0xFF
        if node:
            bit = clamp(pointer + node - 1, 0, bits - 1)
            records[column[CODEBOOK] + (bit >> 3)] &= np.uint8(0xFF ^ (1 << (bit & 7)))
