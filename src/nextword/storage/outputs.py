"""Writing outputs so that nothing is lost: a file is replaced only when the new one is complete."""

import contextlib
import errno
import glob
import io
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO

from nextword.core.errors import FileAccessError, NextwordError
from nextword.storage import files
from nextword.storage.files import PathLike
from nextword.storage.locks import claimed, remove_if_abandoned

Chunks = Iterable[bytes | memoryview]

_DESCRIPTOR = re.compile(r"/(?:dev|proc/\d+(?:/task/\d+)?)/fd/(\d+)")
_MAX_LINKS = 40
_BYTES_PER_SYNC = 1 << 25  # The disk works on these while the next are written.


def check_output(output: PathLike, inputs: Iterable[Path] = (), may_stream: bool = False) -> None:
    """Refuse an output that could not be written, before any time is spent on its content.

    With `may_stream`, it may be an open descriptor, such as /dev/stdout.
    """
    path = Path(output)
    if path == files.STANDARD_INPUT:
        raise NextwordError("An output must be a file, so that it can appear only when whole.")
    if _ends_as_folder(output):
        raise FileAccessError(f"Cannot write {output}: it names a folder. Name a file.")
    with _writing(path):
        if path.exists():
            refuse_input_as_output(path.stat(), f"The output {path}", inputs)
        if (is_stream := descriptor_of(path) is not None) and may_stream:
            return
        if is_stream or (path.exists() and not path.is_file()):
            raise FileAccessError(f"Cannot write {path}: it is not a file. Name a file.")
        if path.exists() and not os.access(path, os.W_OK):
            raise FileAccessError(f"Cannot write {path}: it is read-only. Name another file.")
        target = Path(os.path.realpath(path))
        pattern = _temporary_name(glob.escape(target.name[:40]), "[0-9a-f]" * 8)
        for leftover in target.parent.glob(pattern):
            remove_if_abandoned(leftover)
        with _temporary_beside(target):
            pass


def names_folder(output: PathLike) -> bool:
    return _ends_as_folder(output) or Path(output).is_dir()


def _ends_as_folder(output: PathLike) -> bool:
    return os.fspath(output).endswith(("/", os.sep, "/."))


def refuse_input_as_output(status: os.stat_result, name: str, inputs: Iterable[Path]) -> None:
    """`inputs` may hold folders, which stand for the files in them."""
    for given in inputs if stat.S_ISREG(status.st_mode) else ():
        with contextlib.suppress(OSError):  # A missing input is reported when it is read.
            sources = map(files.status_of, files.files_under(given))
            if any(os.path.samestat(status, source) for source in sources):
                raise NextwordError(
                    f"{name} is also an input. Choose another name or folder for it."
                )


def descriptor_of(path: Path) -> int | None:
    """The open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MAX_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if found := _DESCRIPTOR.fullmatch(str(path)):
            return int(found[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def write(output: PathLike, pieces: Chunks, *, keep_cached: bool = False) -> None:
    """Write a file, compressed if its suffix says so.

    It replaces an existing file only when it is complete and on the disk. Unless `keep_cached` is
    set, its pages leave the page cache as it grows, which saves memory.
    """
    from xopen import xopen

    check_output(output)
    path, target = Path(output), Path(os.path.realpath(output))
    with (
        _writing(path),
        _temporary_beside(target, is_kept=True) as temporary,
        temporary.open("wb") as file,
    ):
        if target.exists():
            shutil.copymode(target, temporary)
        with contextlib.ExitStack() as stack:
            stream: IO[bytes] = file
            syncer, syncing = stack.enter_context(ThreadPoolExecutor(1)), None
            if files.is_compressed(path):
                stream = stack.enter_context(xopen(file, "wb", threads=0, format=path.suffix[1:]))
            unsynced = 0
            for index, piece in enumerate(pieces, 1):
                stream.write(piece)
                unsynced += len(piece)
                if unsynced >= _BYTES_PER_SYNC and (not syncing or _has_succeeded(syncing)):
                    syncing, unsynced = syncer.submit(os.fsync, file.fileno()), 0
                if index % 16 == 0 and not keep_cached and hasattr(os, "posix_fadvise"):
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if syncing:
            syncing.result()
        file.flush()
        os.fsync(file.fileno())


def _has_succeeded(syncing: Future[None]) -> bool:
    """The system reports a failed write only once, so each result must be read."""
    return syncing.done() and syncing.result() is None


def write_to(output: PathLike | IO[bytes], pieces: Chunks) -> None:
    """Write to a path as `write` does, or to a stream, flushing after each piece."""
    if not isinstance(output, str | os.PathLike):
        for piece in pieces:
            _write_fully(output, piece)
            output.flush()
    elif (descriptor := descriptor_of(Path(output))) is None:
        write(output, pieces)
    else:  # The shell has opened this file, perhaps to append to it, so it must not be replaced.
        with os.fdopen(descriptor, "wb", closefd=False) as stream:
            write_to(stream, pieces)


def _write_fully(stream: IO[bytes], piece: bytes | memoryview) -> None:
    """An unbuffered stream may take only a part, and reports a full disk on the next call."""
    written = stream.write(piece)
    while isinstance(stream, io.RawIOBase) and written != len(piece):
        if not written:
            raise OSError(errno.EIO, "The stream takes no more data")
        piece = memoryview(piece)[written:]
        written = stream.write(piece)


def _temporary_name(name: str, random: str) -> str:
    return f".{name}.{random}.tmp"


@contextlib.contextmanager
def _temporary_beside(target: Path, is_kept: bool = False) -> Iterator[Path]:
    """A new empty file. If it `is_kept` and nothing fails, it replaces the target at the end."""
    temporary = target.with_name(_temporary_name(target.name[:40], os.urandom(4).hex()))
    try:
        with contextlib.ExitStack() as claim:
            claim.enter_context(claimed(temporary))
            yield temporary
            if sys.platform == "win32":  # Windows cannot rename a file that is open.
                claim.close()
            if is_kept:
                temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _writing(path: Path) -> contextlib.AbstractContextManager[None]:
    return files.explaining_failure(
        f"Cannot write {path}",
        "Nothing was replaced. Choose a folder that exists, is writable and has room.",
    )
