"""Scoring vectors on analogies and on human judgements of similarity, by gensim's rules.

Case is ignored, with the commonest spelling standing for a word. A question with a word outside
the commonest `restrict_vocab` is skipped, and counted against the coverage.
"""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nextword.core import files
from nextword.core.errors import NextwordError
from nextword.text.decoding import read_text
from nextword.vectors.model import WordVectors
from nextword.vectors.neighbours import unit_rows

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_CANDIDATES = 8  # the three given words, and room for their other spellings
_EXPECTED = (
    "Give analogies (four words a line, under headings such as ': capitals') "
    "or similarities (two words and a score a line)."
)


@dataclass(frozen=True)
class AnalogyResult:
    accuracy: float
    """Among the questions that are covered."""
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
class SimilarityResult:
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


def evaluate(
    model: WordVectors, path: Path, restrict_vocab: int, encoding: str
) -> AnalogyResult | SimilarityResult:
    name, lines = files.name_of(path), list(_content_lines(path, encoding))
    if not lines:
        raise NextwordError(f"There is nothing to evaluate in {name}. {_EXPECTED}")
    words = model.index_to_key[:restrict_vocab]
    rows = {word.upper(): row for row, word in reversed(list(enumerate(words)))}

    def row_of(word: str) -> int:
        return rows.get(model.tokenizer.normalise(word).upper(), -1)

    if 2 * sum(_pair(text) is not None for _, text in lines) >= len(lines):
        pairs = _read_pairs(lines, name)
        asked = np.array([[row_of(first), row_of(second)] for first, second, _ in pairs])
        covered = _covered(asked, 2, name)
        first, second = unit_rows(model.vectors[asked[covered].T])
        judged = np.array([score for *_, score in pairs])[covered]
        return _correlate(judged, (first * second).sum(1), len(pairs))

    questions, sections = _read_analogies(lines, name)
    asked = np.array([list(map(row_of, question)) for question in questions]).reshape(-1, 4)
    covered, correct = _covered(asked, 1, name), np.zeros(len(asked), bool)
    a, b, c = unit_rows(model.vectors[asked[covered, :3].T])
    found, _ = model.nearest(b + c - a, _CANDIDATES, restrict_vocab)
    found = np.array([rows[word.upper()] for word in words])[found]
    is_new = (found[:, :, None] != asked[covered, None, :3]).all(2)
    answers = found[np.arange(len(found)), is_new.argmax(1)]
    correct[covered] = is_new.any(1) & (answers == asked[covered, 3])

    def tally(part: Any) -> dict[str, int]:
        flags = {"correct": correct[part], "covered": covered[part]}
        return {k: int(v.sum()) for k, v in flags.items()} | {"questions": len(correct[part])}

    total = tally(slice(None))
    accuracy, coverage = total["correct"] / total["covered"], total["covered"] / len(asked)
    by_section = {title: tally(members) for title, members in sections.items() if title}
    return AnalogyResult(accuracy, coverage, **total, sections=by_section)


def _correlate(judged: Any, cosines: Any, pairs: int) -> SimilarityResult:
    from scipy import stats

    spearman = pearson = math.nan
    if np.ptp(judged) and np.ptp(cosines):
        spearman = float(stats.spearmanr(judged, cosines).statistic)
        pearson = float(stats.pearsonr(judged, cosines).statistic)
    return SimilarityResult(spearman, pearson, len(judged) / pairs, len(judged), pairs)


def _covered(asked: Any, fewest: int, name: str) -> Any:
    covered = (asked >= 0).all(1)
    if covered.sum() < fewest:
        raise NextwordError(
            f"These vectors have the words for {covered.sum()} of the {len(asked):,} items in "
            f"{name}, too few to score. Check the language, or train on more text."
        )
    return covered


def _content_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate("".join(read_text(path, encoding)).split("\n"), 1):
        if line.strip(" \t,;") and not line.startswith(("#", '"#')):
            yield number, line.strip()


def _pair(line: str) -> tuple[str, str, float] | None:
    """Two words, and the first number after them."""
    delimiter = next((mark for mark in "\t;," if line.count(mark) >= 2), None)
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter)) if delimiter else line.split()
    cells = [cell.strip() for cell in cells]
    scores = [cell for cell in cells[2:] if _NUMBER.fullmatch(cell)]
    return (cells[0], cells[1], float(scores[0].replace(",", "."))) if scores else None


def _read_pairs(lines: list[tuple[int, str]], name: str) -> list[tuple[str, str, float]]:
    pairs = []
    for number, line in lines:
        if pair := _pair(line):
            pairs.append(pair)
        elif pairs:  # lines before the first pair are titles and column names
            raise NextwordError(
                f"{name}, line {number}: expected two words and a score, but found {line!r:.60}. "
                "Mend the line, or start it with #."
            )
    return pairs


def _read_analogies(
    lines: list[tuple[int, str]], name: str
) -> tuple[list[list[str]], dict[str, list[int]]]:
    questions: list[list[str]] = []
    sections: dict[str, list[int]] = {}
    title = ""
    for number, line in lines:
        if line.startswith(":"):
            title = line[1:].strip()
        elif len(words := line.split()) == 4:
            sections.setdefault(title, []).append(len(questions))
            questions.append(words)
        else:
            raise NextwordError(f"{name}, line {number}: cannot use {line!r:.60}. {_EXPECTED}")
    return questions, sections
