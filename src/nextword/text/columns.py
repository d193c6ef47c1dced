"""Files with columns: tab-separated without quoting, CSV as spreadsheets save it, or JSON Lines."""

import csv
import io
import json
from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress, dropwhile, islice
from pathlib import Path
from typing import Any, Literal

from nextword.core import files
from nextword.core.errors import NextwordError, excerpt
from nextword.text import jsonlines
from nextword.text.decoding import read_text

_MISSING = object()
_DELIMITERS = ",;\t"
_ROWS_TO_JUDGE_BY = 50

csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))


@dataclass(frozen=True)
class Sheet:
    """Rows of one width, each with the number of its line. The first may hold the names."""

    name: str
    format: Literal["tsv", "csv", "jsonl"]
    rows: list[list[Any]]
    lines: list[int]

    @property
    def header(self) -> list[str]:
        return [cell.strip() for cell in next(filter(any, self.rows), [])]

    def position(self, column: str) -> int | None:
        """Of a column given by its name, in any case, or else by its number from 1."""
        for spell in (str, str.casefold):
            names = list(map(spell, self.header))
            if spell(column) in names and not (column.isdecimal() and self.format != "jsonl"):
                return names.index(spell(column))
        is_number = column.isdecimal() and 1 <= int(column) <= len(self.header)
        return int(column) - 1 if is_number else None

    def texts(self, position: int) -> list[str]:
        """A column. JSON's null is blank, and its numbers and booleans are as written."""
        cells = [row[position] for row in self.rows]
        for line, cell in zip(self.lines, cells, strict=True):
            if cell is _MISSING:
                raise NextwordError(f"{self.name}, line {line}: a field is missing. Mend the line.")
            if isinstance(cell, list | dict) or cell != cell:
                raise NextwordError(
                    f"{self.name}, line {line}: {json.dumps(cell):.40} is not text. "
                    "Mend the line, or choose other --columns."
                )
        return [
            cell if isinstance(cell, str) else json.dumps(cell) * (cell is not None)
            for cell in cells
        ]

    def named_texts(self, column: str, way_out: str) -> list[str]:
        """The column of that name, less the name."""
        if (position := self.position(column)) is None:
            names = ", ".join(map(excerpt, self.header[:12]))
            raise NextwordError(
                f"{self.name} has no column {column!r}, but only: {names}. {way_out}"
            )
        return (self if column.isdecimal() else self.without_header()).texts(position)

    def without_blank_rows(self) -> "Sheet":
        kept = list(map(any, self.rows))
        return replace(
            self, rows=list(compress(self.rows, kept)), lines=list(compress(self.lines, kept))
        )

    def without_header(self) -> "Sheet":
        start = next(index for index, row in enumerate(self.rows) if any(row)) + 1
        return Sheet(self.name, self.format, self.rows[start:], self.lines[start:])


def read_sheet(path: Path, encoding: str, text: str | None = None) -> Sheet:
    """CSV goes by the suffix, and JSON Lines by the suffix or the content. `text` is that
    content, if it has been read."""
    name, suffix = files.name_of(path), files.format_suffix(path)
    text = "".join(read_text(path, encoding)) if text is None else text
    if suffix == ".csv":
        return _even(name, "csv", _csv_rows(text, name))
    lines = list(enumerate(text.split("\n")[:-1], 1))
    if suffix in (".jsonl", ".ndjson", ".json") or jsonlines.first_record(text):
        return _json_sheet(name, [(number, line) for number, line in lines if line.strip()])
    return _even(name, "tsv", [(number, line.split("\t")) for number, line in lines])


def _even(
    name: str, file_format: Literal["tsv", "csv"], rows: list[tuple[int, list[str]]]
) -> Sheet:
    """A short row has lost its last, blank cells. A long one has cells out of place."""
    widths = Counter(len(row) for _, row in rows if any(row))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    for number, row in rows:
        if width > 1 and any(map(str.strip, row[width:])):
            cure = "Remove the tab from its text" if file_format == "tsv" else "Quote its text"
            raise NextwordError(
                f"{name}, line {number}: there are {len(row)} columns, where most lines have "
                f"{width}. {cure}."
            )
    while width > 2 and not any(any(row[width - 1 :]) for _, row in rows):
        width -= 1
    cells = [(row + [""] * width)[:width] for _, row in rows]
    return Sheet(name, file_format, cells, [number for number, _ in rows])


def _csv_rows(text: str, name: str) -> list[tuple[int, list[str]]]:
    """From the first row with two cells, if there is one, since a title may come before it."""
    delimiter = max(_DELIMITERS, key=lambda each: _regularity(text, each))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    rows: list[tuple[int, list[str]]] = []
    number = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                rows.append((number, row))
            number = reader.line_num + 1
    except csv.Error as error:
        raise NextwordError(
            f"{name}, line {number}: this is not valid CSV ({error}). Close each quoted cell, "
            "and double the quotation marks inside it."
        ) from None
    return list(dropwhile(lambda row: sum(map(bool, map(str.strip, row[1]))) < 2, rows)) or rows


def _regularity(text: str, delimiter: str) -> float:
    """The share of the first rows that have one width above one, were this the delimiter."""
    rows = filter(None, csv.reader(io.StringIO(text), delimiter=delimiter))
    widths = Counter(map(len, islice(rows, _ROWS_TO_JUDGE_BY)))
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)


def _json_sheet(name: str, lines: list[tuple[int, str]]) -> Sheet:
    records = [jsonlines.flattened(jsonlines.record_of(line, name, at)) for at, line in lines]
    keys = list(records[0]) if records else []
    rows = [[record.get(key, _MISSING) for key in keys] for record in records]
    return Sheet(name, "jsonl", [keys, *rows], [0, *(number for number, _ in lines)])
