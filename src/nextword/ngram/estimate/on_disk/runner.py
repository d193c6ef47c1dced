"""The task runner, and the on-disk trie that its stages share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from nextword.cluster.scratch import ChunkedArray, ScratchFolder
from nextword.core.arrays import Array, Ints
from nextword.core.parallel import Item, Result, Workers
from nextword.core.progress import track

USUAL_ITEMS = 1 << 19
"""A task is fastest at about this size, where much of its data stays in the cache."""
_ITEMS_PER_PARTITION = 1 << 14
_FEWEST_ITEMS, _TASKS_PER_THREAD = 1 << 12, 4


@dataclass(frozen=True)
class TaskRunner:
    workers: Workers
    threads: int
    scratch: ScratchFolder
    task_bytes: int
    """One task may use this much memory."""

    def task_size(self, total: int, item_bytes: float) -> int:
        """Return the items per task. It grows with the job, to limit the shuffle's partitions."""
        usual = max(USUAL_ITEMS, math.isqrt(_ITEMS_PER_PARTITION * total))
        fair_share = max(total // (_TASKS_PER_THREAD * self.threads), _FEWEST_ITEMS)
        return min(usual, fair_share, int(self.task_bytes / item_bytes))

    def map(
        self, description: str, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        return track(self.workers.map(function, items), description, len(items))


@dataclass(frozen=True)
class FileTrie:
    """A trie with a column for each field of each level. PROB holds counts until it is smoothed."""

    sizes: list[int]
    columns: list[dict[int, ChunkedArray]]
    tallies: Ints
    kept: list[ChunkedArray]
    """With pruning, each level has a mask of the n-grams to keep."""

    def read(self, level: int, field: int, start: int, stop: int) -> Array:
        return self.columns[level][field][start:stop]

    def discard(self, level: int) -> None:
        for column in self.columns[level].values():
            column.delete()
