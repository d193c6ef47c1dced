"""Notes and progress bars, both on standard error.

Notes go through `logging`, so a program sees only the warnings unless it asks for more.
"""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("nextword")


class _StandardError(logging.Handler):
    """Looks up `sys.stderr` for each note, because a live progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_progress() -> None:
    """Report as the command does: notes always, and bars when standard error is a terminal."""
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO)
    log.propagate = False


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """The same items, with a bar that advances as they are drawn."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=description)
