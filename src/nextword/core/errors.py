"""The errors that a user can cause. Each message says what, where, and how to fix it."""

import difflib
from collections.abc import Iterable


class NextwordError(ValueError):
    """Bad input or a bad option. The command prints the message without a traceback."""


class FileAccessError(NextwordError, OSError):
    """A file cannot be opened, read or written."""


class NotEnoughMemoryError(NextwordError, MemoryError):
    """The machine or its GPU has too little memory for a neural network."""


class UnwritableError(NextwordError):
    """Another tool's format cannot hold this model."""


def excerpt(text: object, limit: int = 60) -> str:
    """The `repr` of a value, shortened for use in an error message."""
    quoted = repr(text[: limit + 1] if isinstance(text, str) else text)
    return quoted if len(quoted) <= limit else quoted[:limit] + "…"


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest spellings, with a leading space; empty when none is near."""
    known = list(known)
    other_case = [each for each in known if each.casefold() == given.casefold() and each != given]
    near = other_case[:3] or difflib.get_close_matches(given, known, n=3)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
