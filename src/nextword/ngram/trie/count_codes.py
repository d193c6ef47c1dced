"""Counts as a trie's PROB fields hold them, in 30 bits: exact up to 2**29, and then in steps."""

import numpy as np

from nextword.core.arrays import Array, Ids, Ints
from nextword.jit.intrinsics import choose, signed
from nextword.jit.kernels import helper, kernel

TALLIED = 7
"""Discounts need the numbers of n-grams seen once to six times."""

_EXACT, _STEP_BITS = 1 << 29, 11
LARGEST_COUNT = 1 << 40


def codes_of(counts: Array) -> Ids:
    codes: Ids = np.minimum(counts, _EXACT + ((counts - _EXACT) >> _STEP_BITS)).astype(np.int32)
    return codes


def counts_of(codes: Ids) -> Ints:
    counts: Ints = np.maximum(codes, _EXACT + ((codes.astype(np.int64) - _EXACT) << _STEP_BITS))
    return counts


@helper
def code_of(count: int) -> int:
    return signed(choose(count < _EXACT, count, _EXACT + ((count - _EXACT) >> _STEP_BITS)))


@helper
def count_of(code: int) -> int:
    return signed(choose(code < _EXACT, code, _EXACT + ((code - _EXACT) << _STEP_BITS)))


def tally_of(codes: Ids) -> Ints:
    """Return the number of n-grams with each count from 1 to `TALLIED - 1`."""
    tally = np.zeros(TALLIED, np.int64)
    _tally(codes, tally)
    return tally


@kernel
def _tally(counts: Ids, tally: Ints) -> None:
    for value in range(1, TALLIED):
        matches, wanted = 0, np.int32(value)
        for index in range(len(counts)):
            matches += counts[index] == wanted
        tally[value] = matches
