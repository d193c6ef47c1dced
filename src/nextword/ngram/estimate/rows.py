"""Rows, from which n-grams are counted.

Each token starts one row: the token before it, then the next `order - 1` tokens of the sentence.
Once some rows are sorted, the runs that share a prefix are their n-grams of every order, already
in trie order. A row also carries the word on its left, so that the distinct left neighbours of an
n-gram can be counted without looking at any other rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Ids, Ints
from nextword.jit.intrinsics import choose, prefetch, signed, unsigned
from nextword.jit.kernels import kernel
from nextword.ngram.trie.count_codes import code_of, counts_of
from nextword.text.vocabulary import END, START

_AHEAD = 24  # Prefetch this many rows ahead.


class Pruning(NamedTuple):
    thresholds: list[int]
    """Each level drops the n-grams with at most this raw count."""
    is_word: Array
    """An n-gram is also dropped if this is false for any of its tokens."""


class CountedLevel(NamedTuple):
    """The n-grams of one order in some sorted rows."""

    words: Ids
    counts: Ids
    children: Ints


class SortedRows:
    def __init__(self, rows: Ids, vocabulary_size: int) -> None:
        self.rows, self.order = rows, rows.shape[1] - 1
        self.shared, self.lengths = _compared(rows)
        self._earlier = np.empty(len(rows), np.int64)
        _find_earlier(rows, np.zeros(vocabulary_size, np.uint32), self._earlier)

    def level(self, level: int, is_adjusted: bool) -> CountedLevel:
        """An adjusted count is, below the top order, the number of distinct left neighbours."""
        capacity = len(self.rows) + 1
        words, counts = np.empty((2, capacity), np.int32)
        found = CountedLevel(words, counts, np.empty(capacity, np.int64))
        compared = self.rows, self.shared, self.lengths, self._earlier
        size = _count_runs(*compared, level, is_adjusted, *found)
        return CountedLevel(words[:size], counts[:size], found.children[:size])

    def keep_masks(self, pruning: Pruning) -> Iterator[Array]:
        """Yield a mask of the n-grams to keep, for each level from bigrams up."""
        below = self.level(0, is_adjusted=False)
        is_allowed = pruning.is_word.take(below.words)
        for level in range(1, self.order):
            ngrams = self.level(level, is_adjusted=False)
            is_allowed = np.repeat(is_allowed, np.diff(below.children, append=len(ngrams.words)))
            is_allowed &= pruning.is_word.take(ngrams.words)
            below = ngrams
            yield is_allowed & (counts_of(ngrams.counts) > pruning.thresholds[level])


def level_sizes(rows: Ids) -> Ints:
    """Return the number of n-grams of each order in some sorted rows, without listing them."""
    shared, lengths = _compared(rows)
    starts_run = ((shared <= level) & (lengths > level) for level in range(rows.shape[1] - 1))
    return np.array(list(map(np.count_nonzero, starts_run)), np.int64)


def _compared(rows: Ids) -> tuple[Array, Array]:
    shared, lengths = np.empty((2, len(rows)), np.uint8)
    _compare_rows(rows, shared, lengths)
    return shared, lengths


def rows_at(stream: Ids, positions: Array, order: int) -> Ids:
    rows = np.empty((len(positions), order + 1), np.int32)
    _fill_rows(stream, positions, rows)
    return rows


@kernel
def _fill_rows(stream: Ids, positions: Array, rows: Ids) -> None:
    """A row is `order` words, padded with END past its sentence, and then its left neighbour."""
    order, last = rows.shape[1] - 1, len(stream) - 1
    for row in range(len(rows)):
        upcoming = signed(positions[min(row + _AHEAD, len(rows) - 1)])
        prefetch(stream, 4 * (upcoming - 1))
        prefetch(stream, 4 * (upcoming + order - 1))
        position = signed(positions[row])
        rows[row, 0], rows[row, order] = stream[position], stream[position - 1]
        word = START
        for column in range(1, order):
            word = choose(word == END, END, stream[unsigned(min(position + column, last))])
            rows[row, unsigned(column)] = word


@kernel
def _compare_rows(rows: Ids, shared: Array, lengths: Array) -> None:
    """Find each row's length, and how many first words it shares with the row before."""
    order = rows.shape[1] - 1
    for row in range(len(rows)):
        words, above = rows[row], rows[max(row - 1, 0)]
        is_same, same, length = signed(row > 0), 0, min(order, 2)
        for column in range(order):
            is_same &= words[column] == above[column]
            same += is_same
        for column in range(1, order - 1):
            length += words[unsigned(column)] != END
        shared[row], lengths[row] = same, length


@kernel
def _find_earlier(rows: Ids, last_row: Array, earlier: Ints) -> None:
    """Find for each row the nearest earlier one with the same left neighbour.

    A row that starts a sentence has none, so it always counts, and such n-grams keep their raw
    counts.
    """
    for row in range(len(rows)):
        left = unsigned(rows[row, rows.shape[1] - 1])
        earlier[row] = choose(rows[row, 0] == END, 0, last_row[left]) - 1
        last_row[left] = row + 1


@kernel
def _count_runs(
    rows: Ids,
    shared: Array,
    lengths: Array,
    earlier: Ints,
    level: int,
    is_adjusted: bool,
    words: Ids,
    counts: Ids,
    children: Ints,
) -> int:
    """List the n-grams of one level, and return how many there are.

    To avoid an unpredictable branch, every row writes. A row that starts no run writes to the
    next free slot, which is overwritten later.
    """
    is_raw = level == rows.shape[1] - 2 or not is_adjusted
    size = child = run_start = count = 0
    for row in range(len(rows)):
        is_long_enough, is_different = lengths[row] > level, shared[row] <= level
        is_new = signed(is_long_enough & is_different)
        words[unsigned(size)], children[unsigned(size)] = rows[row, unsigned(level)], child
        size += is_new
        run_start = choose(is_new, row, run_start)
        count = choose(is_new, 0, count) + (is_long_enough & (is_raw | (earlier[row] < run_start)))
        counts[unsigned(size - (size > 0))] = code_of(count)
        child += (lengths[row] > level + 1) & (shared[row] <= level + 1)
    return size
