"""Helpers that time whole processes and print the ratios."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

NEXTWORD = [sys.executable, "-m", "nextword"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    output: str
    private_megabytes: float
    """The peak memory without mapped files, sampled every 10 ms. Only Linux reports it."""


def run(*command: object, stdin: Path | None = None) -> Run:
    """Read a command's input files into the page cache, then run and measure the command."""
    for path in (*command, stdin):
        if isinstance(path, Path) and path.is_file():
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
    with (
        Path(stdin or os.devnull).open("rb") as source,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as notes,
    ):
        started = time.perf_counter()
        process = subprocess.Popen(map(str, command), stdin=source, stdout=output, stderr=notes)
        with ThreadPoolExecutor(1) as pool:
            private = pool.submit(_peak_private_kilobytes, process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0), notes.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{notes.read()}")
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return Run(seconds, kilobytes * 1024 / 1e6, output.read(), private.result() * 1024 / 1e6)


def _peak_private_kilobytes(pid: int) -> int:
    peak = 0
    with contextlib.suppress(OSError):
        while found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peak = max(peak, int(found[1]))
            time.sleep(0.01)
    return peak


def run_python(code: str, *arguments: object) -> Run:
    return run(sys.executable, "-c", code, *arguments)


def fresh(path: Path) -> Path:
    """Delete the previous round's output file, if there is one, and return its path."""
    path.unlink(missing_ok=True)
    return path


class Table:
    """Collects pairs of figures over several rounds, and prints their medians as Markdown."""

    def __init__(self, peer: str) -> None:
        self.peer = peer
        self.rows: dict[tuple[str, str], list[tuple[float, float | None]]] = {}

    def add(self, work: str, ours: float, theirs: float | None, unit: str = "s") -> None:
        self.rows.setdefault((work, unit), []).append((ours, theirs))
        print(f"{work}: {ours:.4g} against {theirs or 0:.4g} {unit}", file=sys.stderr, flush=True)

    def print(self) -> None:
        print(f"| Work | nextword | {self.peer} | Ratio |\n|---|--:|--:|--:|")
        for (work, unit), pairs in self.rows.items():
            ours, theirs = zip(*pairs, strict=True)
            cells = [work, _figure(ours, unit), "", ""]
            if theirs[0] is not None:
                ratio = statistics.median(theirs) / statistics.median(ours)
                is_time = unit in ("s", "ms", "µs")  # Other units show ours / theirs.
                cells[2:] = (
                    _figure(theirs, unit),
                    f"{ratio:.1f}x" if is_time else f"{1 / ratio:.2f}",
                )
            print(f"| {' | '.join(cells)} |")


def _figure(values: tuple[float, ...], unit: str) -> str:
    value = statistics.median(values)
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
