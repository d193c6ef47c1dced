"""The rank of this process among those that `torchrun` started."""

import os
from typing import NamedTuple


class Rank(NamedTuple):
    number: int = 0
    total: int = 1
    local_number: int = 0  # This is the rank among the processes on this machine.
    local_total: int = 1

    @property
    def is_leader(self) -> bool:
        """Whether this is rank 0, which plans the run, reports progress and writes the files."""
        return self.number == 0


def current_rank() -> Rank:
    names = "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"
    values = [os.environ.get(name, "") for name in names]
    return Rank(*map(int, values)) if all(map(str.isdecimal, values)) else Rank()
