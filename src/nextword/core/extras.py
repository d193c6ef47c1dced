"""Optional dependencies, and importing the modules that need them."""

import pkgutil
from importlib.util import find_spec
from typing import Any

from nextword.core.errors import NextwordError

_NEEDS = {"neural": ("neural", "torch"), "plots": ("plot", "matplotlib"), "web": ("web", "fastapi")}


class MissingExtraError(NextwordError):
    pass


def require_extra(extra: str, package: str) -> None:
    if find_spec(package) is None:
        raise MissingExtraError(
            f"This needs the package {package}, which comes with nextword's {extra} extra. "
            f'Install it with: pip install "nextword[{extra}]"'
        )


def extra_for(name: str) -> tuple[str, str] | None:
    """The extra that a module of this package needs, and a package that comes with it."""
    module = name.partition(":")[0]
    is_light = module.endswith((".options", ".api"))
    return None if is_light else _NEEDS.get(module.partition(".")[0])


def import_name(name: str) -> Any:
    """Import `module:attribute` from this package, or say which extra to install for it."""
    if needed := extra_for(name):
        require_extra(*needed)
    return pkgutil.resolve_name(f"nextword.{name}")
