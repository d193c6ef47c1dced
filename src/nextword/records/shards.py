"""Splitting a corpus into shards: lists of byte ranges that workers read in parallel."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from nextword.core.errors import FileAccessError, NextwordError
from nextword.records.options import ReadOptions, Unit
from nextword.records.tables.opening import open_table
from nextword.records.tables.table import SkipCount
from nextword.storage import files
from nextword.storage.files import FileRange

Result = TypeVar("Result")
Shard = list[FileRange]

LINE_FORMATS = "text", "jsonl"
SHARD_BYTES = 1 << 20, 1 << 28
_SHARDS_PER_THREAD = 4
_LINE_END, _PARAGRAPH_END = re.compile(rb"\n"), re.compile(rb"\n[ \t\r]*\n")
# With no blank line near, the text is not hard-wrapped, so each line is cut into sentences alone.
_ENDS = {
    "line": [_LINE_END],
    "document": [_LINE_END],
    "paragraph": [_PARAGRAPH_END],
    "sentence": [_PARAGRAPH_END, _LINE_END],
}
_SEARCHED_BYTES = 1 << 18


def split_files(paths: list[Path], options: ReadOptions, unit: Unit, threads: int) -> list[Shard]:
    """Group small files and split large ones, unless they must be read from the start."""
    sizes = {path: path.stat().st_size for path in paths}
    least, most = SHARD_BYTES
    shard_size = min(max(sum(sizes.values()) // (_SHARDS_PER_THREAD * threads), least), most)
    shards: list[Shard] = []
    bytes_left = 0
    for path in paths:
        is_split = sizes[path] > shard_size and _can_split(path, options)
        starts = [0, *(_split_points(path, sizes[path], shard_size, unit) if is_split else ())]
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            if bytes_left <= 0:
                shards.append([])
                bytes_left = shard_size
            shards[-1].append(FileRange(path.resolve(), start, stop))
            bytes_left -= (stop or sizes[path]) - start
    return shards


def with_line_numbers(function: Callable[[Shard], Result], shard: Shard) -> Result:
    """Call `function`. On an input error, count the earlier lines (which is slow) and rerun it."""
    try:
        return function(shard)
    except NextwordError as error:
        if isinstance(error, FileAccessError) or not any(part.start for part in shard):
            raise
    return function([replace(part, first_line=1 + _lines_before(part)) for part in shard])


def _lines_before(part: FileRange) -> int:
    chunks = files.cut_at(files.read_chunks(part.path, 0, part.start), b"\n")
    return sum(len(chunk.splitlines()) for chunk in chunks)


def _can_split(path: Path, options: ReadOptions) -> bool:
    """Only uncompressed UTF-8 with one record on each line can be read from the middle."""
    table = open_table(path, options, SkipCount(), has_columns=bool(options.field))
    if table.format not in LINE_FORMATS:
        return False
    head = files.head_of(path)
    with path.open("rb") as file:
        return codecs.lookup(options.encoding).name == "utf-8" and file.read(len(head)) == head


def _split_points(path: Path, size: int, step: int, unit: Unit) -> Iterator[int]:
    with path.open("rb") as file:
        position = step
        while position < size:
            file.seek(position)
            window = file.read(_SEARCHED_BYTES)
            if end := next(filter(None, (each.search(window) for each in _ENDS[unit])), None):
                position += end.end()
                if position < size:
                    yield position
            position += step
