"""The signals that ask a run to stop."""

import signal


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, `kill`, and a closed terminal unless `nohup` has asked for that to be ignored."""
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heeded]
