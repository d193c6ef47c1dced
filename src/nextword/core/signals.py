"""The signals that ask a run to stop."""

import signal


def stop_signals() -> list[signal.Signals]:
    """SIGINT and SIGTERM, and also SIGHUP unless it is ignored, as it is under `nohup`."""
    hang_up = getattr(signal, "SIGHUP", None)
    handled = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *handled]
