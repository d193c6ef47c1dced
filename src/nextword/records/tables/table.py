"""What every input has in common: rows of texts that are read once, in batches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, NamedTuple

from nextword.core.errors import NextwordError, excerpt
from nextword.core.parallel import Item
from nextword.core.progress import log
from nextword.records.options import TableOptions

SAMPLE_ROWS = 50
"""The number of rows from which a table's layout is detected."""
_MAX_BROKEN_AT_START = 1000


class BrokenRecordError(Exception):
    """Its message says what is wrong with one record, and how to fix it."""


@dataclass
class SkipCount:
    """What --skip-errors has skipped."""

    records: int = 0
    broken: int = 0
    first_problem: str = ""

    def __add__(self, other: "SkipCount") -> "SkipCount":
        problem = self.first_problem or other.first_problem
        return SkipCount(self.records + other.records, self.broken + other.broken, problem)

    def refuse_if_most(self) -> None:
        """If most records are broken, the mistake is in the options and not in the data."""
        if 2 * self.broken > self.records:
            raise NextwordError(
                f"{self.broken:,} of {self.records:,} records are broken, too many to skip. "
                f"Check --field, --format and --encoding. The first: {self.first_problem}"
            )

    def report(self) -> None:
        self.refuse_if_most()
        if self.broken:
            log.warning(f"Skipped {self.broken:,} broken records. The first: {self.first_problem}")


class RowBatch(NamedTuple):
    lines: Sequence[int]
    """The number of each row's line, or of the row itself if the format has no lines."""
    columns: list[list[str]]
    originals: Any
    """The rows as they were in the input, for a command that copies them."""
    broken: Sequence[int] = ()
    """The positions of the rows that were skipped. Their cells are blank, so rows stay aligned."""


class Table(ABC):
    format: str
    row_word: ClassVar[str] = "line"

    def __init__(self, name: str, options: TableOptions, skipped: SkipCount) -> None:
        self.name, self.options, self.skipped = name, options, skipped

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names of the columns. In a file that may have no header, this is its first row."""

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.format]

    @abstractmethod
    def has(self, column: str) -> bool:
        """Whether there is a column with this name, in any case, or with this number from 1."""

    @abstractmethod
    def _batches(self, columns: Sequence[str]) -> Iterator[RowBatch]: ...

    def read(self, columns: Sequence[str]) -> Iterator[RowBatch]:
        """Yield the texts in these columns. A null is blank, and a number is as written."""
        return self._counted(self._batches(columns))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's number and all its cells."""
        for batch in self.read(self.names):
            yield from zip(batch.lines, map(list, zip(*batch.columns, strict=True)), strict=True)

    def starts_with_names(self) -> bool | None:
        """Whether `names` are really names. None means that the file does not make it clear."""
        return True

    def only_column(self) -> str:
        """The column to read when the user has named none."""
        if len(self.names) > 1:
            raise self.needs_field()
        if (has_names := self.starts_with_names()) is None:
            raise self.unclear_header()
        return self.names[0] if self.names and has_names else "1"

    def needs_field(self) -> NextwordError:
        as_text = " To read it as plain text, give --format text." * (self.row_word == "line")
        return NextwordError(
            f"{self.name} is {self.description}. Name the column or key that holds the "
            f"text with --field; it starts with: {self.shown_names()}.{as_text}"
        )

    def unclear_header(self) -> NextwordError:
        return NextwordError(
            f"{self.name} may or may not start with the names of its columns: "
            f"{self.shown_names()}. Give --header if it does, or --no-header if that row is data."
        )

    def missing_column(self, column: str) -> NextwordError:
        return NextwordError(
            f"{self.name} has no column {column!r}, but only: {self.shown_names()}. Give a "
            "column's name, or its number from 1. If the columns are cut wrongly, give --format "
            "or --delimiter."
        )

    def shown_names(self) -> str:
        return ", ".join(map(excerpt, self.names[:12]))

    def _skip_or_raise(self, line: int, problem: object) -> None:
        message = f"{self.name}, {self.row_word} {line}: {problem}"
        if not self.options.skip_errors:
            raise NextwordError(f"{message} To skip such records, give --skip-errors.")
        self.skipped.broken += 1
        self.skipped.first_problem = self.skipped.first_problem or message

    def _counted(self, batches: Iterator[RowBatch]) -> Iterator[RowBatch]:
        for batch in batches:
            self.skipped.records += len(batch.lines)
            if self.skipped.broken == self.skipped.records >= _MAX_BROKEN_AT_START:
                self.skipped.refuse_if_most()
            if len(batch.lines):
                yield batch

    def _row_by_row(
        self,
        lines: Sequence[int],
        rows: Iterable[Any],
        cells_of: Callable[[Any], list[str]],
        width: int,
    ) -> tuple[list[list[str]], list[int]]:
        """The slow path, which finds the broken rows. Return the columns, and their positions."""
        cells, broken = [], []
        for position, row in enumerate(rows):
            try:
                cells.append(cells_of(row))
            except BrokenRecordError as problem:
                self._skip_or_raise(lines[position], problem)
                cells.append([""] * width)
                broken.append(position)
        return [[row[index] for row in cells] for index in range(width)], broken


_DESCRIPTIONS = {
    "csv": "CSV",
    "tsv": "tab-separated",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "parquet": "Parquet",
    "frame": "a table",
}


def position_of(column: str, names: Sequence[str]) -> int | None:
    """Find a name as it is written, or else in another case."""
    for normalise in (str, str.casefold):
        if normalise(column) in (known := list(map(normalise, names))):
            return known.index(normalise(column))
    return None


def position_by_number(column: str, width: int) -> int | None:
    return (
        int(column) - 1 if re.fullmatch("[0-9]{1,9}", column) and 0 < int(column) <= width else None
    )


def sampled(
    chunks: Iterator[Item], size_of: Callable[[Item], int], is_streamed: bool
) -> tuple[list[Item], Iterator[Item]]:
    """Enough chunks to detect a layout, and all the chunks again. A pipe is not kept waiting."""
    sample, size = [], 0
    for chunk in chunks:
        sample.append(chunk)
        size += size_of(chunk)
        if size >= (1 if is_streamed else SAMPLE_ROWS):
            break
    return sample, chain(sample, chunks)
