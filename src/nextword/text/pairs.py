"""Pairs of texts, from two aligned files, from one file with columns, or from Python."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from nextword.core.errors import NextwordError, excerpt
from nextword.text.columns import Sheet, read_sheet
from nextword.text.options import PairOptions
from nextword.text.source import Files, Source

PairLines = Iterable[Sequence[str]]
Columns = tuple[str, str]

_COLUMN_NAME = re.compile(r"[\w.()-]+( [\w()-]+){0,2}(?<!\.)")


@dataclass(frozen=True)
class Pairs:
    name: str
    sources: list[str]
    targets: list[str]
    lines: Sequence[int]
    """Where each pair is, counting from 1."""
    columns: Columns | None = None
    """Those that were read, if a later file should be read by the same."""

    def __len__(self) -> int:
        return len(self.sources)

    def swapped(self) -> "Pairs":
        return replace(self, sources=self.targets, targets=self.sources)

    def select(self, is_kept: Iterable[object]) -> "Pairs":
        kept = [index for index, keep in enumerate(is_kept) if keep]
        return replace(
            self,
            sources=[self.sources[index] for index in kept],
            targets=[self.targets[index] for index in kept],
            lines=[self.lines[index] for index in kept],
        )

    def whole(self) -> "Pairs":
        """Those with text on both sides, of which there must be some."""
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
    """Without --columns, a file that has the `usual_columns` is read by those."""
    if (source is None) == (lines is None) or (source is None and target is not None):
        raise NextwordError(
            "Give either files (source and target, or one file of pairs), "
            "or text, as lines=[(source, target), ...]."
        )
    if options.columns and (source is None or target is not None):
        raise NextwordError("--columns is for one file of pairs. Leave it out.")
    if source is None:
        return _given(lines)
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
    has_usual = usual_columns and None not in map(sheet.position, usual_columns)
    return _from_sheet(sheet, options.columns or (usual_columns if has_usual else None))


def record_batches(source: Source) -> Iterator[list[str]]:
    """Each line or JSON record as one string, which keeps any line breaks inside it."""
    for block in source.records("line", keep_blank=True):
        if block.is_token_lists:
            raise NextwordError("Each line must be a string. Join its tokens with spaces.")
        lines = block.text.split("\n")[:-1]
        if block.record_sizes:
            remaining = iter(lines)
            lines = ["\n".join(islice(remaining, size)) for size in block.record_sizes]
        yield lines


def _given(lines: PairLines | None) -> Pairs:
    sources, targets = [], []
    for pair in [lines] if isinstance(lines, str) or not isinstance(lines, Iterable) else lines:
        match pair:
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
    sources, targets = (
        list(chain.from_iterable(record_batches(side))) for side in (source, target)
    )
    count = min(len(sources), len(targets))
    if any(map(str.strip, sources[count:] + targets[count:])):  # blank last lines shift nothing
        raise NextwordError(
            f"{source} has {len(sources):,} lines, but {target} has {len(targets):,}. "
            "Each line of one must be the translation of the same line of the other."
        )
    return Pairs(f"{source} and {target}", sources[:count], targets[:count], range(1, count + 1))


def _from_sheet(sheet: Sheet, columns: Columns | None) -> Pairs:
    if len(sheet.header) < 2:
        problem = "has no pairs" if not sheet.header else "has only one column"
        raise NextwordError(
            f"{sheet.name} {problem}. Give the source file and the target file, or one file of "
            "pairs: with a tab between the two texts, or named .csv or .jsonl."
        )
    chosen = columns or (_tatoeba_columns(sheet) if sheet.format == "tsv" else _two_names(sheet))
    first, second = map(sheet.position, chosen)
    if first is None or second is None or first == second:
        raise _choose_columns(
            sheet, f"does not have the two columns {chosen[0]!r} and {chosen[1]!r}"
        )
    if sheet.format == "jsonl" or not all(map(str.isdecimal, chosen)):
        sheet, columns = sheet.without_header(), chosen
    sources, targets = ([row[position] for row in sheet.rows] for position in (first, second))
    return Pairs(sheet.name, sources, targets, sheet.lines, columns)


def _tatoeba_columns(sheet: Sheet) -> Columns:
    """Text, text and perhaps a credit; or id, text, id, text."""
    rows = list(filter(any, sheet.rows))
    are_ids = [all(row[at].strip().isdecimal() for row in rows[-20:]) for at in range(len(rows[0]))]
    match are_ids:
        case [_, _] | [False, False, _]:
            return "1", "2"
        case [True, _, True, _]:
            return "2", "4"
    raise _choose_columns(sheet, f"has {len(are_ids)} columns")


def _two_names(sheet: Sheet) -> Columns:
    if len(sheet.header) > 2:
        raise _choose_columns(sheet, f"has {len(sheet.header)} columns")
    if sheet.format == "csv" and not all(map(_COLUMN_NAME.fullmatch, sheet.header)):
        raise _choose_columns(sheet, "does not start with the names of its columns")
    return sheet.header[0], sheet.header[1]


def _choose_columns(sheet: Sheet, problem: str) -> NextwordError:
    return NextwordError(
        f"{sheet.name} {problem}. It starts with: {', '.join(map(excerpt, sheet.header[:12]))}. "
        "Give --columns SOURCE TARGET: two of those names, or numbers from 1 if it has no names."
    )
