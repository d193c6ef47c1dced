"""The tokens of a character or subword model, as they are written inside a text."""

import unicodedata
from itertools import takewhile

import numpy as np

from nextword.core.arrays import Ints
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

JOINERS = "'’-"


def is_in_word(character: str) -> bool:
    """Whether this is a letter, a digit, an underscore, or a mark such as a Hindi vowel sign."""
    return character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M"


def leading_word(text: str) -> str:
    return "".join(takewhile(lambda each: each in JOINERS or is_in_word(each), text))


def trailing_word(text: str) -> str:
    return leading_word(text[::-1])[::-1].lstrip(JOINERS)


class Pieces:
    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.spellings = ["".join(tokenizer.render(["", token])) for token in vocabulary]
        self._array = np.array(self.spellings)
        self._is_usable = (np.arange(len(vocabulary)) >= len(SPECIAL_TOKENS)) & (self._array != "")
        ends_word = self._is_usable & [not leading_word(each[:1]) for each in self.spellings]
        self.word_ends = np.append(np.flatnonzero(ends_word), END)
        self.within_words = np.flatnonzero(self._is_usable & ~ends_word)

    def agreeing_with(self, text: str) -> Ints:
        """Return the ids of the pieces that are a prefix of `text` or start with it."""
        begins = np.strings.startswith
        agrees = begins(self._array, text) | begins(text, self._array)
        return np.flatnonzero(agrees & self._is_usable)
