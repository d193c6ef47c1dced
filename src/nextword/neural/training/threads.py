"""Using only the cores that other programs leave free.

PyTorch's threads wait for each other at every operation. So one that has to share its core holds up
all the others, and training is faster without it.
"""

import os
import time

import psutil
import torch

from nextword.core.parallel import thread_count

_SECONDS_PER_CHECK = 0.4
_TOLERATED_LOAD = 0.4  # Other programs may use this much of a core before they are given it.


class ThreadCount:
    def __init__(self, most: int, adapts: bool) -> None:
        self._most, self._adapts = most, adapts and most > 1
        self._checked, self._others_seconds = time.monotonic(), _others_seconds()

    def adapt(self) -> None:
        if self._adapts and (passed := time.monotonic() - self._checked) > _SECONDS_PER_CHECK:
            before, self._others_seconds = self._others_seconds, _others_seconds()
            self._checked += passed
            free = thread_count(None) - (self._others_seconds - before) / passed
            torch.set_num_threads(min(max(int(free + _TOLERATED_LOAD), 1), self._most))


def _others_seconds() -> float:
    """The processor time that other programs have used on the cores that this one may use."""
    cores = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cores))
    ours = [times for index, times in enumerate(cores) if index in allowed]
    return float(
        sum(each.user + each.system + getattr(each, "nice", 0) for each in ours)
        - time.process_time()
    )
