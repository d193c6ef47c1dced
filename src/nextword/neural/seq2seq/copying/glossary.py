"""Terms that a translation must use."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nextword.core.errors import NextwordError, excerpt
from nextword.core.unicode import normalize
from nextword.neural.seq2seq.copying.spans import WORD_EDGE
from nextword.records.decoding import read_text
from nextword.records.options import TableOptions
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.headers import is_header
from nextword.records.tables.opening import open_table
from nextword.records.tables.table import SkipCount
from nextword.storage import files


class Term(NamedTuple):
    """`source[start:stop]` must be translated as `target`."""

    start: int
    stop: int
    target: str


class Glossary:
    def __init__(self, terms: Mapping[str, str]) -> None:
        capitalised = {source[0].upper() + source[1:]: target for source, target in terms.items()}
        self._targets = {**capitalised, **terms}
        self._lengths = sorted(set(map(len, self._targets)), reverse=True)

    def find(self, source: str) -> Iterator[Term]:
        """Yield the terms that cover whole words. The first wins, and then the longest."""
        edges, done = dict.fromkeys(edge.start() for edge in WORD_EDGE.finditer(source)), 0
        for start in edges:
            for stop in (start + length for length in self._lengths if start >= done):
                if stop in edges and (target := self._targets.get(source[start:stop])):
                    yield Term(start, stop, target)
                    done = stop


def read_glossary(given: Path | Mapping[str, str], encoding: str = "utf-8") -> Glossary:
    """Take a dictionary, or read a JSON object or the first two columns of a table."""
    terms: dict[str, str] = {}
    for place, *sides in _entries(given, encoding):
        texts = [" ".join(side.split()) for side in sides if isinstance(side, str)]
        if len(texts) < 2 or any(texts) != all(texts):
            raise NextwordError(f"{place}: a glossary entry needs a term and its translation.")
        source, target = (normalize("NFC", text) for text in texts)
        if source and terms.setdefault(source, target) != target:
            raise NextwordError(
                f"{place}: {excerpt(source)} already has the translation "
                f"{excerpt(terms[source])}. Keep only one."
            )
    return Glossary(terms)


def _entries(given: Path | Mapping[str, str], encoding: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield each entry's place, its term and its translation."""
    if isinstance(given, str | os.PathLike):
        if files.format_suffix(path := Path(given)) != ".json":
            yield from _rows(path, encoding)
            return
        try:
            given = json.loads("".join(read_text(path, encoding)))
        except ValueError as error:
            raise NextwordError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(given, Mapping):
        raise NextwordError('A glossary is a table, or a dictionary such as {"Hund": "dog"}.')
    yield from ((f"The glossary, at {excerpt(term)}", term, given[term]) for term in given)


def _rows(path: Path, encoding: str) -> Iterator[tuple[str, str, str]]:
    options = TableOptions(encoding=encoding, header=False)
    table = open_table(path, options, SkipCount(), has_columns=True)
    if not isinstance(table, DelimitedTable) or len(table.names) == 1:
        raise NextwordError(f"{table.name} needs a term, a tab and a translation on each line.")
    rows = [
        (f"{table.name}, line {line:,}", term, translation)
        for batch in (table.read_each_line(["1", "2"]) if table.names else ())
        for line, term, translation in zip(batch.lines, *batch.columns, strict=True)
    ]
    # A doubtful first row counts as an entry, since a header would do little harm as one.
    yield from rows[bool(rows and is_header(rows[0][1:], [row[1:] for row in rows[1:100]])) :]
