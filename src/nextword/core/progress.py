"""Notes and progress bars, both on standard error.

Notes go through `logging`, so a program sees only the warnings unless it asks for more.
"""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("nextword")


class _StandardError(logging.Handler):
    """Looks up `sys.stderr` for each note, because a live progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        note = record.getMessage()
        with contextlib.suppress(UnicodeError):  # an ASCII locale leaves file names undecoded
            note = note.encode(errors="surrogateescape").decode()
        with contextlib.suppress(OSError):  # nobody is listening, but the work must go on
            print(note, file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_progress() -> None:
    """Report as the command does: notes always, and bars when standard error is a terminal."""
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO)
    log.propagate = False


@contextlib.contextmanager
def warnings_only() -> Iterator[None]:
    """Holds back the notes, but not the bars."""
    _HANDLER.setLevel(logging.WARNING)
    try:
        yield
    finally:
        _HANDLER.setLevel(logging.NOTSET)


def track(
    items: Iterable[Item],
    description: str | Callable[[], str],
    total: int | None = None,
    done: int = 0,
) -> Iterator[Item]:
    """The same items, with a bar that advances as they are drawn."""
    with progress_bar(total) as show:
        for count, item in enumerate(items, done + 1):
            yield item
            show(count, description if isinstance(description, str) else description())


@contextlib.contextmanager
def progress_bar(total: float | None) -> Iterator[Callable[[float, str], None]]:
    """Gives a function to call with the amount done and a description."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield lambda done, description: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, description: bar.update(task, completed=done, description=description)
