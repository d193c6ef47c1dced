"""What a model needs from the library that computes with its network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from nextword.core.arrays import Array
from nextword.core.parallel import Item, Result

Held = Any
"""An array that stays on the runner's device. Index it as in NumPy, or pass it back to `run`."""


class Runner(ABC):
    """Calls the entry points of a trained network. Threads can share one."""

    reads_whole_targets: bool
    """Whether a translator's decoder takes many steps in one call. If not, it takes one."""

    @abstractmethod
    def run(self, entry_point: str, *inputs: Array | Held) -> list[Held]: ...

    @abstractmethod
    def fetch(self, output: Held) -> Array: ...

    def compute(self, entry_point: str, *inputs: Array | Held) -> list[Array]:
        """Like `run`, but return NumPy arrays."""
        return list(map(self.fetch, self.run(entry_point, *inputs)))

    @abstractmethod
    def use_device(self, name: str | None) -> None: ...

    @abstractmethod
    def using_threads(self, threads: int | None) -> AbstractContextManager[None]:
        """Limit the threads of the calls that are made inside this context."""

    @abstractmethod
    def map(self, function: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        """Map, in order, a function that uses this runner, with all the threads allowed."""
