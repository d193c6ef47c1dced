"""Scoring vectors on analogies and on human judgements of similarity, by gensim's rules.

Case is ignored, with the commonest spelling standing for a word. A question with a word outside
the commonest `restrict_vocab` is skipped, and counted against the coverage.
"""

import csv
import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Ints
from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log
from nextword.display.terminal import Printable
from nextword.records.source import Source
from nextword.text.model import EmbeddingModel
from nextword.vectors.neighbours import Directions, nearest, unit_rows

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d\d?)?")
_ID = re.compile(r"\D*\d+")
_COMMENT = re.compile('"?#')
_CANDIDATES = 8  # This allows for the three given words, and for their variants in other cases.
_EXPECTED = (
    "Give analogies (four words a line, under headings such as ': capitals') "
    "or similarities (two words and a score a line)."
)


@dataclass(frozen=True)
class AnalogyResult(Printable):
    accuracy: float
    """The share of the covered questions that are answered correctly."""
    coverage: float
    correct: int
    covered: int
    questions: int
    sections: dict[str, dict[str, int]]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        total = {"correct": self.correct, "covered": self.covered, "questions": self.questions}
        lines = [f"{'':30}accuracy  covered"]
        for name, tally in [*self.sections.items(), ("all", total)]:
            accuracy = f"{tally['correct'] / tally['covered']:.4f}" if tally["covered"] else "-"
            lines.append(f"{name:30}{accuracy:>8}  {tally['covered']:,} of {tally['questions']:,}")
        return "\n".join(lines) + f" ({self.coverage:.1%})"


@dataclass(frozen=True)
class SimilarityResult(Printable):
    spearman: float
    pearson: float
    coverage: float
    covered: int
    pairs: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"Spearman  {self.spearman:.4f}\nPearson   {self.pearson:.4f}\n"
            f"covered   {self.covered:,} of {self.pairs:,} pairs ({self.coverage:.1%})"
        )


def evaluate_vectors(
    model: EmbeddingModel, source: Source, restrict_vocab: int
) -> AnalogyResult | SimilarityResult:
    text = "".join(block.text for block in source.records("line", keep_blank=True))
    numbered = enumerate(map(str.rstrip, text.split("\n")), 1)
    lines = [(n, line) for n, line in numbered if line.strip(" \t,;") and not _COMMENT.match(line)]
    if not lines:
        raise NextwordError(f"There is nothing to evaluate in {source}. {_EXPECTED}")
    words = _CaselessWords(model, restrict_vocab)
    if 2 * sum(_score_column(_cells(line)) > 0 for _, line in lines) >= len(lines):
        return _score_pairs(words, _read_pairs(lines, str(source)), str(source))
    return _score_analogies(words, *_read_analogies(lines, str(source)), str(source))


class _CaselessWords:
    def __init__(self, model: EmbeddingModel, count: int) -> None:
        self.model, self.count = model, count
        spellings = [word.upper() for word in islice(model.vocabulary, count)]
        self._rows = {word: row for row, word in reversed(list(enumerate(spellings)))}
        self.commonest_spelling = np.array([self._rows[word] for word in spellings])

    def rows(self, items: Iterable[Iterable[str]], width: int) -> Ints:
        """The matrix row of each word of each item, or -1 for an unknown word."""
        normalise = self.model.tokenizer.normalise
        found = [self._rows.get(normalise(word).upper(), -1) for item in items for word in item]
        return np.array(found, np.int64).reshape(-1, width)


def _score_pairs(
    words: _CaselessWords, pairs: list[tuple[str, str, float]], name: str
) -> SimilarityResult:
    from scipy import stats

    asked = words.rows((pair[:2] for pair in pairs), 2)
    covered = _covered(asked, 2, name)
    first, second = unit_rows(words.model.vectors[asked[covered].T])
    judged, cosines = np.array([pair[2] for pair in pairs])[covered], (first * second).sum(1)
    spearman = pearson = math.nan
    if np.ptp(judged) and np.ptp(cosines):
        spearman = float(stats.spearmanr(judged, cosines).statistic)
        pearson = float(stats.pearsonr(judged, cosines).statistic)
    return SimilarityResult(spearman, pearson, len(judged) / len(pairs), len(judged), len(pairs))


def _score_analogies(
    words: _CaselessWords, questions: list[list[str]], sections: dict[str, list[int]], name: str
) -> AnalogyResult:
    asked = words.rows(questions, 4)
    covered, correct = _covered(asked, 1, name), np.zeros(len(asked), bool)
    a, b, c = unit_rows(words.model.vectors[asked[covered, :3].T])
    searched = words.model.vectors[: words.count]
    rows, _ = nearest(Directions.of(searched), b + c - a, _CANDIDATES)
    candidates = words.commonest_spelling[rows]
    is_new = (candidates[:, :, None] != asked[covered, None, :3]).all(2)
    answers = candidates[np.arange(len(candidates)), is_new.argmax(1)]
    correct[covered] = is_new.any(1) & (answers == asked[covered, 3])

    def tally(part: list[int] | slice) -> dict[str, int]:
        right, known = correct[part], covered[part]
        return {"correct": int(right.sum()), "covered": int(known.sum()), "questions": len(known)}

    total = tally(slice(None))
    accuracy, coverage = total["correct"] / total["covered"], total["covered"] / len(asked)
    by_section = {title: tally(members) for title, members in sections.items() if title}
    return AnalogyResult(accuracy, coverage, **total, sections=by_section)


def _covered(asked: Ints, fewest: int, name: str) -> Array:
    covered: Array = asked.min(1) >= 0
    if covered.sum() < fewest:
        raise NextwordError(
            f"These vectors have the words for {covered.sum()} of the {len(asked):,} items in "
            f"{name}, too few to score. Check the language, or train on more text."
        )
    return covered


def _cells(line: str) -> list[str]:
    delimiter = next((mark for mark in "\t;," if line.count(mark) >= 2), None)
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter)) if delimiter else line.split()
    return [cell.strip() for cell in cells]


def _score_column(cells: list[str]) -> int:
    """The index of the first number after two words, or 0 if there is none."""
    return next((n for n, cell in enumerate(cells[2:], 2) if _NUMBER.fullmatch(cell)), 0)


def _read_pairs(lines: list[tuple[int, str]], name: str) -> list[tuple[str, str, float]]:
    rows = _without_ids([_cells(line) for _, line in lines])
    column = statistics.mode(filter(None, map(_score_column, rows)))
    pairs = []
    for (number, line), cells in zip(lines, rows, strict=True):
        if _score_column(cells) == column:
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


def _read_analogies(
    lines: list[tuple[int, str]], name: str
) -> tuple[list[list[str]], dict[str, list[int]]]:
    questions: list[list[str]] = []
    sections: dict[str, list[int]] = {}
    title = ""
    for number, line in lines:
        if line.lstrip().startswith(":"):
            title = line.lstrip()[1:].strip()
        elif len(words := line.split()) == 4:
            sections.setdefault(title, []).append(len(questions))
            questions.append(words)
        else:
            raise NextwordError(f"{name}, line {number}: cannot use {excerpt(line)}. {_EXPECTED}")
    return questions, sections
