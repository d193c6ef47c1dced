"""Finding and reading input files, with decompression and with errors that name the file."""

import contextlib
import mmap
import os
import stat
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import AnyStr, cast

from nextword.core.errors import FileAccessError, NextwordError

PathLike = str | os.PathLike[str]

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 1 << 19  # A block, its token spans and its ids fit in a core's cache together.
CHECKPOINT_SUFFIX = ".checkpoint.nw"
SMALL_BYTES = 1 << 27  # A file up to this size is cheap to copy, and fits in any usable memory.
MAPPING_LOCKS = sys.platform == "win32"  # Windows cannot replace or delete a mapped file.
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class FileRange:
    """A file, or the complete lines between two byte offsets in it."""

    path: Path
    start: int = 0
    stop: int | None = None
    first_line: int = 1


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.arpa` for both `lm.arpa` and `lm.ARPA.gz`."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return path.suffix in _COMPRESSIONS


def is_streamed(path: Path) -> bool:
    """Whether this is a pipe or a terminal, whose next line may depend on the last answer."""
    with contextlib.suppress(OSError):
        return stat.S_IFMT(status_of(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False


def can_be_reread(path: Path) -> bool:
    return path != STANDARD_INPUT and not is_streamed(path)


def is_readable(path: Path, size: int) -> bool:
    return os.access(path, os.R_OK) and path.stat().st_size == size


def read_chunks(
    path: Path, start: int = 0, stop: int | None = None
) -> Generator[bytes, None, None]:
    """Yield a file's bytes, decompressed. Those of a pipe or a terminal come as they arrive."""
    from xopen import xopen

    try:
        with contextlib.ExitStack() as stack:
            is_stdin = path == STANDARD_INPUT
            file = stack.enter_context(open(0 if is_stdin else path, "rb", closefd=not is_stdin))
            if not file.peek(1):  # A second read would make a terminal wait for another Ctrl-D.
                return
            stream = cast(BufferedReader, stack.enter_context(xopen(file, "rb", threads=0)))
            # The file's type decides, because a pipe on Windows claims to be seekable.
            read = stream.read1 if is_streamed(path) else stream.read
            position = stream.seek(start) if start else 0
            while chunk := read(BLOCK_BYTES if stop is None else min(BLOCK_BYTES, stop - position)):
                position += len(chunk)
                yield chunk
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has its own exception classes.
        if isinstance(error, OSError) and error.strerror:
            raise unreadable(path, error) from error
        raise FileAccessError(
            f"Cannot read {name_of(path)}: the compressed data is damaged or cut short ({error}). "
            f"Get a whole copy{', or correct the suffix' * is_compressed(path)}."
        ) from error


def head_of(path: Path) -> bytes:
    """The first block of a file, decompressed."""
    with contextlib.closing(read_chunks(path)) as chunks:
        return next(chunks, b"")


def content_of(path: Path, may_map: bool = True) -> memoryview:
    """The file's bytes: memory-mapped, so that processes share them, or else a decompressed copy.

    Where mapping locks a file, a small one is copied, so that a new model can be saved over it.
    """
    may_map &= not MAPPING_LOCKS or path.stat().st_size > SMALL_BYTES
    with path.open("rb") as file:
        if may_map and (head := head_of(path)) and file.read(len(head)) == head:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    content = bytearray()
    for chunk in read_chunks(path):
        content += chunk
    return memoryview(content).toreadonly()


def unreadable(path: Path, error: OSError) -> FileAccessError:
    advice = "Check the path and its permissions."
    may_be_text = " " in path.name or not path.name.isascii()
    if may_be_text and isinstance(error, FileNotFoundError) and not path.suffix[1:].isalnum():
        advice = "If this is the text itself, pipe it to the command, or give it as lines=[...]."
    return FileAccessError(f"Cannot read {name_of(path)}: {error.strerror}. {advice}")


def cut_at(
    chunks: Iterable[AnyStr], terminator: AnyStr, closes_last: bool = True
) -> Iterator[AnyStr]:
    """Regroup chunks to end with the terminator. With `closes_last`, add one if it is missing."""
    empty = terminator[:0]
    pending: list[AnyStr] = []
    for chunk in chunks:
        end = chunk.rfind(terminator) + len(terminator)
        if end >= len(terminator):
            pending.append(chunk[:end])
            yield empty.join(pending)
            pending, chunk = [], chunk[end:]
        pending.append(chunk)
    if any(pending):
        pending.append(terminator * closes_last)
        yield empty.join(pending)


def using_scratch(place: PathLike | None) -> contextlib.AbstractContextManager[None]:
    return explaining_failure(
        f"Cannot keep scratch files in {place or tempfile.gettempdir()}",
        "Name a folder that exists and has room, with TMPDIR, or --scratch where there is one.",
    )


def status_of(path: Path) -> os.stat_result:
    return os.fstat(0) if path == STANDARD_INPUT else path.stat()


@contextlib.contextmanager
def explaining_failure(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except NextwordError:
        raise
    except OSError as error:
        raise FileAccessError(f"{what}: {error.strerror or error}. {advice}") from error


def files_under(path: Path) -> list[Path]:
    """List a folder's files recursively, in name order, skipping hidden ones."""
    try:
        if path == STANDARD_INPUT or not stat.S_ISDIR(path.stat().st_mode):
            return [path]
        entries = sorted(entry for entry in path.iterdir() if not _is_hidden(entry.name))
    except OSError as error:
        raise unreadable(path, error) from None
    return [file for entry in entries for file in files_under(entry)]


def _is_hidden(name: str) -> bool:
    """Checkpoints count as hidden, so a run that writes into its corpus folder can resume."""
    return name.startswith(".") or name.endswith(CHECKPOINT_SUFFIX)
