"""Plain text for a terminal. The user's text must never act as control codes."""

from typing import Any


class Printable:
    """A result that a notebook shows as `print` would."""

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


def visible(token: str) -> str:
    """Quoted, if it would otherwise be unseen or act on the terminal."""
    return token if token.isprintable() and token == token.strip() else repr(token)


def as_typed(argument: str) -> str:
    """An argument or a file's name, which Python leaves undecoded in an ASCII locale."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def piece_label(token: str) -> str:
    """For an axis, without the mark that a subword piece has in place of a space."""
    return visible(token.removeprefix("▁") or token)
