"""Running a trained network: in full precision, and with a plain error if memory runs out."""

import contextlib
import functools
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import torch

from nextword.core.errors import NotEnoughMemoryError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# PyTorch has an exception class only for a GPU's allocator. Its other failures differ only in text.
_OUT_OF_MEMORY = re.compile(
    "out of memory|allocate memory|not enough memory|bad.alloc|ALLOC_?(ATION_)?FAILED"
    "|could not (create|execute) a primitive$"
)
_ADVICE = "Close other programs, or use a smaller model or another --device."


class _FullPrecision:
    """Stops PyTorch from rounding float32 products to TF32 or bfloat16, as cuDNN does by default.

    The settings are global, so the first thread to enter changes them and the last restores them.
    """

    def __init__(self) -> None:
        backends: Any = torch.backends
        cuda, cpu = backends.cudnn, backends.mkldnn
        # Parents come first. A setting that inherits its value is left alone, so it still inherits.
        self._settings = backends, cuda, cuda.rnn, backends.cuda.matmul, cpu.rnn, cpu.matmul
        self._changed: list[tuple[Any, str]] = []
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                for setting in self._settings:
                    if (before := setting.fp32_precision) != "ieee":
                        self._changed.append((setting, before))
                        setting.fp32_precision = "ieee"
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._changed and not self._users:
                setting, before = self._changed.pop()
                setting.fp32_precision = before


_FULL_PRECISION = _FullPrecision()


def inference(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate every function that computes with a trained network."""

    @functools.wraps(function)
    def run(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        with reporting_memory(), _FULL_PRECISION, torch.inference_mode():
            return function(*arguments, **keywords)

    return run


@contextlib.contextmanager
def reporting_memory(advice: str = _ADVICE) -> Iterator[None]:
    """Turn a failure to allocate memory into an error that gives this advice."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (is_memory or _OUT_OF_MEMORY.search(str(error))):
            raise
        raise NotEnoughMemoryError(f"There is not enough memory. {advice}") from error
