"""Terms that a translation must use."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nextword.core.errors import NextwordError, excerpt
from nextword.core.unicode import normalize
from nextword.neural.seq2seq.copying.spans import WORD_EDGE
from nextword.records.options import PairOptions
from nextword.records.pairs import read_pairs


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


def read_glossary(given: Path | Mapping[str, str]) -> Glossary:
    """Read a table of pairs, or take a dictionary."""
    if isinstance(given, str | os.PathLike):
        pairs = read_pairs(given, None, None, PairOptions())
    else:
        items: Iterable[tuple[str, str]] = given.items() if isinstance(given, Mapping) else given
        pairs = read_pairs(None, None, items, PairOptions())
    terms: dict[str, str] = {}
    for line, *sides in zip(pairs.lines, pairs.sources, pairs.targets, strict=True):
        source, target = (" ".join(normalize("NFC", side).split()) for side in sides)
        if bool(source) != bool(target):
            raise NextwordError(
                f"{pairs.name}, line {line:,}: a glossary entry needs a term and its translation."
            )
        if source and terms.setdefault(source, target) != target:
            raise NextwordError(
                f"{pairs.name}, line {line:,}: {excerpt(source)} already has the translation "
                f"{excerpt(terms[source])}. Keep only one."
            )
    return Glossary(terms)
