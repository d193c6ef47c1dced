"""Copying n-grams into a new trie, all or only some of them, a run of records at a time."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from nextword.core.arrays import Array, Bytes, GrowingArray, offsets_of
from nextword.core.parallel import Workers, slices
from nextword.core.progress import track
from nextword.core.scratch import Column
from nextword.ngram.trie import BACKOFF, CHILD, MARGIN, PROB, WORD, Trie, packed

_NODES_PER_RUN = 1 << 17


class Levels(Protocol):
    """A trie, in memory or in files."""

    @property
    def sizes(self) -> list[int]: ...

    def read(self, level: int, field: int, start: int, stop: int) -> Array: ...


def families(levels: Levels, level: int, size: int) -> list[slice]:
    """Runs of nodes that, with their children, come to about `size`. Siblings are never parted."""

    def weight_before(node: int) -> int:
        return node + int(levels.read(level, CHILD, node, node + 1)[0])

    count, cuts = levels.sizes[level], [0]
    while cuts[-1] < count:
        wanted, candidates = weight_before(cuts[-1]) + size, range(min(count, cuts[-1] + size))
        cuts.append(bisect.bisect(candidates, wanted, cuts[-1] + 1, key=weight_before))
    return [slice(*pair) for pair in pairwise(cuts)]


class _Run(NamedTuple):
    level: int
    nodes: slice
    first_child: int = 0
    """In the new trie."""


def subset(
    source: Levels,
    kept: Sequence[Array | Column] | None,
    workers: Workers,
    records: GrowingArray | None = None,
    run_size: int | None = None,
) -> Trie:
    """`kept` has a mask for each level wanted. With an n-gram, its prefix and suffix must stay.

    The result grows in `records`.
    """
    order, run_size = len(kept or source.sizes), run_size or _NODES_PER_RUN
    runs = [
        _Run(level, nodes)
        for level in range(order - 1)
        for nodes in families(source, level, run_size)
    ]
    counts = list(workers.map(_Counter(source, kept), runs))
    sizes, placed = [int(np.count_nonzero(kept[0][:])) if kept else source.sizes[0]], []
    for level in range(order - 1):
        own = [(run, count) for run, count in zip(runs, counts, strict=True) if run.level == level]
        starts = [0, *accumulate(count for _, count in own)]
        placed += [
            _Run(level, run.nodes, start) for (run, _), start in zip(own, starts, strict=False)
        ]
        placed.append(_Run(level, _END_OF_LEVEL, starts[-1]))
        sizes.append(starts[-1])
    placed += [
        _Run(order - 1, nodes)
        for nodes in (*slices(source.sizes[order - 1], run_size), _END_OF_LEVEL)
    ]

    records = records or GrowingArray(np.uint8, 16 * sum(sizes))
    new_ids = offsets_of(kept[0][:]).astype(np.int32) if kept else None
    records.extend(np.zeros(MARGIN, np.uint8))
    pieces = workers.map(_Packer(source, kept, sizes, new_ids), placed)
    for piece in track(pieces, "Packing", len(placed)):
        records.extend(piece)
    records.extend(np.zeros(MARGIN, np.uint8))
    return Trie(sizes, records.array())


_END_OF_LEVEL = slice(0, 0)  # the record that ends the last node's children


@dataclass(frozen=True)
class _Counter:
    source: Levels
    kept: Sequence[Array | Column] | None

    def __call__(self, run: _Run) -> int:
        """How many of a run's children stay."""
        ends = run.nodes.start, run.nodes.stop
        start, stop = (int(self.source.read(run.level, CHILD, end, end + 1)[0]) for end in ends)
        return (
            int(np.count_nonzero(self.kept[run.level + 1][start:stop]))
            if self.kept
            else stop - start
        )


@dataclass(frozen=True)
class _Packer:
    source: Levels
    kept: Sequence[Array | Column] | None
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
            places = bounds[:-1] - bounds[0]
            if kept:
                places = offsets_of(kept[level + 1][bounds[0] : bounds[-1]]).take(places)
            fields[CHILD] = places + run.first_child
        if kept and self.new_ids is not None:
            chosen = np.flatnonzero(kept[level][nodes])
            fields = {name: values.take(chosen) for name, values in fields.items()}
            fields[WORD] = self.new_ids.take(fields[WORD])
        return packed(self.sizes, level, fields, len(fields[WORD]))
