"""Train language models on your own text, on your own machine."""

import re
from pathlib import Path
from typing import Any

from nextword.core.extras import extra_for, import_name

# Each name is imported on first use, so that `nextword --help` does not wait for NumPy and Numba.
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_EXPORTS = {
    name: module for module, name in re.findall(r"from nextword\.(\S+) import (\w+)", _STUB)
}
__all__ = [name for name, module in _EXPORTS.items() if not (extra_for(module) or name[0] == "_")]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'nextword' has no attribute {name!r}")
    return import_name(f"{_EXPORTS[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
