"""Quantising a trie: above the unigrams, each value becomes an index into a codebook."""

from functools import partial

import numpy as np

from nextword.core.arrays import Ids
from nextword.core.parallel import for_each, slices
from nextword.ngram.trie.columns import BACKOFF, MASK, PROB, WORD
from nextword.ngram.trie.packed import NEVER, Trie

_NODES_PER_PART = 1 << 17  # With a multiple of eight, threads never share a byte.
_SAMPLED_NODES, _ROUNDS = 1 << 19, 30
_EXACT = np.array([0, NEVER])  # A weight of one and a probability of zero must stay exact.


def quantized(trie: Trie, bits: int, threads: int | None) -> Trie:
    result = Trie(trie.sizes, bits=bits, is_compact=True)

    def copy(level: int, codebooks: dict[int, Ids], part: slice) -> None:
        for field in (WORD, PROB, BACKOFF)[: 2 if level + 1 == trie.order else 3]:
            values = trie.read(level, field, part.start, part.stop)
            if field in codebooks:
                values = np.searchsorted(_borders(codebooks[field]), values)
            result.write(level, field, part.start, values)

    for level, size in enumerate(trie.sizes):
        nodes = np.arange(0, size, size // _SAMPLED_NODES + 1)
        codebooks = {}
        for field in result.quantized_fields(level):
            codes = int(result.layout[level, field, MASK]) + 1
            codebooks[field] = _codebook(trie.gather(level, field, nodes), codes)
            result.write_codebook(level, field, codebooks[field])
        for_each(partial(copy, level, codebooks), slices(size, _NODES_PER_PART), threads)
    for_each(partial(result.copy_pointers, trie), range(trie.order - 1), threads)
    return result


def _borders(codebook: Ids) -> Ids:
    borders: Ids = ((codebook[1:].astype(np.int64) + codebook[:-1]) // 2).astype(np.int32)
    return borders


def _codebook(sample: Ids, size: int) -> Ids:
    """Return sorted costs that minimise the squared error, by Lloyd's algorithm."""
    values = np.sort(sample[~np.isin(sample, _EXACT)])
    centres, free = np.unique(values), size - len(_EXACT)
    if len(centres) > free:
        # The best density of centres is the cube root of that of the values (Panter and Dite 1951).
        knots = values[np.linspace(0, len(values) - 1, 16 * free, dtype=int)].astype(np.int64)
        reach = np.concatenate([[0], np.cumsum(np.diff(knots) ** (2 / 3))])
        centres = np.interp((np.arange(free) + 0.5) / free * reach[-1], reach, knots)
        sums = np.concatenate([[0], np.cumsum(values, dtype=np.int64)])
        for _ in range(_ROUNDS):
            cuts = np.searchsorted(values, _borders(centres), side="right")
            cuts = np.concatenate([[0], cuts, [len(values)]])
            counts = np.diff(cuts)
            centres = np.where(counts > 0, np.diff(sums[cuts]) / np.maximum(counts, 1), centres)
    return np.unique(np.concatenate([centres.round(), _EXACT]).astype(np.int32))
