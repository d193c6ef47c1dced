"""Running an 8-bit network on ONNX Runtime."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import onnxruntime

from nextword.core.arrays import Array
from nextword.core.errors import NextwordError, NotEnoughMemoryError
from nextword.core.parallel import Item, Result, ordered_map
from nextword.neural.runtime.graphs import Graph
from nextword.neural.runtime.runner import Held, Runner

_THREADS: ContextVar[int | None] = ContextVar("threads", default=None)
_FATAL_ERRORS_ONLY = 4

onnxruntime.disable_telemetry_events()


class OnnxRunner(Runner):
    """Each call uses one core, and `map` uses the others. So no thread is left waiting busily."""

    reads_whole_targets = False  # ONNX's own recurrent operators have no 8-bit products.

    def __init__(self, graphs: dict[str, Any], weights: dict[str, Array]) -> None:
        self._graphs = {name: Graph.from_settings(graph) for name, graph in dict(graphs).items()}
        self._weights, self._lock = weights, threading.Lock()
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}

    def run(self, entry_point: str, *inputs: Array | Held) -> list[Held]:
        try:
            named = dict(zip(self._graphs[entry_point].inputs, inputs, strict=True))
            return list(self._session(entry_point).run(None, named))
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            if isinstance(error, MemoryError) or "alloc" in str(error):
                advice = "Close other programs, or use a smaller model."
                raise NotEnoughMemoryError(f"There is not enough memory. {advice}") from error
            raise NextwordError(
                f"ONNX Runtime cannot run this model ({str(error).strip()}). Upgrade onnxruntime, "
                "or convert the original model again."
            ) from error

    def _session(self, entry_point: str) -> onnxruntime.InferenceSession:
        """A session starts at its first use, because most commands need only some of them."""
        with self._lock:
            if entry_point not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1
                options.log_severity_level = _FATAL_ERRORS_ONLY
                options.enable_mem_pattern = False  # It would keep a plan for every input shape.
                model = self._graphs[entry_point].to_onnx(self._weights)
                self._sessions[entry_point] = onnxruntime.InferenceSession(
                    model, options, providers=["CPUExecutionProvider"], enable_fallback=False
                )
            return self._sessions[entry_point]

    def fetch(self, output: Array) -> Array:
        return output

    def use_device(self, name: str | None) -> None:
        if name not in (None, "cpu"):
            raise NextwordError(
                f"An 8-bit model runs only on the CPU. Leave out --device {name}, or use the "
                "model that this one was converted from."
            )

    @contextlib.contextmanager
    def using_threads(self, threads: int | None) -> Iterator[None]:
        before = _THREADS.set(threads)
        try:
            yield
        finally:
            _THREADS.reset(before)

    def map(self, function: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        return ordered_map(function, batches, _THREADS.get())
