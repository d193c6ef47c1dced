"""Fields of packed records, as both nextword's tries and KenLM's have them.

A layout is an array of [level, field, property]. The properties place a field in an array of bytes.
"""

import numpy as np

from nextword.core.arrays import Array, Bytes, Ids, Ints
from nextword.jit.intrinsics import (
    choose,
    clamp,
    load_eight,
    prefetch,
    signed,
    stack_array,
    store_eight,
    unsigned,
)
from nextword.jit.kernels import helper, kernel

WORD, PROB, BACKOFF, CHILD = range(4)
FIRST_BIT, STRIDE, MASK, CODEBOOK, SIZE = range(5)
ABSENT = -1
LANES = 232
"""This many searches advance together, so that their cache misses overlap."""

_GUESSED_ROUNDS = 20  # Bisection follows, in case the ids are not evenly spread.

Column = tuple[int, int, int, int]
"""A field of a level is (first bit, stride in bits, mask, codebook's byte offset or zero)."""


@helper
def column_of(layout: Ints, level: int, field: int) -> Column:
    return (
        layout[level, field, FIRST_BIT],
        layout[level, field, STRIDE],
        layout[level, field, MASK],
        layout[level, field, CODEBOOK],
    )


@helper
def size_of(layout: Ints, level: int) -> int:
    return signed(layout[level, WORD, SIZE])


@helper
def value_at(records: Bytes, column: Column, node: int) -> int:
    bit = column[FIRST_BIT] + node * column[STRIDE]
    return (load_eight(records, bit >> 3) >> (bit & 7)) & column[MASK]


@helper
def prefetch_value(records: Bytes, column: Column, node: int) -> None:
    """Prefetch the field of this node and the next, which may lie in two cache lines."""
    bit = column[FIRST_BIT] + node * column[STRIDE]
    prefetch(records, bit >> 3)
    prefetch(records, ((bit + column[STRIDE]) >> 3) + 7)


@helper
def search_ranges(
    records: Bytes, layout: Ints, level: int, starts: Ints, stops: Ints, words: Ids, nodes: Ints
) -> None:
    """Find up to `LANES` words, each in its own sorted range of a level, or else `ABSENT`.

    The interpolation searches run in lock step. No branch depends on what a probe finds.
    """
    column, per_word = column_of(layout, level, WORD), (1 << 32) // size_of(layout, 0)
    queries, probes = stack_array(LANES, np.uint64), stack_array(LANES, np.int64)
    lows, highs = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    densities = stack_array(LANES, np.int64)  # These are siblings per id, times 2**32.

    searching = 0
    for lane in range(len(nodes)):
        low, high, slot = starts[lane], stops[lane] - 1, unsigned(searching)
        density = (high + 1 - low) * per_word
        probe = clamp(low + ((words[lane] * density) >> 32), low, high)
        prefetch_value(records, column, probe)
        queries[slot], probes[slot], densities[slot] = lane, probe, density
        lows[slot], highs[slot], nodes[lane] = low, high, ABSENT
        searching += low <= high

    rounds = 0
    while searching:
        waiting, searching, rounds = searching, 0, rounds + 1
        for lane in range(waiting):
            query, slot = queries[lane], unsigned(searching)
            probe, density = probes[lane], densities[lane]
            gap = words[query] - value_at(records, column, probe)
            nodes[query] = choose(gap == 0, probe, ABSENT)
            low = choose(gap >= 0, probe + 1, lows[lane])
            high = choose(gap <= 0, probe - 1, highs[lane])
            guess = probe + ((gap * density) >> 32)
            probe = clamp(guess, low, high) if rounds < _GUESSED_ROUNDS else (low + high) >> 1
            prefetch_value(records, column, probe)
            queries[slot], probes[slot], densities[slot] = query, probe, density
            lows[slot], highs[slot] = low, high
            searching += low <= high


@kernel
def write_run(
    records: Bytes, layout: Ints, level: int, field: int, start: int, values: Array
) -> None:
    first_bit, stride, mask, _ = column_of(layout, level, field)
    end = (layout[level, WORD, FIRST_BIT] + (start + len(values)) * stride + 7) >> 3
    # Write alternate records, since a load that overlaps the previous store stalls the processor.
    for parity in range(2):
        for offset in range(parity, len(values), 2):
            bit = first_bit + (start + offset) * stride
            byte, shift = bit >> 3, bit & 7
            cleared = load_eight(records, byte) & ~(mask << shift)
            eight = cleared | ((values[offset] & mask) << shift)
            if byte + 8 <= end:
                store_eight(records, byte, eight)
            else:  # Another thread may be writing the bytes after the run.
                for position in range(byte, end):
                    records[position] = (eight >> (8 * (position - byte))) & 0xFF
