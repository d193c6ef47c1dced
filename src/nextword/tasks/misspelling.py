"""The noisy channel: what it costs, in nats, to write one word for another.

The costs are rough rules for alphabetic scripts. People double letters, swap neighbours and confuse
letters that sound alike far more often than they make other slips, and seldom get the first wrong.
"""

import functools
import unicodedata
from itertools import chain, combinations, pairwise

import numpy as np

from nextword.core.arrays import Doubles
from nextword.core.kernels import kernel

_OMITTED, _ADDED, _REPLACED, _SWAPPED = 4.5, 6.0, 7.5, 4.5
_LIKELY, _AT_THE_START = 2.0, 2.5
_VOWELS = frozenset("aeiouy")
_ALIKE = ["ck", "cs", "sz", "kq", "gj", "fv", "mn", "dt", "bp", "bd"]
_KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm"
_CODE, _BARE, _GAP = range(3)
_ASCII = 128


def slip_cost(written: str, meant: str) -> float:
    """The cheapest alignment, as in Damerau's distance."""
    costs = np.zeros((len(written) + 1, len(meant) + 1))
    return _align(_letters(written), _letters(meant), _replacements(), costs)


@functools.lru_cache(1 << 16)
def _letters(word: str) -> Doubles:
    """For each: its code, its code without accents, and what it adds to the cost of a gap."""
    bare = (unicodedata.normalize("NFD", letter)[0] for letter in word)
    gaps = (_gap(word, place) for place in range(len(word)))
    return np.array([list(map(ord, word)), list(map(ord, bare)), list(gaps)], np.float64)


def _gap(word: str, place: int) -> float:
    letter = word[place]
    if letter == "'" or (place and letter == word[place - 1]):
        return -_LIKELY
    return _AT_THE_START * (place == 0) - _LIKELY / 2 * (letter in _VOWELS)


@functools.cache
def _replacements() -> Doubles:
    """Of one ASCII letter by another. The last row and column serve all others."""
    costs = np.full((_ASCII + 1, _ASCII + 1), _REPLACED)
    neighbours = (pair for row in _KEYBOARD for pair in pairwise(row))
    for pairs, saving in (
        (neighbours, _LIKELY / 2),
        (chain(_ALIKE, combinations(_VOWELS, 2)), _LIKELY),
    ):
        for first, second in (map(ord, pair) for pair in pairs):
            costs[first, second] = costs[second, first] = _REPLACED - saving
    return costs


@kernel
def _align(written: Doubles, meant: Doubles, replacements: Doubles, costs: Doubles) -> float:
    rows, columns = written.shape[1], meant.shape[1]
    for column in range(columns):
        costs[0, column + 1] = costs[0, column] + _OMITTED + meant[_GAP, column]
    for row in range(rows):
        letter, bare, added = written[_CODE, row], written[_BARE, row], _ADDED + written[_GAP, row]
        costs[row + 1, 0] = costs[row, 0] + added
        for column in range(columns):
            wanted, other = meant[_CODE, column], meant[_BARE, column]
            replaced = replacements[min(int(bare), _ASCII), min(int(other), _ASCII)]
            if bare == other:  # only an accent
                replaced = _REPLACED - 2 * _LIKELY
            cost = min(
                costs[row, column]
                + (letter != wanted) * (replaced + _AT_THE_START * (column == 0)),
                costs[row, column + 1] + added,
                costs[row + 1, column] + _OMITTED + meant[_GAP, column],
            )
            if (
                row
                and column
                and letter == meant[_CODE, column - 1]
                and wanted == written[_CODE, row - 1]
            ):
                cost = min(cost, costs[row - 1, column - 1] + _SWAPPED)
            costs[row + 1, column + 1] = cost
    return float(costs[rows, columns])
