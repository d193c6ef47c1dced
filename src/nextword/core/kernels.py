"""The decorators that turn Python functions into cached machine code.

Kernels release the GIL, so that a thread pool can run them, and allocate nothing: callers pass the
output arrays. That frees their inner loops from reference counting. They check no bounds and
ignore Ctrl-C, so give them validated input in pieces of at most about 100 ms.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core.caching import FunctionCache

from nextword.core.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

CHECK_BOUNDS = bool(numba.config.BOUNDSCHECK)
_FLAGS = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, for calls from Python or from other kernels."""
    dispatcher = numba.njit(**_FLAGS)(function)
    if not numba.config.DISABLE_JIT:
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every run
            dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile into the kernels that call it. Python cannot call a helper."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_FLAGS)(function))


def bound(
    function: Callable[..., Result], first: tuple[Any, ...], rest_like: tuple[Any, ...]
) -> Callable[..., Result]:
    """A kernel with its first arguments given, for calls so short that finding their types counts.

    Nothing checks the other arguments: they must be of just the types in `rest_like`.
    """
    types = tuple(map(numba.typeof, (*first, *rest_like)))
    return functools.partial(cast(Any, function).compile(types), *first)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made quicker to load and aware of what a kernel takes from other files."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports the whole compiler, which doubles the start-up time.
        try:
            compiled = self._load_overload(sig, target_context)
        except Exception:  # a damaged cache entry is only a miss
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compilation()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next run time, no more
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), CHECK_BOUNDS, _fingerprint(self._py_func))


@functools.cache
def _announce_compilation() -> None:
    log.warning("Compiling for this machine. That takes some seconds, on the first run only.")


@functools.cache
def _fingerprint(function: Any) -> str:
    """A hash of the source of a function, and of the helpers and constants compiled into it."""
    parts = [_file_hash(inspect.getfile(function)), _file_hash(__file__)]
    for name in function.__code__.co_names:
        used = function.__globals__.get(name)
        if isinstance(used, int | float):
            parts.append(repr(used))
        elif inspect.isfunction(inner := getattr(used, "__wrapped__", None)):
            parts.append(_fingerprint(inner))
    return xxhash.xxh3_64_hexdigest(" ".join(parts).encode())


@functools.cache
def _file_hash(path: str) -> str:
    return xxhash.xxh3_64_hexdigest(Path(path).read_bytes())
