"""Trees as arrays, and batches of them in which the nodes are grouped by height."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from nextword.core.arrays import Ints, offsets_of
from nextword.jit.kernels import kernel
from nextword.records.trees import Tree
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.chinese import is_wide
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import UNKNOWN, Vocabulary

NO_CLASS = -1

_STEM_LETTERS = 5


class NodesByHeight(NamedTuple):
    """The nodes of some trees, from the lowest to the highest. The first are the words."""

    nodes: Ints
    """Their numbers in the forest."""
    children: Ints
    """For each node above the words, the positions of its two children."""
    bounds: list[int]
    """Where each height starts."""

    def heights(self) -> list[tuple[slice, slice]]:
        """For each height above the words: its part of `nodes`, and of `children`."""
        words = self.bounds[1]
        return [(slice(a, b), slice(a - words, b - words)) for a, b in pairwise(self.bounds[1:])]


@dataclass(frozen=True)
class Forest:
    """Each array has a row for each node, and a tree's nodes are adjacent, with its root last."""

    offsets: Ints
    children: Ints
    heights: Ints
    ids: Ints
    """A word's id, and the id of its stem."""
    classes: Ints

    @classmethod
    def of(
        cls, trees: Sequence[Tree], tokenizer: Tokenizer, vocabulary: Vocabulary, labels: list[str]
    ) -> Self:
        offsets = offsets_of(np.array([len(tree.labels) for tree in trees], np.int64))
        starts = np.repeat(offsets[:-1], np.diff(offsets))
        is_word = 2 * (np.arange(offsets[-1]) - starts) < np.repeat(
            np.diff(offsets), np.diff(offsets)
        )
        children, ids = np.full((2, offsets[-1], 2), UNKNOWN, np.int64)
        pairs = np.fromiter(
            chain.from_iterable(chain.from_iterable(tree.children for tree in trees)), np.int64
        )
        children[~is_word] = pairs.reshape(-1, 2) + starts[~is_word, None]
        words = words_of(trees, tokenizer)
        for column, strings in enumerate((words, map(stem_of, words))):
            ids[is_word, column] = vocabulary.encode(Tokens.of(strings))
        heights = (~is_word).astype(np.int64)
        _find_heights(children, heights)
        classes = {label: index for index, label in enumerate(labels)}
        own = [classes.get(label or "", NO_CLASS) for tree in trees for label in tree.labels]
        return cls(offsets, children, heights, ids, np.array(own, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def levels(self, trees: Ints) -> NodesByHeight:
        sizes = self.offsets[trees + 1] - self.offsets[trees]
        shifts = np.repeat(self.offsets[trees] - offsets_of(sizes)[:-1], sizes)
        nodes = np.arange(len(shifts)) + shifts
        order = np.argsort(self.heights[nodes], kind="stable")
        bounds, positions = offsets_of(np.bincount(self.heights[nodes])).tolist(), np.argsort(order)
        inner = order[bounds[1] :]
        return NodesByHeight(
            nodes[order], positions[self.children[nodes[inner]] - shifts[inner, None]], bounds
        )


def words_of(trees: Sequence[Tree], tokenizer: Tokenizer) -> list[str]:
    return tokenizer.normalise("".join(word + "\n" for tree in trees for word in tree.words)).split(
        "\n"
    )[:-1]


def stem_of(word: str) -> str:
    """A rare word borrows from others with the same start, which in Chinese is one character."""
    return word[: 1 if is_wide(word[:1]) else _STEM_LETTERS] + " …"  # No word has a space.


@kernel
def _find_heights(children: Ints, heights: Ints) -> None:
    for node in range(len(heights)):
        if heights[node]:
            heights[node] += max(heights[children[node, 0]], heights[children[node, 1]])
