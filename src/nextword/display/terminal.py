"""Plain text for a terminal. The user's text must never act as control codes."""

from typing import Any


class Printable:
    """A result that a notebook shows as `print` would."""

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


def visible(token: str) -> str:
    """The token, quoted if it has unprintable characters or leading or trailing white space."""
    return token if token.isprintable() and token == token.strip() else repr(token)


def as_typed(argument: str) -> str:
    """Decode an argument or a file name, which Python leaves undecoded in an ASCII locale."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")
