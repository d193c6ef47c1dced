"""Relative-entropy pruning (Stolcke 1998).

An n-gram's worth is the relative entropy that the model loses if that n-gram must back off, over
the text that the model itself would write. One that stays keeps its prefix and its suffix, so each
is worth as much as the best that needs it.
"""

import numpy as np

from nextword.core.arrays import Array, Floats
from nextword.core.errors import NextwordError
from nextword.core.parallel import Threads
from nextword.jit.kernels import kernel
from nextword.ngram.options import PruneOptions
from nextword.ngram.transform.frequencies import stationary
from nextword.ngram.transform.normalising import leftovers, renormalise
from nextword.ngram.trie.packed import Trie
from nextword.ngram.trie.subset import subset
from nextword.ngram.trie.traversal import Batch, visit_ngrams


def pruned(trie: Trie, options: PruneOptions) -> Trie:
    words = trie.sizes[0]
    if options.size is not None and options.size <= words:
        raise NextwordError(
            f"--size {options.size:,} would leave no n-gram but single words, of which there are "
            f"{words:,}, and which all stay. Give a larger size."
        )
    worths = _worths(trie, options.threads) if trie.order > 1 else []
    least = np.log1p(options.threshold or 0)
    if options.size is not None and (surplus := sum(trie.sizes) - options.size) > 0:
        ranked = np.concatenate(worths)
        ranked.sort()
        least = np.nextafter(ranked[surplus - 1], np.inf)
        del ranked
    kept = [mask for worth in worths if (mask := worth >= least).any()]
    if not kept:
        raise NextwordError(
            "Pruning would leave no n-gram but single words. "
            + ("Lower --threshold, or raise --size." if worths else "The model has no others.")
        )
    del worths
    result = subset(trie, [np.ones(words, bool), *kept], Threads(options.threads))
    renormalise(result, options.threads)
    return result


def _worths(trie: Trie, threads: int | None) -> list[Floats]:
    """For bigrams and above."""
    levels = stationary(trie, threads)
    worths = [level.excess for level in levels]  # which is no longer needed

    def weigh(batch: Batch) -> None:
        level, left = batch.level, leftovers(trie, batch)
        own, lower = left.own.take(batch.owners), left.lower.take(batch.owners)
        probs = np.exp(left.log_probs)
        arrivals = levels[level - 1].arrivals[batch.contexts].take(batch.owners)
        frequencies = arrivals * probs + levels[level].extra(batch.nodes)
        log_weight = np.log((own + probs) / (lower + np.exp(left.lower_log_probs)))
        # What the n-gram's own word loses, and what the words that already back off lose.
        loss = frequencies * (left.log_probs - left.lower_log_probs - log_weight)
        loss += arrivals * own * (np.log(np.maximum(own / lower, 1e-300)) - log_weight)
        worths[level][batch.nodes] = np.maximum(loss, 0)

    visit_ngrams(trie, weigh, "Weighing", threads)
    for level in range(trie.order - 1, 1, -1):
        for parts in (levels[level].contexts, levels[level].suffixes):
            _raise_to(worths[level - 1], parts, worths[level])
    return worths[1:]


@kernel
def _raise_to(worths: Floats, nodes: Array, least: Floats) -> None:
    """`np.maximum.at`, as a kernel."""
    for index in range(len(nodes)):
        worths[nodes[index]] = np.maximum(worths[nodes[index]], least[index])
