"""Optional dependencies, and importing the modules that need them."""

import functools
import pkgutil
import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nextword.core.errors import NextwordError

# The modules and folders that are imported by name, and need a package from an extra.
_NEEDS = {
    "neural.lm.gradients": ("neural", "torch"),
    "neural.runtime.export": ("neural", "onnxscript"),
    "neural.runtime.on_onnx": ("onnx", "onnxruntime"),
    "neural.runtime.on_torch": ("neural", "torch"),
    "neural.pretrained.model": ("pretrained", "transformers"),
    "plots": ("plot", "matplotlib"),
    "vectors.wordnet": ("wordnet", "nltk"),
    "web": ("web", "fastapi"),
}


class MissingExtraError(NextwordError):
    pass


def require_extra(extra: str, package: str) -> None:
    if find_spec(package) is None:
        raise MissingExtraError(
            f"This needs the package {package}, which comes with nextword's {extra} extra. "
            f"Install it with: {install_command(extra)}"
        )


def install_command(extra: str) -> str:
    """It names the extra's packages, since a registry's `nextword` may be a stranger's."""
    has_pip = find_spec("pip") is not None
    installer = "{} -m pip install" if has_pip else "uv pip install --python {}"
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return " ".join([installer.format(python), *(f'"{each}"' for each in _packages_of(extra))])


def _packages_of(extra: str) -> Iterator[str]:
    from importlib.metadata import requires

    for requirement in requires("nextword") or ():
        package, _, marker = requirement.partition(";")
        if re.search(rf"extra == .{extra}\b", marker):
            yield package.strip()


def extra_for(name: str) -> tuple[str, str] | None:
    """The extra that a module of this package needs, and a package that comes with it."""
    module = name.partition(":")[0]
    if module.endswith(".options"):
        return None
    return _NEEDS.get(module) or _NEEDS.get(module.partition(".")[0])


@functools.cache
def public_modules() -> dict[str, str]:
    """The module of each public name, as the package's `__init__.pyi` lists them."""
    stub = (Path(__file__).parents[1] / "__init__.pyi").read_text("utf-8")
    return {name: module for module, name in re.findall(r"from nextword\.(\S+) import (\w+)", stub)}


def import_name(name: str) -> Any:
    """Import `module:attribute` from this package, or say which extra to install for it."""
    if needed := extra_for(name):
        require_extra(*needed)
    return pkgutil.resolve_name(f"nextword.{name}")
