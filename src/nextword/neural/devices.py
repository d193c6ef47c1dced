"""Where a network runs, and at what precision it trains."""

import contextlib
from collections.abc import Iterator

import torch

from nextword.core.errors import NextwordError
from nextword.core.parallel import thread_count
from nextword.core.progress import log
from nextword.core.ranks import current_rank
from nextword.neural.torch_internals import cpu_has_bfloat16

# These are floating-point operations per second in training. They only size the default model, so
# they are round guesses, not timings: the same command should always build the same model.
_SPEED_OF_A_CORE = {torch.float32: 7e10, torch.bfloat16: 1.6e11}
_SPEED_OF_A_GPU = {"cuda": 4e12, "mps": 5e11}
MOST_USEFUL_CORES = 8
_NARROWEST_BFLOAT16 = 128


def choose_device(name: str | None) -> torch.device:
    """The named device. The default is a CUDA GPU if it works, or else the CPU.

    MPS is never the default: it is not safe under threads, and compiles a graph for every shape.
    """
    if name == "cpu":
        return torch.device(name)
    rank = current_rank()  # Under torchrun, each process uses the GPU of its local rank.
    chosen = f"cuda:{rank.local_number}" if name in (None, "cuda") else name
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name is None and not gpus:
        return torch.device("cpu")
    available = ["cpu", *gpus, *["mps"] * torch.backends.mps.is_available()]
    if chosen not in available:
        raise NextwordError(
            f"PyTorch finds no --device {name or chosen} here. Choose from: {', '.join(available)}."
        )
    failure = _startup_failure(chosen)
    if failure is None:
        return torch.device(chosen)
    problem = f"PyTorch cannot start {chosen} ({failure})."
    if name is not None or rank.total > 1:  # All ranks must use the same kind of device.
        raise NextwordError(
            f"{problem} Check that the GPU is free, and that this PyTorch supports it and its "
            "driver; or give --device cpu."
        )
    log.warning(f"{problem} Using the CPU; --device cpu skips this check.")
    return torch.device("cpu")


def _startup_failure(device: str) -> str | None:
    """Run a tiny kernel, and return its error. PyTorch also counts GPUs that it cannot use."""
    try:
        torch.ones(1, device=device).add(1).item()
    except Exception as error:  # The class depends on the driver, the card and the build.
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return None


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
    cores = min(thread_count(threads), MOST_USEFUL_CORES)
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


def reseed(device: torch.device, seed: int) -> None:
    """Seed the CPU and this device only, which is faster than `torch.manual_seed`."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)
