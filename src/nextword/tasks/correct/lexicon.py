"""A model's words without their case, most frequent first, with their probabilities."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints, offsets_of
from nextword.lm.model import LanguageModel
from nextword.tasks.correct.casing import Casing, without_extra_dots
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import UNKNOWN, Vocabulary

OTHER_SCRIPTS = r"²³¹¼-¾\u0590-\u109f\u1100-\u1c8f\u2000-\U0010ffff"
"""The characters that are not corrected: scripts without case, ligatures and superscripts."""
_LETTERS = rf"[^\W\d_{OTHER_SCRIPTS}]+"
WORD = f"{_LETTERS}(?:['’]{_LETTERS})*"

NEW = -1
"""The entry of a word that the lexicon lacks. It indexes an extra item at the end of each array."""
LOWER_CASE, CAPITALISED, ANY_CASE = range(3)
"""How a word is written. Its case says nothing at the start of a sentence, or in capitals."""

_OTHER_CASE = 0.1  # This is the chance that a word is written in a case that the model lacks.
_TURKIC_SHARE = 0.02  # A language is Turkic if this share of its words has a dotless i.
_LEAST_PROBABILITY = 1e-12


class WordCuts(NamedTuple):
    """Every way to cut some words in two."""

    words: Ints
    """The index of the word that is cut."""
    offsets: Ints
    """The number of letters before the cut."""
    heads: Tokens
    tails: Tokens

    @classmethod
    def of(cls, words: list[str]) -> "WordCuts":
        whole = Tokens.of(words)
        content = np.frombuffer(whole.data, np.uint8)
        starts_letter = ((content & 0xC0) != 0x80) & (content != 0)
        starts_letter[whole.starts] = False
        places = np.flatnonzero(starts_letter)
        owners = np.searchsorted(whole.stops, places)
        firsts = offsets_of(np.bincount(owners, minlength=len(words)))
        return cls(
            owners,
            np.arange(len(places)) - firsts[owners] + 1,
            Tokens(whole.data, whole.starts[owners], places),
            Tokens(whole.data, places, whole.stops[owners]),
        )


class Lexicon:
    """An entry stands for all the tokens that differ only in case, such as "the" and "The"."""

    def __init__(self, model: LanguageModel) -> None:
        # After a context of unknown words, probabilities reflect word frequency.
        state = model.skip(model.start_state(), np.full(4, UNKNOWN, np.int32))
        frequencies = np.maximum(model.next_probabilities(state), _LEAST_PROBABILITY, dtype=float)
        self.token_log_priors: Doubles = np.log(frequencies)
        """Each token's log-probability without context, together with its other cases."""
        self.token_log_priors[UNKNOWN] = model.log_prob_next(state, UNKNOWN)

        strings = without_extra_dots(model.vocabulary.tokens.data.decode()).split("\0")[:-1]
        ids = np.flatnonzero(truth_of(map(re.compile(WORD).fullmatch, strings)))
        ids = ids[np.argsort(-frequencies[ids], kind="stable")]
        text = model.vocabulary.tokens.select(ids).pack().decode()
        self.casing = Casing(text.count("ı") > _TURKIC_SHARE * len(ids))
        folded = Tokens.unpack(self.casing.folded(text).encode())
        groups, firsts = TokenTable(len(ids)).add(keys_of(folded))
        totals = np.bincount(groups, frequencies[ids])
        self.token_log_priors[ids] = np.log(totals[groups])
        ranking = np.argsort(-totals, kind="stable")
        self.words = Vocabulary(folded.select(firsts[ranking]).pack())
        entries = np.argsort(ranking)[groups]

        is_lower = truth_of(map(str.islower, strings))[ids]
        self.log_priors = self._log_priors(entries, frequencies[ids], is_lower)
        """The log-probability of each entry without context: [cases, entries]."""
        self.tokens = self._tokens(entries, ids, is_lower)
        """The id that stands for each entry in the model: [cases, entries]."""

    def __len__(self) -> int:
        return len(self.words)

    def most_frequent(self, count: int) -> list[str]:
        return self.words.tokens.select(slice(count)).strings()

    def find(self, folded: Tokens) -> Ids:
        return self.words.encode(folded, NEW)

    def find_written(self, written: list[str], folded: list[str]) -> Ids:
        """Work like `find`, but allow for what capitals hide, as in STRASSE for straße."""
        entries = self.find(Tokens.of(folded))
        for index in np.flatnonzero(entries == NEW).tolist():
            if written[index].isupper():
                entries[index] = self._by_capitals.get(written[index], NEW)
        if self.casing.is_turkic:  # Foreign names, and other programs, pair I with i.
            plain = self.find(Tokens.of(map(Casing().folded, written)))
            entries = np.where(entries == NEW, plain, entries)
        return entries

    @cached_property
    def _by_capitals(self) -> dict[str, int]:
        """Maps the capitals of each word outside ASCII to its entry. The commonest word wins."""
        beyond_ascii = np.flatnonzero(self.words.to_array() >= 0x80)
        entries = np.unique(np.searchsorted(self.words.tokens.stops, beyond_ascii))[::-1]
        capitals = self.casing.capitals(self.words.tokens.select(entries).pack().decode())
        return dict(zip(capitals.split("\0")[:-1], entries.tolist(), strict=True))

    def _log_priors(self, entries: Ints, frequencies: Doubles, is_lower: Array) -> Doubles:
        weights = np.where([is_lower, ~is_lower, np.ones_like(is_lower)], 1, _OTHER_CASE)
        sums = np.array([np.bincount(entries, row, len(self) + 1) for row in weights * frequencies])
        sums = np.maximum(sums, _LEAST_PROBABILITY)
        log_priors: Doubles = np.log(sums / sums.sum(1, keepdims=True))
        return log_priors

    def _tokens(self, entries: Ints, ids: Ints, is_lower: Array) -> Ids:
        """Choose the commonest token that has the case, or else the commonest of all."""
        tokens = np.full((3, len(self) + 1), UNKNOWN, np.int32)
        everything = np.ones_like(is_lower)
        for cases, fits in (slice(3), everything), (LOWER_CASE, is_lower), (slice(1, 3), ~is_lower):
            present, firsts = np.unique(entries[fits], return_index=True)
            tokens[cases, present] = ids[fits][firsts]
        return tokens


def truth_of(values: Iterable[object]) -> Array:
    return np.fromiter(map(bool, values), bool)
