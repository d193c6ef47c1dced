"""Running a network on PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nextword.core.arrays import Array
from nextword.core.parallel import Item, Result, ordered_map
from nextword.neural.devices import MOST_USEFUL_CORES, choose_device, using_threads
from nextword.neural.network import Network
from nextword.neural.runtime.inference import inference, reporting_memory
from nextword.neural.runtime.runner import Held, Runner


class TorchRunner(Runner):
    reads_whole_targets = True

    def __init__(self, network: Network[Any]) -> None:
        self.network = network

    @inference
    def run(self, entry_point: str, *inputs: Array | Held) -> list[Held]:
        network = self.network
        tensors = (
            network.tensor(each) if isinstance(each, np.ndarray) else each for each in inputs
        )
        outputs: list[Tensor] = getattr(network, entry_point)(*tensors)
        # NumPy indexes small arrays faster than PyTorch, but it has no bfloat16.
        return [
            each.numpy() if each.is_cpu and each.dtype != torch.bfloat16 else each
            for each in outputs
        ]

    def fetch(self, output: Held) -> Array:
        return output if isinstance(output, np.ndarray) else output.numpy(force=True)

    def use_device(self, name: str | None) -> None:
        with reporting_memory():
            self.network.to(choose_device(name))

    def using_threads(self, threads: int | None) -> AbstractContextManager[None]:
        return using_threads(threads)

    def map(self, function: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        """If there are enough batches, one core for each is faster than shared products."""
        cores = min(torch.get_num_threads(), MOST_USEFUL_CORES)
        workers = cores if self.network.bias.is_cpu and len(batches) >= cores else 1
        with using_threads(torch.get_num_threads() // workers):
            yield from ordered_map(function, batches, workers)
