"""Files that are read line by line. Plain text is a table with one column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nextword.core.errors import NextwordError
from nextword.records.decoding import split_lines
from nextword.records.options import TableOptions
from nextword.records.tables.table import RowBatch, SkipCount, Table
from nextword.storage import files
from nextword.storage.files import FileRange

UNDECODABLE = "some bytes do not decode, or are NUL. Check --encoding."


@dataclass(frozen=True)
class TextFile:
    part: FileRange
    chunks: Iterator[str]
    is_verbatim: bool
    """Whether the line ends are as they were in the file."""

    def blocks(self) -> Iterator[str]:
        """The text in blocks of whole lines."""
        return files.cut_at(self.chunks, "\n", closes_last=not self.is_verbatim)

    def numbered_lines(self) -> Iterator[tuple[range, list[str]]]:
        first = self.part.first_line
        for lines in map(split_lines, self.blocks()):
            yield range(first, first + len(lines)), lines
            first += len(lines)


class FileTable(Table):
    """A table in a text file."""

    def __init__(
        self, file: TextFile, file_format: str, options: TableOptions, skipped: SkipCount
    ) -> None:
        super().__init__(files.name_of(file.part.path), options, skipped)
        self.file, self.format = file, file_format
        self._is_streamed = files.is_streamed(file.part.path)


class PlainText(FileTable):
    @property
    def names(self) -> list[str]:
        return ["1"]

    def has(self, column: str) -> bool:
        return column == "1"

    def blocks(self) -> Iterator[str]:
        """The text in blocks of whole lines, with no string made for each line."""
        if self.options.skip_errors:
            return ("".join(batch.originals) for batch in self.read([]))
        return self.file.blocks()

    def _batches(self, columns: Sequence[str]) -> Iterator[RowBatch]:
        if missing := set(columns) - {"1"}:
            raise NextwordError(f"Plain text has no column {missing.pop()!r}. Check --format.")
        for numbers, lines in self.file.numbered_lines():
            candidates = enumerate(lines) if self.options.skip_errors else ()
            broken = [position for position, line in candidates if "\0" in line]
            for position in broken:
                self._skip_or_raise(numbers[position], UNDECODABLE)
                lines[position] = "\n"
            texts = [[line.rstrip("\r\n") for line in lines] for _ in columns]
            yield RowBatch(numbers, texts, lines, broken)
