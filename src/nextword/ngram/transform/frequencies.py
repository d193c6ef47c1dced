"""How often each n-gram would occur in an endless text drawn from the model.

The chain rule does not work, because Kneser-Ney's lower orders are not frequencies (Chelba et al.
2010). So power iteration finds the model's stationary distribution. Below, x is any one word:

    arrivals(h)    how often h is consulted: as the longest context, or by backing off from xh
    excess(hw)     P(w | h) - weight(h) P(w | h without its first word)
    extra(hw)      the sum over x of arrivals(xh) excess(xhw) + extra(xhw)
    frequency(hw)  arrivals(h) P(w | h) + extra(hw)
    arrivals(h)    frequency(h), minus what stays in the longer contexts xh
"""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Floats, index_type
from nextword.core.parallel import slices
from nextword.core.progress import track
from nextword.jit.intrinsics import prefetch_to_write, signed, unsigned
from nextword.jit.kernels import kernel
from nextword.ngram.trie.columns import BACKOFF, PROB
from nextword.ngram.trie.packed import Trie, probabilities_of
from nextword.ngram.trie.traversal import Batch, visit_ngrams
from nextword.text.vocabulary import END, START

_ROUNDS_PAST_THE_ORDER = 5
_NODES_PER_CALL, _AHEAD = 1 << 22, 24
_EXTRA, _STAYS = range(2)


class FrequencyLevel(NamedTuple):
    """Each array has an item per n-gram. The last four are empty at the top level."""

    contexts: Array
    suffixes: Array
    excess: Floats
    probs: Floats
    weights: Floats
    arrivals: Floats
    sums: Array
    """The level above adds to its columns, `_EXTRA` and `_STAYS`."""

    def extra(self, nodes: slice) -> Array | float:
        return self.sums[nodes, _EXTRA] if len(self.sums) else 0.0


def stationary(trie: Trie, threads: int | None) -> list[FrequencyLevel]:
    levels = _first_guess(trie, threads)
    words = levels[0]
    for _ in track(range(rounds := trie.order + _ROUNDS_PAST_THE_ORDER), "Iterating", rounds):
        for level in range(trie.order - 1, 0, -1):
            below = levels[level - 1]
            below.sums[:] = 0
            for part in slices(trie.sizes[level], _NODES_PER_CALL):
                batch = FrequencyLevel(*(column[part] for column in levels[level]))
                _step(batch, below.arrivals, below.sums)
        unigram_arrivals = np.dot(words.arrivals.astype(np.float64), words.weights)
        frequencies = unigram_arrivals * words.probs + words.sums[:, _EXTRA]
        total = frequencies.sum()
        frequencies[START] = frequencies[END]  # Each end starts a new sentence.
        words.arrivals[:] = np.maximum(frequencies - words.sums[:, _STAYS], 0)
        words.arrivals[END] = 0
    for each in levels:
        np.divide(each.arrivals, total, out=each.arrivals, casting="same_kind")
        np.divide(each.sums, total, out=each.sums, casting="same_kind")
    return levels


def _first_guess(trie: Trie, threads: int | None) -> list[FrequencyLevel]:
    """Estimate the arrivals by the chain rule."""
    levels = []
    for level, size in enumerate(trie.sizes):
        contexts = size * (level + 1 < trie.order)
        links, excess = np.empty((2, size), index_type(max(trie.sizes))), np.empty(size, np.float32)
        probs, weights, arrivals = np.empty((3, contexts), np.float32)
        # The two lowest levels sum many terms, so they need float64.
        sums = np.empty((contexts, 2), np.float64 if level < 2 else np.float32)
        levels.append(FrequencyLevel(links[0], links[1], excess, probs, weights, arrivals, sums))

    def read(level: int, field: int, nodes: slice) -> Floats:
        return probabilities_of(trie.read(level, field, nodes.start, nodes.stop))

    words, everything = levels[0], slice(0, trie.sizes[0])
    words.probs[:], words.weights[:] = read(0, PROB, everything), read(0, BACKOFF, everything)
    words.probs[START] = 0
    words.arrivals[:] = words.probs
    words.arrivals[[START, END]] = words.probs[END], 0

    def visit(batch: Batch) -> None:
        this, below, nodes = levels[batch.level], levels[batch.level - 1], batch.nodes
        contexts = batch.parents + np.int64(batch.contexts.start)
        probs = read(batch.level, PROB, nodes)
        this.contexts[nodes], this.suffixes[nodes] = contexts, batch.suffixes
        backed_off = below.weights.take(contexts) * below.probs.take(batch.suffixes)
        this.excess[nodes] = probs - backed_off
        if batch.level + 1 < trie.order:
            this.probs[nodes], this.weights[nodes] = probs, read(batch.level, BACKOFF, nodes)
            this.arrivals[nodes] = below.arrivals.take(contexts) * probs

    visit_ngrams(trie, visit, "Linking", threads)
    return levels


@kernel
def _step(level: FrequencyLevel, arrivals_below: Floats, sums_below: Array) -> None:
    contexts, suffixes, excess, probs, weights, arrivals, sums = level
    for node in range(len(contexts)):
        upcoming = signed(suffixes[min(node + _AHEAD, len(contexts) - 1)])
        prefetch_to_write(sums_below, upcoming * sums_below.strides[0])
        consulted, suffix = arrivals_below[contexts[node]], unsigned(suffixes[node])
        sums_below[suffix, _EXTRA] += consulted * excess[node]
        if len(sums):
            frequency = consulted * probs[node] + sums[node, _EXTRA]
            arrivals[node] = max(frequency - sums[node, _STAYS], 0)
            sums_below[suffix, _EXTRA] += sums[node, _EXTRA]
            sums_below[suffix, _STAYS] += frequency - arrivals[node] * weights[node]
