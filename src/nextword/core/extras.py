"""Optional dependencies."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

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
    return None if name.endswith(".options") else _NEEDS.get(name.partition(".")[0])


def import_part(name: str) -> ModuleType:
    """A module of this package, once the extra that it needs is known to be there."""
    if needed := extra_for(name):
        require_extra(*needed)
    return import_module(f"nextword.{name}")
