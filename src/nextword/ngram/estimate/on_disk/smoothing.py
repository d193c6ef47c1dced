"""Smoothing a trie in files, level by level, with no task reading much of any level.

An n-gram needs the cost of its suffix, which may lie anywhere in the level below. So that level is
cut into windows, and there are three stages:

    ask       each run of contexts partitions its n-grams' suffixes by the window that holds them
    answer    each window looks up the suffixes in its partitions
    smooth    each run puts the answers back in order, and smooths as in memory
"""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from nextword.cluster.scratch import (
    ChunkedArray,
    FileArray,
    Partitioned,
    ScratchFolder,
    partition_order,
)
from nextword.core.arrays import Array, Ids, Ints, index_type, offsets_of
from nextword.ngram.estimate.on_disk.runner import FileTrie, TaskRunner
from nextword.ngram.estimate.smoothing import Smoother
from nextword.ngram.trie.columns import BACKOFF, CHILD, PROB, WORD
from nextword.ngram.trie.packed import Trie
from nextword.ngram.trie.subset import split_level
from nextword.ngram.trie.traversal import parents_of

_RUN_BYTES, _WINDOW_BYTES = 48, 40  # These are per context and per n-gram.


def smooth_files(trie: FileTrie, smoother: Smoother, runner: TaskRunner) -> None:
    lowest, words = trie.columns[0], trie.sizes[0]
    is_word = trie.kept[0][:] if trie.kept else np.ones(words, bool)
    unigram_costs = runner.scratch.put(smoother.unigrams(lowest[PROB][:], is_word))
    lowest[PROB] = ChunkedArray([unigram_costs], np.int32)
    links = trie.columns[1][WORD]  # Links point to suffixes. A bigram's is its last word.
    for level in range(1, len(trie.sizes)):
        stage = _Stage(trie, level, links, runner.scratch)
        size = runner.task_size(sum(trie.sizes[level - 1 : level + 1]), _RUN_BYTES)
        runs = split_level(trie, level - 1, size)
        answers = _look_up_suffixes(stage, runs, runner) if level > 1 else []
        task = partial(stage.smooth, smoother, answers)
        results = list(runner.map(f"Smoothing {level + 1}-grams", task, list(enumerate(runs))))
        trie.columns[level][PROB].delete()
        for each in answers:
            each.partitioned.delete()
        if level > 2:
            links.delete()
        trie.columns[level][PROB] = ChunkedArray((result.costs for result in results), np.int32)
        backoffs = (result.backoffs for result in results)
        trie.columns[level - 1][BACKOFF] = ChunkedArray(backoffs, np.int32)
        if level > 1:
            links = ChunkedArray((result.links for result in results), np.int64)


class _Answers(NamedTuple):
    """One window's rows of (suffix index in the window, cost), partitioned by the asking run."""

    first_parent: int
    first_node: int
    partitioned: Partitioned


class _Smoothed(NamedTuple):
    costs: FileArray
    backoffs: FileArray
    links: FileArray


def _look_up_suffixes(stage: "_Stage", runs: list[slice], runner: TaskRunner) -> list[_Answers]:
    trie, level = stage.trie, stage.level
    size = runner.task_size(sum(trie.sizes[level - 2 : level]), _WINDOW_BYTES)
    windows = split_level(trie, level - 2, size)
    starts = np.array([window.start for window in windows], np.int64)
    questions = list(runner.map("Asking for suffixes", partial(stage.ask, starts), runs))
    task = partial(stage.answer, questions)
    answers = list(runner.map("Finding suffixes", task, list(enumerate(windows))))
    for each in questions:
        each.delete()
    return answers


