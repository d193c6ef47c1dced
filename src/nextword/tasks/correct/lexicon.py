"""A model's words, and for any spelling the few of them that may have been meant."""

import re
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nextword.core.arrays import Array, Doubles, Floats, Ints
from nextword.lm.sampling import largest
from nextword.tasks.correct.misspelling import slip_costs
from nextword.text.vocabulary import Vocabulary

MOST_CANDIDATES = 12
_LETTERS = r"[^\W\d_\u2e80-\U0010ffff]+"  # of alphabets, so not Chinese
WORD = re.compile(f"{_LETTERS}(?:['’]{_LETTERS})*")

_MOST_WORDS = 60_000
_HALF = 32  # bits, of a signature


class CandidateWords(NamedTuple):
    """Likeliest first."""

    words: list[str]
    tokens: Ints
    costs: Doubles


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, priors: Floats) -> None:
        self.log_priors = np.log(np.maximum(priors, 1e-30))
        self.ids: dict[str, int] = {}
        """Of each word's commonest spelling, by its `folded` form."""
        spellings = list(vocabulary)
        for token in largest(priors, len(spellings)).tolist():
            if WORD.fullmatch(spellings[token]):
                self.ids.setdefault(folded(spellings[token]), token)
        common = list(self.ids)[:_MOST_WORDS]
        self._words, self._signatures = np.array(common, object), _signatures(common)
        self._tokens = np.fromiter(self.ids.values(), np.int64, len(common))

    def candidates(self, word: str) -> CandidateWords:
        near = self._near(word)
        costs = slip_costs(word, self._words[near].tolist())
        best = np.argsort(costs - self.log_priors[self._tokens[near]], kind="stable")[
            :MOST_CANDIDATES
        ]
        return CandidateWords(
            self._words[near[best]].tolist(), self._tokens[near[best]], costs[best]
        )

    def _near(self, word: str) -> Ints:
        """By the number of edits, and then by how common they are."""
        reach = 1 + (len(word) >= 5) if word in self.ids else 2 + (len(word) >= 7)
        differences = np.bitwise_count(self._signatures ^ _signatures([word]))
        alike = np.flatnonzero(differences <= 2 * reach)
        (edits,) = process.cdist([word], self._words[alike].tolist(), scorer=OSA.distance)
        near = np.flatnonzero((edits > 0) & (edits <= reach))
        return alike[near[np.argsort(edits[near], kind="stable")[: 5 * MOST_CANDIDATES]]]


def folded(word: str) -> str:
    return word.lower().replace("’", "'")


def _signatures(words: list[str]) -> Array:
    """Half the bits name a word's letters, and half count them. An edit flips two at most."""
    codes = np.array(words, f"<U{_HALF}").view("<u4").reshape(-1, _HALF)  # longer words are cut
    is_letter = (codes > 0).astype(np.uint64)
    letters = np.bitwise_or.reduce(is_letter << codes % _HALF, axis=1)
    signatures: Array = letters | ((1 << is_letter.sum(1)) - 1) << _HALF
    return signatures
