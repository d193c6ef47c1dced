"""Scoring vectors on analogies and on human judgements of similarity, by gensim's rules.

Case is ignored, with the commonest spelling standing for a word. A question with a word outside
the commonest `restrict_vocab` is skipped, and counted against the coverage; but with character
n-grams, every pair of words has a similarity.
"""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Doubles, Ints
from nextword.core.errors import NextwordError
from nextword.display.terminal import Printable
from nextword.records.questions import Analogies, WordPair
from nextword.text.model import EmbeddingModel
from nextword.vectors.neighbours import Directions, nearest, unit_rows

_CANDIDATES = 8  # This allows for the three given words, and for their variants in other cases.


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

    @classmethod
    def of(cls, pairs: list[WordPair], similarities: Doubles, name: str) -> "SimilarityResult":
        """Correlate a model's similarities with people's. NaN marks a pair that is not covered."""
        from scipy import stats

        covered = _checked(~np.isnan(similarities), 2, name)
        judged, own = np.array([pair[2] for pair in pairs])[covered], similarities[covered]
        spearman = pearson = math.nan
        if np.ptp(judged) and np.ptp(own):
            spearman = float(stats.spearmanr(judged, own).statistic)
            pearson = float(stats.pearsonr(judged, own).statistic)
        return cls(spearman, pearson, len(judged) / len(pairs), len(judged), len(pairs))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"Spearman  {self.spearman:.4f}\nPearson   {self.pearson:.4f}\n"
            f"covered   {self.covered:,} of {self.pairs:,} pairs ({self.coverage:.1%})"
        )


class CaselessWords:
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


def score_analogies(
    model: EmbeddingModel, analogies: Analogies, restrict_vocab: int, name: str
) -> AnalogyResult:
    words, (questions, sections) = CaselessWords(model, restrict_vocab), analogies
    asked = words.rows(questions, 4)
    covered, correct = _checked(asked.min(1) >= 0, 1, name), np.zeros(len(asked), bool)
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


def _checked(covered: Array, fewest: int, name: str) -> Array:
    if covered.sum() < fewest:
        raise NextwordError(
            f"This model has the words for {covered.sum()} of the {len(covered):,} items in "
            f"{name}, too few to score. Check the language, or train on more text."
        )
    return covered
