"""Proposing edits: replacing a word, splitting it in two, or joining it to the next."""

from dataclasses import dataclass, fields, replace
from operator import add
from typing import Self

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints, offsets_of
from nextword.tasks.correct.lexicon import (
    ANY_CASE,
    CAPITALISED,
    LOWER_CASE,
    NEW,
    Lexicon,
    WordCuts,
    truth_of,
)
from nextword.tasks.correct.new_words import NewWordScores
from nextword.tasks.correct.passage import EMPTY, Passage, ranges
from nextword.tasks.correct.search import MOST_WORDS, CandidateSearch, SearchLimits
from nextword.text.tokens import Tokens

REPLACE, SPLIT, JOIN = range(3)

# A candidate's probability, times that of its edits, may be this many nats below the word's own.
_KNOWN_WORD_REACH, _NEW_WORD_REACH = 8.0, 7.0
_KNOWN_WORD_COST, _NEW_WORD_COST = 11.5, 18.0  # A misspelling costs less than this.
_KNOWN_WORD_DEPTH = 30_000  # A known word is replaced only by one of this many commonest words.


@dataclass(frozen=True)
class Edits:
    """Possible changes to a passage. Each array has one item for each edit."""

    kinds: Ints
    words: Ints
    """The index of the word in the passage. A join also takes the next word."""
    entries: Ids
    """The entry of the word meant, or of its first half."""
    tokens: Ids
    """The ids that the edit writes, or `EMPTY`: [edits, 2]."""
    log_priors: Doubles
    """The log-probability of what the edit writes, without context."""
    costs: Doubles
    """For a replacement, the cost of the misspelling."""
    sounds_alike: Array
    """For a replacement, whether the two words sound alike."""
    offsets: Ints
    """For a split, the number of letters before the new space."""

    def __len__(self) -> int:
        return len(self.words)

    @property
    def last_words(self) -> Ints:
        last_words: Ints = self.words + (self.kinds == JOIN)
        return last_words

    def select(self, which: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def concatenate(cls, *parts: Self) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))


