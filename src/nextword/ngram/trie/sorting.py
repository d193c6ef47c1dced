"""Sorting n-grams by their ids: first into shards, then within each shard.

A shard is a range of the sorted order, cut by the first two words, so a common first word spreads
over several shards and the shards' results only need to be concatenated.
"""

from itertools import pairwise

import numpy as np

from nextword.core.arrays import Array, Ids, Ints, index_type, offsets_of
from nextword.core.parallel import for_each, ordered_map, slices
from nextword.jit.intrinsics import prefetch, signed, stack_array, unsigned
from nextword.jit.kernels import helper, kernel

_SLICE_ROWS = 1 << 20
_FEWEST_RANK_BITS, _MOST_DIGITS = 16, 1 << 12  # The other 48 bits of a key make four digits.
_AHEAD = 32  # Prefetch this many rows ahead.


def rows_per_shard(vocabulary_size: int) -> int:
    """Choose a size that sorts in the cache, yet amortises the vocabulary-sized arrays."""
    return max(50_000, vocabulary_size // 5)


def split_into_shards(
    ids: Ids, stride: int, first_word_counts: Ints, shard_rows: int, threads: int | None
) -> list[Array]:
    """Return each shard's row indices, ascending. Row `r` starts at `ids[r * stride]`."""
    word_starts = offsets_of(first_word_counts)
    row_count = int(word_starts[-1])
    shard_count = row_count // shard_rows + 1
    parts = list(slices(row_count, max(_SLICE_ROWS, 64 * shard_count)))
    shard_of = np.empty(row_count, np.uint16 if shard_count <= (1 << 16) else np.uint32)

    def assign(part: slice) -> Ints:
        sizes = np.zeros(shard_count, np.int64)
        _assign(ids[part.start * stride :], stride, word_starts, shard_rows, shard_of[part], sizes)
        return sizes

    sizes = np.array(list(ordered_map(assign, parts, threads)), np.int64).reshape(-1, shard_count)
    shard_starts = offsets_of(sizes.sum(axis=0))
    cursors = shard_starts[:-1] + sizes.cumsum(axis=0) - sizes
    rows = np.empty(row_count, index_type(row_count))

    def scatter(index: int) -> None:
        _scatter(parts[index].start, shard_of[parts[index]], cursors[index].copy(), rows)

    for_each(scatter, range(len(parts)), threads)
    return [rows[start:stop] for start, stop in pairwise(shard_starts) if stop > start]


@kernel
def _assign(
    ids: Ids, stride: int, word_starts: Ints, shard_rows: int, shard_of: Array, sizes: Ints
) -> None:
    per_word, per_row = (1 << 30) // (len(word_starts) - 1), 1 / shard_rows
    for row in range(len(shard_of)):
        first, second = unsigned(ids[unsigned(row * stride)]), ids[unsigned(row * stride + 1)]
        word_start = word_starts[first]
        word_rows = word_starts[first + unsigned(1)] - word_start
        # Ids are scattered evenly, so this is about where the row will be when all are sorted.
        position = word_start + ((word_rows * ((second * per_word) >> 7)) >> 23)
        shard_of[row] = signed(position * per_row)
    for row in range(len(shard_of)):
        sizes[shard_of[row]] += 1


@kernel
def _scatter(first_row: int, shard_of: Array, cursors: Ints, rows: Array) -> None:
    for row in range(len(shard_of)):
        position = cursors[shard_of[row]]
        prefetch(rows, rows.itemsize * position + 64)
        rows[unsigned(position)] = first_row + row
        cursors[shard_of[row]] = position + 1


def sorted_order(rows: Ids, width: int, vocabulary_size: int) -> Ints:
    """Return the stable order of a matrix's rows by their first `width` ids.

    Sorting integers is faster than an indirect sort. So each round packs some bits of a row above
    its current rank, lowest bits first, and sorts those keys.
    """
    id_bits = (vocabulary_size - 1).bit_length()
    rank_bits = max((len(rows) - 1).bit_length(), _FEWEST_RANK_BITS)
    order = np.arange(len(rows))
    keys, spare = np.empty(len(rows), np.uint64), np.empty(len(rows), np.uint64)
    for lowest_bit in range(0, width * id_bits, 64 - rank_bits):
        _pack_keys(rows, order, width, id_bits, lowest_bit, rank_bits, keys)
        _radix_sort(keys, rank_bits, spare)
        _unpack_order(keys, rank_bits, order)
        order, keys = keys.view(np.int64), order.view(np.uint64)
    return order


@kernel
def _radix_sort(keys: Array, lowest_bit: int, spare: Array) -> None:
    """Sort stably by the bits from `lowest_bit` up, in four passes.

    NumPy's sort is not used because its AVX-512 version is slow on AMD's Zen 4.
    """
    digit_bits = (64 - lowest_bit + 3) // 4
    cursors = stack_array(_MOST_DIGITS, np.int64)[: 1 << digit_bits]
    for shift in range(lowest_bit, 64, 2 * digit_bits):
        _sort_by_digit(keys, shift, cursors, spare)
        _sort_by_digit(spare, shift + digit_bits, cursors, keys)


@helper
def _sort_by_digit(keys: Array, shift: int, cursors: Ints, output: Array) -> None:
    bits, mask = unsigned(shift), unsigned(len(cursors) - 1)
    for digit in range(len(cursors)):
        cursors[digit] = 0
    for index in range(len(keys)):
        cursors[(keys[index] >> bits) & mask] += 1
    start = 0
    for digit in range(len(cursors)):
        cursors[digit], start = start, start + cursors[digit]
    for index in range(len(keys)):
        bucket = (keys[index] >> bits) & mask
        output[unsigned(cursors[bucket])] = keys[index]
        cursors[bucket] += 1


@kernel
def _pack_keys(
    rows: Ids, order: Ints, width: int, id_bits: int, lowest_bit: int, rank_bits: int, keys: Array
) -> None:
    last = width - 1 - lowest_bit // id_bits
    first = max(0, width - 1 - (lowest_bit + 63 - rank_bits) // id_bits)
    dropped = lowest_bit % id_bits
    for rank in range(len(order)):
        prefetch(rows, order[min(rank + _AHEAD, len(order) - 1)] * rows.strides[0] + 4 * last)
        row = rows[unsigned(order[rank])]
        key = (_joined(row, first, last, id_bits) << (id_bits - dropped)) | (row[last] >> dropped)
        keys[rank] = (key << rank_bits) | rank


@helper
def _joined(row: Ids, start: int, stop: int, id_bits: int) -> int:
    bits = 0
    for column in range(start, stop):
        bits = (bits << id_bits) | row[unsigned(column)]
    return bits


@kernel
def _unpack_order(keys: Array, rank_bits: int, order: Ints) -> None:
    """Replace each sorted key with the row that it came from."""
    for index in range(len(keys)):
        keys[index] = order[unsigned(signed(keys[index]) & ((1 << rank_bits) - 1))]
