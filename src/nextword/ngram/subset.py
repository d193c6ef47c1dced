"""Copying a trie with only some of its n-grams."""

from functools import partial

import numpy as np

from nextword.core.arrays import Array
from nextword.core.parallel import for_each, slices
from nextword.ngram.trie import BACKOFF, CHILD, PROB, WORD, Trie

_NODES_PER_PART = 1 << 17


def subset(trie: Trie, kept: list[Array], threads: int | None) -> Trie:
    """`kept` has a mask for each level wanted. With an n-gram, its prefix and suffix must stay."""
    result = Trie([int(np.count_nonzero(mask)) for mask in kept])
    new_ids = _ranks(kept[0])

    def copy(level: int, places: Array, child_places: Array | None, part: slice) -> None:
        chosen, start = np.flatnonzero(kept[level][part]), int(places[part.start])

        def read(field: int) -> Array:
            return trie.read(level, field, part.start, part.stop).take(chosen)

        result.write(level, WORD, start, new_ids.take(read(WORD)))
        result.write(level, PROB, start, read(PROB))
        if child_places is not None:
            result.write(level, BACKOFF, start, read(BACKOFF))
            result.write(level, CHILD, start, child_places.take(read(CHILD)))

    places = new_ids
    for level, mask in enumerate(kept):
        above = _ranks(kept[level + 1]) if level + 1 < len(kept) else None
        for_each(partial(copy, level, places, above), slices(len(mask), _NODES_PER_PART), threads)
        if above is not None:
            result.write(level, CHILD, result.sizes[level], above[-1:])
            places = above
    return result


def _ranks(mask: Array) -> Array:
    """For each node, and for the end, how many nodes before it are kept."""
    ranks = np.zeros(len(mask) + 1, np.uint32)
    np.cumsum(mask, out=ranks[1:])
    return ranks
