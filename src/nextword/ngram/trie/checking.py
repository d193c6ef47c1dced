"""Checking the structure of a trie, which may come from a file that cannot be trusted.

Queries, listing and quantising stay in bounds whatever the records hold, so opening a model checks
none of them. Code that uses the records as indices must call `check_structure` first.
"""

from functools import partial

from nextword.core.errors import NextwordError
from nextword.core.parallel import for_each, slices
from nextword.ngram.trie.columns import CHILD, WORD
from nextword.ngram.trie.packed import Trie

_NODES_PER_PART = 1 << 16


class DamagedTrieError(NextwordError):
    def __str__(self) -> str:
        return f"The model is damaged: {self.args[0]}. Copy it again, or train it again."


def check_structure(trie: Trie, threads: int | None) -> None:
    """Check that every id is a word's, and that the child ranges partition each level."""

    def check(level: int, nodes: slice) -> None:
        if trie.read(level, WORD, nodes.start, nodes.stop).max() >= trie.sizes[0]:
            raise DamagedTrieError(f"its {level + 1}-grams have words outside its vocabulary")
        if level + 1 < trie.order:
            bounds = trie.read(level, CHILD, nodes.start, nodes.stop + 1)
            if (bounds[1:] < bounds[:-1]).any():
                raise DamagedTrieError(f"its {level + 2}-grams are out of order")

    for level, size in enumerate(trie.sizes):
        for_each(partial(check, level), slices(size, _NODES_PER_PART), threads)
    for level, size in enumerate(trie.sizes[:-1]):
        ends = [trie.read(level, CHILD, node, node + 1)[0] for node in (0, size)]
        if ends != [0, trie.sizes[level + 1]]:
            raise DamagedTrieError(f"some of its {level + 2}-grams have no context")
