"""Searching the lexicon for the words that a writer may have meant."""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints
from nextword.core.parallel import for_each, slices
from nextword.jit.intrinsics import count_ones
from nextword.jit.kernels import helper, kernel
from nextword.tasks.correct.lexicon import ANY_CASE, NEW, Lexicon
from nextword.tasks.correct.misspelling import (
    CHEAP_EDIT,
    Letters,
    edit_cost,
    letters_of,
    replacement_costs,
    sounds_of,
)

MOST_CANDIDATES = 12
_MOST_WORDS, _WORDS_PER_CALL = 150_000, 128
_BEAM = 9.0  # A candidate is dropped if it scores this much less than the best.


class NearWords(NamedTuple):
    """Each word's candidates, best first: [words, candidates]. Unused places hold `NEW`."""

    entries: Ids
    costs: Doubles
    scores: Doubles
    """The log-probability of the entry, minus the cost of the edits."""
    sounds_alike: Array


class _WordList(NamedTuple):
    letters: Letters
    signatures: Ints
    sounds: Ints


class CandidateSearch:
    def __init__(self, lexicon: Lexicon) -> None:
        self._known = _word_list(lexicon.most_frequent(_MOST_WORDS), are_written=False)
        self._log_priors = lexicon.log_priors[ANY_CASE]

    def near(self, words: list[str], most_edits: Ints, least_scores: Doubles) -> NearWords:
        """Find the best candidates that are within `most_edits` and score above `least_scores`."""
        written, shape = _word_list(words, are_written=True), (len(words), MOST_CANDIDATES)
        scores = np.repeat(least_scores, MOST_CANDIDATES).reshape(shape)
        found = NearWords(
            np.full(shape, NEW, np.int32), np.zeros(shape), scores, np.empty(shape, bool)
        )
        longest = max(map(len, words), default=0)

        def search(part: slice) -> None:
            table = np.empty((longest + 1, longest + 1 + most_edits.max()))
            tables = self._known, self._log_priors, replacement_costs(), table
            _search(written, part.start, part.stop, most_edits, *tables, found)

        for_each(search, slices(len(words), _WORDS_PER_CALL), None)
        found.entries[found.scores < found.scores[:, :1] - _BEAM] = NEW
        found.sounds_alike[:] = written.sounds[:, None] == self._known.sounds[found.entries]
        return found


def _word_list(words: list[str], are_written: bool) -> _WordList:
    letters, signatures = letters_of(words, are_written), np.empty(len(words), np.int64)
    _sign(letters, signatures)
    return _WordList(letters, signatures, sounds_of(words))


@kernel
def _sign(letters: Letters, signatures: Ints) -> None:
    """Set a low bit for each letter of a word, and a high bit for each letter that it repeats."""
    for word in range(len(signatures)):
        signature = 0
        for position in range(letters.offsets[word], letters.offsets[word + 1]):
            bit = 1 << (letters.codes[position] & 31)
            signature |= bit | ((signature & bit) << 32)
        signatures[word] = signature


@kernel
def _search(
    written: _WordList,
    start: int,
    stop: int,
    most_edits: Ints,
    known: _WordList,
    log_priors: Doubles,
    replacements: Doubles,
    table: Doubles,
    found: NearWords,
) -> None:
    """Try the known words from the most frequent down, until no rarer one can score enough."""
    offsets = known.letters.offsets
    for word in range(start, stop):
        signature, reach = written.signatures[word], most_edits[word]
        length = written.letters.offsets[word + 1] - written.letters.offsets[word]
        least = found.scores[word, -1]
        for entry in range(len(known.signatures)):
            if log_priors[entry] - CHEAP_EDIT <= least:
                break
            # An edit adds at most one bit to a signature, and removes at most one.
            other = known.signatures[entry]
            edits = max(count_ones(signature & ~other), count_ones(other & ~signature))
            if edits > reach:
                continue
            edits = max(edits, abs(offsets[entry + 1] - offsets[entry] - length))
            if edits > reach or log_priors[entry] - edits * CHEAP_EDIT <= least:
                continue
            cost = edit_cost(written.letters, word, known.letters, entry, replacements, table)
            if cost > 0 and log_priors[entry] - cost > least:
                _insert(found, word, entry, cost, log_priors[entry] - cost)
                least = max(found.scores[word, -1], found.scores[word, 0] - _BEAM)


@helper
def _insert(found: NearWords, word: int, entry: int, cost: float, score: float) -> None:
    entries, costs, scores = found.entries[word], found.costs[word], found.scores[word]
    rank = len(entries) - 1
    while rank and scores[rank - 1] < score:
        above = rank - 1
        entries[rank], costs[rank], scores[rank] = entries[above], costs[above], scores[above]
        rank = above
    entries[rank], costs[rank], scores[rank] = entry, cost, score
