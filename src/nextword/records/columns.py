"""Files with columns: tab-separated, CSV as spreadsheets save it, or JSON Lines."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, count, islice
from operator import not_
from pathlib import Path
from typing import Any, Literal

from nextword.core.errors import NextwordError, excerpt
from nextword.records import jsonlines
from nextword.records.decoding import read_text
from nextword.storage import files

TableFormat = Literal["tsv", "csv", "jsonl"]

_MISSING = object()
_BARE_VALUE = re.compile(r"[-+.\deE]+|NA|TRUE|FALSE")
_DELIMITERS, _NO_DELIMITER = ",;\t", "\0"
_SAMPLE_ROWS, _ROWS_PER_BATCH = 50, 2048
_Row = tuple[int, list[str]]
"""A line number and the cells on that line."""

csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))


@dataclass(frozen=True)
class Sheet:
    """A table of equally wide rows, with their line numbers. The first may be a header."""

    name: str
    format: TableFormat
    rows: list[list[Any]]
    lines: list[int]
    keys: Sequence[str] = ()
    """The field names, if the file is JSON Lines."""

    @property
    def header(self) -> list[str]:
        return [cell.strip() for cell in next(filter(any, self.rows), [])]

    def position(self, column: str) -> int | None:
        """Return the index of a column given by name, in any case, or by its number from 1."""
        for normalise in (str, str.casefold):
            names = list(map(normalise, self.header))
            if normalise(column) in names and not (column.isdecimal() and self.format != "jsonl"):
                return names.index(normalise(column))
        is_number = column.isdecimal() and 1 <= int(column) <= len(self.header)
        return int(column) - 1 if is_number else None

    def texts(self, position: int) -> list[str]:
        """Return a column as strings. JSON's null is blank; numbers and booleans stay as JSON."""
        cells = [row[position] for row in self.rows]
        for line, cell in zip(self.lines, cells, strict=True):
            if cell is _MISSING:
                raise NextwordError(
                    f"{self.name}, line {line}: the field {self.keys[position]!r} is missing. "
                    "Fix the line."
                )
            if isinstance(cell, list | dict) or cell != cell:
                raise NextwordError(
                    f"{self.name}, line {line}: {json.dumps(cell):.40} is not text. "
                    "Fix the line, or choose other --columns."
                )
        return [
            cell if isinstance(cell, str) else json.dumps(cell) * (cell is not None)
            for cell in cells
        ]

    def required(self, column: str, advice: str) -> int:
        """Return a column's index, or raise an error that ends with `advice`."""
        if (position := self.position(column)) is None:
            names = ", ".join(map(excerpt, self.header[:12]))
            raise NextwordError(
                f"{self.name} has no column {column!r}, but only: {names}. {advice}"
            )
        return position

    def without_blank_rows(self) -> "Sheet":
        kept = list(map(any, self.rows))
        return replace(
            self, rows=list(compress(self.rows, kept)), lines=list(compress(self.lines, kept))
        )

    def without_title(self) -> "Sheet":
        """Drop the title rows above the header, which fill at most their first cell."""
        is_full = (any(map(str.strip, row[1:])) for row in self.rows[:_SAMPLE_ROWS])
        return self if self.keys else self._from_row(next(compress(count(), is_full), 0))

    def without_header(self) -> "Sheet":
        return self._from_row(next(compress(count(), map(any, self.rows))) + 1)

    def _from_row(self, start: int) -> "Sheet":
        return replace(self, rows=self.rows[start:], lines=self.lines[start:])


def read_sheet(path: Path, encoding: str, text: str | None = None) -> Sheet:
    """Detect CSV by suffix, and JSON Lines by suffix or content. Pass `text` if already read."""
    name, suffix = files.name_of(path), files.format_suffix(path)
    text = "".join(read_text(path, encoding)) if text is None else text
    file_format = _delimited_format(path)
    is_json = suffix in (".jsonl", ".ndjson", ".json")
    if is_json or (file_format != "csv" and jsonlines.first_record(text)):
        lines = enumerate(text.split("\n"), 1)
        return _json_sheet(name, [(number, line) for number, line in lines if line.strip()])
    rows = list(_rows(iter([text]), file_format, name))
    width = _modal_width(rows)
    while width > 2 and not any(any(row[width - 1 :]) for _, row in rows):
        width -= 1
    if width == 1:  # This is plain text, so tabs do not separate columns.
        rows = [(number, ["\t".join(row)]) for number, row in rows]
    return _padded_sheet(name, file_format, rows, width)


def is_table(path: Path) -> bool:
    return files.format_suffix(path) in (".csv", ".tsv")


