"""Joining pairs of tokens into phrases, such as new_york, from the left and without overlap."""

import numpy as np

from nextword.core.arrays import Array, Ints
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokens import Tokens

JOINER = "_"


def pair_keys(firsts: Ints, seconds: Ints) -> Ints:
    """A key for each pair of tokens, from the keys of the two."""
    return firsts * np.int64(0x2545F4914F6CDD1D) + seconds


def table_of(phrases: bytes) -> TokenTable:
    """`phrases` has the two tokens of each, with a NUL after every token."""
    keys = keys_of(Tokens.unpack(phrases))
    table = TokenTable(len(keys))
    table.add(pair_keys(keys[:-1:2], keys[1::2]))
    return table


def phrase_starts(is_phrase: Array) -> Ints:
    """Of positions in a row that each start a phrase, take the first, the third, and so on."""
    starts = np.flatnonzero(is_phrase)
    run_starts = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) > 1, starts, 0))
    return starts.compress((starts - run_starts) % 2 == 0)


def joined(tokens: Tokens, phrases: TokenTable) -> Tokens:
    keys, packed = keys_of(tokens), np.frombuffer(tokens.pack(), np.uint8).copy()
    starts = phrase_starts(phrases.look_up(pair_keys(keys[:-1], keys[1:]), -1) >= 0)
    packed[np.flatnonzero(packed == 0)[starts]] = ord(JOINER)
    return Tokens.unpack(packed.tobytes())
