"""Every use of Numba's private interfaces. If one is missing, the public interface is used."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import numba

from nextword.core.progress import log
from nextword.jit.fingerprint import folder_fingerprint, function_fingerprint


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"numba.core.{name}")
    except (ImportError, AttributeError):
        return None


_CACHE_METHODS = "_load_overload", "_index_key"
_CAN_EXTEND_CACHE = all(_find(f"caching:FunctionCache.{name}") for name in _CACHE_METHODS)
_Cache: Any = _find("caching:FunctionCache") if _CAN_EXTEND_CACHE else object


def supported(**flags: bool) -> dict[str, bool]:
    """Keep only the undocumented flags that this version of Numba knows. They only affect speed."""
    return {name: value for name, value in flags.items() if _find(f"cpu:CPUTargetOptions.{name}")}


def cached(function: Callable[..., Any], flags: dict[str, Any]) -> Any:
    """Compile with a cache on disk that notices changes in other files, as Numba's own does not."""
    dispatcher = numba.njit(**flags)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable, so every run compiles.
        if _CAN_EXTEND_CACHE and hasattr(dispatcher, "_cache"):
            dispatcher._cache = _KernelCache(function)
        else:  # Numba names its cache files after the function, so a new name is a new cache.
            function.__qualname__ += f"_{folder_fingerprint('..')}_{numba.config.BOUNDSCHECK}"
            return numba.njit(cache=True, **flags)(function)
    return dispatcher


class _KernelCache(_Cache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports the whole compiler, which slows every start-up.
        try:
            compiled = self._load_overload(sig, target_context)
        except Exception:  # A damaged entry is treated as a miss.
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compilation()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # On a full disk, the next run just compiles again.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        extra = bool(numba.config.BOUNDSCHECK), function_fingerprint(self._function)
        return *super()._index_key(sig, codegen), *extra


@functools.cache
def _announce_compilation() -> None:
    log.warning("Compiling for this machine. That takes some seconds, on the first run only.")
