"""Records with keys: JSON Lines, a JSON array, or dictionaries from Python."""

import contextlib
import json
import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, compress, islice
from numbers import Number
from typing import Any, cast

import numpy as np

from nextword.core.errors import NextwordError, excerpt
from nextword.records.options import TableOptions
from nextword.records.tables.lines import UNDECODABLE, FileTable
from nextword.records.tables.table import (
    SAMPLE_ROWS,
    BrokenRecordError,
    RowBatch,
    SkipCount,
    Table,
    position_by_number,
    position_of,
    sampled,
)

Items = tuple[Sequence[int], list[Any]]
"""Some records before they are parsed, with their line numbers."""

_BATCH_RECORDS = 1024
_MAX_DEPTH = 100
_DECODER = json.JSONDecoder()
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_LONGEST_LITERAL = len("-Infinity")
MISSING = object()


def nested_value(record: Any, path: str) -> Any:
    """Follow a path such as page.text or turns.0.content. A key may itself have a dot."""
    return _keys_to(record, path)[1]


def _keys_to(record: Any, path: str) -> tuple[tuple[str | int, ...], Any]:
    """The keys that lead along a path, and the value at its end, which may be `MISSING`."""
    for end in [len(path), *(dot.start() for dot in re.finditer(r"\.", path))]:
        key: Any = path[:end]
        if isinstance(record, Mapping):
            if key not in record:
                names = list(record)
                position = position_of(key, list(map(str, names)))
                key = None if position is None else names[position]
        else:
            is_index = (
                isinstance(record, list | np.ndarray) and key.isdecimal() and int(key) < len(record)
            )
            key = int(key) if is_index else None
        if key is None:
            continue
        if end == len(path) or record[key] is None:
            return (key,), record[key]
        keys, value = _keys_to(record[key], path[end + 1 :])
        if value is not MISSING:
            return (key, *keys), value
    return (), MISSING


def paths_in(record: Mapping[Any, Any], depth: int = 0) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, Mapping) and value and depth < _MAX_DEPTH:
            yield from (f"{key}.{inner}" for inner in paths_in(value, depth + 1))
        else:
            yield str(key)


def text_of(value: Any, column: str) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, Number):
        return str(value).lower() if isinstance(value, bool) else str(value)
    raise BrokenRecordError(f"{column!r} holds {excerpt(value, 40)}, which is not text.")


class ObjectTable(Table):
    """A bare string is a record with one unnamed column."""

    _is_streamed = False

    @abstractmethod
    def _items(self) -> Iterator[Items]: ...

    def _parse(self, item: Any) -> Any:
        return item

    def records(self) -> Iterator[Any]:
        """Yield each record whole, for a layout that is not a table."""
        return (self._parse(item) for _, items in self._sampled[1] for item in items)

    @cached_property
    def names(self) -> list[str]:
        each = [list(paths_in(record)) for record in self._sample if isinstance(record, Mapping)]
        return next((names for names in each if len(names) > 1), each[0]) if each else []

    def has(self, column: str) -> bool:
        return any(
            nested_value(record, self._path_of(column)) is not MISSING for record in self._sample
        )

    def only_column(self) -> str:
        if self.names:  # Even with one key so far, later records may have others.
            raise self.needs_field()
        return ""

    def _batches(self, columns: Sequence[str]) -> Iterator[RowBatch]:
        paths = list(map(self._path_of, columns))
        for lines, items in self._sampled[1]:
            if (texts := self._texts_if_regular(items, paths)) is not None:
                yield RowBatch(lines, texts, items)
            else:
                cells_of = partial(self._cells_of, paths)
                texts, broken = self._row_by_row(lines, items, cells_of, len(paths))
                yield RowBatch(lines, texts, items, broken)

    def _texts_if_regular(self, items: list[Any], paths: list[str]) -> list[list[str]] | None:
        """The fast path, for a batch in which each record has strings where the first one does."""
        with contextlib.suppress(BrokenRecordError, LookupError, TypeError):
            records, columns = list(map(self._parse, items if paths else ())), []
            for path in paths:
                values, (keys, _) = records, _keys_to(records[0], path)
                for key in keys:
                    values = [value[key] for value in values]
                if {*map(type, keys), *map(type, values)} != {str} or not keys:
                    return None
                columns.append(values)
            return columns
        return None

    def _cells_of(self, paths: list[str], item: Any) -> list[str]:
        record, cells = self._parse(item), []
        if isinstance(record, str) and paths == [""]:
            return [record]
        if not isinstance(record, Mapping):
            raise BrokenRecordError(_NOT_AN_OBJECT)
        for path in paths:
            if (value := nested_value(record, path)) is MISSING:
                keys = ", ".join(map(repr, islice(paths_in(record), 20)))
                raise BrokenRecordError(f"there is no field {path!r}. Its keys are: {keys}.")
            cells.append(text_of(value, path))
        return cells

    def _path_of(self, column: str) -> str:
        position = position_by_number(column, len(self.names))
        return column if position is None or column in self.names else self.names[position]

    @cached_property
    def _sampled(self) -> tuple[list[Items], Iterator[Items]]:
        return sampled(self._items(), lambda items: len(items[1]), self._is_streamed)

    @cached_property
    def _sample(self) -> list[Any]:
        records = []
        for item in islice(
            chain.from_iterable(items for _, items in self._sampled[0]), SAMPLE_ROWS
        ):
            with contextlib.suppress(BrokenRecordError):
                records.append(self._parse(item))
        return records


