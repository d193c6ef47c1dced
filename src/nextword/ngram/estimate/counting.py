"""Counting in memory: from an encoded corpus to a trie whose PROB fields hold counts.

The first pass sorts and sizes the shards; the second writes each directly to its position in the
trie. Counting twice is cheaper than holding every n-gram twice.
"""

from dataclasses import dataclass

import numpy as np

from nextword.core.arrays import Array, Ids, Ints, offsets_of
from nextword.core.parallel import ordered_map
from nextword.core.progress import track
from nextword.ngram.estimate.rows import CountedLevel, Pruning, SortedRows, level_sizes, rows_at
from nextword.ngram.trie.columns import CHILD, PROB, WORD
from nextword.ngram.trie.count_codes import TALLIED, codes_of, tally_of
from nextword.ngram.trie.packed import Trie, scattered_order
from nextword.ngram.trie.sorting import rows_per_shard, sorted_order, split_into_shards
from nextword.text.corpus.encoded import Corpus
from nextword.text.vocabulary import END, START


@dataclass(frozen=True)
class CountTrie:
    trie: Trie
    tallies: Ints
    """For each level, this is the number of n-grams with each count below `TALLIED`."""
    kept: list[Array]
    """With pruning, each level has a mask of the n-grams to keep."""

    def is_kept(self, level: int, nodes: slice) -> Array:
        return self.kept[level][nodes] if self.kept else np.ones(nodes.stop - nodes.start, bool)


class Unigrams:
    """Collects unigram statistics from the bigrams, which may come in any order."""

    def __init__(self, counts: Ints, is_adjusted: bool) -> None:
        self._counts, self._is_adjusted = counts, is_adjusted
        self._followers, self._predecessors = np.zeros((2, len(counts)), np.int64)

    def add_first_words(self, first_words: CountedLevel, bigrams: int) -> None:
        self._followers[first_words.words] += np.diff(first_words.children, append=bigrams)

    def add_second_words(self, second_words: Ids) -> None:
        np.add.at(self._predecessors, second_words, 1)

    def level(self) -> CountedLevel:
        """Return the unigrams. An extra child offset ends the last one's range."""
        followers = self._followers.copy()
        followers[[START, END]] = followers[[END, START]]  # In a row, END means the next <s>.
        counts = codes_of(self._predecessors if self._is_adjusted else self._counts)
        return CountedLevel(np.arange(len(counts), dtype=np.int32), counts, offsets_of(followers))


def in_trie_order(corpus: Corpus, threads: int | None) -> Corpus:
    return corpus.renumbered(scattered_order(corpus.vocabulary), threads)


def count_into_trie(
    corpus: Corpus,
    order: int,
    threads: int | None,
    is_adjusted: bool = False,
    pruning: Pruning | None = None,
) -> CountTrie:
    """The corpus must be `in_trie_order`."""
    tallies, kept = np.zeros((order, TALLIED), np.int64), [pruning.is_word] if pruning else []
    stream, vocabulary_size = corpus.stream, len(corpus.vocabulary)
    unigrams = Unigrams(corpus.counts, is_adjusted and order > 1)
    if order == 1:
        return _with_unigrams(CountTrie(Trie([vocabulary_size]), tallies, kept), unigrams.level())
    shards = split_into_shards(stream, 1, corpus.counts, rows_per_shard(vocabulary_size), threads)

    def survey(positions: Array) -> Ints:
        unsorted = rows_at(stream, positions, order)
        ranking = sorted_order(unsorted, order, vocabulary_size)
        positions[:] = positions.take(ranking)
        return level_sizes(unsorted.take(ranking, axis=0))

    sizes = track(ordered_map(survey, shards, threads), "Sorting", len(shards))
    starts = np.cumsum([np.zeros(order, np.int64), *sizes], axis=0)
    trie = Trie([vocabulary_size, *starts[-1][1:]])
    for level in range(1, order - 1):
        trie.write(level, CHILD, trie.sizes[level], starts[-1][level + 1 : level + 2])
    kept += [np.empty(size, bool) for size in trie.sizes[1:] if pruning]

    def store(shard: int) -> tuple[Ints, CountedLevel, Ids]:
        start, tallies = starts[shard].tolist(), np.zeros((order, TALLIED), np.int64)
        rows = SortedRows(rows_at(stream, shards[shard], order), vocabulary_size)
        for level in range(order - 1, 0, -1):
            ngrams = rows.level(level, is_adjusted)
            tallies[level] = tally_of(ngrams.counts)
            trie.write(level, WORD, start[level], ngrams.words)
            trie.write(level, PROB, start[level], ngrams.counts)
            if level + 1 < order:
                trie.write(level, CHILD, start[level], ngrams.children + start[level + 1])
        for level, mask in enumerate(rows.keep_masks(pruning) if pruning else (), 1):
            kept[level][start[level] : start[level] + len(mask)] = mask
        return tallies, rows.level(0, is_adjusted), ngrams.words

    stored = track(ordered_map(store, range(len(shards)), threads), "Counting", len(shards))
    for shard_tallies, first_words, second_words in stored:
        tallies += shard_tallies
        unigrams.add_first_words(first_words, len(second_words))
        unigrams.add_second_words(second_words)
    return _with_unigrams(CountTrie(trie, tallies, kept), unigrams.level())


def _with_unigrams(counts: CountTrie, unigrams: CountedLevel) -> CountTrie:
    counts.trie.write(0, WORD, 0, unigrams.words)
    counts.trie.write(0, PROB, 0, unigrams.counts)
    counts.trie.write(0, CHILD, 0, unigrams.children)
    counts.tallies[0] = tally_of(unigrams.counts)
    return counts
