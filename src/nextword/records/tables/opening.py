"""Choosing the kind of table for a file or a Python object."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nextword.core.errors import NextwordError
from nextword.records.decoding import decoded
from nextword.records.options import EncodingOptions, TableOptions
from nextword.records.tables.columnar import ArrowTable, DatasetTable, FrameTable, ParquetTable
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.lines import FileTable, PlainText, TextFile
from nextword.records.tables.objects import Dictionaries, JsonLines, JsonValues
from nextword.records.tables.table import SkipCount, Table
from nextword.storage import files
from nextword.storage.files import FileRange

SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
}

_HEAD_LINES, _HEAD_CHARACTERS = 3, 1 << 16
_OBJECT = r'\{\s*"(?:[^"\\\n]|\\.)*+"\s*:'
_JSON_LINE = re.compile(rf" *{_OBJECT}[^\t]*\s*\Z")
_JSON_VALUES = re.compile(rf"\s*(?:\[\s*|(?=\{{[ \t]*[\r\n])){_OBJECT}")
_CLASSES: dict[str, type[FileTable]] = {
    "text": PlainText,
    "csv": DelimitedTable,
    "tsv": DelimitedTable,
    "jsonl": JsonLines,
    "json": JsonValues,
}


def open_table(
    file: Path | FileRange,
    options: TableOptions,
    skipped: SkipCount,
    *,
    has_columns: bool = False,
    is_verbatim: bool = False,
) -> Table:
    """Open a file in the format that the options, its suffix or its content give, in that order.

    If none of them does, it is plain text, or tab-separated if the caller knows it `has_columns`.
    With `is_verbatim`, the batches' originals are exactly as they were in the file.
    """
    part = file if isinstance(file, FileRange) else FileRange(file)
    chunks = files.read_chunks(part.path, part.start, part.stop)
    first = next(chunks, b"")
    given = options.format or ("text" if getattr(options, "field", None) == "" else None)
    named = SUFFIXES.get(files.format_suffix(part.path))
    is_parquet = first.startswith(b"PAR1\x15") or (named == "parquet" and bool(first))
    if given == "parquet" or (is_parquet and not given):
        chunks.close()
        return ParquetTable(part.path, options, skipped, is_verbatim)
    texts = decoded(
        chain([first], chunks), part, options.encoding, is_verbatim, options.skip_errors
    )
    head, texts = _head(texts, files.is_streamed(part.path))
    if part.start and not given:  # A range has the format that the start of its file shows.
        file_format = open_table(part.path, options, skipped, has_columns=has_columns).format
    elif given in (None, "json"):
        file_format = _detect(head, given or named, options.delimiter, has_columns)
    else:
        file_format = given
    return _CLASSES[file_format](TextFile(part, texts, is_verbatim), file_format, options, skipped)


def plain_lines(path: Path, options: EncodingOptions) -> Iterator[list[str]]:
    """Batches of lines with their line ends, for a command that edits a file's text in place."""
    table = open_table(path, TableOptions.taken_from(options), SkipCount(), is_verbatim=True)
    is_json = table.format == "jsonl" or files.format_suffix(path) == ".json"
    if is_json or not isinstance(table, FileTable):
        raise NextwordError(f"{table.name} is {table.description}, but this takes plain text.")
    return (lines for _, lines in table.file.numbered_lines())


def _head(texts: Iterator[str], is_streamed: bool) -> tuple[str, Iterator[str]]:
    """The first few lines, and all the text again. A pipe is not kept waiting for a second line."""
    taken, head = [], ""
    for text in texts:
        taken.append(text)
        head += text[:_HEAD_CHARACTERS]
        lines = 1 if is_streamed and "".join(head.split()) not in ("[", "{", "[{") else _HEAD_LINES
        if head.count("\n") >= lines or len(head) >= _HEAD_CHARACTERS:
            break
    return head, chain(taken, texts)


def _detect(head: str, named: str | None, delimiter: str | None, has_columns: bool) -> str:
    if delimiter:
        return "tsv" if len(delimiter) > 1 or (delimiter == "\t" and named != "csv") else "csv"
    if named == "csv":
        return named
    if _JSON_VALUES.match(head) or (named == "json" and head.lstrip().startswith("[")):
        return "json"
    whole_lines = (head.rpartition("\n")[0] or head).split("\n")
    is_json = list(map(_JSON_LINE.match, islice(filter(str.strip, whole_lines), _HEAD_LINES)))
    if is_json and (any(is_json) if has_columns and not named else all(is_json)):
        return "jsonl"
    if named in ("json", "jsonl"):
        return "jsonl"
    return "tsv" if named == "tsv" or has_columns else "text"


def table_or_items(lines: Any, options: TableOptions, skipped: SkipCount) -> Table | Iterable[Any]:
    """A table, if `lines` is a frame, a data set or some dictionaries. Otherwise its items."""
    kind = type(lines)
    if kind.__module__.startswith("pyarrow"):
        lines = lines.scanner().to_reader() if hasattr(kind, "scanner") else lines
        if hasattr(lines, "__arrow_c_stream__") and hasattr(lines, "schema"):
            return ArrowTable(lines, "The table given", options, skipped)
        lines = lines.to_pylist() if hasattr(lines, "to_pylist") else lines
    if isinstance(lines, Mapping) and any(
        isinstance(each, Iterable) for each in islice(lines.values(), 1)
    ):
        raise NextwordError(
            f"Expected lines of text, but got a {kind.__name__}. Choose one of its parts, as in "
            f"data[{next(iter(lines))!r}]."
        )
    if hasattr(kind, "select_columns") and getattr(lines, "column_names", None):
        return DatasetTable(lines, options, skipped)
    if hasattr(kind, "columns"):
        return FrameTable(lines, options, skipped)
    if isinstance(lines, str | bytes) or not isinstance(lines, Iterable):
        raise NextwordError(
            f"Expected lines of text, but got one {kind.__name__}. "
            "Put a single line in a list: [text]. For a file's lines, pass the open file."
        )
    head = list(islice(items := iter(lines), 1))
    items, first = chain(head, items), head[0] if head else None
    if isinstance(first, Mapping):
        return Dictionaries(items, options, skipped)
    has_field = isinstance(first, str) and getattr(options, "field", None)
    if has_field and (isinstance(lines, io.IOBase) or _JSON_LINE.match(str(first))):
        return _table_of_lines(items, Path(str(getattr(lines, "name", "lines"))), options, skipped)
    return items


def _table_of_lines(
    lines: Iterator[str], path: Path, options: TableOptions, skipped: SkipCount
) -> Table:
    """The lines of a table that is already open."""
    batches = iter(
        lambda: "".join(each.removesuffix("\n") + "\n" for each in islice(lines, 1024)), ""
    )
    head, texts = _head(batches, is_streamed=False)
    named = SUFFIXES.get(files.format_suffix(path))
    file_format = options.format or _detect(head, named, options.delimiter, has_columns=True)
    return _CLASSES[file_format](
        TextFile(FileRange(path), texts, False), file_format, options, skipped
    )
