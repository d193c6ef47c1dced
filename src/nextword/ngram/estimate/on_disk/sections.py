"""Partitioning a corpus's rows into sections: ranges of the sorted order, one for each task.

The cuts are rows sampled from the corpus, and ties are broken by position. So the sections have
similar sizes for any text, even one line repeated many times.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from nextword.cluster.scratch import ChunkedArray, Partitioned, ScratchFolder
from nextword.core.arrays import Array, Bytes, Ids, Ints
from nextword.core.parallel import slices
from nextword.jit.intrinsics import load_eight, signed, store_eight, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.estimate.on_disk.runner import TaskRunner
from nextword.ngram.estimate.rows import rows_at
from nextword.ngram.trie.sorting import sorted_order
from nextword.storage.growing import release_pages

_PADDING = 8  # Rows are read and written eight bytes at a time.
_SAMPLES_PER_SECTION = 128
MAX_SKEW = 1.4
"""A section is unlikely to exceed the mean size by this factor (4.5 standard deviations)."""


class Cuts(NamedTuple):
    """The last row of each section but the last."""

    rows: Ids
    positions: Ints


def partition_rows(
    stream: Array | ChunkedArray,
    order: int,
    vocabulary_size: int,
    section_rows: int,
    runner: TaskRunner,
) -> tuple[Cuts, list[Partitioned]]:
    parts = list(slices(len(stream) - 1, section_rows))
    samples = runner.map("Sampling", partial(_sample, stream, order, section_rows), parts)
    cuts = _even_cuts(samples, len(parts), vocabulary_size)
    task = partial(_partition, stream, cuts, vocabulary_size, runner.scratch)
    return cuts, list(runner.map("Partitioning", task, parts))


def _rows_in(stream: Array | ChunkedArray, part: slice, offsets: Array, order: int) -> Ids:
    """Return the rows at these offsets. It reads one token before the part and `order` after."""
    start = max(part.start - 1, 0)
    ids = stream[start : part.stop + order]
    rows = rows_at(ids, (offsets + (part.start - start)).astype(np.uint32), order)
    release_pages(ids)
    return rows


def _sample(stream: Array | ChunkedArray, order: int, section_rows: int, part: slice) -> Cuts:
    size = part.stop - part.start
    count = min(size, -(-_SAMPLES_PER_SECTION * size // section_rows))
    offsets = np.sort(np.random.default_rng(part.start).choice(size, count, replace=False))
    return Cuts(_rows_in(stream, part, offsets, order), offsets + part.start)


def _even_cuts(samples: Iterable[Cuts], sections: int, vocabulary_size: int) -> Cuts:
    rows, positions = map(np.concatenate, zip(*samples, strict=True))
    ranking = sorted_order(rows, rows.shape[1] - 1, vocabulary_size)
    chosen = ranking[np.arange(1, sections) * len(rows) // sections - 1]
    return Cuts(rows[chosen], positions[chosen])


def _partition(
    stream: Array | ChunkedArray,
    cuts: Cuts,
    vocabulary_size: int,
    scratch: ScratchFolder,
    part: slice,
) -> Partitioned:
    rows = _rows_in(stream, part, np.arange(part.stop - part.start), cuts.rows.shape[1] - 1)
    ends = np.diff(cuts.rows[:, 0], prepend=-1, append=vocabulary_size)
    cuts_before = np.repeat(np.arange(len(ends), dtype=np.int32), ends)  # Indexed by word.
    sections = np.empty(len(rows), np.int32)
    _find_sections(rows, part.start, *cuts, cuts_before, sections)
    return scratch.put_partitioned(_packed(rows, vocabulary_size), sections, len(ends))


def rows_of(section: int, partitioned: list[Partitioned], cuts: Cuts, vocabulary_size: int) -> Ids:
    """Return a section's rows, preceded by the last row of the previous section, if any."""
    cut = _packed(cuts.rows[max(section - 1, 0) : section], vocabulary_size)
    partitions = [each.partition(section).reshape(-1) for each in partitioned]
    content = np.concatenate([cut.reshape(-1), *partitions, np.zeros(_PADDING, np.uint8)])
    rows = np.empty(((len(content) - _PADDING) // cut.shape[1], cuts.rows.shape[1]), np.int32)
    _unpack(content, cut.shape[1], vocabulary_size.bit_length(), rows)
    return rows


def _packed(rows: Ids, vocabulary_size: int) -> Bytes:
    """Pack the ids into as few bits as possible, since rows take the most scratch space."""
    id_bits = vocabulary_size.bit_length()
    row_bytes = -(-rows.shape[1] * id_bits // 8)
    content = np.empty(len(rows) * row_bytes + _PADDING, np.uint8)
    _pack(rows, row_bytes, id_bits, content)
    return content[:-_PADDING].reshape(-1, row_bytes)


@kernel
def _pack(rows: Ids, row_bytes: int, id_bits: int, content: Bytes) -> None:
    for row in range(len(rows)):
        byte, held, held_bits = row * row_bytes, 0, 0
        for column in range(rows.shape[1]):
            held |= signed(rows[row, column]) << held_bits
            held_bits += id_bits
            store_eight(content, byte, held)
            byte, held, held_bits = byte + (held_bits >> 3), held >> (held_bits & ~7), held_bits & 7


@kernel
def _unpack(content: Bytes, row_bytes: int, id_bits: int, rows: Ids) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            bit = 8 * row * row_bytes + column * id_bits
            rows[row, column] = (load_eight(content, bit >> 3) >> (bit & 7)) & ((1 << id_bits) - 1)


@kernel
def _find_sections(
    rows: Ids,
    first_position: int,
    cut_rows: Ids,
    cut_positions: Ints,
    cuts_before: Ids,
    sections: Ids,
) -> None:
    for row in range(len(rows)):
        word = unsigned(rows[row, 0])
        low, high = cuts_before[word], cuts_before[word + unsigned(1)]
        while low < high:  # This runs only for the few words that start a cut.
            middle = (low + high) >> 1
            if _is_after(rows[row], cut_rows[middle], first_position + row > cut_positions[middle]):
                low = middle + 1
            else:
                high = middle
        sections[row] = low


@helper
def _is_after(row: Ids, cut: Ids, if_equal: bool) -> bool:
    for column in range(1, len(row) - 1):
        if row[column] != cut[column]:
            return bool(row[column] > cut[column])
    return if_equal
