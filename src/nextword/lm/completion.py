"""Completing a partly typed word."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from nextword.core.arrays import Ints
from nextword.lm.sampling import largest
from nextword.text.tokenizers import Tokenizer
from nextword.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

if TYPE_CHECKING:
    from nextword.lm.model import LanguageModel

Completions = list[tuple[str, float]]

_SPECIALS = len(SPECIAL_TOKENS)
_WORD_SO_FAR = re.compile(r"(?:\w[\w'’-]*)?\Z")
_WORD_END = re.compile(r"[^\w'’-]")
_SEARCH_STEPS, _BRANCHES = 400, 12


class Pieces:
    """The tokens of a model whose words take several, as they are written inside a text."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.spellings = ["".join(tokenizer.render(["", token])) for token in vocabulary]
        self._array = np.array(self.spellings)
        self._is_usable = (np.arange(len(vocabulary)) >= _SPECIALS) & (self._array != "")
        ends_word = self._is_usable & list(map(bool, map(_WORD_END.match, self.spellings)))
        self.word_ends = np.append(np.flatnonzero(ends_word), END)
        self.within_words = np.flatnonzero(self._is_usable & ~ends_word)

    def agreeing_with(self, text: str) -> Ints:
        """Those that start it, or that it starts."""
        begins = np.strings.startswith
        agrees = begins(self._array, text) | begins(text, self._array)
        return np.flatnonzero(agrees & self._is_usable)


def complete(model: "LanguageModel", context: str | Sequence[str], top: int) -> Completions | None:
    """Whole words, and their probabilities given the typed start. None if no word is begun."""
    if not isinstance(context, str):
        *before, typed = context or [""]
        return (
            _complete_token(model, before, model.tokenizer.normalise(typed), top) if typed else None
        )
    if model.tokenizer.splits_words:
        return search_pieces(model, model.tokenizer.normalise(context), top)
    tokens = model.tokenizer.tokenize(context.rpartition("\n")[2])
    if not tokens or context[-1].isspace():
        return None
    if len(tokens) > 1 and tokens[-1] in "'’-." and context[-2].isalnum():  # don' or u.
        return _complete_token(model, tokens[:-2], tokens[-2] + tokens[-1], top) or None
    return _complete_token(model, tokens[:-1], tokens[-1], top)


def _complete_token(model: "LanguageModel", before: list[str], typed: str, top: int) -> Completions:
    probabilities = model.next_probabilities(model.state_after(before))
    ids = model.vocabulary.starting_with(typed)
    ids = ids[(ids >= _SPECIALS) & (probabilities[ids] > 0)]
    shares = probabilities[ids] / probabilities[ids].sum(dtype=np.float64)
    return [(model.vocabulary[ids[best]], float(shares[best])) for best in largest(shares, top)]


def search_pieces(model: "LanguageModel", text: str, top: int) -> Completions:
    """For models whose words take several tokens: a bounded best-first search.

    It starts before the typed part, because a whole word is not cut into the same pieces as its
    beginning is.
    """
    typed = _WORD_SO_FAR.findall(text[-100:])[0]
    before = text.removesuffix(typed)
    # Subword pieces carry the space before them, also at the start of a line.
    lead = " " * (not model.tokenizer.keeps_text_whole and before[-1:] in ("", " ", "\n"))
    pieces = model.pieces

    words: defaultdict[str, float] = defaultdict(float)
    ties = count()
    frontier = [(-1.0, next(ties), "", model.state_after(before.removesuffix(lead)), list[int]())]
    for _ in range(_SEARCH_STEPS):
        if not frontier:
            break
        negated, _, spelled, state, unread = heapq.heappop(frontier)
        reached = -negated  # the heap gives its least first
        state = model.step([state], unread)[0] if unread else state
        probabilities = model.next_probabilities(state)
        if missing := (lead + typed)[len(spelled) :]:
            fitting = pieces.agreeing_with(missing)
        else:
            fitting = pieces.within_words
            if word := _WORD_END.split(spelled.removeprefix(lead))[0]:
                words[word] += reached * float(probabilities.take(pieces.word_ends).sum())
        for piece in fitting[largest(probabilities.take(fitting), _BRANCHES)].tolist():
            if share := reached * float(probabilities[piece]):
                longer = spelled + pieces.spellings[piece]
                heapq.heappush(frontier, (-share, next(ties), longer, state, [piece]))
    total = math.fsum(words.values())
    return [
        (word, words[word] / total) for word in heapq.nlargest(top, words, key=words.__getitem__)
    ]
