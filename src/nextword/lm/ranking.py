"""Scores for ranking texts, in which an unknown word's score includes the cost of its bytes.

Without that, `<unk>` is a common token, and gibberish would look likely.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Doubles, Ints
from nextword.lm.model import LanguageModel
from nextword.lm.scores import Scores
from nextword.records.source import Lines
from nextword.text.vocabulary import UNKNOWN


class TextScores(NamedTuple):
    """Each array has one item per text."""

    log_probs: Doubles
    unknown: Doubles
    """The log-probability of the unknown words alone, each scored as `<unk>`."""
    spelling: Doubles
    """The log-probability of its unknown words' letters."""
    tokens: Ints
    oov: Ints

    @classmethod
    def of(cls, scores: Scores) -> "TextScores":
        columns = scores.columns()
        spelling = scores.by_record(scores.spelling_log_probs())
        unknown = scores.by_record(np.where(scores.ids == UNKNOWN, scores.token_log_probs, 0))
        return cls(columns["log_prob"], unknown, spelling, columns["tokens"], columns["oov"])

    @classmethod
    def joined(cls, parts: Iterable["TextScores"]) -> "TextScores":
        nothing = cls(np.empty(0), np.empty(0), np.empty(0), *np.empty((2, 0), np.int64))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    @property
    def total(self) -> Doubles:
        return self.log_probs + self.spelling

    @property
    def words(self) -> int:
        """Count the tokens of all texts, without the one that ends each."""
        return int(self.tokens.sum()) - len(self.tokens)


def score_texts(model: LanguageModel, lines: Lines, threads: int | None) -> TextScores:
    scored = TextScores.joined(map(TextScores.of, model.score(lines=lines, threads=threads)))
    model.warn_if_mostly_unknown(int(scored.oov.sum()), scored.words)
    return scored
