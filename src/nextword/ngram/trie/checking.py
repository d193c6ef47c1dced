"""Checking the structure of a trie, which may come from a file that cannot be trusted.

Queries, listing and quantising stay in bounds whatever the records hold, so opening a model checks
none of them. Code that uses the records as indices must call `check_structure` first.
"""

from functools import partial

import numpy as np

from nextword.core.arrays import Bytes, Ints
from nextword.core.errors import NextwordError
from nextword.core.parallel import ordered_map, slices
from nextword.jit.kernels import kernel
from nextword.ngram.trie.packed import CHILD, WORD, Trie, column_of, size_of, value_at

_CONTEXTS_PER_CALL = 1 << 18


class DamagedTrieError(NextwordError):
    def __str__(self) -> str:
        return f"The model is damaged: {self.args[0]}. Copy it again, or train it again."


def check_structure(trie: Trie, threads: int | None) -> None:
    """Check that child ranges partition each level, and that siblings are words in id order."""

    def is_valid(level: int, contexts: slice) -> bool:
        return _are_valid(trie.records, trie.layout, level, contexts.start, contexts.stop)

    if (trie.read(0, WORD, 0, trie.sizes[0]) != np.arange(trie.sizes[0])).any():
        raise DamagedTrieError("its 1-grams are out of order")
    for level in range(1, trie.order):
        contexts = trie.sizes[level - 1]
        ends = [trie.read(level - 1, CHILD, node, node + 1)[0] for node in (0, contexts)]
        parts = ordered_map(partial(is_valid, level), slices(contexts, _CONTEXTS_PER_CALL), threads)
        if ends != [0, trie.sizes[level]] or not all(parts):
            raise DamagedTrieError(f"its {level + 1}-grams are out of order")


@kernel
def _are_valid(records: Bytes, layout: Ints, level: int, start: int, stop: int) -> bool:
    """Check the children, in `level`, of a run of contexts."""
    children, words = column_of(layout, level - 1, CHILD), column_of(layout, level, WORD)
    for context in range(start, stop):
        first, end = value_at(records, children, context), value_at(records, children, context + 1)
        if not first <= end <= size_of(layout, level):
            return False
        previous = -1
        for node in range(first, end):
            word = value_at(records, words, node)
            if not previous < word < size_of(layout, 0):
                return False
            previous = word
    return True
