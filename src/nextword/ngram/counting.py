"""Counting: from an encoded corpus to a trie whose PROB fields hold Kneser-Ney's adjusted counts.

Each token opens one row: the token before it, then the next `order - 1` tokens of the sentence.
Once a shard's rows are sorted, the runs that share a prefix are that shard's n-grams of every
order, already in trie order. A row also carries the word on its left, so that the distinct left
neighbours of an n-gram can be counted without looking into any other shard.

The first pass sorts and sizes the shards; the second writes each straight into its place in the
trie. Counting twice is cheaper than holding every n-gram twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints, offsets_of
from nextword.core.intrinsics import choose, prefetch, signed, unsigned
from nextword.core.kernels import kernel
from nextword.core.parallel import ordered_map
from nextword.core.progress import track
from nextword.ngram.sorting import sorted_order, split_into_shards
from nextword.ngram.trie import CHILD, PROB, WORD, Trie
from nextword.text.corpus import Corpus
from nextword.text.vocabulary import END, START

TALLIED = 5
"""Discounts need the numbers of n-grams seen once to four times."""

_ONE = int(np.float32(1).view(np.int32))
_AHEAD = 24  # rows between a prefetch and its use


@dataclass(frozen=True)
class Counts:
    trie: Trie
    unigrams: Ints
    tallies: Ints
    """For each level, how many n-grams have each count below `TALLIED`."""


class _Level(NamedTuple):
    """The n-grams of one order in one shard."""

    words: Ids
    counts: Floats
    children: Ints


def count_ngrams(corpus: Corpus, order: int, shard_rows: int, threads: int | None) -> Counts:
    if order == 1:
        return _with_unigrams(
            Trie([len(corpus.counts)]), corpus.counts, np.zeros((1, TALLIED), int)
        )
    vocabulary_size = len(corpus.vocabulary)
    stream = corpus.stream  # an END stands for the <s> of the sentence after it
    shards = split_into_shards(stream, 1, corpus.counts, shard_rows, threads)

    def survey(positions: Array) -> tuple[Ints, Ints, _Level, Ids]:
        rows = _rows_at(stream, positions, order)
        ranking = sorted_order(rows, order, vocabulary_size)
        positions[:] = positions.take(ranking)
        sizes, tallies = np.zeros(order, np.int64), np.zeros((order, TALLIED + 1), np.int64)
        levels = _levels(rows.take(ranking, axis=0), vocabulary_size)
        first_words = next(levels)
        for level, ngrams in enumerate(levels, 1):
            sizes[level] = len(ngrams.words)
            _tally(ngrams.counts, tallies[level])
            if level == 1:
                second_words = ngrams.words
        return sizes, tallies, first_words, second_words

    followers, predecessors = np.zeros((2, vocabulary_size), np.int64)
    starts, tallies = [np.zeros(order, np.int64)], np.zeros((order, TALLIED), np.int64)
    surveys = track(ordered_map(survey, shards, threads), "Sorting", len(shards))
    for sizes, shard_tallies, first_words, second_words in surveys:
        starts.append(starts[-1] + sizes)
        tallies += shard_tallies[:, :TALLIED]
        followers[first_words.words] += np.diff(first_words.children, append=sizes[1])
        np.add.at(predecessors, second_words, 1)

    trie = Trie([vocabulary_size, *starts[-1][1:]])
    followers[[START, END]] = followers[[END, START]]
    trie.write(0, CHILD, 0, offsets_of(followers))
    for level in range(1, order - 1):
        trie.write(level, CHILD, trie.sizes[level], starts[-1][level + 1 : level + 2])

    def store(shard: int) -> None:
        start = starts[shard].tolist()
        levels = _levels(_rows_at(stream, shards[shard], order), vocabulary_size, lowest=1)
        for level, ngrams in enumerate(levels, 1):
            trie.write(level, WORD, start[level], ngrams.words)
            store_counts(trie, level, start[level], ngrams.counts)
            if level + 1 < order:
                trie.write(level, CHILD, start[level], ngrams.children + start[level + 1])

    for _ in track(ordered_map(store, range(len(shards)), threads), "Counting", len(shards)):
        pass
    return _with_unigrams(trie, predecessors, tallies)


def store_counts(trie: Trie, level: int, start: int, counts: Floats) -> None:
    """Counts lie in the PROB field as floats, less the bits of 1.0, so that none can overflow."""
    trie.write(level, PROB, start, counts.view(np.int32) - _ONE)


def stored_counts(trie: Trie, level: int, start: int, stop: int) -> Floats:
    counts: Floats = (trie.read(level, PROB, start, stop) + _ONE).view(np.float32)
    return counts


def _with_unigrams(trie: Trie, counts: Ints, tallies: Ints) -> Counts:
    trie.write(0, WORD, 0, np.arange(len(counts)))
    tallies[0] = np.bincount(np.minimum(counts, TALLIED), minlength=TALLIED)[:TALLIED]
    return Counts(trie, counts, tallies)


def _rows_at(stream: Ids, positions: Array, order: int) -> Ids:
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


def _levels(rows: Ids, vocabulary_size: int, lowest: int = 0) -> Iterator[_Level]:
    """The n-grams of sorted rows, one order at a time."""
    shared, lengths = np.empty((2, len(rows)), np.uint8)
    twins = np.empty(len(rows), np.int64)
    _compare_rows(rows, np.zeros(vocabulary_size, np.uint32), shared, lengths, twins)
    for level in range(lowest, rows.shape[1] - 1):
        room = len(rows) + 1
        ngrams = _Level(
            np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, np.int64)
        )
        size = _count_runs(rows, shared, lengths, twins, level, *ngrams)
        yield _Level(ngrams.words[:size], ngrams.counts[:size], ngrams.children[:size])


@kernel
def _compare_rows(rows: Ids, last_seen: Array, shared: Array, lengths: Array, twins: Ints) -> None:
    """For each row: the words it shares with the row before, its length, and its twin.

    The twin is the nearest earlier row with the same left neighbour. A row that opens a sentence
    has none, so it always counts, and such n-grams keep their raw counts.
    """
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
        left = unsigned(words[order])
        twins[row] = choose(words[0] == END, 0, last_seen[left]) - 1
        last_seen[left] = row + 1


@kernel
def _count_runs(
    rows: Ids,
    shared: Array,
    lengths: Array,
    twins: Ints,
    level: int,
    words: Ids,
    counts: Floats,
    children: Ints,
) -> int:
    """List the n-grams of one level, and return how many there are.

    Whether a row opens a run cannot be predicted, so every row writes: what is not needed lands
    on the next free slot, and is overwritten there.
    """
    is_top = level == rows.shape[1] - 2
    size = child = run_start = count = 0
    for row in range(len(rows)):
        is_long_enough, is_different = lengths[row] > level, shared[row] <= level
        opens = signed(is_long_enough & is_different)
        words[unsigned(size)], children[unsigned(size)] = rows[row, unsigned(level)], child
        size += opens
        run_start = choose(opens, row, run_start)
        count = choose(opens, 0, count) + (is_long_enough & (is_top | (twins[row] < run_start)))
        counts[unsigned(size - (size > 0))] = count
        child += (lengths[row] > level + 1) & (shared[row] <= level + 1)
    return size


@kernel
def _tally(counts: Floats, tally: Ints) -> None:
    for value in range(1, TALLIED):
        matches, wanted = 0, np.float32(value)
        for index in range(len(counts)):
            matches += counts[index] == wanted
        tally[value] = matches
