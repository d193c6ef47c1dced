"""Counting, section by section. Laid end to end, the sections' n-grams are the levels of the trie.

An n-gram at a section's end, a seam, may go on in the sections that follow. Each of those starts
with the row that it was cut at, so its first n-grams are the seams. It reports what it adds to
them, and lists only the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from nextword.cluster.scratch import ChunkedArray, FileArray, Partitioned, ScratchFolder
from nextword.core.arrays import Array, Ids, Ints
from nextword.core.parallel import slices
from nextword.ngram.estimate.counting import Unigrams
from nextword.ngram.estimate.on_disk.runner import FileTrie, TaskRunner
from nextword.ngram.estimate.on_disk.sections import UNEVENNESS, Cuts, partition_rows, rows_of
from nextword.ngram.estimate.rows import CountedLevel, Pruning, SortedRows
from nextword.ngram.trie.count_codes import TALLIED, codes_of, tally_of
from nextword.ngram.trie.packed import CHILD, PROB, WORD
from nextword.ngram.trie.sorting import sorted_order
from nextword.text.vocabulary import END


class _Seam(NamedTuple):
    words: Ids
    raw_count: int
    left_neighbours: Ids | None
    """The distinct ones, where they make the count."""

    def joined(self, more: "_Seam") -> "_Seam":
        ours, theirs = self.left_neighbours, more.left_neighbours
        both = None if ours is None or theirs is None else np.union1d(ours, theirs)
        return _Seam(self.words, self.raw_count + more.raw_count, both)

    def total(self) -> int:
        return self.raw_count if self.left_neighbours is None else len(self.left_neighbours)


class _SectionLevel(NamedTuple):
    """What one section has of one level. The counts and the mask stop short of a closing seam."""

    words: FileArray
    children: FileArray | None
    counts: FileArray
    kept: FileArray | None
    tally: Ints
    opening: _Seam | None
    closing: _Seam | None


def count_into_files(
    stream: Array | ChunkedArray,
    counts: Ints,
    order: int,
    is_adjusted: bool,
    pruning: Pruning | None,
    runner: TaskRunner,
) -> FileTrie:
    row_bytes = UNEVENNESS * (8 * (order + 1) + (96 if pruning else 48))
    section_rows = runner.task_size(len(stream), row_bytes)
    cuts, partitioned = partition_rows(stream, order, len(counts), section_rows, runner)
    if isinstance(stream, ChunkedArray):
        stream.delete()
    counter = _Counter(partitioned, cuts, len(counts), is_adjusted, pruning, runner.scratch)
    unigrams = Unigrams(counts, is_adjusted)
    levels = [_GrowingLevel(level, pruning) for level in range(1, order)]
    for first_words, shares in runner.map("Counting", counter, range(len(cuts.rows) + 1)):
        unigrams.add_first_words(first_words, len(shares[0].words))
        next_sizes = [level.size for level in levels[1:]]
        for level, share, first_child in zip(levels, shares, [*next_sizes, 0], strict=True):
            level.add(share, first_child)
    for each in partitioned:
        each.delete()

    sizes = [len(counts), *(level.size for level in levels)]
    columns = [level.finish(size) for level, size in zip(levels, [*sizes[2:], None], strict=True)]
    for part in slices(sizes[1], section_rows):
        unigrams.add_second_words(columns[0][WORD][part])
    lowest = unigrams.level()

    def filed(array: Array) -> ChunkedArray:
        return ChunkedArray([runner.scratch.put(array)], array.dtype.type)

    words = {WORD: filed(lowest.words), PROB: filed(lowest.counts), CHILD: filed(lowest.children)}
    tallies = np.array([tally_of(lowest.counts), *(level.tally for level in levels)])
    masks = [ChunkedArray(level.kept, np.bool_) for level in levels]
    kept = [filed(pruning.is_word), *masks] if pruning else []
    return FileTrie(sizes, [words, *columns], tallies, kept)


@dataclass(frozen=True)
class _Counter:
    partitioned: list[Partitioned]
    cuts: Cuts
    vocabulary_size: int
    is_adjusted: bool
    pruning: Pruning | None
    scratch: ScratchFolder

    def __call__(self, section: int) -> tuple[CountedLevel, list[_SectionLevel]]:
        """Its first words, and its share of each level from bigrams up."""
        unsorted = rows_of(section, self.partitioned, self.cuts, self.vocabulary_size)
        ranking = sorted_order(unsorted, unsorted.shape[1] - 1, self.vocabulary_size)
        rows = SortedRows(unsorted.take(ranking, axis=0), self.vocabulary_size)
        del unsorted, ranking
        seams = int(rows.lengths[0]) if section else 0  # levels that open with one
        masks: Iterator[Array | None] = (
            rows.survivors(self.pruning) if self.pruning else repeat(None)
        )
        shares = [self._share(rows, level, seams, next(masks)) for level in range(1, rows.order)]
        words, counts, children = rows.level(0, is_adjusted=False)
        return CountedLevel(
            words.copy(), counts[:0].copy(), np.maximum(children - bool(seams), 0)
        ), shares

    def _share(self, rows: SortedRows, level: int, seams: int, mask: Array | None) -> _SectionLevel:
        ngrams, put = rows.level(level, self.is_adjusted), self.scratch.put
        first = int(level < seams)  # the first n-gram that is this section's own
        opens_run = rows.shared <= level
        opening = closing = None
        if first:
            opening = self._seam(rows, level, slice(1, _first(opens_run[1:]) + 1))
        if len(ngrams.words) > first and rows.lengths[-1] > level:
            closing = self._seam(rows, level, slice(-1 - _first(opens_run[::-1]), None))
        whole = slice(first, len(ngrams.words) - bool(closing))
        children = (ngrams.children[first:] - (level + 1 < seams)).astype(np.int32)
        return _SectionLevel(
            words=put(ngrams.words[first:]),
            children=put(children) if level + 1 < rows.order else None,
            counts=put(ngrams.counts[whole]),
            kept=None if mask is None else put(mask[whole]),
            tally=tally_of(ngrams.counts[whole]),
            opening=opening,
            closing=closing,
        )

    def _seam(self, rows: SortedRows, level: int, run: slice) -> _Seam:
        own = rows.rows[run]
        words = (own if len(own) else rows.rows)[0, : level + 1].copy()  # else the cut's alone
        is_adjusted = self.is_adjusted and level + 1 < rows.order and words[0] != END
        return _Seam(words, len(own), np.unique(own[:, -1]) if is_adjusted else None)


def _first(flags: Array) -> int:
    """The place of the first that is set, or the end."""
    return int(flags.argmax()) if flags.any() else len(flags)


@dataclass
class _GrowingLevel:
    level: int
    pruning: Pruning | None
    size: int = 0
    tally: Ints = field(default_factory=lambda: np.zeros(TALLIED, np.int64))
    kept: list[FileArray | Array] = field(default_factory=list)
    _words: list[FileArray] = field(default_factory=list)
    _counts: list[FileArray | Array] = field(default_factory=list)
    _children: list[FileArray] = field(default_factory=list)
    _seam: _Seam | None = None

    def add(self, share: _SectionLevel, first_child: int) -> None:
        if self._seam and share.opening:
            self._seam = self._seam.joined(share.opening)
        if not len(share.words):
            return
        self._close_seam()
        self.size += len(share.words)
        self.tally += share.tally
        self._words.append(share.words)
        self._counts.append(share.counts)
        if share.children is not None:
            self._children.append(replace(share.children, shift=first_child))
        if share.kept is not None:
            self.kept.append(share.kept)
        self._seam = share.closing

    def finish(self, next_size: int | None) -> dict[int, ChunkedArray]:
        self._close_seam()
        columns = {
            WORD: ChunkedArray(self._words, np.int32),
            PROB: ChunkedArray(self._counts, np.int32),
        }
        if next_size is not None:
            columns[CHILD] = ChunkedArray(chain(self._children, [np.array([next_size])]), np.int64)
        return columns

    def _close_seam(self) -> None:
        if seam := self._seam:
            self._counts.append(code := codes_of(np.array([seam.total()])))
            self.tally += tally_of(code)
            if self.pruning:
                is_common = seam.raw_count > self.pruning.thresholds[self.level]
                self.kept.append(np.array([is_common and self.pruning.is_word[seam.words].all()]))
        self._seam = None
