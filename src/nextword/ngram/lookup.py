"""The queries that work on any structure of n-grams: a trie, or a KenLM file in place."""

import numpy as np

from nextword.core.arrays import Doubles, Ids, Ints
from nextword.jit.intrinsics import signed, stack_array
from nextword.jit.kernels import by_type, helper, kernel
from nextword.ngram import queries
from nextword.ngram.kenlm import queries as kenlm_queries
from nextword.ngram.kenlm.queries import KenlmTables
from nextword.ngram.queries import TrieTables
from nextword.ngram.trie.columns import ABSENT

Tables = TrieTables | KenlmTables

score_ids = by_type({TrieTables: queries.score_ids, KenlmTables: kenlm_queries.score_ids})


@kernel
def is_state_of(limits: Ints, fingerprint: int, state: Ints) -> bool:
    """`limits` has, for each level, the number of values that a context can hold there."""
    if len(state) != len(limits) + 2 or state[len(limits) + 1] != fingerprint:
        return False
    fits = 0 <= state[len(limits)] < len(limits)
    for level in range(len(limits)):
        fits &= ABSENT <= state[level] < limits[level]
    return bool(fits)


@helper
def advance_by_word(tables: Tables, context: Ints, word: int) -> tuple[float, int]:
    """Return the log-probability and n-gram length. As in KenLM, `</s>` starts no new sentence."""
    ids: Ids = stack_array(1, np.int32)
    log_probs: Doubles = stack_array(1, np.float64)
    lengths = stack_array(1, np.int64)
    ids[0] = word
    score_ids(tables, signed(ABSENT), context, ids, log_probs, lengths)
    return log_probs[0], lengths[0]


@kernel
def score_word(
    tables: Tables, limits: Ints, fingerprint: int, state: Ints, word: int
) -> tuple[float, int]:
    """Check a caller's state, and advance it in place."""
    if not is_state_of(limits, fingerprint, state):
        raise ValueError("This state is another model's.")
    return advance_by_word(tables, state, word)
