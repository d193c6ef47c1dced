"""Log messages and progress bars, on standard error. By default, only warnings are shown."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("nextword")


class _StandardError(logging.Handler):
    """Looks up `sys.stderr` for each message, because a live progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        with contextlib.suppress(UnicodeError):  # An ASCII locale leaves file names undecoded.
            message = message.encode(errors="surrogateescape").decode()
        with contextlib.suppress(OSError):  # The work must continue if the stream is closed.
            print(message, file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_progress() -> None:
    """Show log messages as the command does, and progress bars if standard error is a terminal."""
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO)
    log.propagate = False


@contextlib.contextmanager
def warnings_only() -> Iterator[None]:
    """Hide log messages below the warning level. Progress bars are still shown."""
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
    """Yield the items, and advance a progress bar after each one."""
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
