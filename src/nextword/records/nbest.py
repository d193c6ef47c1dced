"""N-best lists, and their references."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextword.core.arrays import Doubles, Ints, offsets_of
from nextword.core.errors import NextwordError, excerpt
from nextword.records import jsonlines
from nextword.records.columns import read_sheet
from nextword.records.decoding import read_text
from nextword.storage import files

NBest = files.PathLike | Mapping[str, Sequence[tuple[str, float]]]
"""A file, or a mapping from each id to its (text, score) hypotheses."""
References = files.PathLike | Mapping[str, str]

_NAMES = "id", "score", "text"
_Row = tuple[int, str, object, str]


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


def read_lists(given: NBest, encoding: str) -> Lists:
    if isinstance(given, Mapping):
        name = "the lists given"
        listed = ((str(key), *each) for key, hypotheses in given.items() for each in hypotheses)
        rows: Iterable[_Row] = (
            (number, key, score, text) for number, (key, text, score) in enumerate(listed, 1)
        )
    else:
        name, rows = files.name_of(Path(given)), _rows(Path(given), encoding)
    by_id: dict[str, list[tuple[str, float]]] = {}
    for number, key, score, text in rows:
        if not key.strip():
            raise NextwordError(f"{name}, line {number}: the id is missing. Fix the line.")
        value = _score(score, name, number)
        by_id.setdefault(key.strip(), []).append((str(text).strip(), value))
    if not by_id:
        raise NextwordError(f"There are no hypotheses in {name}.")
    texts, scores = zip(*(each for group in by_id.values() for each in group), strict=True)
    offsets = offsets_of(np.array(list(map(len, by_id.values()))))
    steps = np.delete(np.diff(scores), offsets[1:-1] - 1)
    if not isinstance(given, Mapping) and np.sum(steps > 0) > 10 + 20 * np.sum(steps < 0):
        raise NextwordError(
            f"The scores in {name} rise down each list, as costs do, but here higher is better. "
            "Negate them; or if they are no costs, put the best hypotheses first."
        )
    return Lists(list(by_id), offsets, list(texts), np.array(scores))


def _rows(path: Path, encoding: str) -> Iterator[_Row]:
    text = "".join(read_text(path, encoding))
    first, name = text.lstrip().partition("\n")[0], files.name_of(path)
    has_names = {*_NAMES} <= {*first.casefold().split("\t")} or jsonlines.first_record(text)
    if has_names or files.format_suffix(path) == ".csv":
        sheet = read_sheet(path, encoding, text).without_blank_rows().without_title()
        positions = [sheet.required(column, "Name them id, score and text.") for column in _NAMES]
        sheet = sheet.without_header()
        yield from zip(sheet.lines, *map(sheet.texts, positions), strict=True)
        return
    is_moses = " ||| " in first
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    rows = [(number, line.split("|||" if is_moses else "\t")) for number, line in lines]
    widths = Counter(len(cells) for _, cells in rows)
    width = 4 if is_moses or widths[4] >= widths[3] else 3
    for number, cells in rows:
        # An empty text may have lost its tab, and Moses may add alignments.
        if not (len(cells) >= width if is_moses else width - 1 <= len(cells) <= width):
            raise NextwordError(
                f"{name}, line {number}: expected an id, a rank, a score and a text, with tabs "
                "between them. The rank may be left out, of every line."
            )
        if is_moses:
            yield number, cells[0], cells[3], cells[1]
        else:
            yield number, cells[0], cells[width - 2], "".join(cells[width - 1 :])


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
    """Read Kaldi's format: each line has an id, white space and the text."""
    if isinstance(given, Mapping):
        return {str(key): text for key, text in given.items()}
    references: dict[str, str] = {}
    for number, line in enumerate("".join(read_text(Path(given), encoding)).split("\n"), 1):
        if line.strip():
            key, *text = line.split(maxsplit=1)
            if key in references:
                raise NextwordError(
                    f"{given}, line {number}: the id {key!r} is there twice. Each line must have "
                    "an id of its own, then a space and the text."
                )
            references[key] = "".join(text)
    return references
