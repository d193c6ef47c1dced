"""Pairs of texts, from two aligned files, from one file with columns, or from Python."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log
from nextword.records.columns import Sheet, read_sheet
from nextword.records.options import PairOptions
from nextword.records.source import Files, Source, record_batches

PairLines = Iterable[Sequence[str]]

_ID = re.compile(r"\S*\d\S*")
_CREDIT = re.compile(r"CC.?(BY|0)|Attribution", re.IGNORECASE)
_ROLES = {  # These source and target column names give the direction, in either order.
    "source|src|input|原文": "target|tgt|trg|output|译文|譯文",
    "question|prompt|问题|問題": "answer|response|completion|答案|回答",
    "text|sentence|article": "translation|summary|headline",
}
_LANGUAGES = (
    "english|chinese|german|french|spanish|deutsch|englisch|中文|汉语|漢語|英文|英语|英語"
    "|en|eng|zh|cmn|de|deu|fr|fra|es|spa|ru|rus|ja|jpn|ko|kor|pt|nl|ar|vi"
)
# The first row is a header only if it has these names. Other words may be a pair.
_USUAL_NAMES = "|".join([*_ROLES, *_ROLES.values(), _LANGUAGES])
_MOST_TITLE_ROWS = 10


class Columns(NamedTuple):
    """The columns chosen in a file, by name or number, and the file's number of columns."""

    source: str
    target: str
    total: int

    def fit(self, sheet: Sheet) -> bool:
        if self.source.isdecimal() or self.target.isdecimal():
            return len(sheet.header) == self.total
        return None not in map(sheet.position, (self.source, self.target))


@dataclass(frozen=True)
class Pairs:
    name: str
    sources: list[str]
    targets: list[str]
    lines: Sequence[int]
    """The line number of each pair, counting from 1."""
    columns: Columns | None = None
    """The columns that were read, if later files should use the same ones."""
    is_table: bool = False

    def __len__(self) -> int:
        return len(self.sources)

    def swapped(self) -> "Pairs":
        return replace(self, sources=self.targets, targets=self.sources)

    def swapped_like(self, trained_on_table: bool) -> "Pairs":
        """Swap as in training. If training read a table, only tables are swapped."""
        return self.swapped() if self.is_table or not trained_on_table else self

    def select(self, is_kept: Iterable[object]) -> "Pairs":
        kept = [index for index, keep in enumerate(is_kept) if keep]
        return replace(
            self,
            sources=[self.sources[index] for index in kept],
            targets=[self.targets[index] for index in kept],
            lines=[self.lines[index] for index in kept],
        )

    def show_first(self) -> None:
        """Log the first pair, so that the user notices a wrong column or direction."""
        for source, target in zip(self.sources, self.targets, strict=True):
            if source.strip() and target.strip():
                log.info(f"The first pair in {self.name}: {excerpt(source)} → {excerpt(target)}")
                return

    def without_blanks(self) -> "Pairs":
        """Return the pairs with text on both sides. There must be at least one."""
        sides = zip(self.sources, self.targets, strict=True)
        pairs = self.select(source.strip() and target.strip() for source, target in sides)
        if not pairs:
            raise NextwordError(f"There is no pair with text on both sides in {self.name}.")
        return pairs


def read_pairs(
    source: Files | None,
    target: Files | None,
    lines: PairLines | None,
    options: PairOptions,
    usual_columns: Columns | None = None,
) -> Pairs:
    """Read pairs. Without --columns, use `usual_columns` if the file has them."""
    if (source is None) == (lines is None) or (source is None and target is not None):
        raise NextwordError(
            "Give either files (source and target, or one file of pairs), "
            "or text, as lines=[(source, target), ...]."
        )
    if options.columns and (source is None or target is not None):
        raise NextwordError("--columns is for one file of pairs. Leave it out.")
    if source is None:
        return _from_lines(lines)
    if target is not None:
        return _aligned(Source(source, None, options), Source(target, None, options))
    if options.field is not None:
        raise NextwordError(
            "A file of pairs has two fields. Name them with --columns, not --field."
        )
    if not isinstance(source, str | os.PathLike):
        raise NextwordError(
            "Give one file of pairs, or the source and the target as two arguments. "
            "For text, pass lines=[(source, target), ...]."
        )
    sheet = read_sheet(Path(source), options.encoding)
    if not options.columns and usual_columns and usual_columns.fit(sheet.without_title()):
        return _from_sheet(sheet, usual_columns[:2])
    return _from_sheet(sheet, options.columns)


