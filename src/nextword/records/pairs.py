"""Pairs of texts, from two aligned files, from tables, or from Python."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log
from nextword.records.options import PairOptions
from nextword.records.source import Files, Frame, Source, record_batches
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.headers import role_columns
from nextword.records.tables.opening import open_table, table_or_items
from nextword.records.tables.table import SkipCount, Table
from nextword.storage import files
from nextword.storage.files import PathLike

PairLines = Iterable[Sequence[str] | Mapping[str, Any]] | Frame

_ID = re.compile(r"\S*\d\S*")
_CREDIT = re.compile(r"CC.?(BY|0)|Attribution", re.IGNORECASE)
_MOST_TITLE_ROWS = 10


class Columns(NamedTuple):
    """The columns chosen in a file, by name or number, and the file's number of columns."""

    source: str
    target: str
    total: int

    def fit(self, table: Table) -> bool:
        if self.source.isdecimal() or self.target.isdecimal():
            return len(table.names) == self.total
        return table.has(self.source) and table.has(self.target)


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
    """Read pairs. Without --columns, use `usual_columns` if a table has them.

    Two files are the sources and the targets, unless both hold pairs. So are each two of more.
    """
    listed = source if isinstance(source, list | tuple) else []
    is_text = not all(isinstance(path, os.PathLike) for path in listed)
    if (source is None) == (lines is None) or (source is None and target is not None) or is_text:
        raise NextwordError(
            "Give either files (source and target, or a list of Paths to files of pairs), "
            "or text, as lines=[(source, target), ...]."
        )
    skipped = SkipCount()
    tables: Iterable[Table]
    if source is None:
        is_collection = not isinstance(lines, str | bytes | Number)
        given = table_or_items(lines if is_collection else [lines], options, skipped)
        if not isinstance(given, Table):
            return _from_lines(given)
        tables = [given]
    else:
        if target is None and _alternate_sides(list(map(Path, listed)), options):
            source, target = listed[::2], listed[1::2]
        sides = [Source(each, None, options) for each in (source, target) if each is not None]
        if len(sides) == 2 and not _both_hold_pairs(sides, options):
            if len(sides[0].paths) < 2 or len(sides[0].paths) != len(sides[1].paths):
                return _aligned(*sides)
            # A line too many in one file must not cancel a line too few in another.
            by_file = [[Source(path, None, options) for path in side.paths] for side in sides]
            return _joined(list(map(_aligned, *by_file)))
        parts = chain.from_iterable(side.parts for side in sides)
        tables = (open_table(part, options, skipped, has_columns=True) for part in parts)
    if options.field is not None:
        raise NextwordError(
            "A table of pairs has two fields. Name them with --columns, not --field."
        )
    corpora: list[Pairs] = []
    for table in tables:
        fits = usual_columns is not None and usual_columns.fit(table)
        chosen = options.columns or (usual_columns[:2] if usual_columns and fits else None)
        corpora.append(pairs_in(table, chosen))
        usual_columns = usual_columns or corpora[0].columns
    skipped.report()
    if target is not None and not options.columns and corpora[0].sources == corpora[-1].sources:
        raise NextwordError(
            f"{source} and {target} have the same first column, which may be ids. If they are the "
            "sources and the targets, name the text's column with --field; if each holds pairs, "
            "give --columns."
        )
    return _joined(corpora)


def pair_files(paths: Sequence[PathLike]) -> tuple[Files | None, Files | None]:
    """Some paths as the first two arguments of `read_pairs`. Only two can be the two sides."""
    if len(paths) == 2:
        return paths[0], paths[1]
    return list(map(Path, paths)) or None, None


def _alternate_sides(paths: list[Path], options: PairOptions) -> bool:
    """Whether these are sources, targets, sources, targets and so on, and not tables of pairs."""
    if len(paths) < 4 or len(paths) % 2 or options.columns or not files.can_be_reread(paths[0]):
        return False
    first = open_table(paths[0], options, SkipCount(), has_columns=True)
    if options.field is None and options.format != "text" and len(first.names) > 1:
        return False
    first_suffix, second_suffix, *_, last_suffix = map(files.format_suffix, paths)
    if first_suffix == second_suffix != last_suffix:
        raise NextwordError(
            f"{paths[0]} and {paths[1]} seem to be in one language. Put each file of targets "
            "directly after its sources, as in: a.de a.en b.de b.en."
        )
    return True


