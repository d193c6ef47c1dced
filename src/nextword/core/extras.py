"""Optional dependencies."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from nextword.core.errors import NextwordError


class MissingExtraError(NextwordError):
    pass


def require_extra(extra: str, package: str) -> None:
    if find_spec(package) is None:
        raise MissingExtraError(
            f"This needs the package {package}, which comes with nextword's {extra} extra. "
            f'Install it with: pip install "nextword[{extra}]"'
        )


def import_part(name: str) -> ModuleType:
    """A module of this package, once the extra that it needs is known to be there."""
    if name.startswith("neural.") and not name.endswith(".options"):
        require_extra("neural", "torch")
    return import_module(f"nextword.{name}")
