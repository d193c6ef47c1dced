"""Turning tokens into text, with learned spacing."""

import copy
import functools
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Self

import numpy as np

from nextword.core.arrays import Ints
from nextword.text.tokenizers.spacing.contexts import (
    COLUMNS,
    GROUP,
    LEVELS,
    LINE_END,
    LINE_LEVEL,
    SYMBOL,
    describe,
    find_contexts,
    has_gap_before,
    new_state,
)
from nextword.text.tokenizers.spacing.rules import APOSTROPHES, INDENTATION, Spacing
from nextword.text.tokens import ESCAPED_MARKS, Tokens

_NOT_KNOWN = np.full((1, COLUMNS), -1)  # No token has this description, so no rule matches it.
_AS_ARRAY = np.array([False]), np.array([True])


class LineWriter:
    """Writes the tokens of one line."""

    def __init__(self, spacing: Spacing) -> None:
        self._rules, self._state = spacing.rules, new_state()
        self._contexts = np.empty((1, LEVELS), np.int64)
        self._last_had_gap = False
        self._ends_in_gap = False  # If the text that was read ends in a gap, it needs no other.

    def copy(self) -> Self:
        other = copy.copy(self)
        other._state = self._state.copy()
        return other

    def read(self, spans: Tokens) -> None:
        """Start the line with text that is already written: its tokens, and then its end."""
        had_gap = [False, *has_gap_before(spans)]
        if strings := spans.strings()[:-1]:
            tokens = np.concatenate(list(map(_described, strings)))
            unused = np.empty((len(tokens), LEVELS), np.int64)
            find_contexts(self._state, tokens, tokens, np.array(had_gap), unused)
        self._last_had_gap, self._ends_in_gap = had_gap[-2:]

    def write_all(self, tokens: Iterable[str]) -> Iterator[str]:
        """Yield each token's text. A symbol waits until the token after it is known."""
        waiting = ""
        for token in tokens:
            if waiting:
                yield self.write(waiting, _described(token))
            waiting = token if _described(token)[0, GROUP] == SYMBOL else ""
            if not waiting:
                yield self.write(token)
        if waiting:
            yield self.write(waiting, _described(""))

    def write(self, token: str, next_token: Ints = _NOT_KNOWN) -> str:
        """Return the token as the corpus would spell it, with the gap before it."""
        rules, described = self._rules, _described(token)
        starts_line, last_had_gap = self._state[GROUP] == LINE_END, _AS_ARRAY[self._last_had_gap]
        find_contexts(self._state, described, next_token, last_had_gap, self._contexts)
        (contexts,) = self._contexts.tolist()
        if self._ends_in_gap:
            gap = ""
        elif starts_line:
            gap = rules.get(INDENTATION, "")
        else:
            gap = next(map(rules.__getitem__, filter(rules.__contains__, reversed(contexts))), " ")
        self._last_had_gap, self._ends_in_gap = self._ends_in_gap or bool(gap), False
        if "'" in token:
            usual = rules.get(int(described[0, GROUP]) ^ APOSTROPHES, "'")
            apostrophes = cycle(rules.get(contexts[LINE_LEVEL] ^ APOSTROPHES, usual))
            token = "".join(next(apostrophes, each) if each == "'" else each for each in token)
        return gap + ESCAPED_MARKS.get(token, token)


@functools.lru_cache(1 << 14)
def _described(token: str) -> Ints:
    return np.array([describe(token)], np.int64)
