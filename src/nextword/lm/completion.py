"""Completing a partly typed word."""

import heapq
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from nextword.core.arrays import Floats
from nextword.lm.sampling import largest
from nextword.text.tokenizers import Tokenizer
from nextword.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

_SPECIALS = len(SPECIAL_TOKENS)
_WORD_SO_FAR = re.compile(r"\w[\w'’-]*$")
_WORD = re.compile(r"[\w'’-]*")
_SEARCH_STEPS, _BRANCHES = 400, 12


def split_partial_word(tokens: list[str], text: str) -> tuple[list[str], str]:
    """The finished tokens of a text, and the start of the word that is being typed."""
    if not tokens or text[-1].isspace():
        return tokens, ""
    if len(tokens) > 1 and tokens[-1] in "'’-" and _WORD_SO_FAR.search(text[-2:]):
        return tokens[:-2], tokens[-2] + tokens[-1]
    return tokens[:-1], tokens[-1]


def complete_token(
    probabilities: Floats, vocabulary: Vocabulary, prefix: str, top: int
) -> list[tuple[str, float]]:
    """The likeliest tokens with a prefix, and their probabilities given that prefix."""
    ids = vocabulary.starting_with(prefix)
    ids = ids[(ids >= _SPECIALS) & (probabilities[ids] > 0)]
    shares = probabilities[ids] / probabilities[ids].sum(dtype=np.float64)
    return [(vocabulary[ids[best]], float(shares[best])) for best in largest(shares, top)]


def complete_from_pieces(
    text: str,
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    distribution_after: Callable[[list[str]], Floats],
    top: int,
) -> list[tuple[str, float]]:
    """The same for models whose words take several tokens, by a bounded best-first search.

    The search starts before the typed part, because a whole word is not cut into the same pieces
    as its beginning.
    """
    text = tokenizer.normalise(text)
    typed = match[0] if (match := _WORD_SO_FAR.search(text[-100:])) else ""
    before = text.removesuffix(typed)
    # Subword pieces carry the space before them, also at the start of a line.
    lead = " " * (not tokenizer.keeps_text_whole and before[-1:] in ("", " "))
    context, wanted = tokenizer.tokenize(before.removesuffix(lead)), lead + typed
    spellings = np.array(["".join(tokenizer.render(["", token])) for token in vocabulary])
    is_usable = (np.arange(len(spellings)) >= _SPECIALS) & (spellings != "")
    ends_word = is_usable & np.array([not _WORD.match(piece)[0] for piece in spellings])  # type: ignore[index]
    ends_word[END] = True

    words: dict[str, float] = {}
    frontier: list[tuple[float, str, Any]] = [(-1.0, "", [])]
    for _ in range(_SEARCH_STEPS):
        if not frontier:
            break
        negated, spelled, pieces = heapq.heappop(frontier)
        probabilities = -negated * distribution_after(context + pieces).astype(np.float64)
        if missing := wanted[len(spelled) :]:
            fits = np.strings.startswith(spellings, missing) | np.strings.startswith(
                missing, spellings
            )
        else:
            fits = ~ends_word
            if word := _WORD.match(spelled.removeprefix(lead))[0]:  # type: ignore[index]
                words[word] = words.get(word, 0.0) + probabilities[ends_word].sum()
        probabilities *= fits & is_usable
        for piece in largest(probabilities, _BRANCHES):
            if probabilities[piece] > 0:
                longer = spelled + spellings[piece], [*pieces, vocabulary[piece]]
                heapq.heappush(frontier, (-probabilities[piece], *longer))
    total = math.fsum(words.values())
    return [
        (str(word), float(words[word] / total))
        for word in heapq.nlargest(top, words, key=words.__getitem__)
    ]
