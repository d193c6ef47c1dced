"""The backoff weights that make each context's probabilities sum to one:

weight(h) = (1 - sum of P(w | h)) / (1 - sum of P(w | h less its first word)), over the w listed
"""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.ngram.trie.packed import BACKOFF, NEVER, PROB, Trie, costs_of, logs_of
from nextword.ngram.trie.traversal import Batch, visit_ngrams
from nextword.text.vocabulary import START

_ROUNDING = 2e-6  # how far a sum of stored probabilities may be off


class Leftovers(NamedTuple):
    log_probs: Doubles
    """For each n-gram: log P(w | h), and the same for its suffix."""
    lower_log_probs: Doubles
    own: Array
    """For each context: the numerator of its weight, and the denominator."""
    lower: Array


def leftovers(trie: Trie, batch: Batch) -> Leftovers:
    level, nodes, contexts = batch.level, batch.nodes, batch.contexts
    log_probs = logs_of(trie.read(level, PROB, nodes.start, nodes.stop))
    lower_log_probs = logs_of(trie.gather(level - 1, PROB, batch.suffixes))
    if level == 1:  # some files list bigrams that end in <s>, whose unigram is only a placeholder
        lower_log_probs[batch.suffixes == START] = logs_of(np.array([NEVER], np.int32))
    own, lower = (
        1.0 - np.bincount(batch.owners, np.exp(logs), contexts.stop - contexts.start)
        for logs in (log_probs, lower_log_probs)
    )
    # What is left may be lost in rounding. Then the present weight is the better guide.
    is_lost, lower = np.minimum(own, lower) < _ROUNDING, np.maximum(lower, _ROUNDING)
    present = np.exp(logs_of(trie.read(level - 1, BACKOFF, contexts.start, contexts.stop)))
    own = np.where(is_lost, np.minimum(present * lower, np.maximum(own, _ROUNDING)), own)
    return Leftovers(log_probs, lower_log_probs, own, lower)


def renormalise(trie: Trie, threads: int | None) -> None:
    def visit(batch: Batch) -> None:
        left = leftovers(trie, batch)
        costs = costs_of(left.own / left.lower, is_weight=True)
        trie.write(batch.level - 1, BACKOFF, batch.contexts.start, costs)

    visit_ngrams(trie, visit, "Normalising", threads)
