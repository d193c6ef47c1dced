"""Completing a partly typed word."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from nextword.lm.interface import NextTokenModel
from nextword.lm.pieces import is_in_word, leading_word, trailing_word
from nextword.lm.sampling import largest
from nextword.records.source import Block
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.spacing.contexts import has_gap_before
from nextword.text.vocabulary import SPECIAL_TOKENS

Completions = list[tuple[str, float]]

_SPECIALS = len(SPECIAL_TOKENS)
_MOST_PARTS = 8
_BRANCHES = 12


def complete(model: NextTokenModel, context: str | Sequence[str], top: int) -> Completions | None:
    """Return words and their probabilities given the typed prefix, or None if there is none."""
    if not isinstance(context, str):
        *before, typed = context or [""]
        typed = normalise_start(model.tokenizer, typed)
        return _complete_token(model, before, typed, top) if typed else None
    if model.tokenizer.splits_words:
        return search_pieces(model, model.tokenizer.normalise(context), top)
    return _complete_line(model, context.rpartition("\n")[2], top)


def _complete_line(model: NextTokenModel, line: str, top: int) -> Completions | None:
    """The start of a word may be cut into several tokens, as don' and me@exa are."""
    spans = model.tokenizer.split(Block(line + "\n"), keep_blank=True)
    tokens, has_gap = spans.strings()[:-1], has_gap_before(spans)
    if not tokens or has_gap[-1]:
        return None
    first = len(tokens) - 1
    while first > max(len(tokens) - _MOST_PARTS, 0) and not has_gap[first]:
        first -= 1
    for start in range(first, len(tokens)):
        typed = normalise_start(model.tokenizer, "".join(tokens[start:]))
        if len(model.vocabulary.starting_with(typed)):
            words = _complete_token(model, tokens[:start], typed, top)
            if words and (is_in_word(typed[-1]) or words[0][0] != typed):
                return words
    return [] if is_in_word(tokens[-1][-1]) else None


def normalise_start(tokenizer: Tokenizer, text: str) -> str:
    """Normalise text whose last word goes on, so that a final ’ counts as an apostrophe."""
    return tokenizer.normalise(text + "0")[:-1]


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
    typed = trailing_word(text[-100:])
    before = text.removesuffix(typed)
    # Subword pieces carry the space before them, also at the start of a line.
    lead = " " * (not model.tokenizer.is_character_level and before[-1:] in ("", " ", "\n"))
    pieces = model.pieces

    words: defaultdict[str, float] = defaultdict(float)
    ties = count()
    frontier = [(-1.0, next(ties), "", model.state_after(before.removesuffix(lead)), list[int]())]
    for _ in range(model.search_steps):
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
            if word := leading_word(prefix.removeprefix(lead)):
                words[word] += reached * float(probabilities.take(pieces.word_ends).sum())
        for piece in fitting[largest(probabilities.take(fitting), _BRANCHES)].tolist():
            if share := reached * float(probabilities[piece]):
                longer = prefix + pieces.spellings[piece]
                heapq.heappush(frontier, (-share, next(ties), longer, state, [piece]))
    total = math.fsum(words.values())
    best = heapq.nlargest(top, words, key=words.__getitem__)
    return [(word, words[word] / total) for word in best]
