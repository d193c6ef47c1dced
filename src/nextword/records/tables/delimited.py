"""CSV and tab-separated files, as spreadsheets and other programs save them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import cast

from nextword.records.tables.dialects import INVALID_CSV, Dialect, Row, detect_dialect, parse_rows
from nextword.records.tables.headers import is_header
from nextword.records.tables.lines import UNDECODABLE, FileTable
from nextword.records.tables.table import (
    SAMPLE_ROWS,
    BrokenRecordError,
    RowBatch,
    position_by_number,
    position_of,
    sampled,
)


class DelimitedTable(FileTable):
    header_text = ""
    """The header's line as it was in the file, once reading has begun."""

    @cached_property
    def dialect(self) -> Dialect:
        lines = list(chain.from_iterable(lines for _, lines in self._lines[0]))
        return detect_dialect(lines, self.format, self.options, self.name)

    @cached_property
    def sample(self) -> list[tuple[int, list[str]]]:
        """The first rows that are not blank, each with the number of its line."""
        rows = chain.from_iterable(self._rows[0])
        filled = ((number, cells) for number, cells, _ in rows if cells and _is_filled(cells))
        return [
            (number, list(map(str.strip, cells))) for number, cells in islice(filled, SAMPLE_ROWS)
        ]

    @cached_property
    def names(self) -> list[str]:
        """A title above the names is skipped, and so are blank columns at the end."""
        if not self.sample:
            return []
        width, (_, first) = self._usual_width, self.sample[self._first_full_row]
        while width > 2 and not any(any(cells[width - 1 :]) for _, cells in self.sample):
            width -= 1
        return (first + [""] * width)[:width]

    def has(self, column: str) -> bool:
        return self._locate([column]) is not None

    def starts_with_names(self) -> bool | None:
        if self.options.header is not None or not self.sample:
            return self.options.header
        width = len(self.names)
        below = [cells[:width] for _, cells in self.sample[self._first_full_row + 1 :]]
        return is_header(self.names, below)

    def read_each_line(self, columns: Sequence[str]) -> Iterator[RowBatch]:
        """As `read`, but in a file without quoting a blank line is a row of blank cells."""
        return self._counted(self._batches(columns, self.dialect.quoting != "csv"))

    def _batches(self, columns: Sequence[str], keeps_blank: bool = False) -> Iterator[RowBatch]:
        if (located := self._locate(columns)) is None:
            if not self.sample:
                return
            raise self.missing_column(next((c for c in columns if not self.has(c)), columns[0]))
        positions, header_line, width = located
        if not header_line and self.options.header is None and self.starts_with_names():
            raise self.unclear_header()

        def cells_of(row: Row) -> list[str]:
            _, cells, original = row
            if cells is None or "\0" in original:
                raise BrokenRecordError(INVALID_CSV if cells is None else UNDECODABLE)
            if len(cells) > width and _is_filled(cells[width:]):
                raise BrokenRecordError(self._too_wide(len(cells), width, bool(header_line)))
            # A spreadsheet may leave out the blank cells at the end of a row.
            return [cells[position] if position < len(cells) else "" for position in positions]

        padding = ' \t\r\n"' + self.dialect.delimiter
        for rows in self._rows[1]:
            if rows[0][0] <= header_line:
                self.header_text += "".join(text for line, _, text in rows if line == header_line)
                rows = [row for row in rows if row[0] > header_line]
            if not keeps_blank and width > 1:  # In a single column, a blank row is a null.
                rows = [row for row in rows if row[2].strip(padding) or _is_filled(row[1] or [])]
            lines, originals = [row[0] for row in rows], [row[2] for row in rows]
            cells = [row[1] or [] for row in rows]
            is_regular = set(map(len, cells)) == {width}
            if is_regular and not (self.options.skip_errors and "\0" in "".join(originals)):
                yield RowBatch(lines, [[row[at] for row in cells] for at in positions], originals)
            else:
                texts, broken = self._row_by_row(lines, rows, cells_of, len(positions))
                yield RowBatch(lines, texts, originals, broken)

    def _locate(self, columns: Sequence[str]) -> tuple[list[int], int, int] | None:
        """The columns' positions, the header's line (0 if there is none), and the table's width.

        A number is a position, unless the table has no such position or --header is given.
        """
        widest = max((len(cells) for _, cells in self.sample), default=0)
        numbers = [position_by_number(column, widest) for column in columns]
        if None not in numbers and not self.options.header:
            positions = cast(list[int], numbers)
            return positions, 0, max(self._usual_width, max(positions, default=0) + 1)
        if self.options.header is False or not self.sample:
            return None
        for index in sorted({0, self._first_full_row}):
            line, names = self.sample[index]
            names = [""] * self._has_row_names(index) + names
            found = [position_of(column, names) for column in columns]
            if None in found and None not in numbers:  # Names that are digits must not mix in.
                found = [None] * len(found)
            if None in found and index == self._first_full_row:
                found = [
                    own if own is not None else number
                    for own, number in zip(found, numbers, strict=True)
                ]
            if None not in found:
                return cast(list[int], found), line, len(names)
        return None

    def _has_row_names(self, header: int) -> bool:
        """R starts each row with its name or number, and gives that column no name."""
        (_, names), *rows = self.sample[header:]
        are_wider = bool(rows) and all(len(cells) == len(names) + 1 for _, cells in rows)
        are_numbered = all(cells[0] == str(number) for number, (_, cells) in enumerate(rows, 1))
        return (
            are_wider and self.format == "tsv" and (are_numbered or self.dialect.quoting == "csv")
        )

    def _too_wide(self, cells: int, width: int, has_header: bool) -> str:
        usual = "the header has" if has_header else "most lines have"
        cure = (
            "Quote its text"
            if self.dialect.quoting == "csv"
            else "Remove the tab, or if the cell is quoted, give --format csv"
        )
        return f"there are {cells} columns, where {usual} {width}. {cure}."

    @cached_property
    def _lines(self) -> tuple[list[tuple[range, list[str]]], Iterator[tuple[range, list[str]]]]:
        return sampled(self.file.numbered_lines(), lambda batch: len(batch[1]), self._is_streamed)

    @cached_property
    def _rows(self) -> tuple[list[list[Row]], Iterator[list[Row]]]:
        return sampled(parse_rows(self._lines[1], self.dialect, self.name), len, self._is_streamed)

    @cached_property
    def _usual_width(self) -> int:
        widths = Counter(len(cells) for _, cells in self.sample)
        return max(widths, key=lambda width: (widths[width], width), default=1)

    @cached_property
    def _first_full_row(self) -> int:
        """The rows above it fill only their first cell, as a title does."""
        full = (index for index, (_, cells) in enumerate(self.sample) if any(cells[1:]))
        return next(full, 0) if self._usual_width > 1 else 0


def _is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))
