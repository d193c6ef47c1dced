"""Opening inputs and replacing outputs, with compression and with errors that name the file."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import IO, AnyStr, cast

from nextword.core.errors import FileAccessError, NextwordError

PathLike = str | os.PathLike[str]

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 1 << 19  # A block, its token spans and its ids fit in a core's cache together.
CHECKPOINT_SUFFIX = ".checkpoint.nw"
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
        return stat.S_IFMT(_status(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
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
            read = stream.read if file.seekable() else stream.read1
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


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that could not be written, before any time is spent on its content."""
    if path == STANDARD_INPUT:
        raise NextwordError("An output must be a file, so that it can appear only when whole.")
    with _writing(path):
        if path.exists():
            if not path.is_file():
                raise FileAccessError(f"Cannot write {path}: it is not a file. Name a file.")
            if not os.access(path, os.W_OK):
                raise FileAccessError(f"Cannot write {path}: it is read-only. Name another file.")
            if any(_is_same_file(path, source) for source in inputs):
                raise NextwordError(
                    f"The output {path} is also an input. Choose another name or folder for it."
                )
        probe = _temporary_beside(Path(os.path.realpath(path)))
        probe.touch(exist_ok=False)
        probe.unlink()


def write(path: Path, pieces: Iterable[bytes | memoryview], *, keep_cached: bool = False) -> None:
    """Write a file, compressed if its suffix says so.

    It replaces an existing file only when it is complete and on the disk. Unless `keep_cached` is
    set, its pages leave the page cache as it grows, which saves memory.
    """
    from xopen import xopen

    check_output(path)
    target = Path(os.path.realpath(path))
    temporary = _temporary_beside(target)
    try:
        with _writing(path):
            with temporary.open("xb") as file, contextlib.ExitStack() as stack:
                if target.exists():
                    shutil.copymode(target, temporary)
                stream: IO[bytes] = file
                if is_compressed(path):
                    stream = stack.enter_context(
                        xopen(file, "wb", threads=0, format=path.suffix[1:])
                    )
                for index, piece in enumerate(pieces, 1):
                    stream.write(piece)
                    if index % 16 == 0 and not keep_cached and hasattr(os, "posix_fadvise"):
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                stack.close()
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_to(output: PathLike | IO[bytes], pieces: Iterable[bytes | memoryview]) -> None:
    """Write to a path as `write` does, or to a stream, flushing after each piece."""
    if isinstance(output, str | os.PathLike):
        write(Path(output), pieces)
        return
    for piece in pieces:
        output.write(piece)
        output.flush()


def using_scratch(place: PathLike | None) -> contextlib.AbstractContextManager[None]:
    return _explaining_failure(
        f"Cannot keep scratch files in {place or tempfile.gettempdir()}",
        "Name a folder that exists and has room, with TMPDIR, or --scratch where there is one.",
    )


def _is_same_file(path: Path, source: Path) -> bool:
    with contextlib.suppress(OSError):  # A missing input is reported when it is read.
        return os.path.samestat(path.stat(), _status(source))
    return False


def _status(path: Path) -> os.stat_result:
    return os.fstat(0) if path == STANDARD_INPUT else path.stat()


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.tmp")


def _writing(path: Path) -> contextlib.AbstractContextManager[None]:
    return _explaining_failure(
        f"Cannot write {path}",
        "Nothing was replaced. Choose a folder that exists, is writable and has room.",
    )


@contextlib.contextmanager
def _explaining_failure(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except NextwordError:
        raise
    except OSError as error:
        raise FileAccessError(f"{what}: {error.strerror or error}. {advice}") from error
