"""A model's word list, searched for the likeliest corrections of a word."""

import re
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nextword.core.arrays import Array, Doubles, Floats, Ints
from nextword.lm.sampling import largest
from nextword.tasks.correct.misspelling import edit_costs
from nextword.text.vocabulary import Vocabulary

MOST_CANDIDATES = 12
_LETTERS = r"[^\W\d_\u2e80-\U0010ffff]+"  # This matches alphabets, but not Chinese.
WORD = re.compile(f"{_LETTERS}(?:['’]{_LETTERS})*")

_MOST_WORDS = 60_000
_HALF = 32  # This is the number of bits in half a signature.


class CandidateWords(NamedTuple):
    """Candidate corrections, likeliest first."""

    words: list[str]
    tokens: Ints
    costs: Doubles


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, priors: Floats) -> None:
        self.log_priors = np.log(np.maximum(priors, 1e-30))
        self.ids: dict[str, int] = {}
        """Maps each word's `folded` form to the id of its commonest variant."""
        strings = list(vocabulary)
        for token in largest(priors, len(strings)).tolist():
            if WORD.fullmatch(strings[token]):
                self.ids.setdefault(folded(strings[token]), token)
        common = list(self.ids)[:_MOST_WORDS]
        self._words, self._signatures = np.array(common, object), _signatures(common)
        self._tokens = np.fromiter(self.ids.values(), np.int64, len(common))

    def candidates(self, word: str) -> CandidateWords:
        near = self._near(word)
        costs = edit_costs(word, self._words[near].tolist())
        totals = costs - self.log_priors[self._tokens[near]]
        best = np.argsort(totals, kind="stable")[:MOST_CANDIDATES]
        rows = near[best]
        return CandidateWords(self._words[rows].tolist(), self._tokens[rows], costs[best])

    def _near(self, word: str) -> Ints:
        """Return the indices of similar words, sorted by edit distance and then frequency."""
        max_edits = 1 + (len(word) >= 5) if word in self.ids else 2 + (len(word) >= 7)
        differences = np.bitwise_count(self._signatures ^ _signatures([word]))
        alike = np.flatnonzero(differences <= 2 * max_edits)
        (edits,) = process.cdist([word], self._words[alike].tolist(), scorer=OSA.distance)
        near = np.flatnonzero((edits > 0) & (edits <= max_edits))
        return alike[near[np.argsort(edits[near], kind="stable")[: 5 * MOST_CANDIDATES]]]


def folded(word: str) -> str:
    return word.lower().replace("’", "'")


def _signatures(words: list[str]) -> Array:
    """Half the bits mark a word's letters, and half its length. An edit flips at most two."""
    codes = np.array(words, f"<U{_HALF}").view("<u4").reshape(-1, _HALF)  # Longer words are cut.
    is_letter = (codes > 0).astype(np.uint64)
    letters = np.bitwise_or.reduce(is_letter << (codes % _HALF), axis=1)
    signatures: Array = letters | (((1 << is_letter.sum(1)) - 1) << _HALF)
    return signatures