def column_values(path: Path, encoding: str, column: str) -> Iterator[list[str]]:
    """Stream one column of a CSV or TSV file in batches, skipping blank rows."""
    name, file_format = files.name_of(path), _delimited_format(path)
    all_rows = _rows(read_text(path, encoding), file_format, name)
    rows = ((number, cells) for number, cells in all_rows if any(map(str.strip, cells)))
    if not (head := list(islice(rows, _SAMPLE_ROWS))):
        return
    sheet = _padded_sheet(name, file_format, head, max(len(cells) for _, cells in head))
    if sheet.position(column) is None:
        sheet = sheet.without_title()
    advice = "Give --field the text's name, or its number from 1 if there are no names."
    position = sheet.required(column, advice)
    width = max(_modal_width(head), position + 1)
    if not column.isdecimal():
        (_, names), *head = head[-len(sheet.rows) :]
        width = max(width, len(names))
    records = chain(head, rows)
    while batch := list(islice(records, _ROWS_PER_BATCH)):
        yield _padded_sheet(name, file_format, batch, width).texts(position)


def refuse_table(block: str, path: Path) -> None:
    """Refuse CSV read as plain text, so that no model learns its quoting and other columns."""
    if files.format_suffix(path) == ".csv" and (mark := _delimiter(block)) != _NO_DELIMITER:
        names = next(row for row in csv.reader(io.StringIO(block), delimiter=mark) if row[1:])
        raise NextwordError(
            f"{path} is CSV. Name the column that holds the text with --field; it starts with: "
            f"{', '.join(map(excerpt, names[:12]))}. To read it as plain text, give --field ''."
        )


def _delimited_format(path: Path) -> TableFormat:
    return "csv" if files.format_suffix(path) == ".csv" else "tsv"


def _modal_width(rows: list[_Row]) -> int:
    widths = Counter(len(row) for _, row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _padded_sheet(name: str, file_format: TableFormat, rows: list[_Row], width: int) -> Sheet:
    """Pad short rows with blank cells. Refuse long rows, whose cells are misaligned."""
    if file_format == "tsv" and width > 1:
        _refuse_cell_of_several_lines(name, rows, width)
    for number, row in rows:
        if any(map(str.strip, row[width:])):
            advice = "Remove the tab from its text" if file_format == "tsv" else "Quote its text"
            raise NextwordError(
                f"{name}, line {number}: there are {len(row)} columns, where most lines have "
                f"{width}. {advice}."
            )
    cells = [(row + [""] * width)[:width] for _, row in rows]
    return Sheet(name, file_format, cells, [number for number, _ in rows])


def _refuse_cell_of_several_lines(name: str, rows: list[_Row], width: int) -> None:
    """Look for a quoted cell whose first and last lines together make up one row."""
    opened_at = cells_before = 0
    for number, row in rows:
        closes = opened_at and row[0].endswith('"') and row[0].count('"') % 2
        if closes and cells_before + len(row) <= width:
            raise NextwordError(
                f"{name}, line {opened_at}: a quoted cell goes on to line {number}, but between "
                "tabs quotation marks are text. To have them read as quoting, name the file .csv."
            )
        if len(row) > 1 or not opened_at:
            opens = row[-1].startswith('"') and row[-1].count('"') % 2
            opened_at, cells_before = number if opens else 0, len(row) - 1


def _rows(texts: Iterator[str], file_format: TableFormat, name: str) -> Iterator[_Row]:
    first = next(texts, "")
    lines = chain.from_iterable(map(io.StringIO, chain([first], texts)))
    if file_format == "csv":
        return _parsed_csv(lines, _delimiter(first), name)
    head = list(islice(lines, _SAMPLE_ROWS))
    lines = chain(head, lines)
    if _is_all_quoted(head):
        return _parsed_csv(lines, "\t", name)
    return enumerate((line[:-1].split("\t") for line in lines), 1)


def _is_all_quoted(lines: list[str]) -> bool:
    """Detect R's style of TSV, which quotes all text. In other TSV, quotes are literal."""
    cells = list(filter(None, map(str.strip, "\t".join(lines).split("\t"))))
    is_quoted = [len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells]
    others = compress(cells, map(not_, is_quoted))
    return len(lines) > 1 and any(is_quoted) and all(map(_BARE_VALUE.fullmatch, others))


def _parsed_csv(lines: Iterator[str], delimiter: str, name: str) -> Iterator[_Row]:
    reader, number = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True), 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise NextwordError(
            f"{name}, line {number}: this is not valid CSV ({error}). Close each quoted cell, "
            "and double the quotation marks inside it."
        ) from None


def _delimiter(text: str) -> str:
    """Pick the delimiter that gives the most rows of equal width. It must split at least half."""
    agreement = {_NO_DELIMITER: 0.0}
    for delimiter in _DELIMITERS:
        rows = filter(None, csv.reader(io.StringIO(text), delimiter=delimiter))
        widths = list(map(len, islice(rows, _SAMPLE_ROWS)))
        cut = Counter(width for width in widths if width > 1)
        if cut and 2 * cut.total() >= len(widths):
            agreement[delimiter] = max(cut.values()) / len(widths)
    return max(agreement, key=agreement.__getitem__)


def _json_sheet(name: str, lines: list[tuple[int, str]]) -> Sheet:
    records = [jsonlines.flattened(jsonlines.record_of(line, name, at)) for at, line in lines]
    keys = list(next((each for each in records if len(each) > 1), records[0])) if records else []
    rows = [[record.get(key, _MISSING) for key in keys] for record in records]
    return Sheet(name, "jsonl", [keys, *rows], [0, *(number for number, _ in lines)], keys)
