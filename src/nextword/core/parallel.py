"""Running kernels on all cores. A pool lasts for one call, so a process can fork between calls."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain, islice
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(requested: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if requested:
        return requested
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """Like `map`, on a thread pool. The caller's thread reads the items, only a few ahead."""
    threads = thread_count(threads)
    items = iter(items)
    head = list(islice(items, 2 if threads > 1 else 0))
    if len(head) < 2:
        yield from map(function, chain(head, items))
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(head, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Workers(Protocol):
    """Where tasks run: on this machine's threads, or on a cluster."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in the order of the items. The function must be picklable."""


@dataclass(frozen=True)
class Threads:
    count: int | None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return ordered_map(function, items, self.count)


def for_each(
    function: Callable[[Item], object], items: Iterable[Item], threads: int | None
) -> None:
    deque(ordered_map(function, items, threads), maxlen=0)


def interruptibly(function: Callable[[], Result]) -> Result:
    """Make a long library call on another thread, so that this one can respond to Ctrl-C."""
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(function)
        while not wait([future], 0.1).done:  # On Windows, Ctrl-C does not end a wait.
            pass
        return future.result()
    finally:
        pool.shutdown(wait=False)


def slices(total: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, total)) for start in range(0, total, size))
