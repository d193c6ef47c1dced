"""Telling a temporary file that is in use from one whose writer was killed.

The writer holds a lock, which the system releases however the process ends. Windows needs no lock,
because it refuses to delete a file that is open.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

if sys.platform != "win32":
    import fcntl


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Create an empty file, which `remove_if_abandoned` leaves alone until the context ends."""
    while True:
        with path.open("xb") as file:
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # Some network file systems have no locks.
                    fcntl.flock(file, fcntl.LOCK_EX)
            if path.exists():  # Otherwise another run removed it just before it was locked.
                yield
                return


def remove_if_abandoned(path: Path) -> bool:
    """Delete a file that was `claimed`, unless its writer still runs. Return whether it is gone."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.unlink()
        return True
    return False
