"""The tables that word2vec derives from word counts: subsampling, negatives and Huffman tree."""

import numpy as np

from nextword.core.arrays import Doubles, Ints
from nextword.jit.kernels import kernel
from nextword.text.vocabulary import END, SPECIAL_TOKENS

CERTAIN = 1 << 31
"""A probability of one, in the fixed-point units of these tables."""
FIRST_WORD = len(SPECIAL_TOKENS)
ROOT = -1


def keep_chances(counts: Ints, sample: float) -> Ints:
    """Each id's probability of surviving subsampling: 0 for `<unk>`, and 1 for `</s>`."""
    words = np.maximum(counts[FIRST_WORD:], 1)
    threshold = sample * counts[FIRST_WORD:].sum()
    chances = (
        (np.sqrt(words / threshold) + 1) * threshold / words if sample else np.ones(len(words))
    )
    table = np.pad(np.minimum(chances, 1) * CERTAIN, (FIRST_WORD, 0)).astype(np.int64)
    table[END] = CERTAIN
    return table


def alias_table(counts: Ints) -> Ints:
    """Walker's alias table, for sampling by count to the power 0.75 with one look-up.

    Pick an entry uniformly. Its low half is the probability of taking that word, and its high half
    is the word to take otherwise.
    """
    weights = np.pad(counts[FIRST_WORD:] ** 0.75, (FIRST_WORD, 0))
    shares = weights * (len(weights) / weights.sum())
    aliases = np.full(len(shares), shares.argmax())
    _pair_up(shares, np.argsort(shares, kind="stable"), aliases)
    table: Ints = (aliases << 32) | (shares.clip(0, 1) * CERTAIN).astype(np.int64)
    return table


@kernel
def _pair_up(shares: Doubles, rising: Ints, aliases: Ints) -> None:
    small, large = 0, len(rising) - 1
    while small < large:
        if shares[rising[large]] < 1:  # It is now below 1, so it needs an alias too.
            entry = rising[large]
            large -= 1
        else:
            entry = rising[small]
            small += 1
        aliases[entry] = rising[large]
        shares[rising[large]] -= 1 - shares[entry]


def huffman_links(counts: Ints) -> tuple[Ints, int]:
    """The parent links of the Huffman tree, and its height.

    Entry `w` is for word `w`, and entry `len(counts) + n` for inner node `n`. Each is twice its
    parent's number, plus one for a right child; or `ROOT`.
    """
    size = len(counts)
    weights = np.pad(np.maximum(counts, 1), (0, size))
    links, heights = np.full(2 * size, ROOT), np.zeros(2 * size, np.int64)
    rising = FIRST_WORD + np.argsort(weights[FIRST_WORD:size], kind="stable")
    _merge(rising, weights, links, heights)
    return links, int(heights.max())


@kernel
def _merge(rising: Ints, weights: Ints, links: Ints, heights: Ints) -> None:
    """Build the tree with two sorted queues, of words and of inner nodes, instead of a heap."""
    size = len(links) // 2
    next_word, next_node = 0, size
    for parent in range(size, size + len(rising) - 1):
        for side in range(2):
            if next_word < len(rising) and (
                next_node == parent or weights[rising[next_word]] <= weights[next_node]
            ):
                child = rising[next_word]
                next_word += 1
            else:
                child = next_node
                next_node += 1
            links[child] = 2 * (parent - size) + side
            weights[parent] += weights[child]
            heights[parent] = max(heights[parent], heights[child] + 1)
