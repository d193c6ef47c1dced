"""Counting: from an encoded corpus to a trie whose PROB fields hold counts.

They are raw, or adjusted as Kneser-Ney needs: below the top order, the distinct left neighbours.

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

from nextword.core.arrays import Array, Ids, Ints, offsets_of
from nextword.core.intrinsics import choose, prefetch, signed, unsigned
from nextword.core.kernels import helper, kernel
from nextword.core.parallel import ordered_map
from nextword.core.progress import track
from nextword.ngram.sorting import sorted_order, split_into_shards
from nextword.ngram.trie import CHILD, PROB, WORD, Trie
from nextword.text.corpus import Corpus
from nextword.text.vocabulary import END, START

TALLIED = 7
"""Discounts need the numbers of n-grams seen once to six times."""

# A PROB field has 30 bits. Past this, a count is kept in eighths, so that none can overflow.
_EXACT = 1 << 29
_AHEAD = 24  # rows between a prefetch and its use


class Pruning(NamedTuple):
    thresholds: list[int]
    """For each level, the highest raw count to drop."""
    is_word: Array
    """An n-gram is also dropped if it has a token that is not."""


@dataclass(frozen=True)
class Counts:
    trie: Trie
    tallies: Ints
    """For each level, how many n-grams have each count below `TALLIED`."""
    kept: list[Array]
    """If there is pruning: for each level, which n-grams stay."""

    def is_kept(self, level: int, nodes: slice) -> Array:
        return self.kept[level][nodes] if self.kept else np.ones(nodes.stop - nodes.start, bool)


class _Level(NamedTuple):
    """The n-grams of one order in one shard."""

    words: Ids
    counts: Ids
    children: Ints


def count_into_trie(
    corpus: Corpus,
    order: int,
    shard_rows: int,
    threads: int | None,
    is_adjusted: bool = False,
    pruning: Pruning | None = None,
) -> Counts:
    tallies, kept = np.zeros((order, TALLIED), np.int64), [pruning.is_word] if pruning else []
    if order == 1:
        return _with_unigrams(Counts(Trie([len(corpus.counts)]), tallies, kept), corpus.counts)
    vocabulary_size = len(corpus.vocabulary)
    stream = corpus.stream  # an END stands for the <s> of the sentence after it
    shards = split_into_shards(stream, 1, corpus.counts, shard_rows, threads)

    def survey(positions: Array) -> tuple[Ints, Ints, _Level, Ids]:
        rows = _rows_at(stream, positions, order)
        ranking = sorted_order(rows, order, vocabulary_size)
        positions[:] = positions.take(ranking)
        sizes, tallies = np.zeros(order, np.int64), np.zeros((order, TALLIED), np.int64)
        levels = _levels(rows.take(ranking, axis=0), vocabulary_size, is_adjusted)
        first_words = next(levels)
        for level, ngrams in enumerate(levels, 1):
            sizes[level] = len(ngrams.words)
            _tally(ngrams.counts, tallies[level])
            if level == 1:
                second_words = ngrams.words
        return sizes, tallies, first_words, second_words

    followers, predecessors = np.zeros((2, vocabulary_size), np.int64)
    starts = [np.zeros(order, np.int64)]
    surveys = track(ordered_map(survey, shards, threads), "Sorting", len(shards))
    for sizes, shard_tallies, first_words, second_words in surveys:
        starts.append(starts[-1] + sizes)
        tallies += shard_tallies
        followers[first_words.words] += np.diff(first_words.children, append=sizes[1])
        np.add.at(predecessors, second_words, 1)

    trie = Trie([vocabulary_size, *starts[-1][1:]])
    followers[[START, END]] = followers[[END, START]]
    trie.write(0, CHILD, 0, offsets_of(followers))
    for level in range(1, order - 1):
        trie.write(level, CHILD, trie.sizes[level], starts[-1][level + 1 : level + 2])

    kept += [np.empty(size, bool) for size in trie.sizes[1:] if pruning]

    def store(shard: int) -> None:
        start, rows = starts[shard].tolist(), _rows_at(stream, shards[shard], order)
        for level, ngrams in enumerate(_levels(rows, vocabulary_size, is_adjusted, lowest=1), 1):
            trie.write(level, WORD, start[level], ngrams.words)
            trie.write(level, PROB, start[level], ngrams.counts)
            if level + 1 < order:
                trie.write(level, CHILD, start[level], ngrams.children + start[level + 1])
        if pruning:
            for level, mask in enumerate(_survivors(rows, pruning), 1):
                kept[level][start[level] : start[level] + len(mask)] = mask

    for _ in track(ordered_map(store, range(len(shards)), threads), "Counting", len(shards)):
        pass
    unigrams = predecessors if is_adjusted else corpus.counts
    return _with_unigrams(Counts(trie, tallies, kept), unigrams)


def counts_of(codes: Ids) -> Ints:
    """From what the PROB fields hold."""
    counts: Ints = codes + 7 * np.maximum(codes - _EXACT, 0, dtype=np.int64)
    return counts


@helper
def count_of(code: int) -> int:
    return signed(choose(code < _EXACT, code, 8 * code - 7 * _EXACT))


@helper
def _code_of(count: int) -> int:
    return signed(choose(count < _EXACT, count, count + 7 * _EXACT >> 3))


def _with_unigrams(counts: Counts, unigrams: Ints) -> Counts:
    counts.trie.write(0, WORD, 0, np.arange(len(unigrams)))
    counts.trie.write(0, PROB, 0, np.minimum(unigrams, unigrams + 7 * _EXACT >> 3))
    counts.tallies[0] = np.bincount(np.minimum(unigrams, TALLIED), minlength=TALLIED)[:TALLIED]
    return counts


def _survivors(rows: Ids, pruning: Pruning) -> Iterator[Array]:
    """For each level from bigrams up, which of a shard's n-grams stay."""
    levels = _levels(rows, len(pruning.is_word), is_adjusted=False)
    below = next(levels)
    is_kept = pruning.is_word[below.words]
    for ngrams, threshold in zip(levels, pruning.thresholds[1:], strict=True):
        is_kept = np.repeat(is_kept, np.diff(below.children, append=len(ngrams.words)))
        is_kept &= (counts_of(ngrams.counts) > threshold) & pruning.is_word.take(ngrams.words)
        below = ngrams
        yield is_kept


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


