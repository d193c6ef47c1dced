"""Memory sizes, and the amount of memory that this process may use."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path

from nextword.core.errors import NextwordError

MEGABYTE = 1 << 20

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])(?:i?B)?|%)", re.IGNORECASE)
_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def bytes_of(size: str | float) -> int:
    """Convert a size such as 400M, 2G or 80%, or a plain number, to a number of bytes."""
    if isinstance(size, str):
        if match := _SIZE.fullmatch(size.strip()):
            unit = 1024 << (10 * "KMGT".index(match[2].upper())) if match[2] else usable() / 100
            return int(float(match[1]) * unit)
    elif 0 <= size < math.inf:
        return int(size)
    raise NextwordError(f"--memory must be such as 400M, 2G or 50%, not {size!r}.")


def format_size(size: float) -> str:
    """Format a number of bytes as megabytes, rounded up, in a form that `bytes_of` reads."""
    return f"{math.ceil(size / MEGABYTE)}M"


def usable() -> int:
    """The machine's memory in bytes, or the limit of a container or `ulimit` if that is lower."""
    import psutil

    limits: list[int] = [psutil.virtual_memory().total, *_group_limits()]
    with contextlib.suppress(ImportError):  # Windows has no `resource`.
        import resource

        limits += [resource.getrlimit(r)[0] for r in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min(limit for limit in limits if limit > 0)


def _group_limits() -> Iterator[int]:
    """The memory limits of this process's cgroup (version 1 or 2) and of its parent groups."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (leaf := Path(group.lstrip("/")), *leaf.parents):
                with contextlib.suppress(OSError, ValueError):  # It is not mounted, or says "max".
                    yield int((_GROUPS / controllers / folder / name).read_text())
