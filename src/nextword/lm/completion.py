"""Completing a partly typed word."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from nextword.lm.interface import NextTokenModel
from nextword.lm.pieces import WORD_END
from nextword.lm.sampling import largest
from nextword.text.vocabulary import SPECIAL_TOKENS

Completions = list[tuple[str, float]]

_SPECIALS = len(SPECIAL_TOKENS)
_WORD_SO_FAR = re.compile(r"(?:\w[\w'’-]*)?\Z")
_SEARCH_STEPS, _BRANCHES = 400, 12


def complete(model: NextTokenModel, context: str | Sequence[str], top: int) -> Completions | None:
    """Return words and their probabilities given the typed prefix, or None if there is none."""
    if not isinstance(context, str):
        *before, typed = context or [""]
        normalise = model.tokenizer.normalise
        return _complete_token(model, before, normalise(typed), top) if typed else None
    if model.tokenizer.splits_words:
        return search_pieces(model, model.tokenizer.normalise(context), top)
    tokens = model.tokenizer.tokenize(context.rpartition("\n")[2])
    if not tokens or context[-1].isspace():
        return None
    if len(tokens) > 1 and tokens[-1] in "'’-." and context[-2].isalnum():  # E.g. don' or u.
        return _complete_token(model, tokens[:-2], tokens[-2] + tokens[-1], top) or None
    return _complete_token(model, tokens[:-1], tokens[-1], top)


def _complete_token(model: NextTokenModel, before: list[str], typed: str, top: int) -> Completions:
    probabilities = model.next_probabilities(model.state_after(before))
    ids = model.vocabulary.starting_with(typed)
    ids = ids[(ids >= _SPECIALS) & (probabilities[ids] > 0)]
    shares = probabilities[ids] / probabilities[ids].sum(dtype=np.float64)
    return [(model.vocabulary[ids[best]], float(shares[best])) for best in largest(shares, top)]


def search_pieces(model: NextTokenModel, text: str, top: int) -> Completions:
    """Complete a word of several tokens by a bounded best-first search.

    It starts before the typed part, because a whole word is not cut into the same pieces as its
    beginning is.
    """
    typed = _WORD_SO_FAR.findall(text[-100:])[0]
    before = text.removesuffix(typed)
    # Subword pieces carry the space before them, also at the start of a line.
    lead = " " * (not model.tokenizer.is_character_level and before[-1:] in ("", " ", "\n"))
    pieces = model.pieces

    words: defaultdict[str, float] = defaultdict(float)
    ties = count()
    frontier = [(-1.0, next(ties), "", model.state_after(before.removesuffix(lead)), list[int]())]
    for _ in range(_SEARCH_STEPS):
        if not frontier:
            break
        negated, _, prefix, state, unread = heapq.heappop(frontier)
        reached = -negated  # heapq is a min-heap.
        state = model.step([state], unread)[0] if unread else state
        probabilities = model.next_probabilities(state)
        if missing := (lead + typed)[len(prefix) :]:
            fitting = pieces.agreeing_with(missing)
        else:
            fitting = pieces.within_words
            if word := WORD_END.split(prefix.removeprefix(lead))[0]:
                words[word] += reached * float(probabilities.take(pieces.word_ends).sum())
        for piece in fitting[largest(probabilities.take(fitting), _BRANCHES)].tolist():
            if share := reached * float(probabilities[piece]):
                longer = prefix + pieces.spellings[piece]
                heapq.heappush(frontier, (-share, next(ties), longer, state, [piece]))
    total = math.fsum(words.values())
    best = heapq.nlargest(top, words, key=words.__getitem__)
    return [(word, words[word] / total) for word in best]
