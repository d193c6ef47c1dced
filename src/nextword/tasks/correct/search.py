"""Searching the lexicon for the words that a writer may have meant."""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints
from nextword.core.parallel import for_each, slices
from nextword.jit.intrinsics import count_ones, signed, stack_array, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.tasks.correct.lexicon import ANY_CASE, NEW, Lexicon
from nextword.tasks.correct.misspelling import (
    CHEAPEST_EDIT,
    CHEAPEST_NEW_LETTER,
    Letters,
    edit_cost,
    letters_of,
    replacement_costs,
    sounds_of,
)
from nextword.text.tokens import Tokens

MOST_CANDIDATES = 12
MOST_WORDS = 150_000
_WORDS_PER_CALL, _BLOCK = 128, 256
BEAM = 7.5  # A candidate is dropped if it scores this much less than the best.


class SearchLimits(NamedTuple):
    """How far to search for each word."""

    depths: Ints
    """Only this many of the most frequent words are tried."""
    most_edits: Ints
    """Words that clearly need more edits are skipped."""
    most_costs: Doubles
    least_scores: Doubles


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


class CandidateSearch:
    def __init__(self, lexicon: Lexicon) -> None:
        self._known = _word_list(lexicon.most_frequent(MOST_WORDS), are_written=False)
        self._words, self._log_priors = lexicon.words.tokens, lexicon.log_priors[ANY_CASE]

    def near(self, words: list[str], limits: SearchLimits) -> NearWords:
        """Find each word's best candidates within its limits."""
        written, shape = _word_list(words, are_written=True), (len(words), MOST_CANDIDATES)
        scores = np.repeat(limits.least_scores, MOST_CANDIDATES).reshape(shape)
        entries = np.full(shape, NEW, np.int32)
        found = NearWords(entries, np.zeros(shape), scores, np.zeros(shape, bool))
        side = 1 + max(map(len, words), default=0) + limits.most_edits.max(initial=0)

        def search(part: slice) -> None:
            tables = self._known, self._log_priors, replacement_costs(), np.empty((side, side))
            _search(written, part.start, part.stop, limits, *tables, found)

        for_each(search, slices(len(words), _WORDS_PER_CALL), None)
        entries[scores < scores[:, :1] - BEAM] = NEW
        rows, ranks = np.nonzero(entries != NEW)
        meant = sounds_of(self._words.select(entries[rows, ranks]))
        found.sounds_alike[rows, ranks] = sounds_of(Tokens.of(words))[rows] == meant
        return found


def _word_list(words: list[str], are_written: bool) -> _WordList:
    letters, signatures = letters_of(words, are_written), np.empty(len(words), np.int64)
    _sign(letters, signatures)
    return _WordList(letters, signatures)


@kernel
def _sign(letters: Letters, signatures: Ints) -> None:
    """Set a low bit for each letter of a word, and a high bit for each letter that it repeats."""
    for word in range(len(signatures)):
        signature = 0
        for position in range(letters.offsets[word], letters.offsets[word + 1]):
            bit = 1 << (letters.bare[position] & 31)
            signature |= bit | ((signature & bit) << 32)
        signatures[word] = signature


@kernel
def _search(
    written: _WordList,
    start: int,
    stop: int,
    limits: SearchLimits,
    known: _WordList,
    log_priors: Doubles,
    replacements: Doubles,
    table: Doubles,
    found: NearWords,
) -> None:
    """Try the known words from the most frequent down, until no rarer one can score enough."""
    alike, offsets = stack_array(_BLOCK, np.int64), known.letters.offsets
    for word in range(start, stop):
        signature, reach = written.signatures[word], limits.most_edits[word]
        length = written.letters.offsets[word + 1] - written.letters.offsets[word]
        least, last = found.scores[word, -1], min(limits.depths[word], len(known.signatures))
        for first in range(0, last, _BLOCK):
            if log_priors[first] - CHEAPEST_EDIT <= least:
                break
            block = known.signatures[first : min(first + _BLOCK, last)]
            for entry in alike[: _find_alike(signature, reach, block, first, alike)]:
                budget = min(log_priors[entry] - least, limits.most_costs[word])
                extra = count_ones(signature & ~known.signatures[entry])
                growth = offsets[entry + 1] - offsets[entry] - length
                missing = max(count_ones(known.signatures[entry] & ~signature) - extra, 0)
                lower_bound = extra * CHEAPEST_NEW_LETTER + missing * CHEAPEST_EDIT
                if abs(growth) > reach or lower_bound >= budget:
                    continue
                cost = edit_cost(
                    written.letters, word, known.letters, entry, replacements, table, budget
                )
                if 0 < cost < budget:
                    _insert(found, word, entry, cost, log_priors[entry] - cost)
                    least = max(found.scores[word, -1], found.scores[word, 0] - BEAM)


@helper
def _find_alike(signature: int, reach: int, others: Ints, first: int, alike: Ints) -> int:
    """List the signatures within reach. An edit sets at most one bit, and clears at most one."""
    count = signed(0)
    for index in range(len(others)):
        other = others[index]
        if count_ones(signature ^ other) <= 2 * reach:
            alike[unsigned(count)] = first + index
            extra, missing = count_ones(signature & ~other), count_ones(other & ~signature)
            count += (extra <= reach) & (missing <= reach)
    return count


@helper
def _insert(found: NearWords, word: int, entry: int, cost: float, score: float) -> None:
    entries, costs, scores = found.entries[word], found.costs[word], found.scores[word]
    rank = len(entries) - 1
    while rank and scores[rank - 1] < score:
        above = rank - 1
        entries[rank], costs[rank], scores[rank] = entries[above], costs[above], scores[above]
        rank = above
    entries[rank], costs[rank], scores[rank] = entry, cost, score
