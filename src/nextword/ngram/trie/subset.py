"""Copying n-grams into a new trie, all or only some of them, a run of records at a time."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from nextword.cluster.scratch import ChunkedArray
from nextword.core.arrays import Array, Bytes, offsets_of
from nextword.core.parallel import Workers, slices
from nextword.core.progress import track
from nextword.ngram.trie.columns import BACKOFF, CHILD, PROB, WORD
from nextword.ngram.trie.packed import MARGIN, Trie, packed
from nextword.storage.growing import GrowingArray

Masks = Sequence[Array | ChunkedArray]

_NODES_PER_RUN = 1 << 17
_END_OF_LEVEL = slice(0, 0)  # This is the extra record that ends the last child range.


class Levels(Protocol):
    """A trie, in memory or in files."""

    @property
    def sizes(self) -> list[int]: ...

    def read(self, level: int, field: int, start: int, stop: int) -> Array: ...


def split_level(levels: Levels, level: int, size: int) -> list[slice]:
    """Split a level into runs of about `size` nodes plus children. Siblings stay together."""

    def weight_before(node: int) -> int:
        return node + _first_child(levels, level, node)

    count, cuts = levels.sizes[level], [0]
    while cuts[-1] < count:
        wanted, candidates = weight_before(cuts[-1]) + size, range(min(count, cuts[-1] + size))
        cuts.append(bisect.bisect(candidates, wanted, cuts[-1] + 1, key=weight_before))
    return [slice(*pair) for pair in pairwise(cuts)]


class _Run(NamedTuple):
    level: int
    nodes: slice
    first_child: int = 0
    """This is an index in the new trie."""


def subset(
    source: Levels,
    kept: Masks,
    workers: Workers,
    records: GrowingArray | None = None,
    run_size: int | None = None,
    discard: Callable[[int], None] = lambda level: None,
) -> Trie:
    """Copy the n-grams selected by `kept`, a mask per level, or all if it is empty.

    A kept n-gram's prefix and suffix must be kept too. The result grows in `records`. `discard`
    may free each level that has been copied.
    """
    order, run_size = len(kept or source.sizes), run_size or _NODES_PER_RUN
    new_ids = offsets_of(kept[0][:]).astype(np.int32) if kept else None
    sizes = [source.sizes[0] if new_ids is None else int(new_ids[-1])]
    runs: list[_Run] = []
    for level in range(order - 1):
        parts = split_level(source, level, run_size)
        count = partial(_kept_children, source, kept, level)
        *starts, total = 0, *accumulate((workers.map if kept else map)(count, parts))
        runs += map(partial(_Run, level), [*parts, _END_OF_LEVEL], [*starts, total])
        sizes.append(total)
    parts = [*slices(source.sizes[order - 1], run_size), _END_OF_LEVEL]
    runs += map(partial(_Run, order - 1), parts)

    records = records or GrowingArray(np.uint8, 16 * sum(sizes))
    records.extend(np.zeros(MARGIN, np.uint8))
    pieces = track(workers.map(_Packer(source, kept, sizes, new_ids), runs), "Packing", len(runs))
    for piece, run in zip(pieces, runs, strict=True):
        records.extend(piece)
        if run.nodes == _END_OF_LEVEL:
            discard(run.level)
    records.extend(np.zeros(MARGIN, np.uint8))
    return Trie(sizes, records.array())


def _kept_children(source: Levels, kept: Masks, level: int, nodes: slice) -> int:
    start, stop = (_first_child(source, level, node) for node in (nodes.start, nodes.stop))
    return int(np.count_nonzero(kept[level + 1][start:stop])) if kept else stop - start


def _first_child(levels: Levels, level: int, node: int) -> int:
    return int(levels.read(level, CHILD, node, node + 1)[0])


@dataclass(frozen=True)
class _Packer:
    source: Levels
    kept: Masks
    sizes: list[int]
    new_ids: Array | None

    def __call__(self, run: _Run) -> Bytes:
        level, nodes, kept = run.level, run.nodes, self.kept
        if nodes == _END_OF_LEVEL:
            return packed(self.sizes, level, {CHILD: np.array([run.first_child])}, 1)
        has_children = level + 1 < len(self.sizes)
        names = (WORD, PROB, BACKOFF) if has_children else (WORD, PROB)
        fields = {name: self.source.read(level, name, nodes.start, nodes.stop) for name in names}
        if has_children:
            bounds = self.source.read(level, CHILD, nodes.start, nodes.stop + 1)
            offsets = bounds[:-1] - bounds[0]
            if kept:
                offsets = offsets_of(kept[level + 1][bounds[0] : bounds[-1]]).take(offsets)
            fields[CHILD] = offsets + run.first_child
        if kept and self.new_ids is not None:
            chosen = np.flatnonzero(kept[level][nodes])
            fields = {name: values.take(chosen) for name, values in fields.items()}
            fields[WORD] = self.new_ids.take(fields[WORD])
        return packed(self.sizes, level, fields, len(fields[WORD]))
