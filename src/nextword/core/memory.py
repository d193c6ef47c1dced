"""Amounts of memory: as people write them, and how much this process may use."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from nextword.core.errors import NextwordError

MEGABYTE = 1 << 20

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])(?:i?B)?|%)", re.IGNORECASE)
_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def bytes_of(size: str | float) -> int:
    """From a text such as 400M, 2G or 80%, or from a number of bytes."""
    if isinstance(size, str):
        if match := _SIZE.fullmatch(size.strip()):
            unit = 1024 << 10 * "KMGT".index(match[2].upper()) if match[2] else usable() / 100
            return int(float(match[1]) * unit)
    elif 0 <= size < math.inf:
        return int(size)
    raise NextwordError(f"--memory must be such as 400M, 2G or 50%, not {size!r}.")


def spelled(size: float) -> str:
    """As `bytes_of` reads it, rounded up."""
    return f"{math.ceil(size / MEGABYTE)}M"


def usable() -> int:
    """The machine's memory, or less if a container or `ulimit` says so."""
    limits = [1 << 60, *_group_limits()]
    with contextlib.suppress(ImportError):  # Windows has neither
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        limits += [resource.getrlimit(r)[0] for r in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min(limit for limit in limits if limit > 0)


def _group_limits() -> Iterator[int]:
    """Those of this process's control group, of either version, and of the groups above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (own := Path(group.lstrip("/")), *own.parents):
                with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((_GROUPS / controllers / folder / name).read_text())
