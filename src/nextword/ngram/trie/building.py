"""Building a trie from lists of n-grams in any order.

The input has a matrix for each level. A row holds an n-gram's ids, cost and backoff cost.
Pruned models may lack an n-gram's prefix or suffix. Those are filled in with the probability that
the backoff rule gives them, which changes no score.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from nextword.core.arrays import Ids, Ints, offsets_of
from nextword.core.parallel import ordered_map, slices
from nextword.core.progress import track
from nextword.ngram.trie.checking import DamagedTrieError
from nextword.ngram.trie.columns import ABSENT, BACKOFF, CHILD, PROB, WORD
from nextword.ngram.trie.count_codes import LARGEST_COUNT
from nextword.ngram.trie.packed import NEVER, Trie
from nextword.ngram.trie.sorting import rows_per_shard, sorted_order, split_into_shards
from nextword.ngram.trie.traversal import Batch, visit_ngrams

Result = TypeVar("Result")

_TO_FILL_IN = NEVER - 1  # This is a placeholder cost.


class _IrregularError(Exception):
    """An n-gram is repeated, or lacks its prefix, or a size was wrong."""


def build_trie(
    read_levels: Callable[[], Iterable[Ids]],
    likely_sizes: list[int],
    on_conflict: Callable[[Ids], None],
    threads: int | None,
) -> Trie:
    """The unigrams must be complete and in id order.

    Usually the sizes are right and nothing is missing, and one level is held at a time. If not,
    the levels are read again. Of an n-gram's rows, the first counts. If others have different
    values, `on_conflict` gets the ids of some such n-grams.
    """
    with contextlib.suppress(_IrregularError, DamagedTrieError, MemoryError):
        if max(likely_sizes) <= LARGEST_COUNT:
            return _build(iter(read_levels()), likely_sizes, threads)
    levels = _regularised(list(read_levels()), on_conflict, threads)
    return _build(iter(levels), list(map(len, levels)), threads)


def _build(levels: Iterator[Ids], sizes: list[int], threads: int | None) -> Trie:
    trie = Trie(sizes)

    def store(level: int, start: int, rows: Ids) -> tuple[int, Ints]:
        """Write sorted rows. Returns their first parent, and how many children each one has."""
        *context, words, costs, backoffs = np.ascontiguousarray(rows.T)
        trie.write(level, WORD, start, words)
        trie.write(level, PROB, start, costs)
        trie.write(level, BACKOFF, start, backoffs)
        if not context:
            return 0, np.empty(0, np.int64)
        parents = context[0].astype(np.int64)
        for lower in range(1, level):
            parents = trie.find(lower, parents, context[lower])
        repeats = (parents[1:] == parents[:-1]) & (words[1:] == words[:-1])
        if parents.min() == ABSENT or repeats.any():
            raise _IrregularError
        return parents[0], np.bincount(parents - parents[0])

    def fill_in(batch: Batch) -> None:
        level, nodes = batch.level, batch.nodes
        costs = trie.read(level, PROB, nodes.start, nodes.stop)
        if (wanted := costs == _TO_FILL_IN).any():
            backoffs = trie.read(level - 1, BACKOFF, batch.contexts.start, batch.contexts.stop)
            backed_off = backoffs[batch.parents] + trie.gather(level - 1, PROB, batch.suffixes)
            trie.write(level, PROB, nodes.start, np.where(wanted, backed_off.clip(0, NEVER), costs))

    def next_level(level: int) -> Ids:
        rows = next(levels, None)
        if rows is None or len(rows) != sizes[level]:
            raise _IrregularError
        return rows

    store(0, 0, next_level(0))
    for level in range(1, trie.order):
        stored = _map_sorted(partial(store, level), next_level(level), sizes[0], threads)
        linked = total = 0
        for first, counts in stored:  # A parent's children may span shards.
            trie.write(level - 1, CHILD, linked, np.full(first + 1 - linked, total))
            trie.write(level - 1, CHILD, first + 1, total + offsets_of(counts)[1:-1])
            linked, total = first + len(counts), total + counts.sum()
        trie.write(level - 1, CHILD, linked, np.full(sizes[level - 1] + 1 - linked, total))
    if next(levels, None) is not None:
        raise _IrregularError
    visit_ngrams(trie, fill_in, "Checking", threads)
    return trie


def _map_sorted(
    function: Callable[[int, Ids], Result], rows: Ids, vocabulary_size: int, threads: int | None
) -> Iterator[Result]:
    """Call a function with each sorted shard of the rows, and with where that shard starts."""
    width = rows.shape[1] - 2

    def count_first_words(part: slice) -> Ints:
        return np.bincount(rows[part, 0], minlength=vocabulary_size)

    def sort(shard: int) -> Result:
        chosen = rows.take(shards[shard], axis=0)
        ranking = sorted_order(chosen, width, vocabulary_size)
        return function(int(starts[shard]), chosen.take(ranking, axis=0))

    parts = slices(len(rows), max(1 << 20, vocabulary_size))
    counts = sum(ordered_map(count_first_words, parts, threads), np.zeros(vocabulary_size, int))
    shard_rows = rows_per_shard(vocabulary_size)
    shards = split_into_shards(rows.reshape(-1), width + 2, counts, shard_rows, threads)
    starts = offsets_of(np.array(list(map(len, shards)), int))
    results = ordered_map(sort, range(len(shards)), threads)
    return track(results, f"Sorting {width}-grams", len(shards))


def _regularised(
    levels: list[Ids], on_conflict: Callable[[Ids], None], threads: int | None
) -> list[Ids]:
    """Remove duplicates, and add a placeholder row for each missing prefix and suffix."""
    levels, without_repeats = list(levels), partial(_without_repeats, on_conflict)
    for level in range(len(levels) - 1, 0, -1):
        parts = [levels[level]]
        if level + 1 < len(levels):
            for first_word in (0, 1):
                needed = levels[level + 1][:, first_word : first_word + level + 3].copy()
                needed[:, -2:] = _TO_FILL_IN, 0
                parts.append(needed)
        distinct = _map_sorted(without_repeats, np.concatenate(parts), len(levels[0]), threads)
        levels[level] = np.concatenate([parts[0][:0], *distinct])
    return levels


def _without_repeats(on_conflict: Callable[[Ids], None], _: int, rows: Ids) -> Ids:
    """The sort is stable, so a given row comes before any placeholder for it."""
    later, earlier = rows[1:], rows[:-1]
    repeats = (later[:, :-2] == earlier[:, :-2]).all(axis=1)
    differs = (later[:, -2:] != earlier[:, -2:]).any(axis=1)
    conflicts = repeats & (later[:, -2] != _TO_FILL_IN) & differs
    if conflicts.any():
        on_conflict(later[conflicts.argmax(), :-2].copy())
    return rows.compress(np.concatenate([[True], ~repeats]), axis=0)
