"""The noisy channel: what it costs, in nats, to write one word for another.

The costs are rough rules for alphabetic scripts. People double letters, swap neighbours and confuse
letters that sound alike far more than they make other errors. The first letter is rarely wrong.
"""

import functools
from itertools import chain, combinations, pairwise

import numpy as np

from nextword.core.arrays import Doubles, Ids, Ints, offsets_of
from nextword.core.unicode import normalize
from nextword.jit.kernels import helper, kernel

_OMITTED, _ADDED, _REPLACED, _SWAPPED = 4.5, 6.0, 7.5, 4.5
_LIKELY, _AT_THE_START = 2.0, 2.5
_VOWELS = frozenset("aeiouy")
_ALIKE = ["ck", "cs", "sz", "kq", "gj", "fv", "mn", "dt", "bp", "bd"]
_KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm"
_ASCII, _APOSTROPHE = 128, ord("'")
_VOWEL_BITS = sum(1 << (ord(vowel) - 64) for vowel in _VOWELS)


def edit_costs(written: str, meant: list[str]) -> Doubles:
    """Return the weighted Damerau edit distance from `written` to each word of `meant`."""
    text, costs = "".join([written, *meant]), np.empty(len(meant))
    offsets = offsets_of(np.array(list(map(len, [written, *meant]))))
    bare = text if text.isascii() else "".join(normalize("NFD", c)[0] for c in text)
    codes, bare_codes = (np.frombuffer(each.encode("utf-32-le"), "<i4") for each in (text, bare))
    table = np.zeros((len(written) + 1, max(map(len, meant), default=0) + 1))
    _align_each(codes, bare_codes, offsets, _replacements(), table, costs)
    return costs


@functools.cache
def _replacements() -> Doubles:
    """Return the ASCII substitution costs. The last row and column cover other letters."""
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
def _align_each(
    codes: Ids, bare: Ids, offsets: Ints, replacements: Doubles, table: Doubles, costs: Doubles
) -> None:
    """The first word is the written one. `bare` has the letters without their accents."""
    written, bare_written = codes[: offsets[1]], bare[: offsets[1]]
    for word in range(len(costs)):
        start, stop = offsets[word + 1], offsets[word + 2]
        costs[word] = _align(
            written, bare_written, codes[start:stop], bare[start:stop], replacements, table
        )


@helper
def _align(
    written: Ids,
    bare_written: Ids,
    meant: Ids,
    bare_meant: Ids,
    replacements: Doubles,
    costs: Doubles,
) -> float:
    for column in range(len(meant)):
        costs[0, column + 1] = costs[0, column] + _OMITTED + _gap_cost(meant, column)
    for row in range(len(written)):
        letter, bare, added = written[row], bare_written[row], _ADDED + _gap_cost(written, row)
        costs[row + 1, 0] = costs[row, 0] + added
        for column in range(len(meant)):
            wanted, other = meant[column], bare_meant[column]
            replaced = replacements[min(bare, _ASCII), min(other, _ASCII)]
            if bare == other:  # The letters differ at most by an accent.
                replaced = _REPLACED - 2 * _LIKELY
            replaced += _AT_THE_START * (column == 0)
            cost = min(
                costs[row, column] + (letter != wanted) * replaced,
                costs[row, column + 1] + added,
                costs[row + 1, column] + _OMITTED + _gap_cost(meant, column),
            )
            if row and column and letter == meant[column - 1] and wanted == written[row - 1]:
                cost = min(cost, costs[row - 1, column - 1] + _SWAPPED)
            costs[row + 1, column + 1] = cost
    return float(costs[len(written), len(meant)])


@helper
def _gap_cost(word: Ids, index: int) -> float:
    """Return the adjustment to the cost of inserting or deleting this letter."""
    letter = word[index]
    if letter == _APOSTROPHE or (index and letter == word[index - 1]):
        return -_LIKELY
    is_vowel = 64 <= letter < _ASCII and ((_VOWEL_BITS >> (letter - 64)) & 1) == 1
    return float(_AT_THE_START * (index == 0) - _LIKELY / 2 * is_vowel)
