"""Files with columns: tab-separated without quoting, CSV as spreadsheets save it, or JSON Lines."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, dropwhile, islice
from pathlib import Path
from typing import Any, Literal

from nextword.core import files
from nextword.core.errors import NextwordError, excerpt
from nextword.text import jsonlines
from nextword.text.decoding import read_text

Format = Literal["tsv", "csv", "jsonl"]

_MISSING = object()
_DELIMITERS, _NO_DELIMITER = ",;\t", "\0"
_ROWS_TO_JUDGE_BY, _ROWS_PER_BATCH = 50, 2048
_Row = tuple[int, list[str]]
"""The number of its line, and its cells."""

csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))


@dataclass(frozen=True)
class Sheet:
    """Rows of one width, each with the number of its line. The first may hold the names."""

    name: str
    format: Format
    rows: list[list[Any]]
    lines: list[int]
    keys: Sequence[str] = ()
    """Those of JSON Lines."""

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
                raise NextwordError(
                    f"{self.name}, line {line}: the field {self.keys[position]!r} is missing. "
                    "Mend the line."
                )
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
        return self.from_row(next(index for index, row in enumerate(self.rows) if any(row)) + 1)

    def from_row(self, start: int) -> "Sheet":
        return replace(self, rows=self.rows[start:], lines=self.lines[start:])


def read_sheet(path: Path, encoding: str, text: str | None = None) -> Sheet:
    """CSV goes by the suffix, and JSON Lines by the suffix or the content. `text` is that
    content, if it has been read."""
    name, suffix = files.name_of(path), files.format_suffix(path)
    text = "".join(read_text(path, encoding)) if text is None else text
    if suffix == ".csv":
        return _even(name, "csv", list(_csv_rows(iter([text]), name)))
    lines = list(enumerate(text.split("\n")[:-1], 1))
    if suffix in (".jsonl", ".ndjson", ".json") or jsonlines.first_record(text):
        return _json_sheet(name, [(number, line) for number, line in lines if line.strip()])
    return _even(name, "tsv", [(number, line.split("\t")) for number, line in lines])


def is_table(path: Path) -> bool:
    return files.format_suffix(path) in (".csv", ".tsv")


def column_values(path: Path, encoding: str, column: str) -> Iterator[list[str]]:
    """One column of a CSV or TSV file of any size, in batches. A blank row is no record."""
    name, texts = files.name_of(path), read_text(path, encoding)
    if files.format_suffix(path) == ".csv":
        rows = _csv_rows(texts, name)
        head = _even(name, "csv", list(islice(rows, _ROWS_TO_JUDGE_BY)))
    else:
        rows = enumerate((line[:-1].split("\t") for line in _lines_of(texts)), 1)
        head = _even(name, "tsv", list(islice(rows, _ROWS_TO_JUDGE_BY)))
    way_out = "Give --field the text's name, or its number from 1 if there are no names."
    if values := head.without_blank_rows().named_texts(column, way_out):
        yield values
    while batch := list(islice(rows, _ROWS_PER_BATCH)):
        sheet = _even(name, head.format, batch, len(head.header)).without_blank_rows()
        if values := sheet.texts(head.position(column) or 0):
            yield values


def refuse_table(block: str, path: Path) -> None:
    """Stop a model from learning the other columns and the quoting, when one column was meant."""
    if files.format_suffix(path) == ".csv" and (mark := _delimiter(block)) != _NO_DELIMITER:
        names = next(row for row in csv.reader(io.StringIO(block), delimiter=mark) if row[1:])
        raise NextwordError(
            f"{path} is CSV. Name the column that holds the text with --field; it starts with: "
            f"{', '.join(map(excerpt, names[:12]))}. To read it as plain text, give --field ''."
        )


def _even(name: str, file_format: Format, rows: list[_Row], width: int | None = None) -> Sheet:
    """A short row has lost its last, blank cells. A long one has cells out of place."""
    if width is None:
        widths = Counter(len(row) for _, row in rows if any(row))
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        while width > 2 and not any(any(row[width - 1 :]) for _, row in rows):
            width -= 1
    for number, row in rows:
        if any(map(str.strip, row[width:])):
            cure = "Remove the tab from its text" if file_format == "tsv" else "Quote its text"
            raise NextwordError(
                f"{name}, line {number}: there are {len(row)} columns, where most lines have "
                f"{width}. {cure}."
            )
    cells = [(row + [""] * width)[:width] for _, row in rows]
    return Sheet(name, file_format, cells, [number for number, _ in rows])


def _lines_of(texts: Iterator[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, texts))


def _csv_rows(texts: Iterator[str], name: str) -> Iterator[_Row]:
    """Less any title, which fills only the first cell of its row."""
    first = next(texts, "")
    rows = _parsed_csv(_lines_of(chain([first], texts)), _delimiter(first), name)
    head = list(islice(rows, _ROWS_TO_JUDGE_BY))
    return chain(
        list(dropwhile(lambda row: not any(map(str.strip, row[1][1:])), head)) or head, rows
    )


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
    """The one that most often gives the first rows one width. It must cut at least half of them."""
    agreement = {_NO_DELIMITER: 0.0}
    for delimiter in _DELIMITERS:
        rows = filter(None, csv.reader(io.StringIO(text), delimiter=delimiter))
        widths = list(map(len, islice(rows, _ROWS_TO_JUDGE_BY)))
        cut = Counter(width for width in widths if width > 1)
        if cut and 2 * cut.total() >= len(widths):
            agreement[delimiter] = max(cut.values()) / len(widths)
    return max(agreement, key=agreement.__getitem__)


def _json_sheet(name: str, lines: list[tuple[int, str]]) -> Sheet:
    records = [jsonlines.flattened(jsonlines.record_of(line, name, at)) for at, line in lines]
    keys = list(next((each for each in records if len(each) > 1), records[0])) if records else []
    rows = [[record.get(key, _MISSING) for key in keys] for record in records]
    return Sheet(name, "jsonl", [keys, *rows], [0, *(number for number, _ in lines)], keys)
