"""A hash table from tokens to ids.

As in KenLM, a token is identified only by a 64-bit hash of its bytes. Among ten million distinct
tokens, the chance that any two share one is about three in a million.
"""

import numpy as np

from nextword.core.arrays import Ids, Ints
from nextword.core.parallel import slices
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import clamp, load_eight, prefetch, signed
from nextword.jit.kernels import helper, kernel
from nextword.text.tokens import Tokens

_KEY, _ID_PLUS_ONE = 0, 1  # These are the columns of a slot. An empty slot is all zeros.
_SLOT_BYTES = 16
_AHEAD = 16  # A slot is prefetched this many tokens before its use.
_BATCH = 1 << 14  # The capacity is checked after each batch of this many tokens.
_END_BYTES = int.from_bytes(b"</s>", "little")


class TokenTable:
    """Numbers distinct tokens from zero, in order of first appearance."""

    def __init__(self, expected: int = 0) -> None:
        self.size = 0
        self.slots = _empty_slots(expected)

    def add(self, keys: Ints) -> tuple[Ids, Ints]:
        """Add the keys. Return each key's id, and the first position of each new key."""
        ids, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        size_before = self.size
        for batch in slices(len(keys), _BATCH):
            if 2 * self.size + _BATCH >= len(self.slots):
                self._grow()
            new = firsts[self.size - size_before :]
            self.size = _add(self.slots, self.size, keys, batch.start, batch.stop, ids, new)
        return ids, firsts[: self.size - size_before].copy()

    def look_up(self, keys: Ints, missing: int) -> Ids:
        ids = np.empty(len(keys), np.int32)
        find_ids(self.slots, keys, missing, ids)
        return ids

    def _grow(self) -> None:
        slots = _empty_slots(self.size + _BATCH)
        _move(self.slots, slots)
        self.slots = slots


def keys_of(tokens: Tokens) -> Ints:
    """Each token's hash. The empty token that ends a sentence gets that of `</s>`."""
    keys = np.empty(len(tokens), np.int64)
    hash_spans(tokens.data, tokens.starts, tokens.stops, keys)
    return keys


def _empty_slots(size: int) -> Ints:
    return np.zeros((1 << (3 * size + _BATCH).bit_length(), 2), np.int64)


@kernel
def hash_spans(data: bytes, starts: Ints, stops: Ints, keys: Ints) -> None:
    end_key = mix(mix(_END_BYTES))
    for token in range(len(keys)):
        position, stop = starts[token], stops[token]
        key = 0 if stop > position else end_key
        while position < stop:  # Each iteration takes 16 bytes, so most words need only one.
            key = mix(key ^ _up_to_eight(data, position, stop))
            key = mix(key ^ _up_to_eight(data, position + 8, stop))
            position += 16
        keys[token] = key


@helper
def _up_to_eight(data: bytes, start: int, stop: int) -> int:
    count = clamp(stop - start, 0, 8)
    if start + 8 <= len(data):
        return load_eight(data, start) & ~((-1 << (4 * count)) << (4 * count))
    value = 0
    for offset in range(count):
        value |= signed(data[start + offset]) << (8 * offset)
    return value


@helper
def _slot_of(slots: Ints, key: int) -> int:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = key & (len(slots) - 1)
    while slots[slot, _KEY] != key and slots[slot, _ID_PLUS_ONE]:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@helper
def _prefetch_slot(slots: Ints, keys: Ints, token: int) -> None:
    prefetch(slots, (keys[min(token, len(keys) - 1)] & (len(slots) - 1)) * _SLOT_BYTES)


@kernel
def find_ids(slots: Ints, keys: Ints, missing: int, ids: Ids) -> None:
    for token in range(min(_AHEAD, len(keys))):
        _prefetch_slot(slots, keys, token)
    for token in range(len(keys)):
        _prefetch_slot(slots, keys, token + _AHEAD)
        found = slots[_slot_of(slots, keys[token]), _ID_PLUS_ONE]
        ids[token] = found - 1 if found else missing


@kernel
def _add(slots: Ints, size: int, keys: Ints, start: int, stop: int, ids: Ids, new: Ints) -> int:
    added = 0
    for token in range(start, stop):
        _prefetch_slot(slots, keys, token + _AHEAD)
        slot = _slot_of(slots, keys[token])
        if not slots[slot, _ID_PLUS_ONE]:
            new[added] = token
            added += 1
            slots[slot, _KEY], slots[slot, _ID_PLUS_ONE] = keys[token], size + added
        ids[token] = slots[slot, _ID_PLUS_ONE] - 1
    return size + added


@kernel
def _move(old: Ints, new: Ints) -> None:
    for source in range(len(old)):
        if old[source, _ID_PLUS_ONE]:
            slot = _slot_of(new, old[source, _KEY])
            new[slot, _KEY], new[slot, _ID_PLUS_ONE] = old[source, _KEY], old[source, _ID_PLUS_ONE]
