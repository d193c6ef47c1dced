"""The noisy channel: what it costs, in nats, to write one word for another.

The costs are rough rules for alphabetic scripts. People double letters, swap neighbours and confuse
letters that sound alike far more than they make other errors. The first letter is seldom wrong.
"""

import functools
from itertools import chain, combinations, pairwise
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Doubles, Floats, Ids, Ints, offsets_of
from nextword.core.unicode import normalize
from nextword.jit.kernels import helper
from nextword.text.hash_table import keys_of
from nextword.text.tokens import Tokens

LONGEST_WORD = 30
CHEAPEST_EDIT, CHEAPEST_NEW_LETTER = 2.2, 3.7
"""The least that it costs to make any edit, and to write a letter that the word lacks."""

_OMITTED, _ADDED, _REPLACED, _SWAPPED = 4.7, 7.0, 7.7, 4.5
_WRONG_ACCENT, _AT_THE_START = 3.5, 1.2
_NEEDLESS_ACCENT = 2.5  # An accent that the writer took the trouble to add is rarely wrong.
_VOWELS = "aeiouy"
_ALIKE = ["ck", "cs", "sz", "kq", "gj", "fv", "mn", "dt", "bp", "bd"]
_KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm"
# These are replaced in turn. NUL marks the start of a word, where no letter is silent.
_SOUNDS = (
    {"\0kn": "\0n", "\0wr": "\0r", "\0h": "\0H", "\0w": "\0W", "\0y": "\0Y"}
    | {"\0" + vowel: "\0A" for vowel in "aeiou"}
    | {"ph": "f", "th": "T", "tch": "C", "ch": "C", "sh": "S", "tio": "So", "ugh": "u", "igh": "i"}
    | {"ce": "se", "ci": "si", "c": "k", "q": "k", "x": "ks", "z": "s"}
)
_SILENT = b"aeiouyhw'"
_ASCII = 128


class Letters(NamedTuple):
    """Some words, letter by letter, as the kernels take them."""

    codes: Ids
    bare: Ids
    """The letters without their accents."""
    gaps: Floats
    """The cost of adding each letter, in written words, or of omitting it, in words meant."""
    offsets: Ints


def letters_of(words: list[str], are_written: bool) -> Letters:
    codes = np.frombuffer("".join(words).encode("utf-32-le"), "<i4").copy()
    offsets = offsets_of(np.fromiter(map(len, words), np.int64))
    bare, gaps = _bare_letters()[codes], _gap_costs(are_written)
    costs = gaps.plain[np.minimum(bare, _ASCII)]
    is_doubled = codes == np.roll(codes, 1)
    is_doubled[offsets[:-1]] = False
    lasts = offsets[1:] - 1
    costs[lasts[codes[lasts] == ord("s")]] = gaps.final_s
    costs[codes != bare] += _NEEDLESS_ACCENT * are_written
    costs[is_doubled] = gaps.doubled
    costs[offsets[:-1]] += _AT_THE_START
    return Letters(codes, bare, costs, offsets)


def sounds_of(words: Tokens) -> Ints:
    """Hash each word's consonants, as Soundex does. Words that sound alike tend to share them."""
    text = b"\0" + words.pack()
    for spelling, sound in _SOUNDS.items():
        text = text.replace(spelling.encode(), sound.encode())
    letters = np.frombuffer(text, np.uint8)
    undoubled = letters[1:][(letters[1:] != letters[:-1]) | (letters[1:] == 0)].tobytes()
    return keys_of(Tokens.unpack(undoubled.translate(None, _SILENT)))


class _GapCosts(NamedTuple):
    plain: Floats
    """The cost for each ASCII letter. The last item covers other letters."""
    doubled: float
    final_s: float
    """A final s is more often an inflection than a slip."""


@functools.cache
def _gap_costs(are_added: bool) -> _GapCosts:
    usual = _ADDED if are_added else _OMITTED
    plain = np.full(_ASCII + 1, usual, np.float32)
    for letters, saving in (_VOWELS, 0.7), ("h", 1.2), ("'", 2.5):
        plain[list(map(ord, letters))] -= saving
    return _GapCosts(plain, 3.7, usual + 2.5) if are_added else _GapCosts(plain, 2.8, usual + 0.8)


@functools.cache
def _bare_letters() -> Ids:
    """Map each character that a word may have to the same letter without its accent."""
    return np.array([ord(normalize("NFD", chr(c))[0]) for c in range(0x3000)], np.int32)


@functools.cache
def replacement_costs() -> Doubles:
    """Return the ASCII substitution costs. The last row and column cover other letters."""
    costs = np.full((_ASCII + 1, _ASCII + 1), _REPLACED)
    beside = (pair for row in _KEYBOARD for pair in pairwise(row))
    above = (
        pair
        for upper, lower in pairwise(_KEYBOARD)
        for pair in chain(zip(upper, lower, strict=False), zip(upper[1:], lower, strict=False))
    )
    savings = (above, 0.8), (combinations(_VOWELS, 2), 1.5), (_ALIKE, 1.7), (beside, 2.0)
    for pairs, saving in savings:
        for first, second in (map(ord, pair) for pair in pairs):
            costs[first, second] = costs[second, first] = _REPLACED - saving
    return costs


@helper
def edit_cost(
    written: Letters,
    word: int,
    meant: Letters,
    entry: int,
    replacements: Doubles,
    costs: Doubles,
    budget: float,
) -> float:
    """Return the weighted Damerau distance of two words, or `budget` once it must exceed that.

    `costs` is the table of the alignment.
    """
    top, left = written.offsets[word], meant.offsets[entry]
    rows, columns = written.offsets[word + 1] - top, meant.offsets[entry + 1] - left
    costs[0, 0] = least_above = 0.0
    for column in range(columns):
        costs[0, column + 1] = costs[0, column] + meant.gaps[left + column]
    for row in range(rows):
        letter, bare = written.codes[top + row], written.bare[top + row]
        added = written.gaps[top + row]
        costs[row + 1, 0] = least = costs[row, 0] + added
        for column in range(columns):
            wanted, other = meant.codes[left + column], meant.bare[left + column]
            replaced = replacements[min(bare, _ASCII), min(other, _ASCII)]
            if bare == other:
                replaced = _WRONG_ACCENT if wanted != other else _REPLACED
            replaced += _NEEDLESS_ACCENT * (letter != bare and wanted == other)
            replaced += _AT_THE_START * (column == 0)
            cost = min(
                costs[row, column] + (letter != wanted) * replaced,
                costs[row, column + 1] + added,
                costs[row + 1, column] + meant.gaps[left + column],
            )
            is_inside = row > 0 and column > 0
            if is_inside and (letter, wanted) == (
                meant.codes[left + column - 1],
                written.codes[top + row - 1],
            ):
                cost = min(cost, costs[row - 1, column - 1] + _SWAPPED)
            costs[row + 1, column + 1], least = cost, min(least, cost)
        if min(least, least_above + _SWAPPED) >= budget:
            return budget
        least_above = least
    return float(costs[rows, columns])
