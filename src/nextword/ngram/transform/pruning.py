"""Relative-entropy pruning (Stolcke 1998).

An n-gram's score is the relative entropy caused by removing it, on text drawn from the model. A
kept n-gram needs its prefix and suffix, so their scores are raised to at least its score.
"""

import numpy as np

from nextword.core.arrays import Array, Floats
from nextword.core.errors import NextwordError
from nextword.core.parallel import Threads
from nextword.jit.kernels import kernel
from nextword.ngram.options import PruneOptions
from nextword.ngram.transform.frequencies import stationary
from nextword.ngram.transform.normalising import leftovers, renormalise
from nextword.ngram.trie.checking import check_structure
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
    check_structure(trie, options.threads)
    scores = _scores(trie, options.threads) if trie.order > 1 else []
    least = np.log1p(options.threshold or 0)
    if options.size is not None and (surplus := sum(trie.sizes) - options.size) > 0:
        ranked = np.concatenate(scores)
        ranked.sort()
        least = np.nextafter(ranked[surplus - 1], np.inf)
        del ranked
    kept = [mask for score in scores if (mask := score >= least).any()]
    if not kept:
        raise NextwordError(
            "Pruning would leave no n-gram but single words. "
            + ("Lower --threshold, or raise --size." if scores else "The model has no others.")
        )
    del scores
    result = subset(trie, [np.ones(words, bool), *kept], Threads(options.threads))
    renormalise(result, options.threads)
    return result


def _scores(trie: Trie, threads: int | None) -> list[Floats]:
    """Return the scores of each level from bigrams up."""
    levels = stationary(trie, threads)
    scores = [level.excess for level in levels]  # Reuse these arrays.

    def weigh(batch: Batch) -> None:
        level, left = batch.level, leftovers(trie, batch)
        upper, lower = left.upper.take(batch.parents), left.lower.take(batch.parents)
        probs = np.exp(left.log_probs)
        arrivals = levels[level - 1].arrivals[batch.contexts].take(batch.parents)
        frequencies = arrivals * probs + levels[level].extra(batch.nodes)
        log_weight = np.log((upper + probs) / (lower + np.exp(left.lower_log_probs)))
        # Add the loss for the n-gram's word to that for the words that already back off.
        loss = frequencies * (left.log_probs - left.lower_log_probs - log_weight)
        loss += arrivals * upper * (np.log(np.maximum(upper / lower, 1e-300)) - log_weight)
        # A NaN would drop a context and keep its n-grams. Only absurd weights give one.
        scores[level][batch.nodes] = np.fmax(loss, 0)

    visit_ngrams(trie, weigh, "Scoring n-grams", threads)
    for level in range(trie.order - 1, 1, -1):
        for parts in (levels[level].contexts, levels[level].suffixes):
            _raise_to(scores[level - 1], parts, scores[level])
    return scores[1:]


@kernel
def _raise_to(scores: Floats, nodes: Array, least: Floats) -> None:
    """Do the same as `np.maximum.at`."""
    for index in range(len(nodes)):
        scores[nodes[index]] = np.maximum(scores[nodes[index]], least[index])
