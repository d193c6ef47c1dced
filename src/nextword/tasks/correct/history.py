"""What the text at hand says about its writer: which words recur, and how often slips occur."""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Ints, offsets_of
from nextword.tasks.correct.passage import Passage
from nextword.text.hash_table import keys_of
from nextword.text.tokens import Tokens

REMEMBERED_WORDS = 5000
_RATE_WORDS = 1000  # Rates come from fewer words, so that they follow a change of writer.


class Remembered(NamedTuple):
    """What is kept of each word."""

    keys: Ints
    """The hash of its folded spelling."""
    is_slip: Array
    is_new: Array
    """Whether it is unknown, yet seems right and is not a name."""


class RecentText:
    """For each word of a passage, the last `REMEMBERED_WORDS` words up to the end of its line.

    Later lines are left out, so that a result does not depend on how lines are batched.
    """

    def __init__(self, earlier: Remembered | None, passage: Passage, is_slip: Array, is_new: Array):
        keys = keys_of(Tokens.of(passage.spellings.folded))[passage.spelling]
        parts = filter(None, [earlier, Remembered(keys, is_slip, is_new)])
        self._all = Remembered(*map(np.concatenate, zip(*parts, strict=True)))
        self._first = len(self._all.keys) - len(keys)
        self._stops = self._first + np.searchsorted(passage.lines, passage.lines, "right")
        self._starts = np.maximum(self._stops - REMEMBERED_WORDS, 0)
        self._words = _Occurrences(self._all.keys)
        self._pairs = _Occurrences(_pair_keys(self._all.keys[:-1], self._all.keys[1:]))

    def remembered(self) -> Remembered:
        """Return what the next passage needs."""
        return Remembered(*(column[-REMEMBERED_WORDS:] for column in self._all))

    def slip_rates(self, prior: float, weight: float) -> Doubles:
        """Return the share of slips among the other words. The prior counts as `weight` words."""
        return self._rates(self._all.is_slip, prior, weight)

    def new_word_rates(self, prior: float, weight: float) -> Doubles:
        return self._rates(self._all.is_new, prior, weight)

    def repeats(self) -> Ints:
        """Return how many other times each word occurs."""
        return self._words.count(self._all.keys[self._first :], self._starts, self._stops) - 1

    def counts(self, keys: Ints, words: Ints) -> Ints:
        """Return how often each key occurs in the recent text of the matching word."""
        return self._words.count(keys, self._starts[words], self._stops[words])

    def pairs_seen(self, keys: Ints, words: Ints) -> Ints:
        """Put each key in a word's place. Return how many of its two neighbours it met earlier."""
        places, starts = self._first + words, self._starts[words]
        before, after = self._all.keys.take([places - 1, places + 1], mode="clip")
        counts = self._pairs.count(_pair_keys(before, keys), starts, places - 1)
        is_last = places + 1 == self._stops[words]
        following = self._pairs.count(_pair_keys(keys, after), starts, places - 1) * ~is_last
        seen: Ints = np.sign(counts) + np.sign(following)
        return seen

    def _rates(self, flags: Array, prior: float, weight: float) -> Doubles:
        sums, starts = offsets_of(flags), np.maximum(self._stops - _RATE_WORDS, self._starts)
        others = sums[self._stops] - sums[starts] - flags[self._first :]
        rates: Doubles = (np.maximum(others, 0) + prior * weight) / (self._stops - starts + weight)
        return rates


class _Occurrences:
    """Counts how often a key occurs in any range of a sequence, by binary search."""

    def __init__(self, keys: Ints) -> None:
        self._shift = len(keys).bit_length() + 1  # A key's low bits give way to its position.
        self._sorted = np.sort(keys >> self._shift << self._shift | np.arange(len(keys)))

    def count(self, keys: Ints, starts: Ints, stops: Ints) -> Ints:
        bounds = (keys >> self._shift << self._shift) | np.array([starts, stops.clip(starts)])
        firsts, lasts = np.searchsorted(self._sorted, bounds)
        counts: Ints = lasts - firsts
        return counts


def _pair_keys(firsts: Ints, seconds: Ints) -> Ints:
    return 3 * firsts + seconds
