"""The contexts of the gap before a token, from the most general to the most specific.

A context is a hash of some facts about the token and the line around it. Model files store these
hashes, so changing how they are computed needs a new format version.
"""

import functools
import unicodedata

import numpy as np
import xxhash

from nextword.core.arrays import Array, Ints
from nextword.jit.hashing import random_bits
from nextword.jit.kernels import helper, kernel
from nextword.text.tokenizers.segmenting import is_unspaced
from nextword.text.tokens import Tokens

# A description of a token has these columns.
COLUMNS = 6
GROUP, _CATEGORY, FORM, _IDENTITY, _LAST_CHARACTER, _SLOT = range(COLUMNS)

# These are the groups of tokens. The end of a line is an empty token.
LINE_END, SYMBOL, _UNSPACED_WORD, _WORD, _NUMBER = range(5)

_TAG_FORM = 64

LEVELS = 17
SYMBOL_LEVEL, LINE_LEVEL = 3, 14
"""At these levels, the context is a symbol by itself, and the whole line up to the token."""

# The state of a line starts with the description of its last token. It ends with a flag for each
# slot, which is set while that symbol is open, as a quotation mark can be.
_EARLIER_FORM, _POSITION, _LINE_HASH, _OPEN = range(COLUMNS, COLUMNS + 4)
_ASCII = 128  # Each ASCII symbol has its own slot, and the other symbols share as many again.


def new_state() -> Ints:
    return np.zeros(_OPEN + 2 * _ASCII, np.int64)


def describe(token: str) -> tuple[int, ...]:
    """A symbol has a Unicode category, and is its own form. A word's form is its letter case."""
    if not token:
        return (LINE_END,) * COLUMNS
    identity = xxhash.xxh3_64_intdigest(token.encode(errors="replace")) >> 1
    group, category = _group_and_category(token[0])
    if group == SYMBOL and token[1:2].isalnum():  # This is a tag, such as <unk>.
        return _WORD, _WORD, _TAG_FORM, identity, 0, 0
    code = ord(token[-1])
    if group == SYMBOL:
        slot = code if code < _ASCII else _ASCII + code % _ASCII
        return group, category, identity, identity, code, slot
    form = group + 8 * token[0].isupper() + 16 * token.isupper() + 32 * (len(token) == 1)
    return group, group, form, identity, code, 0


@functools.lru_cache(1 << 14)
def _group_and_category(character: str) -> tuple[int, int]:
    category = unicodedata.category(character)
    if category == "Nd":
        return _NUMBER, 0
    if category[0] in "LM" or category in ("Nl", "Pc"):
        return _UNSPACED_WORD if is_unspaced(character) else _WORD, 0
    is_wide = unicodedata.east_asian_width(character) in ("W", "F")
    return SYMBOL, 2 * int.from_bytes(category.encode()) + is_wide


def gaps_before(spans: Tokens) -> Tokens:
    """The spans between tokens. They may hold NULs, which mark word boundaries and are no text."""
    ends = spans.stops + (spans.starts == spans.stops)  # The end of a line covers its line feed.
    return Tokens(spans.data, np.concatenate([[0], ends])[:-1], spans.starts)


def has_gap_before(spans: Tokens) -> list[bool]:
    gaps = gaps_before(spans)
    bounds = zip(gaps.starts.tolist(), gaps.stops.tolist(), strict=True)
    return [bool(gaps.data[start:stop].strip(b"\0")) for start, stop in bounds]


@kernel
def find_contexts(
    state: Ints, tokens: Ints, next_tokens: Ints, last_had_gap: Array, contexts: Ints
) -> None:
    """Add described tokens to the line in `state`, and fill `contexts` [tokens, levels].

    For each token, `last_had_gap` tells whether the one before it came after a gap.
    """
    for at in range(len(tokens)):
        token = tokens[at]
        # A symbol after a gap opens, even if an earlier one was left open.
        is_apart = last_had_gap[at] and state[GROUP] == SYMBOL
        state[_OPEN + state[_SLOT]] |= is_apart
        last_role = 2 * state[_OPEN + state[_SLOT]] + is_apart
        state[_LINE_HASH] = _hash(state[_LINE_HASH], token[_IDENTITY])
        _fill(contexts[at], state, last_role, token, next_tokens[at, FORM])
        _move_past(state, last_role, token)


@helper
def _fill(contexts: Ints, state: Ints, last_role: int, token: Ints, next_form: int) -> None:
    last, is_open, is_symbol = state, state[_OPEN + token[_SLOT]], token[GROUP] == SYMBOL
    left, right = _hash(last[FORM], last_role), _hash(token[FORM], is_open)
    pair, categories = _hash(left, right), _hash(last[_CATEGORY], token[_CATEGORY])

    contexts[0] = 0
    contexts[1] = _hash(last[GROUP], token[GROUP])
    contexts[2] = categories
    contexts[SYMBOL_LEVEL] = right if is_symbol else categories
    contexts[4] = _hash(left, is_symbol) if last[GROUP] == SYMBOL else categories
    contexts[5] = _hash(right, last[GROUP])
    contexts[6] = _hash(left, token[_CATEGORY])
    contexts[7] = _hash(contexts[6], state[_POSITION] == 1)
    contexts[8] = pair
    contexts[9] = _hash(pair, last[_LAST_CHARACTER])
    contexts[10] = _hash(pair, state[_EARLIER_FORM])
    contexts[11] = _hash(pair, last[_IDENTITY])
    contexts[12] = _hash(pair, token[_IDENTITY])
    contexts[13] = _hash(contexts[11], token[_IDENTITY])
    contexts[LINE_LEVEL] = state[_LINE_HASH]
    # Only a symbol looks ahead, so that a word can be written as soon as it is known.
    contexts[15] = _hash(contexts[5], next_form) if is_symbol else state[_LINE_HASH]
    contexts[16] = _hash(pair, next_form) if is_symbol else state[_LINE_HASH]

    # No rule that was learned beside a symbol may join two words, so every context has this fact.
    is_between_words = last[GROUP] >= _WORD and token[GROUP] >= _WORD
    for level in range(LEVELS):
        contexts[level] = _hash(contexts[level], 2 * level + is_between_words)


@helper
def _move_past(state: Ints, last_role: int, token: Ints) -> None:
    if token[GROUP] == LINE_END:
        for index in range(len(state)):
            state[index] = 0
        return
    if token[GROUP] == SYMBOL:  # Directly after a word, as in "the students' books", none opens.
        state[_OPEN + token[_SLOT]] = not state[_OPEN + token[_SLOT]] and state[GROUP] < _WORD
    state[_EARLIER_FORM] = _hash(state[FORM], last_role)
    state[_POSITION] += 1
    for column in range(COLUMNS):
        state[column] = token[column]


@helper
def _hash(first: int, second: int) -> int:
    return random_bits(second, first)
