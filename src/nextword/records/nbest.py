"""N-best lists, and their references."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextword.core.arrays import Doubles, Ints, offsets_of
from nextword.core.errors import NextwordError, excerpt
from nextword.records import recognisers
from nextword.records.options import NbestOptions
from nextword.records.recognisers import NbestRow
from nextword.records.source import Frame
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.dialects import MOSES_DELIMITER
from nextword.records.tables.objects import ObjectTable
from nextword.records.tables.opening import open_table, table_or_items
from nextword.records.tables.table import SkipCount, Table
from nextword.storage import files

NBest = files.PathLike | Frame | Mapping[str, Sequence[tuple[str, float]]]
"""A file or folder, a frame, or a mapping from each id to its (text, score) hypotheses."""
References = files.PathLike | Mapping[str, str]

_NUMBER = re.compile(r"[-+.\deE]+")
_NAMES = "id", "score", "text"


@dataclass(frozen=True)
class Lists:
    """N-best lists as flat arrays. Each id's hypotheses are adjacent, in input order."""

    ids: list[str]
    offsets: Ints
    texts: list[str]
    scores: Doubles

    def best(self, values: Doubles) -> Ints:
        """Return the index of the first maximum in each list."""
        list_ids = np.repeat(np.arange(len(self.ids)), np.diff(self.offsets))
        return np.lexsort((-values, list_ids))[self.offsets[:-1]]


def read_lists(given: NBest, options: NbestOptions) -> Lists:
    skipped = SkipCount()
    rows: Iterable[NbestRow]
    if isinstance(given, Mapping):
        name = "the lists given"
        listed = ((str(key), *each) for key, hypotheses in given.items() for each in hypotheses)
        rows = ((number, key, score, text) for number, (key, text, score) in enumerate(listed, 1))
    elif isinstance(given, str | os.PathLike):
        name, rows = files.name_of(Path(given)), _file_rows(Path(given), options, skipped)
    elif isinstance(table := table_or_items(given, options, skipped), Table):
        name, rows = table.name, _table_rows(table)
    else:
        raise NextwordError("Give the lists as a file, a frame, or {id: [(text, score), ...]}.")
    by_id: dict[str, list[tuple[str, float]]] = {}
    for number, key, score, text in rows:
        if not key.strip():
            raise NextwordError(f"{name}, line {number}: the id is missing. Fix the line.")
        value = _score(score, name, number)
        by_id.setdefault(key.strip(), []).append((str(text).strip(), value))
    skipped.report()
    if not by_id:
        raise NextwordError(f"There are no hypotheses in {name}.")
    texts, scores = zip(*(each for group in by_id.values() for each in group), strict=True)
    offsets = offsets_of(np.array(list(map(len, by_id.values()))))
    steps = np.delete(np.diff(scores), offsets[1:-1] - 1)
    if not isinstance(given, Mapping) and np.sum(steps > 0) > 10 + 20 * np.sum(steps < 0):
        raise NextwordError(
            f"The scores in {name} rise down each list, as costs do, but here higher is better. "
            "Negate them; or if they are not costs, put the best hypotheses first."
        )
    return Lists(list(by_id), offsets, list(texts), np.array(scores))


def _file_rows(path: Path, options: NbestOptions, skipped: SkipCount) -> Iterable[NbestRow]:
    if path.is_dir() or recognisers.has_costs_beside(path):
        return recognisers.folder_rows(path if path.is_dir() else path.parent, options)
    table = open_table(path, options, skipped, has_columns=True)
    if isinstance(table, ObjectTable) and table.has("utts"):
        return recognisers.espnet_json_rows(table)
    if isinstance(table, DelimitedTable) and recognisers.is_kaldi_text(table):
        return recognisers.unscored_kaldi_rows(table)
    return _table_rows(table)


def _table_rows(table: Table) -> Iterator[NbestRow]:
    columns: Sequence[str] = _NAMES
    if isinstance(table, DelimitedTable) and table.sample and not all(map(table.has, _NAMES)):
        layouts = {3: ("1", "2", "3"), 4: ("1", "3", "4")}
        if table.dialect.delimiter == MOSES_DELIMITER:  # Moses may add alignments at the end.
            columns = "1", "4", "2"
        elif len(table.names) == 3 and all(
            len(cells) > 3 and _NUMBER.fullmatch(cells[2]) for _, cells in table.sample
        ):
            columns = layouts[4]  # Its texts may all be blank so far.
        elif len(table.names) in layouts:
            columns = layouts[len(table.names)]
        else:
            raise NextwordError(
                f"{table.name}, line {table.sample[0][0]}: expected an id, a rank, a score and a "
                "text, with tabs between them. The rank may be left out of every line. Other "
                "layouts need a header with id, score and text."
            )
    for batch in table.read(columns):
        rows = zip(batch.lines, *batch.columns, strict=True)
        yield from (row for position, row in enumerate(rows) if position not in batch.broken)


def _score(value: object, name: str, number: int) -> float:
    try:
        score = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        score = math.nan
    if not math.isfinite(score):
        raise NextwordError(
            f"{name}, line {number}: the score is {excerpt(value)}, not a number such as -12.5. "
            "Fix the line."
        )
    return score


def read_references(given: References, encoding: str) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {str(key): text for key, text in given.items()}
    return recognisers.read_keyed_lines(Path(given), encoding)
