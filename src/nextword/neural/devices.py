"""Where a network runs, and at what precision it trains."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import torch

from nextword.core.errors import NextwordError
from nextword.core.parallel import ordered_map, thread_count
from nextword.core.progress import track
from nextword.core.ranks import current_rank
from nextword.neural.torch_internals import cpu_has_bfloat16

Batch = TypeVar("Batch")
Result = TypeVar("Result")

# These are floating-point operations per second in training. They only size the default model, so
# they are round guesses, not timings: the same command should always build the same model.
_SPEED_OF_A_CORE = {torch.float32: 7e10, torch.bfloat16: 1.6e11}
_SPEED_OF_A_GPU = {"cuda": 4e12, "mps": 5e11}
_MOST_USEFUL_CORES = 8
_NARROWEST_BFLOAT16 = 128


def choose_device(name: str | None) -> torch.device:
    available = ["cpu"]
    if name != "cpu":
        available += ["mps"] * torch.backends.mps.is_available()
        available += [f"cuda:{index}" for index in reversed(range(torch.cuda.device_count()))]
    chosen = name or available[-1].partition(":")[0]
    if chosen == "cuda":  # Under torchrun, each process uses the GPU of its local rank.
        chosen = f"cuda:{current_rank().local_number}"
    if chosen not in available:
        raise NextwordError(
            f"PyTorch finds no --device {name or chosen} here. Choose from: {', '.join(available)}."
        )
    return torch.device(chosen)


def training_dtype(device: torch.device, hidden: int = _NARROWEST_BFLOAT16) -> torch.dtype:
    """The type for matrix products: bfloat16 where that is faster. The weights stay in float32."""
    if hidden < _NARROWEST_BFLOAT16:
        return torch.float32
    if device.type == "cuda":
        is_native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        is_native = device.type == "cpu" and cpu_has_bfloat16()
    return torch.bfloat16 if is_native else torch.float32


def likely_speed(device: torch.device, threads: int | None) -> float:
    cores = min(thread_count(threads), _MOST_USEFUL_CORES)
    return _SPEED_OF_A_GPU.get(device.type, cores * _SPEED_OF_A_CORE[training_dtype(device)])


@contextlib.contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Set PyTorch's thread count, which is global, and restore it afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def map_batches(
    function: Callable[[Batch], Result], batches: list[Batch], device: torch.device
) -> list[Result]:
    """Map over batches. If there are enough, one core per batch is faster than shared products."""
    cores = min(torch.get_num_threads(), _MOST_USEFUL_CORES)
    workers = cores if device.type == "cpu" and len(batches) >= cores else 1
    with using_threads(torch.get_num_threads() // workers):
        results = ordered_map(function, batches, workers)
        return list(track(results, "Working", len(batches)) if len(batches) > 1 else results)


def reseed(device: torch.device, seed: int) -> None:
    """Seed the CPU and this device only, which is faster than `torch.manual_seed`."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)