def _both_hold_pairs(sides: list[Source], options: PairOptions) -> bool:
    """Two tables with several columns each cannot be the two sides of one corpus."""
    paths = [side.paths[0] for side in sides if side.paths]
    if options.field is not None or len(paths) < 2:
        return False
    if not all(map(files.can_be_reread, paths)):  # A pipe cannot be looked into first.
        return bool(options.columns or options.format == "tsv")

    def have_columns(is_tabbed: bool) -> bool:
        tables = (open_table(path, options, SkipCount(), has_columns=is_tabbed) for path in paths)
        return all(len(table.names) > 1 for table in tables)

    if have_columns(is_tabbed=bool(options.columns)):
        return True
    if have_columns(is_tabbed=True):
        raise NextwordError(
            f"{sides[0]} and {sides[1]} both have columns. Give --format tsv if each holds pairs, "
            "or --format text if they are the sources and the targets."
        )
    return False


def refuse_unused_columns(options: PairOptions, *inputs: Pairs | None) -> None:
    if options.columns and not any(pairs and pairs.is_table for pairs in inputs):
        raise NextwordError("--columns is for a table of pairs, and there is none. Leave it out.")


def _joined(corpora: list[Pairs]) -> Pairs:
    if not corpora:
        raise NextwordError("There is no file of pairs in that folder. Name another.")
    first, *others = corpora
    for pairs in others:  # The caller shows the first pair of all.
        pairs.show_first()
    return replace(
        first,
        name=", ".join(pairs.name for pairs in corpora),
        sources=[text for pairs in corpora for text in pairs.sources],
        targets=[text for pairs in corpora for text in pairs.targets],
        lines=[line for pairs in corpora for line in pairs.lines],
    )


def _from_lines(lines: Iterable[Any]) -> Pairs:
    sources, targets = [], []
    for pair in lines:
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


def pairs_in(table: Table, given: tuple[str, str] | None) -> Pairs:
    if not table.names:
        raise NextwordError(f"{table.name} has no rows. Check that it was saved in full.")
    if len(table.names) < 2 and not given:
        raise NextwordError(
            f"{table.name} has only one column. Give the source file and the target file, or a "
            "file of pairs: with a tab between the two texts, or in the --format that you name."
        )
    source, target = given or _infer_columns(table)
    if not (table.has(source) and table.has(target)) or source.casefold() == target.casefold():
        raise _choose_columns(table, f"does not have the two columns {source!r} and {target!r}")
    read = table.read_each_line if isinstance(table, DelimitedTable) else table.read
    sources, targets, lines = list[str](), list[str](), list[int]()
    for batch in read([source, target]):
        sources += batch.columns[0]
        targets += batch.columns[1]
        lines += batch.lines
    is_chosen = given or not (source.isdecimal() and target.isdecimal())
    columns = Columns(source, target, len(table.names)) if is_chosen else None
    return Pairs(table.name, sources, targets, lines, columns, is_table=True)


def _infer_columns(table: Table) -> tuple[str, str]:
    """Infer the columns from role names, a header of two names, or one of Tatoeba's layouts."""
    names, header = table.names, table.options.header
    if header is not False and (found := role_columns(names)):
        return found
    has_names = table.starts_with_names()
    if len(names) == 2 and has_names and not {"id", ""} & set(map(str.casefold, names)):
        return names[0], names[1]
    if isinstance(table, DelimitedTable) and not (has_names and header is None):
        if has_names is None or (header is None and table.format == "csv"):
            if len(names) == 2:
                raise table.unclear_header()
        elif found := _columns_by_content(table):
            return found
    raise _choose_columns(table, f"has {len(names)} columns")


def _columns_by_content(table: DelimitedTable) -> tuple[str, str] | None:
    for line, cells in table.sample[:_MOST_TITLE_ROWS] if table.options.header is None else ():
        if role_columns(cells):
            raise NextwordError(
                f"{table.name}, line {line}: this may be the names of the columns, or a pair. "
                "Delete the lines above the names; or if it is a pair, give --no-header."
            )
    width = len(table.names)
    rows = [(cells + [""] * width)[:width] for _, cells in table.sample]
    match [all(map(_ID.fullmatch, column)) for column in zip(*rows[1:] or rows, strict=True)]:
        case [_, _]:
            return "1", "2"
        case [False, _, _] if any(_CREDIT.search(row[2]) for row in rows):
            return "1", "2"
        case [True, _, True, _]:  # The layout is id, text, id, text.
            return "2", "4"
    return None


def _choose_columns(table: Table, problem: str) -> NextwordError:
    return NextwordError(
        f"{table.name} {problem}. It starts with: {table.shown_names()}. "
        "Give --columns and two of those names, or numbers from 1 if it has no names."
    )
