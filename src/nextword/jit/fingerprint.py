"""Hashes that change whenever a kernel's machine code could change."""

import functools
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import xxhash

_LIBRARIES = "builtins", "llvmlite", "math", "numba", "numpy"


@functools.cache
def folder_fingerprint(folder: str) -> str:
    """A hash of the Python files under a folder, which is given relative to this one."""
    paths = sorted((Path(__file__).parent / folder).rglob("*.py"))
    return xxhash.xxh3_64_hexdigest(b"".join(map(Path.read_bytes, paths)))


@functools.cache
def function_fingerprint(function: Any) -> str:
    """A hash of a function, and of every function and constant that Numba compiles into it.

    The files of `jit` are always included, since they define operators that no kernel names.
    """
    parts = [folder_fingerprint("."), *_describe(function, (), set())]
    return xxhash.xxh3_64_hexdigest("\0".join(parts).encode(errors="backslashreplace"))


def _describe(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """Yield strings that identify a value. Of a module or class, only the `names` are included."""
    value = getattr(value, "__wrapped__", value)
    yield str(getattr(value, "__name__", ""))  # A library's function or type is known by its name.
    if isinstance(value, ModuleType | type):
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if module.partition(".")[0] not in _LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            yield repr(getattr(value, "_fields", ()))
            for name in filter(vars(value).__contains__, names):
                yield from _describe(vars(value)[name], names, seen)
    elif inspect.isfunction(value):
        if value.__module__.partition(".")[0] not in _LIBRARIES and value not in seen:
            seen.add(value)
            names = tuple(_names_in(value.__code__))
            used = [value.__globals__[name] for name in names if name in value.__globals__]
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _describe(
                (value.__code__, value.__defaults__, *used, *enclosed), names, seen
            )
    elif isinstance(value, CodeType):
        yield from _describe((value.co_code, value.co_names, value.co_consts), names, seen)
    elif isinstance(value, tuple):
        yield f"{len(value)} items"
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {xxhash.xxh3_64_hexdigest(value.tobytes())}"
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
        yield repr(value)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # It is an inner function or a comprehension.
            yield from _names_in(constant)