_NOT_AN_OBJECT = "this is not a JSON object. Fix the line, or give the file's --format."


class JsonLines(FileTable, ObjectTable):
    def _items(self) -> Iterator[Items]:
        for numbers, lines in self.file.numbered_lines():
            is_filled = [not line.isspace() for line in lines]
            yield list(compress(numbers, is_filled)), list(compress(lines, is_filled))

    def _parse(self, item: str) -> Any:
        try:
            return _DECODER.decode(item)
        except (ValueError, RecursionError):
            raise BrokenRecordError(UNDECODABLE if "\0" in item else _NOT_AN_OBJECT) from None


class JsonValues(FileTable, ObjectTable):
    """The items of one array, or indented objects one after another. It is never held whole."""

    def _items(self) -> Iterator[Items]:
        values = self._values()
        while batch := list(islice(values, _BATCH_RECORDS)):
            yield [line for line, _ in batch], [value for _, value in batch]

    def _parse(self, item: Any) -> Any:
        if item is MISSING:
            raise BrokenRecordError(UNDECODABLE)
        return item

    def _values(self) -> Iterator[tuple[int, Any]]:
        decode, chunks = json.JSONDecoder(strict=False).raw_decode, self.file.chunks
        text, start, line, is_open, has_more = "", 0, 1, False, True
        while True:
            end = cast(re.Match[str], _BETWEEN_VALUES.match(text, start)).end()
            line, start = line + text.count("\n", start, end), end
            if text[start : start + 1] == ("]" if is_open else "["):
                start, is_open = start + 1, not is_open
                continue
            try:
                value, end = decode(text, start)
                if (
                    end < len(text) or not has_more
                ):  # Otherwise a number may go on in the next chunk.
                    yield line, MISSING if text.find("\0", start, end) >= 0 else value
                    line, start = line + text.count("\n", start, end), end
                    continue
            except (ValueError, RecursionError) as error:
                position = getattr(error, "pos", start)
                is_cut = position + _LONGEST_LITERAL >= len(text) or "Unterminated" in str(error)
                if not has_more and start == len(text) and not is_open:
                    return
                if not (is_cut and has_more):
                    line += text.count("\n", start, position)
                    problem = "the JSON is cut short" if is_cut else "this is not valid JSON"
                    raise NextwordError(
                        f"{self.name}, line {line}: {problem}. Fix the file, or give its --format."
                    ) from None
            # The text at least doubles, so that a long value is not parsed many times over.
            more, wanted = [text[start:]], len(text) - start
            for chunk in chunks:
                more.append(chunk)
                if (wanted := wanted - len(chunk)) < 0:
                    break
            text, start, has_more = "".join(more), 0, wanted < 0


class Dictionaries(ObjectTable):
    format, row_word = "frame", "item"

    def __init__(self, records: Iterable[Any], options: TableOptions, skipped: SkipCount) -> None:
        super().__init__("The data given", options, skipped)
        self._records = iter(records)

    def _items(self) -> Iterator[Items]:
        first = 1
        while batch := list(islice(self._records, _BATCH_RECORDS)):
            yield range(first, first + len(batch)), batch
            first += len(batch)
