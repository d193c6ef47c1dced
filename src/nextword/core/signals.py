"""The signals that ask a run to stop."""

import os
import signal
import sys
import time
from types import FrameType

_LONGEST_WAIT = 0.5  # An interrupt waits this many seconds for an import to finish.


def stop_signals() -> list[signal.Signals]:
    """SIGINT and SIGTERM, and also SIGHUP unless it is ignored, as it is under `nohup`."""
    hang_up = getattr(signal, "SIGHUP", None)
    handled = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *handled]


def interrupt_on_stop_signals() -> None:
    """Make every stop signal raise KeyboardInterrupt, so that temporary files are removed.

    It is never raised inside an import, where a library may swallow it, turn it into another error
    or abort. If it is raised inside a destructor, which cannot pass it on, it is raised again.
    """

    def on_signal(number: int, frame: FrameType | None) -> None:
        if not _is_importing(frame):
            raise KeyboardInterrupt
        _interrupt_soon()

    def on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            _interrupt_soon()
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = on_unraisable
    for stop in stop_signals():
        # A shell starts a background job with SIGINT ignored, and that must stay so.
        if stop != signal.SIGINT or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, on_signal)


def _interrupt_soon() -> None:
    """Raise KeyboardInterrupt at the next call outside an import, or exit if that takes long.

    The long imports, such as PyTorch's, come before any file is written.
    """
    deadline = time.monotonic() + _LONGEST_WAIT

    def on_event(frame: FrameType, event: str, argument: object) -> None:
        if event in ("call", "c_call") and not _is_importing(frame):
            raise KeyboardInterrupt  # This also removes the profile function.
        if time.monotonic() > deadline:
            try:
                os.write(2, b"nextword: Interrupted.\n")
            finally:
                os._exit(130)

    if not sys.getprofile():
        sys.setprofile(on_event)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and frame.f_code.co_filename != "<frozen importlib._bootstrap>":
        frame = frame.f_back
    return frame is not None
