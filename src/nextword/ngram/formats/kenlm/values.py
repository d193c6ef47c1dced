"""A trie's costs as the floats that KenLM stores."""

import numpy as np

from nextword.core.arrays import Array, Floats, Ids
from nextword.ngram.trie.columns import BACKOFF, CHILD
from nextword.ngram.trie.packed import NEVER, UNITS_PER_LOG10, Trie

_LOG10_OF_ZERO = -999  # ARPA files get the same value.


def log10s_of(costs: Ids) -> Floats:
    """A cost of zero gives -0.0."""
    log10s = (costs * (-1 / UNITS_PER_LOG10)).astype(np.float32)
    log10s[costs == NEVER] = _LOG10_OF_ZERO
    return log10s


def are_contexts(trie: Trie, level: int, nodes: slice) -> Array:
    return np.diff(trie.read(level, CHILD, nodes.start, nodes.stop + 1)) > 0


def flagged_backoffs(trie: Trie, level: int, nodes: slice) -> Floats:
    """A backoff of zero is +0.0 for an n-gram that is a context, and -0.0 for any other."""
    backoffs = log10s_of(trie.read(level, BACKOFF, nodes.start, nodes.stop))
    backoffs[(backoffs == 0) & are_contexts(trie, level, nodes)] = 0
    return backoffs
