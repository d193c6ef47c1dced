"""The noisy channel: what it costs, in nats, to write one word for another.

The costs are rough rules for alphabetic scripts. People double letters, swap neighbours and confuse
letters that sound alike far more often than they make other slips, and seldom get the first wrong.
"""

import functools
import unicodedata

_OMITTED, _ADDED, _REPLACED, _SWAPPED = 4.5, 6.0, 7.5, 4.5
_LIKELY, _AT_THE_START = 2.0, 2.5
_VOWELS = frozenset("aeiouy")
_ALIKE = ["ck", "cs", "sz", "kq", "gj", "fv", "mn", "dt", "bp", "bd"]
_KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm"


def slip_cost(written: str, meant: str) -> float:
    """The cheapest alignment, as in Damerau's distance."""
    two_back: list[float] = []
    above = [0.0]
    for column in range(len(meant)):
        above.append(above[-1] + _gap(meant, column, _OMITTED))
    omissions = [_gap(meant, column, _OMITTED) for column in range(len(meant))]
    for row, letter in enumerate(written):
        added = _gap(written, row, _ADDED)
        costs = [above[0] + added]
        for column, wanted in enumerate(meant):
            replaced = _replacement(letter, wanted)
            if replaced and not column:
                replaced += _AT_THE_START
            cost = min(
                above[column] + replaced, above[column + 1] + added, costs[-1] + omissions[column]
            )
            if row and column and letter == meant[column - 1] and wanted == written[row - 1]:
                cost = min(cost, two_back[column - 1] + _SWAPPED)
            costs.append(cost)
        two_back, above = above, costs
    return above[-1]


def _gap(word: str, place: int, cost: float) -> float:
    """Of the letter at this place being in one of the words only."""
    letter = word[place]
    if letter == "'" or (place and letter == word[place - 1]):
        return cost - _LIKELY
    return cost - _LIKELY / 2 * (letter in _VOWELS) + _AT_THE_START * (place == 0)


@functools.cache
def _replacement(letter: str, wanted: str) -> float:
    if letter == wanted:
        return 0.0
    first, second = (unicodedata.normalize("NFD", each)[0] for each in (letter, wanted))
    if first == second:  # only an accent
        return _REPLACED - 2 * _LIKELY
    pairs = first + second, second + first
    if {first, second} <= _VOWELS or any(pair in _ALIKE for pair in pairs):
        return _REPLACED - _LIKELY
    are_neighbours = any(pair in row for pair in pairs for row in _KEYBOARD)
    return _REPLACED - _LIKELY / 2 * are_neighbours
