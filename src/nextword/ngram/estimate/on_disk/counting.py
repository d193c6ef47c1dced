"""Counting, section by section. The sections' n-grams, concatenated, are the levels of the trie.

The rows of a section's last n-gram, a boundary n-gram, may continue in later sections. Each of
those starts with the row that it was cut at, so its first n-grams are boundary n-grams. It reports
what it adds to their counts, and lists only its other n-grams.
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
from nextword.ngram.estimate.on_disk.sections import MAX_SKEW, Cuts, partition_rows, rows_of
from nextword.ngram.estimate.rows import CountedLevel, Pruning, SortedRows
from nextword.ngram.trie.columns import CHILD, PROB, WORD
from nextword.ngram.trie.count_codes import TALLIED, codes_of, tally_of
from nextword.ngram.trie.sorting import sorted_order
from nextword.text.vocabulary import END


class _Boundary(NamedTuple):
    words: Ids
    raw_count: int
    left_neighbours: Ids | None
    """These are the distinct words on the left, or None if the raw count is used."""

    def joined(self, more: "_Boundary") -> "_Boundary":
        ours, theirs = self.left_neighbours, more.left_neighbours
        both = None if ours is None or theirs is None else np.union1d(ours, theirs)
        return _Boundary(self.words, self.raw_count + more.raw_count, both)

    def total(self) -> int:
        return self.raw_count if self.left_neighbours is None else len(self.left_neighbours)


class _SectionLevel(NamedTuple):
    """One section's part of a level. The counts and mask omit a closing boundary n-gram."""

    words: FileArray
    children: FileArray | None
    counts: FileArray
    kept: FileArray | None
    tally: Ints
    opening: _Boundary | None
    closing: _Boundary | None


def count_into_files(
    stream: Array | ChunkedArray,
    counts: Ints,
    order: int,
    is_adjusted: bool,
    pruning: Pruning | None,
    runner: TaskRunner,
) -> FileTrie:
    row_bytes = MAX_SKEW * (8 * (order + 1) + (96 if pruning else 48))
    section_rows = runner.task_size(len(stream), row_bytes)
    cuts, partitioned = partition_rows(stream, order, len(counts), section_rows, runner)
    if isinstance(stream, ChunkedArray):
        stream.delete()
    counter = _Counter(partitioned, cuts, len(counts), is_adjusted, pruning, runner.scratch)
    unigrams = Unigrams(counts, is_adjusted)
    levels = [_GrowingLevel(level, pruning) for level in range(1, order)]
    for first_words, parts in runner.map("Counting", counter, range(len(cuts.rows) + 1)):
        unigrams.add_first_words(first_words, len(parts[0].words))
        next_sizes = [level.size for level in levels[1:]]
        for level, part, first_child in zip(levels, parts, [*next_sizes, 0], strict=True):
            level.add(part, first_child)
    for each in partitioned:
        each.delete()

    sizes = [len(counts), *(level.size for level in levels)]
    columns = [level.finish(size) for level, size in zip(levels, [*sizes[2:], None], strict=True)]
    for nodes in slices(sizes[1], section_rows):
        unigrams.add_second_words(columns[0][WORD][nodes])
    lowest = unigrams.level()

    def saved(array: Array) -> ChunkedArray:
        return ChunkedArray([runner.scratch.put(array)], array.dtype.type)

    words = {WORD: saved(lowest.words), PROB: saved(lowest.counts), CHILD: saved(lowest.children)}
    tallies = np.array([tally_of(lowest.counts), *(level.tally for level in levels)])
    masks = [ChunkedArray(level.kept, np.bool_) for level in levels]
    kept = [saved(pruning.is_word), *masks] if pruning else []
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
        """Return the section's first words, and its part of each level from bigrams up."""
        unsorted = rows_of(section, self.partitioned, self.cuts, self.vocabulary_size)
        ranking = sorted_order(unsorted, unsorted.shape[1] - 1, self.vocabulary_size)
        rows = SortedRows(unsorted.take(ranking, axis=0), self.vocabulary_size)
        del unsorted, ranking
        edges = int(rows.lengths[0]) if section else 0  # This many levels start at a boundary.
        masks: Iterator[Array | None] = (
            rows.keep_masks(self.pruning) if self.pruning else repeat(None)
        )
        parts = [self._part(rows, level, edges, next(masks)) for level in range(1, rows.order)]
        words, counts, children = rows.level(0, is_adjusted=False)
        children = np.maximum(children - bool(edges), 0)
        return CountedLevel(words.copy(), counts[:0].copy(), children), parts

    def _part(self, rows: SortedRows, level: int, edges: int, mask: Array | None) -> _SectionLevel:
        ngrams, put = rows.level(level, self.is_adjusted), self.scratch.put
        first = int(level < edges)  # Skip the previous section's n-gram.
        opens_run = rows.shared <= level
        opening = closing = None
        if first:
            opening = self._boundary(rows, level, slice(1, _first(opens_run[1:]) + 1))
        if len(ngrams.words) > first and rows.lengths[-1] > level:
            closing = self._boundary(rows, level, slice(-1 - _first(opens_run[::-1]), None))
        whole = slice(first, len(ngrams.words) - bool(closing))
        children = (ngrams.children[first:] - (level + 1 < edges)).astype(np.int32)
        return _SectionLevel(
            words=put(ngrams.words[first:]),
            children=put(children) if level + 1 < rows.order else None,
            counts=put(ngrams.counts[whole]),
            kept=None if mask is None else put(mask[whole]),
            tally=tally_of(ngrams.counts[whole]),
            opening=opening,
            closing=closing,
        )

    def _boundary(self, rows: SortedRows, level: int, run: slice) -> _Boundary:
        in_run = rows.rows[run]
        # An empty run takes its words from the cut row.
        words = (in_run if len(in_run) else rows.rows)[0, : level + 1].copy()
        is_adjusted = self.is_adjusted and level + 1 < rows.order and words[0] != END
        return _Boundary(words, len(in_run), np.unique(in_run[:, -1]) if is_adjusted else None)


def _first(flags: Array) -> int:
    """Return the index of the first true flag, or the length if there is none."""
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
    _boundary: _Boundary | None = None

    def add(self, part: _SectionLevel, first_child: int) -> None:
        if self._boundary and part.opening:
            self._boundary = self._boundary.joined(part.opening)
        if not len(part.words):
            return
        self._close_boundary()
        self.size += len(part.words)
        self.tally += part.tally
        self._words.append(part.words)
        self._counts.append(part.counts)
        if part.children is not None:
            self._children.append(replace(part.children, shift=first_child))
        if part.kept is not None:
            self.kept.append(part.kept)
        self._boundary = part.closing

    def finish(self, next_size: int | None) -> dict[int, ChunkedArray]:
        self._close_boundary()
        columns = {
            WORD: ChunkedArray(self._words, np.int32),
            PROB: ChunkedArray(self._counts, np.int32),
        }
        if next_size is not None:
            columns[CHILD] = ChunkedArray(chain(self._children, [np.array([next_size])]), np.int64)
        return columns

    def _close_boundary(self) -> None:
        if boundary := self._boundary:
            self._counts.append(code := codes_of(np.array([boundary.total()])))
            self.tally += tally_of(code)
            if self.pruning:
                is_common = boundary.raw_count > self.pruning.thresholds[self.level]
                is_kept = is_common and self.pruning.is_word[boundary.words].all()
                self.kept.append(np.array([is_kept]))
        self._boundary = None