def _levels(
    rows: Ids, vocabulary_size: int, is_adjusted: bool, lowest: int = 0
) -> Iterator[_Level]:
    """The n-grams of sorted rows, one order at a time."""
    shared, lengths = np.empty((2, len(rows)), np.uint8)
    twins = np.empty(len(rows), np.int64)
    _compare_rows(rows, np.zeros(vocabulary_size, np.uint32), shared, lengths, twins)
    for level in range(lowest, rows.shape[1] - 1):
        room = len(rows) + 1
        ngrams = _Level(
            np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int64)
        )
        size = _count_runs(rows, shared, lengths, twins, level, is_adjusted, *ngrams)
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
    is_adjusted: bool,
    words: Ids,
    counts: Ids,
    children: Ints,
) -> int:
    """List the n-grams of one level, and return how many there are.

    Whether a row opens a run cannot be predicted, so every row writes: what is not needed lands
    on the next free slot, and is overwritten there.
    """
    is_raw = level == rows.shape[1] - 2 or not is_adjusted
    size = child = run_start = count = 0
    for row in range(len(rows)):
        is_long_enough, is_different = lengths[row] > level, shared[row] <= level
        opens = signed(is_long_enough & is_different)
        words[unsigned(size)], children[unsigned(size)] = rows[row, unsigned(level)], child
        size += opens
        run_start = choose(opens, row, run_start)
        count = choose(opens, 0, count) + (is_long_enough & (is_raw | (twins[row] < run_start)))
        counts[unsigned(size - (size > 0))] = _code_of(count)
        child += (lengths[row] > level + 1) & (shared[row] <= level + 1)
    return size


@kernel
def _tally(counts: Ids, tally: Ints) -> None:
    for value in range(1, TALLIED):
        matches, wanted = 0, np.int32(value)
        for index in range(len(counts)):
            matches += counts[index] == wanted
        tally[value] = matches
