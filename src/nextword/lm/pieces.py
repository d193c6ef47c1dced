"""The tokens of a character or subword model, as they are written inside a text."""

import re

import numpy as np

from nextword.core.arrays import Ints
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

WORD_END = re.compile(r"[^\w'’-]")


class Pieces:
    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.spellings = ["".join(tokenizer.render(["", token])) for token in vocabulary]
        self._array = np.array(self.spellings)
        self._is_usable = (np.arange(len(vocabulary)) >= len(SPECIAL_TOKENS)) & (self._array != "")
        ends_word = self._is_usable & list(map(bool, map(WORD_END.match, self.spellings)))
        self.word_ends = np.append(np.flatnonzero(ends_word), END)
        self.within_words = np.flatnonzero(self._is_usable & ~ends_word)

    def agreeing_with(self, text: str) -> Ints:
        """Return the ids of the pieces that are a prefix of `text` or start with it."""
        begins = np.strings.startswith
        agrees = begins(self._array, text) | begins(text, self._array)
        return np.flatnonzero(agrees & self._is_usable)
