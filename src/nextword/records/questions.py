"""Questions for word vectors: analogies, or pairs of words with a score for their similarity."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log
from nextword.records.decoding import split_lines
from nextword.records.source import Source
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.dialects import detect_delimiter, detect_dialect, parse_rows
from nextword.records.tables.lines import PlainText
from nextword.records.tables.table import Table

WordPair = tuple[str, str, float]
_Line = tuple[int, list[str]]

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d\d?)?")
_ID = re.compile(r"\D*\d+")
_COMMENT = re.compile('"?#')
_EXPECTED = (
    "Give analogies (four words a line, under headings such as ': capitals') "
    "or similarities (two words and a score a line)."
)


class Analogies(NamedTuple):
    questions: list[list[str]]
    sections: dict[str, list[int]]
    """The positions of the questions under each heading."""


def read_questions(source: Source) -> Analogies | list[WordPair]:
    lines = [line for table in source.tables() for line in _lines(table) if any(line[1])]
    source.skipped.report()
    if not lines:
        raise NextwordError(f"There is nothing to evaluate in {source}. {_EXPECTED}")
    score_last = [(number, cells[1:] + cells[:1]) for number, cells in lines]
    for layout in (lines, score_last):
        if 2 * sum(_score_column(cells) > 0 for _, cells in layout) >= len(layout):
            return _read_pairs(layout, str(source))
    return _read_analogies(lines, str(source))


def _lines(table: Table) -> Iterator[_Line]:
    """These files have comments and headings, and often only spaces between their columns."""
    if not isinstance(table, PlainText | DelimitedTable):
        yield from table.rows()
        return
    plain = PlainText(table.file, "text", table.options, table.skipped)
    lines = [
        "\n" if _COMMENT.match(line) else line
        for block in plain.blocks()
        for line in split_lines(block)
    ]
    delimiter = table.options.delimiter or detect_delimiter(lines, table.name, min_width=3)
    options = replace(table.options, delimiter=delimiter, format=None)
    dialect = detect_dialect(
        lines, "csv" if delimiter in (",", ";") else "tsv", options, table.name
    )
    rows = chain.from_iterable(parse_rows([(range(1, len(lines) + 1), lines)], dialect, table.name))
    filled = (row for row in rows if row[2].strip())
    for number, cells, original in islice(filled, bool(table.options.header), None):
        is_split = cells is not None and len(cells) > 1
        yield number, list(map(str.strip, cells or ())) if is_split else original.split()


def _score_column(cells: list[str]) -> int:
    """The index of the first number after two words, or 0 if there is none."""
    return next((n for n, cell in enumerate(cells[2:], 2) if _NUMBER.fullmatch(cell)), 0)


def _read_pairs(lines: list[_Line], name: str) -> list[WordPair]:
    rows = _without_ids([cells for _, cells in lines])
    column = statistics.mode(filter(None, map(_score_column, rows)))
    pairs = []
    for (number, whole), cells in zip(lines, rows, strict=True):
        line = " ".join(whole)
        if _score_column(cells) == column and all(cells[:2]):
            pairs.append((cells[0], cells[1], float(cells[column].replace(",", "."))))
        elif not pairs:
            log.warning(f"{name}, line {number}: taking {excerpt(line)} as a heading.")
        else:
            raise NextwordError(
                f"{name}, line {number}: expected two words and a score, but found "
                f"{excerpt(line)}. Fix the line, or start it with #."
            )
    log.info(f"The first pair in {name}: {' '.join(map(excerpt, pairs[0]))}")
    return pairs


def _without_ids(rows: list[list[str]]) -> list[list[str]]:
    """Remove a column of row ids, which would be mistaken for a word or for the score."""
    scored = list(filter(_score_column, rows))
    for place, column in enumerate(zip(*scored, strict=False)):
        is_first_ids = place == 0 and all(map(_ID.fullmatch, column)) and len(set(column)) > 1
        if is_first_ids or column == tuple(map(str, range(1, len(column) + 1))):
            rest = [row[:place] + row[place + 1 :] for row in rows]
            if sum(map(bool, map(_score_column, rest))) == len(scored):
                return rest
    return rows


def _read_analogies(lines: list[_Line], name: str) -> Analogies:
    questions: list[list[str]] = []
    sections: dict[str, list[int]] = {}
    title = ""
    for number, cells in lines:
        line = " ".join(cells)
        if line.lstrip().startswith(":"):
            title = line.lstrip()[1:].strip()
        elif len(words := line.split()) == 4:
            sections.setdefault(title, []).append(len(questions))
            questions.append(words)
        else:
            raise NextwordError(f"{name}, line {number}: cannot use {excerpt(line)}. {_EXPECTED}")
    return Analogies(questions, sections)