@dataclass(frozen=True)
class _Stage:
    trie: FileTrie
    level: int
    links: ChunkedArray
    scratch: ScratchFolder

    def ask(self, window_starts: Ints, contexts: slice) -> Partitioned:
        """Write a (parent, word) query for each suffix. Its parent is its context's suffix."""
        nodes, parents = self._children(contexts)
        links = self.links[contexts].astype(np.int64, copy=False)
        windows = _windows_of(links, window_starts)
        questions = np.empty((len(parents), 2), np.int32)
        questions[:, 0] = (links - window_starts.take(windows)).astype(np.int32).take(parents)
        questions[:, 1] = self.trie.columns[self.level][WORD][nodes]
        return self.scratch.put_partitioned(questions, windows.take(parents), len(window_starts))

    def answer(self, questions: list[Partitioned], numbered: tuple[int, slice]) -> _Answers:
        (number, span), read, level = numbered, self.trie.read, self.level
        bounds = read(level - 2, CHILD, span.start, span.stop + 1)
        start, stop = int(bounds[0]), int(bounds[-1])
        window = Trie([self.trie.sizes[0], len(bounds) - 1, stop - start])  # Level 0 is unused.
        window.write(1, CHILD, 0, bounds - start)
        for field in (WORD, PROB):
            window.write(2, field, 0, read(level - 1, field, start, stop))
        sizes = []

        def look_up(asked: Partitioned) -> Array:
            partition = asked.partition(number)
            nodes = window.find(2, partition[:, 0].astype(np.int64), partition[:, 1].copy())
            partition[:, 0], partition[:, 1] = nodes, window.gather(2, PROB, nodes)
            sizes.append(len(partition))
            return partition

        nothing = np.empty((0, 2), np.int32)  # Short sentences may leave a level with no contexts.
        rows = self.scratch.put_all(chain([nothing], map(look_up, questions)))
        bounds_by_run = self.scratch.put(offsets_of(np.array(sizes, int)))
        return _Answers(span.start, start, Partitioned(rows, bounds_by_run))

    def smooth(
        self, smoother: Smoother, answers: list[_Answers], numbered: tuple[int, slice]
    ) -> _Smoothed:
        (number, contexts), trie, level = numbered, self.trie, self.level
        nodes, parents = self._children(contexts)
        if level == 1:
            suffix_costs = trie.columns[0][PROB][:].take(trie.columns[1][WORD][nodes])
            links = np.empty(0, np.int64)
        else:
            suffix_costs, links = self._collect(answers, number, contexts, parents)
        is_kept = trie.kept[level][nodes] if trie.kept else np.ones(len(parents), bool)
        counts, size = trie.columns[level][PROB][nodes], contexts.stop - contexts.start
        costs, backoffs = smoother.ngrams(level, size, counts, is_kept, parents, suffix_costs)
        put = self.scratch.put
        return _Smoothed(put(costs), put(backoffs), put(links))

    def _collect(
        self, answers: list[_Answers], run: int, contexts: slice, parents: Ids
    ) -> tuple[Ids, Array]:
        """Return the cost of each n-gram's suffix and, if a higher level needs it, its node."""
        starts = np.array([each.first_parent for each in answers], np.int64)
        order = partition_order(_windows_of(self.links[contexts], starts).take(parents))
        has_links = self.level + 1 < len(self.trie.sizes)
        costs = np.empty(len(parents), np.int32)
        links = np.empty(len(parents) * has_links, index_type(self.trie.sizes[self.level - 1]))
        for each in answers:
            partition = each.partitioned.partition(run)
            indices, order = order[: len(partition)], order[len(partition) :]
            costs[indices] = partition[:, 1]
            if has_links:
                links[indices] = partition[:, 0] + np.int64(each.first_node)
        return costs, links

    def _children(self, contexts: slice) -> tuple[slice, Ids]:
        bounds = self.trie.read(self.level - 1, CHILD, contexts.start, contexts.stop + 1)
        return slice(int(bounds[0]), int(bounds[-1])), parents_of(bounds)


def _windows_of(nodes: Array, window_starts: Ints) -> Array:
    return np.searchsorted(window_starts[1:], nodes, side="right").astype(np.int32)
