"""Counting the word errors of a transcript, in any script."""

import re

from rapidfuzz.distance import Levenshtein

from nextword.core.unicode import normalize
from nextword.text.scripts import UNSPACED, ZERO_WIDTH_SPACE

_WORD = rf"[{UNSPACED}]|[^\s{ZERO_WIDTH_SPACE}{UNSPACED}]+"


def counted_words(text: str) -> list[str]:
    """The words that an error rate counts, without regard to case or to how accents are encoded.

    As is usual, each character counts as a word in a script that has no spaces.
    """
    if text.isascii():
        return text.lower().split()
    return re.findall(_WORD, normalize("NFC", normalize("NFD", text).casefold()))


def word_errors(reference: list[str], hypothesis: str) -> int:
    """The substitutions, insertions and deletions, against a reference's `counted_words`."""
    return Levenshtein.distance(reference, counted_words(hypothesis))
