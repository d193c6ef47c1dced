"""Decoding a file into blocks of whole lines, each ending in LF."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import cast

from nextword.core.errors import NextwordError
from nextword.storage import files
from nextword.storage.files import FileRange
from nextword.storage.registry import identify

_MARK_WITH_NUL = "nextword.mark_with_nul"
codecs.register_error(_MARK_WITH_NUL, lambda error: ("\0", cast(UnicodeDecodeError, error).end))


def read_text(file: Path | FileRange, encoding: str, *, is_verbatim: bool = False) -> Iterator[str]:
    """Yield blocks of whole lines. With `is_verbatim`, no line end is converted or added."""
    part = file if isinstance(file, FileRange) else FileRange(file)
    chunks = files.read_chunks(part.path, part.start, part.stop)
    return files.cut_at(decoded(chunks, part, encoding, is_verbatim), "\n", not is_verbatim)


def decoded(
    chunks: Iterator[bytes],
    part: FileRange,
    encoding: str,
    is_verbatim: bool,
    lenient: bool = False,
) -> Iterator[str]:
    """The text of a file's chunks. If `lenient`, a byte that does not decode becomes a NUL."""
    head = next(chunks, b"")
    if not part.start and (model_format := identify(head)):
        raise NextwordError(
            f"{files.name_of(part.path)} is {model_format.description}, but text is needed here. "
            "Check the order of the arguments, and that no folder given holds a model."
        )
    return _decode(chain([head], chunks), part, encoding, not is_verbatim, lenient)


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, only LF, CRLF and CR end a line."""
    return io.StringIO(text, newline="").readlines()


def byte_lines(path: Path) -> Iterator[bytes]:
    """Yield undecoded blocks of whole lines, for model files, which are mostly numbers."""

    def with_line_feeds() -> Iterator[bytes]:
        held = b""  # A final CR is held back, since it may be half of a CRLF.
        for index, chunk in enumerate(files.read_chunks(path)):
            chunk = held + chunk if index else chunk.removeprefix(codecs.BOM_UTF8)
            if b"\r" in chunk:
                held = b"\r" * chunk.endswith(b"\r")
                chunk = chunk.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield chunk

    return files.cut_at(with_line_feeds(), b"\n")


def undecodable_model(
    path: Path, line: int, error: UnicodeDecodeError, encoding: str
) -> NextwordError:
    return NextwordError(
        f"{_bad_byte(str(path), line, error, encoding)} Convert the model once, naming its "
        f"encoding, as in: nextword convert {path} model.nw --encoding latin-1."
    )


def _bad_byte(name: str, line: int, error: UnicodeDecodeError, encoding: str) -> str:
    return (
        f"{name}, line {line}: the byte 0x{error.object[error.start]:02x} is not valid {encoding}."
    )


def _decode(
    chunks: Iterable[bytes], part: FileRange, encoding: str, translate: bool, lenient: bool
) -> Iterator[str]:
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    codec = "utf-8-sig" if is_utf8 and not part.start else encoding
    inner = codecs.getincrementaldecoder(codec)(_MARK_WITH_NUL if lenient else "strict")
    decoder = io.IncrementalNewlineDecoder(inner, translate)
    name, line = files.name_of(part.path), part.first_line
    for chunk in chain(chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(codec, "ignore")
            line += io.StringIO(before, newline=None).read().count("\n")
            if is_utf8 and b"\0" in chunk:
                raise _binary(name, line) from None
            raise NextwordError(
                f"{_bad_byte(name, line, error, encoding)} Name the file's encoding with "
                "--encoding, such as cp1252, latin-1, gb18030 or utf-16."
            ) from None
        except UnicodeError as error:
            raise NextwordError(f"{name} is not {encoding} ({error}). Check --encoding.") from None
        if not lenient and (position := text.find("\0")) >= 0:
            raise _binary(name, line + text.count("\n", 0, position))
        line += text.count("\n")
        yield text


def _binary(name: str, line: int) -> NextwordError:
    return NextwordError(
        f"{name}, line {line}: this is binary data, not text (it has NUL bytes). Save it as plain "
        'text; or, if it is what Windows calls "Unicode", add --encoding utf-16.'
    )