class Proposer:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._search = lexicon, CandidateSearch(lexicon)

    def propose(
        self, passage: Passage, cuts: WordCuts, as_new: NewWordScores, real_words: bool
    ) -> Edits:
        """`cuts` and `as_new` describe the passage's spellings."""
        spellings, is_known = passage.spellings, passage.entries != NEW
        # A contraction or a possessive that the model lacks must not lose its ending.
        is_free = np.where(is_known, real_words, ~spellings.has_apostrophe[passage.spelling])
        return Edits.concatenate(
            self._replacements(passage, is_free & ~(is_known & passage.is_hyphenated), as_new),
            self._splits(passage, cuts, ~passage.is_hyphenated & (real_words | ~is_known)),
            self._joins(passage, real_words),
        )

    def _replacements(self, passage: Passage, is_free: Array, as_new: NewWordScores) -> Edits:
        spellings = passage.spellings
        is_free = is_free & (~spellings.is_mixed & (spellings.lengths > 1))[passage.spelling]
        (words,) = np.nonzero(is_free)
        searched, rows = np.unique(passage.spelling[words], return_inverse=True)
        limits = self._limits(
            spellings.entries[searched],
            spellings.lengths[searched],
            as_new.by_either[searched] + np.log(as_new.rate),
        )
        near = self._search.near([spellings.folded[index] for index in searched.tolist()], limits)
        which, ranks = np.nonzero((near.entries != NEW)[rows])
        found = rows[which], ranks
        edits = self._edits(passage, REPLACE, words[which], near.entries[found])
        return replace(edits, costs=near.costs[found], sounds_alike=near.sounds_alike[found])

    def _limits(self, entries: Ids, lengths: Ints, as_new: Doubles) -> SearchLimits:
        """Search less for a known word, which is likely to be right, than for a new one."""
        is_new, as_known = entries == NEW, self._lexicon.log_priors[ANY_CASE, entries]
        return SearchLimits(
            depths=np.where(is_new, MOST_WORDS, _KNOWN_WORD_DEPTH),
            most_edits=np.where(is_new, 2 + (lengths >= 7), 1 + (lengths >= 4)),
            most_costs=np.where(is_new, _NEW_WORD_COST, _KNOWN_WORD_COST),
            least_scores=np.where(is_new, as_new - _NEW_WORD_REACH, as_known - _KNOWN_WORD_REACH),
        )

    def _splits(self, passage: Passage, cuts: WordCuts, is_free: Array) -> Edits:
        spellings, lexicon = passage.spellings, self._lexicon
        heads, tails = lexicon.find(cuts.heads), lexicon.find(cuts.tails)
        (valid,) = np.nonzero((heads != NEW) & (tails != NEW))
        is_mixed = spellings.is_mixed[cuts.words[valid]]
        is_allowed = ~is_mixed
        mixed = zip(cuts.words[valid[is_mixed]], cuts.offsets[valid[is_mixed]], strict=True)
        is_allowed[is_mixed] = truth_of(
            _has_two_cased_parts(spellings.written[word], offset) for word, offset in mixed
        )
        valid = valid[is_allowed]

        offsets = offsets_of(np.bincount(cuts.words[valid], minlength=len(spellings.written)))
        sizes = np.diff(offsets)[passage.spelling] * is_free
        words = np.repeat(np.arange(len(passage)), sizes)
        chosen = valid[ranges(offsets[passage.spelling], sizes)]
        edits = self._edits(passage, SPLIT, words, heads[chosen])
        tail_cases = np.where(spellings.is_mixed[passage.spelling[words]], CAPITALISED, LOWER_CASE)
        edits.tokens[:, 1] = lexicon.tokens[tail_cases, tails[chosen]]
        log_priors = edits.log_priors + lexicon.log_priors[tail_cases, tails[chosen]]
        return replace(edits, log_priors=log_priors, offsets=cuts.offsets[chosen])

    def _joins(self, passage: Passage, real_words: bool) -> Edits:
        spellings, is_new = passage.spellings, passage.entries == NEW
        is_plain = ~spellings.is_mixed[passage.spelling] & ~passage.is_hyphenated
        is_capitals, is_lower = passage.is_capitals, ~passage.is_capitalised & ~passage.is_capitals
        is_acronym = is_capitals & (spellings.lengths[passage.spelling] > 1)
        (words,) = np.nonzero(
            (passage.precedes_space & is_plain)[:-1]
            & is_plain[1:]
            & ((is_lower[1:] & ~is_acronym[:-1]) | (is_capitals[:-1] & is_capitals[1:]))
            & (real_words | is_new[:-1] | is_new[1:])
        )
        folded = np.array(spellings.folded, object)[passage.spelling]
        entries = self._lexicon.find(Tokens.of(map(add, folded[words], folded[words + 1])))
        return self._edits(passage, JOIN, words[entries != NEW], entries[entries != NEW])

    def _edits(self, passage: Passage, kind: int, words: Ints, entries: Ids) -> Edits:
        cases, count = passage.cases[words], len(words)
        tokens = np.full((count, 2), EMPTY, np.int32)
        tokens[:, 0] = self._lexicon.tokens[cases, entries]
        log_priors = self._lexicon.log_priors[cases, entries]
        unused = np.zeros(count), np.zeros(count, bool), np.zeros(count, np.int64)
        return Edits(np.full(count, kind), words, entries, tokens, log_priors, *unused)


def _has_two_cased_parts(word: str, offset: int) -> bool:
    """Whether a word of mixed case is cut where a capital begins, as in "toParis"."""
    head, tail = word[:offset], word[offset:]
    is_plain = all(part.isupper() or part[1:] == part[1:].lower() for part in (head, tail))
    return is_plain and tail[0].isupper()