def _from_lines(lines: PairLines | None) -> Pairs:
    sources, targets = [], []
    for pair in [lines] if isinstance(lines, str) or not isinstance(lines, Iterable) else lines:
        match pair.tolist() if isinstance(pair, np.ndarray) else pair:
            case [str(source), str(target)]:
                sources.append(source)
                targets.append(target)
            case _:
                raise NextwordError(
                    f"Item {len(sources) + 1} of the lines is {excerpt(pair)}. "
                    "Each must be two strings: lines=[(source, target), ...]."
                )
    return Pairs("the lines given", sources, targets, range(1, len(sources) + 1))


def _aligned(source: Source, target: Source) -> Pairs:
    sources = list(chain.from_iterable(record_batches(source)))
    targets = list(chain.from_iterable(record_batches(target)))
    if len(sources) != len(targets):  # An editor may have added blank lines at the end.
        sources, targets = _without_blank_end(sources), _without_blank_end(targets)
    if len(sources) != len(targets):
        raise NextwordError(
            f"{source} has {len(sources):,} lines, but {target} has {len(targets):,}. "
            "Each line of one must be the translation of the same line of the other."
        )
    return Pairs(f"{source} and {target}", sources, targets, range(1, len(sources) + 1))


def _without_blank_end(lines: list[str]) -> list[str]:
    return lines[: max((at for at, line in enumerate(lines, 1) if line.strip()), default=0)]


def _named(names: str, row: Sequence[str]) -> list[str]:
    pattern = rf"({names})([_ ](text|sentence))?"
    return [cell for cell in map(str.strip, row) if re.fullmatch(pattern, cell, re.IGNORECASE)]


def _by_roles(row: Sequence[str]) -> tuple[str, str] | None:
    for role in _ROLES.items():
        match [_named(names, row) for names in role]:
            case [[source], [target]]:
                return source, target
    return None


def _from_sheet(whole: Sheet, given: tuple[str, str] | None) -> Pairs:
    sheet = whole.without_title()
    if len(sheet.header) < (1 if given else 2):
        problem = "has no pairs" if not sheet.header else "has only one column"
        raise NextwordError(
            f"{sheet.name} {problem}. Give the source file and the target file, or one file of "
            "pairs: with a tab between the two texts, or named .csv or .jsonl."
        )
    source, target = given or _infer_columns(sheet)
    first, second = sheet.position(source), sheet.position(target)
    if first is None or second is None or first == second:
        raise _choose_columns(sheet, f"does not have the two columns {source!r} and {target!r}")
    has_header = sheet.format == "jsonl" or not (source.isdecimal() and target.isdecimal())
    columns = Columns(source, target, len(sheet.header)) if given or has_header else None
    sheet = sheet.without_header() if has_header else whole  # A title needs a header.
    return Pairs(sheet.name, sheet.texts(first), sheet.texts(second), sheet.lines, columns, True)


def _infer_columns(sheet: Sheet) -> tuple[str, str]:
    """Infer the columns from role names, a header of two names, or one of Tatoeba's layouts."""
    names = sheet.header
    if found := _by_roles(names):
        return found
    if len(names) == 2 and (sheet.format == "jsonl" or _named(_USUAL_NAMES, names) == names):
        return names[0], names[1]
    if sheet.format == "tsv":
        for line, row in zip(sheet.lines[:_MOST_TITLE_ROWS], sheet.rows, strict=False):
            if _by_roles(row):
                raise NextwordError(
                    f"{sheet.name}, line {line}: this may be the names of the columns, or a pair. "
                    "Delete the lines above the names; or if it is a pair, give --columns 1 2."
                )
        rows = list(filter(any, sheet.rows))
        columns = zip(*rows[1:][-20:] or rows, strict=True)
        match [all(map(_ID.fullmatch, column)) for column in columns]:
            case [_, _]:
                return "1", "2"
            case [False, _, _] if any(_CREDIT.search(row[2]) for row in rows[-20:]):
                return "1", "2"
            case [True, _, True, _]:  # The layout is id, text, id, text.
                return "2", "4"
    if len(names) == 2:
        raise _choose_columns(sheet, "may or may not start with the names of its columns")
    raise _choose_columns(sheet, f"has {len(names)} columns")


def _choose_columns(sheet: Sheet, problem: str) -> NextwordError:
    return NextwordError(
        f"{sheet.name} {problem}. It starts with: {', '.join(map(excerpt, sheet.header[:12]))}. "
        "Give --columns and two of those names, or numbers from 1 if it has no names."
    )
