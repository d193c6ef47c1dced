"""The backoff weights that make each context's probabilities sum to one:

weight(h) = (1 - sum of P(w | h)) / (1 - sum of P(w | h without its first word)), over the listed w
"""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.ngram.trie.columns import BACKOFF, PROB
from nextword.ngram.trie.packed import NEVER, Trie, costs_of, logs_of
from nextword.ngram.trie.traversal import Batch, visit_ngrams
from nextword.text.vocabulary import START

_ROUNDING = 2e-6  # A sum of stored probabilities may have this much error.


class Leftovers(NamedTuple):
    """The log-probabilities of n-grams and their suffixes, and each weight as `upper / lower`."""

    log_probs: Doubles
    lower_log_probs: Doubles
    upper: Array
    lower: Array


def leftovers(trie: Trie, batch: Batch) -> Leftovers:
    level, nodes, contexts = batch.level, batch.nodes, batch.contexts
    log_probs = logs_of(trie.read(level, PROB, nodes.start, nodes.stop))
    lower_log_probs = logs_of(trie.gather(level - 1, PROB, batch.suffixes))
    if level == 1:  # Some files list bigrams that end in <s>, whose unigram is a placeholder.
        lower_log_probs[batch.suffixes == START] = logs_of(np.array([NEVER], np.int32))
    upper, lower = (
        1.0 - np.bincount(batch.parents, np.exp(logs), contexts.stop - contexts.start)
        for logs in (log_probs, lower_log_probs)
    )
    # If rounding hides the leftover probability, the current weight is a better estimate.
    is_lost, lower = np.minimum(upper, lower) < _ROUNDING, np.maximum(lower, _ROUNDING)
    current = np.exp(logs_of(trie.read(level - 1, BACKOFF, contexts.start, contexts.stop)))
    upper = np.where(is_lost, np.minimum(current * lower, np.maximum(upper, _ROUNDING)), upper)
    return Leftovers(log_probs, lower_log_probs, upper, lower)


def renormalise(trie: Trie, threads: int | None) -> None:
    def visit(batch: Batch) -> None:
        left = leftovers(trie, batch)
        costs = costs_of(left.upper / left.lower, is_weight=True)
        trie.write(batch.level - 1, BACKOFF, batch.contexts.start, costs)

    visit_ngrams(trie, visit, "Normalising", threads)
