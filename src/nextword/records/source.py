"""Reading blocks of text from files, folders, standard input or a Python iterable."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from nextword.core.errors import NextwordError, excerpt
from nextword.records.options import ReadOptions, Unit
from nextword.records.sentences import BLANK_LINE, sentences_in, unwrapped
from nextword.records.tables.lines import PlainText, TextFile
from nextword.records.tables.opening import open_table, table_or_items
from nextword.records.tables.table import SkipCount, Table
from nextword.storage import files
from nextword.storage.files import FileRange


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...


Files = files.PathLike | Iterable[os.PathLike[str]]
Lines = Iterable[str | Sequence[str] | Mapping[str, Any]] | Frame
"""Strings, token lists, dictionaries, or a table from pandas, Polars, Arrow or Hugging Face."""

_LINE_TYPES = (str, list, tuple, np.ndarray)
_LINE_END = re.compile(r"\r\n?|\n")
_WRAP = re.compile(r"(?<!\n)\n(?!\n)")


@dataclass(frozen=True)
class Block:
    """Whole sentences, each ending in a line feed."""

    text: str
    is_token_lists: bool = False
    """If true, NUL separates the tokens, which may contain spaces."""
    record_sizes: list[int] | None = None
    """The number of sentences in each record, or None if each has one."""

    @classmethod
    def of_text(cls, text: str, unit: Unit) -> "Block":
        """Make the block for a prompt. Its last line is a sentence even when it is blank."""
        if unit == "document":
            return record_block([text], unit, keep_blank=True)
        text = (_LINE_END.sub("\n", text) if "\r" in text else text).replace("\0", " ")
        if unit == "sentence":
            text = "\n".join(chain.from_iterable(map(sentences_in, text.split("\n"))))
        return cls((_WRAP.sub(" ", text) if unit == "paragraph" else text) + "\n")


class Source:
    """A corpus or an input, to be read once, in blocks."""

    def __init__(
        self,
        corpus: Files | None,
        lines: Lines | None,
        options: ReadOptions,
        default_field: str | None = None,
    ) -> None:
        """`default_field` is the column to read, if a table has it and the options name none."""
        if (corpus is None) == (lines is None):
            raise NextwordError(
                "Give either files, as the first argument, or text, as lines=[...]."
            )
        self._options, self._default_field = options, default_field
        self.skipped = SkipCount()
        self._given_lines, self._is_whole = lines, True
        self._given = [] if corpus is None else as_paths(corpus)
        self.paths = [file for path in self._given for file in files.files_under(path)]
        self.parts = list(map(FileRange, self.paths))

    @cached_property
    def _lines(self) -> Table | Iterable[Any]:
        """This takes an item from an iterator, so it waits until the options have been checked."""
        lines = self._given_lines
        return () if lines is None else table_or_items(lines, self._options, self.skipped)

    @classmethod
    def of_parts(cls, parts: list[FileRange], options: ReadOptions) -> "Source":
        source = cls([part.path for part in parts], None, options)
        source.parts, source._is_whole = parts, False
        return source

    def __str__(self) -> str:
        return ", ".join(map(files.name_of, self._given)) or "the lines given"

    def empty_error(self) -> NextwordError:
        return NextwordError(f"There is no text in {self}. Give at least one line with a word.")

    def sentences(self, unit: Unit, keep_blank: bool) -> Iterator[Block]:
        """Yield blocks of sentences, ignoring the boundaries of records."""
        return self._blocks(unit, keep_blank, by_record=False)

    def records(self, unit: Unit, keep_blank: bool) -> Iterator[Block]:
        """Yield blocks in which each line, JSON record or item of an iterable is one record."""
        return self._blocks(unit, keep_blank, by_record=True)

    def tables(self, is_verbatim: bool = False) -> Iterator[Table]:
        """Open each file in turn. Strings from Python count as one file of plain text."""
        options, has_field = self._options, bool(self._options.field)
        if isinstance(self._lines, Table):
            yield self._lines
        elif not self._given:
            texts = (record_block(batch, "line", True).text for batch in _batches(self._lines))
            yield PlainText(
                TextFile(FileRange(Path(str(self))), texts, False), "text", options, self.skipped
            )
        for part in self.parts:
            yield open_table(
                part, options, self.skipped, has_columns=has_field, is_verbatim=is_verbatim
            )

    def _blocks(self, unit: Unit, keep_blank: bool, by_record: bool) -> Iterator[Block]:
        def from_lines(texts: Iterable[str]) -> Iterator[Block]:
            if unit in ("line", "document") or (unit == "paragraph" and by_record):
                return map(Block, texts)
            if unit == "paragraph":
                return _paragraph_blocks(texts)
            blocks = texts if by_record else unwrapped(texts)
            return (record_block(text.split("\n")[:-1], unit, keep_blank) for text in blocks)

        if not self._given and not isinstance(self._lines, Table):
            for is_text, group in groupby(_batches(self._lines), lambda b: isinstance(b[0], str)):
                if not is_text:
                    yield from map(token_list_block, group)
                elif unit in ("paragraph", "sentence") and not by_record:
                    yield from from_lines(record_block(b, "line", True).text for b in group)
                else:
                    yield from (record_block(batch, unit, keep_blank) for batch in group)
            return
        for table in self.tables():
            if isinstance(table, PlainText) and not self._options.field:
                yield from from_lines(table.blocks())
            else:
                yield from self._column_blocks(table, unit, keep_blank)
        if self._is_whole:  # Otherwise the caller reports for all the parts together.
            self.skipped.report()

    def _column_blocks(self, table: Table, unit: Unit, keep_blank: bool) -> Iterator[Block]:
        field = self._options.field
        if not field and self._default_field and table.has(self._default_field):
            field = self._default_field
        for batch in table.read([field or table.only_column()]):
            yield record_block(batch.columns[0], unit, keep_blank)


def record_batches(source: Source) -> Iterator[list[str]]:
    """Yield batches with one string for each record, keeping any line breaks inside it."""
    for block in source.records("line", keep_blank=True):
        if block.is_token_lists:
            raise NextwordError("Each line must be a string. Join its tokens with spaces.")
        lines = block.text.split("\n")[:-1]
        if block.record_sizes:
            remaining = iter(lines)
            lines = ["\n".join(islice(remaining, size)) for size in block.record_sizes]
        yield lines


def verbatim_strings(lines: Lines, field: str | None) -> list[str]:
    """Each item, or each cell of a column, with its line ends and all else unchanged."""
    items = table_or_items(lines, ReadOptions(field=field), SkipCount())
    if isinstance(items, Table):
        batches = items.read([field or items.only_column()])
        return [cell for batch in batches for cell in batch.columns[0]]
    strings = list(items)
    for item in strings:
        if not isinstance(item, str):
            raise NextwordError(f"Each line must be a string, not {excerpt(item)}.")
    return strings


def record_block(records: list[str], unit: Unit, keep_blank: bool) -> Block:
    """Join records into a block. A line break inside a record can start a new sentence."""
    records = list(map(str.removesuffix, records, repeat("\n")))
    if unit == "document":  # A vertical tab is white space, as a line break is, but ends nothing.
        lines = [record.replace("\n", "\v").replace("\r", "\v") for record in records]
        return Block("\n".join([*lines, ""]))
    text = "\n".join([*records, ""])
    if unit != "sentence" and "\r" not in text and text.count("\n") == len(records):
        return Block(text.replace("\0", " "))
    groups = [_sentences_of(record, unit, keep_blank) or [""] for record in records]
    text = "\n".join([*chain.from_iterable(groups), ""])
    return Block(text.replace("\0", " "), record_sizes=list(map(len, groups)))


def _sentences_of(record: str, unit: Unit, keep_blank: bool) -> list[str]:
    lines = _LINE_END.split(record.removesuffix("\r")) if "\r" in record else record.split("\n")
    if unit == "sentence":
        if len(lines) > 1:
            lines = "".join(unwrapped(["\n".join([*lines, ""])])).split("\n")[:-1]
        lines = list(chain.from_iterable(map(sentences_in, lines)))
    if unit == "paragraph":
        return _paragraphs(BLANK_LINE.sub("", "\n".join(lines)))
    return lines if keep_blank else [line for line in lines if line.strip()]


def _paragraphs(text: str) -> list[str]:
    return [part.strip("\n").replace("\n", " ") for part in text.split("\n\n") if part.strip()]


def _paragraph_blocks(texts: Iterable[str]) -> Iterator[Block]:
    for text in files.cut_at((BLANK_LINE.sub("", text) for text in texts), "\n\n"):
        yield Block("\n".join([*_paragraphs(text), ""]))


def token_list_block(token_lists: list[Sequence[str]]) -> Block:
    try:
        text = "\n".join([*map("\0".join, token_lists), ""])
    except TypeError as error:
        raise NextwordError(f"Each line must be a string or a list of strings: {error}.") from None
    separators = sum(map(len, token_lists)) - sum(map(bool, map(len, token_lists)))
    if text.count("\n") != len(token_lists) or text.count("\0") != separators:
        token = next(each for each in chain.from_iterable(token_lists) if {"\n", "\0"} & set(each))
        raise NextwordError(f"The token {token!r} holds a line break or NUL. Remove those first.")
    return Block(text, is_token_lists=True)


def _batches(lines: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield batches of about a block's size, each of only strings or only token lists."""
    remaining: Iterator[Any] = iter(lines)
    count = 16
    while batch := list(islice(remaining, count)):
        kinds = set(map(type, batch))
        if not all(issubclass(kind, _LINE_TYPES) for kind in kinds):
            invalid = next(line for line in batch if not isinstance(line, _LINE_TYPES))
            raise NextwordError(
                f"Each line must be a string or a list of strings, not {excerpt(invalid)}."
            )
        size = sum(map(len, batch)) * (1 if isinstance(batch[0], str) else 6)
        count = max(1, min(8 * count, count * files.BLOCK_BYTES // (size + count)))
        if len(kinds) == 1:
            yield batch
        else:
            yield from (list(run) for _, run in groupby(batch, type))


def as_paths(corpus: Files) -> list[Path]:
    if isinstance(corpus, str) and (not corpus or "\n" in corpus or "\0" in corpus):
        raise NextwordError(f"{excerpt(corpus)} is not a file's name. Give text as lines=[text].")
    if isinstance(corpus, str | os.PathLike):
        return [Path(corpus)]
    paths = []
    for path in corpus if isinstance(corpus, Iterable) else [corpus]:
        if not isinstance(path, os.PathLike):
            raise NextwordError(
                "A list of strings could be file names or text. For files, pass "
                '[Path("a.txt"), Path("b.txt")]; for text, pass lines=["a sentence", "another"].'
            )
        paths.append(Path(path))
    if not paths:
        raise NextwordError("The list of files is empty. Name at least one file or folder.")
    return paths
