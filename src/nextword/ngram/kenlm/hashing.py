"""The hashes by which KenLM knows words and n-grams."""

from typing import Any

import numpy as np

from nextword.core.arrays import Ints
from nextword.jit.intrinsics import signed, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.text.tokens import Tokens

KEY_FACTOR, WORD_FACTOR = np.uint64(8978948897894561157), np.uint64(17894857484156487943)
_MURMUR_FACTOR, _MURMUR_SHIFT = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)


def word_hashes(tokens: Tokens) -> Ints:
    hashes = np.empty(len(tokens), np.int64)
    _hash_words(tokens.data, tokens.starts, tokens.stops, hashes)
    return hashes


@helper
def extended_key(key: int, word: int) -> int:
    """The key of an n-gram with one more word on its left. A unigram's key is its id."""
    return signed((unsigned(key) * KEY_FACTOR) ^ (unsigned(signed(word) + 1) * WORD_FACTOR))


@kernel
def _hash_words(data: bytes, starts: Ints, stops: Ints, hashes: Ints) -> None:
    """MurmurHash64A, by Austin Appleby, with a seed of zero."""
    for token in range(len(hashes)):
        state = unsigned(stops[token] - starts[token]) * _MURMUR_FACTOR
        for start in range(starts[token], stops[token], 8):
            block, size = unsigned(0), min(stops[token] - start, 8)
            for offset in range(size):
                block |= unsigned(data[start + offset]) << unsigned(8 * offset)
            if size == 8:
                block = _folded(block * _MURMUR_FACTOR) * _MURMUR_FACTOR
            state = (state ^ block) * _MURMUR_FACTOR
        hashes[token] = _folded(_folded(state) * _MURMUR_FACTOR)


@helper
def _folded(bits: Any) -> Any:
    return bits ^ (bits >> _MURMUR_SHIFT)
