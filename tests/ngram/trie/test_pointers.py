import numpy as np
import pytest

from nextword.core.arrays import offsets_of
from nextword.ngram.trie.columns import CHILD
from nextword.ngram.trie.packed import Trie


@pytest.mark.parametrize("nodes", [0, 1, 31, 32, 33, 64, 1000])
def test_unary_pointers_equal_plain_ones(nodes):
    counts = np.random.default_rng(nodes).choice([0, 0, 1, 1, 2, 55, 56, 57, 300], nodes)
    pointers, sizes = offsets_of(counts), [3, nodes, counts.sum()]
    plain, compact = Trie(sizes), Trie(sizes, bits=8, is_compact=True)
    plain.write(1, CHILD, 0, pointers)
    compact.copy_pointers(plain, 1)
    assert compact.read(1, CHILD, 0, nodes + 1).tolist() == pointers.tolist()


def test_a_level_without_zeros_is_read_in_bounds():
    size = len(Trie([3, 100, 200], bits=8, is_compact=True).records)
    damaged = Trie([3, 100, 200], np.full(size, 0xFF, np.uint8), 8, is_compact=True)
    assert damaged.read(1, CHILD, 0, 101).min() >= 0
