"""The kernels that query a trie.

A context holds, for each level, the node of the last words read, or `ABSENT` (always, at the top
level). Next comes its number of tokens, including `<s>`, up to `order - 1`. A context that a caller
holds, as a state, ends with the fingerprint of its model.

The miss rule gives the score of a word that was not seen after a context:

    BACKS_OFF   the context's weight, times its probability after the shorter context
    IS_FLAT     the context's weight alone, unless that is one: additive smoothing
    IS_STUPID   0.4 times its score after the shorter context, even if this one was never seen
"""

import math
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Bytes, Doubles, Floats, Ids, Ints
from nextword.jit.intrinsics import choose, signed, stack_array, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.options import BACKS_OFF, IS_FLAT, IS_STUPID
from nextword.ngram.trie.columns import (
    ABSENT,
    BACKOFF,
    LANES,
    PROB,
    WORD,
    column_of,
    size_of,
    value_at,
)
from nextword.ngram.trie.packed import children_of, find_children, log_at
from nextword.text.vocabulary import START, UNKNOWN

_STUPID_FACTOR = 0.4  # Brants et al. 2007
_BUFFER_SIZE = LANES + 1  # One slot is for the previous batch's context.
_LARGEST_LOG = 60.0  # With this limit, sums stay finite in float32 even if the weights are absurd.


class TrieTables(NamedTuple):
    records: Bytes
    layout: Ints
    miss_rule: int


@kernel
def score_ids(
    tables: TrieTables,
    end: int,
    context: Ints,
    ids: Ids,
    log_probs: Doubles,
    lengths: Ints,
) -> None:
    """Score a run of ids, one level at a time, and move the context past them.

    A new sentence starts after each id that equals `end`. Each level looks up only the positions
    that follow an n-gram found in the level below. Unless it is empty, `lengths` gets the length of
    the n-gram that each id was found in.
    """
    records, layout, miss_rule = tables
    following, histories = stack_array(_BUFFER_SIZE, np.int64), stack_array(_BUFFER_SIZE, np.int64)
    positions, reached = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    parents, nodes = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    wanted = stack_array(LANES, np.int32)
    for first in range(0, len(ids), LANES):
        words, scores = ids[first : first + LANES], log_probs[first : first + LANES]
        count, unigrams = len(words), column_of(layout, 0, PROB)
        for position in range(count):
            positions[position], reached[position] = position, 1
            nodes[position] = choose(words[position] == end, START, words[position])
            scores[position] = log_at(records, unigrams, words[position])

        for level in range(1, len(layout)):
            below, count = count, signed(context[level - 1] != ABSENT)
            following[0], histories[0], context[level - 1] = 0, context[level - 1], ABSENT
            for lane in range(below):
                following[unsigned(count)] = positions[lane] + 1
                histories[unsigned(count)] = nodes[lane]
                count += nodes[lane] != ABSENT
            if count and following[count - 1] == len(words):
                count -= 1
                context[level - 1] = histories[count]
            if not count:
                break
            for lane in range(count):
                position = positions[lane] = following[lane]
                wanted[lane] = words[unsigned(position)]
                has_suffix = reached[unsigned(position)] == level  # Every n-gram's suffix exists.
                parents[lane] = choose(has_suffix, histories[lane], ABSENT)
            find_children(records, layout, level, parents[:count], wanted, nodes)

            probs, backoffs = column_of(layout, level, PROB), column_of(layout, level - 1, BACKOFF)
            for lane in range(count):
                position, node = unsigned(positions[lane]), nodes[lane]
                weight = log_at(records, backoffs, histories[lane])
                is_flat = (miss_rule == IS_FLAT) & (weight != 0)
                backed_off = choose(is_flat, weight, scores[position] + weight)
                scores[position] = choose(node != ABSENT, log_at(records, probs, node), backed_off)
                reached[position] += node != ABSENT
                nodes[lane] = choose(wanted[lane] == end, ABSENT, node)

        if miss_rule == IS_STUPID:
            order = len(layout)
            for position in range(len(words)):
                misses = context[order] + 1 - reached[position]
                scores[position] += misses * math.log(_STUPID_FACTOR)
                context[order] = min(1 if words[position] == end else context[order] + 1, order - 1)
        if len(lengths):
            for position in range(len(words)):
                lengths[first + position] = reached[position]


@kernel
def fill_probabilities(
    records: Bytes,
    layout: Ints,
    miss_rule: int,
    context: Ints,
    unigrams: Floats,
    probabilities: Floats,
) -> None:
    """Compute the next-word distribution. Each longer context overrides the words it has seen."""
    scale = np.float32(_finite_exp(_backoff_above(records, layout, miss_rule, context, 0)))
    for word in range(len(unigrams)):
        probabilities[word] = unigrams[word] * scale
    for level in range(1, len(layout)):
        if context[level - 1] == ABSENT:
            break
        words, probs = column_of(layout, level, WORD), column_of(layout, level, PROB)
        backoff = _backoff_above(records, layout, miss_rule, context, level)
        weight = log_at(records, column_of(layout, level - 1, BACKOFF), context[level - 1])
        if miss_rule == IS_FLAT and weight != 0:
            probabilities[:] = _finite_exp(weight)
        start, stop = children_of(records, layout, level - 1, context[level - 1])
        for node in range(start, stop):
            word = min(value_at(records, words, node), len(unigrams) - 1)
            log_prob = min(log_at(records, probs, node) + backoff, _LARGEST_LOG)
            probabilities[word] = math.exp(np.float32(log_prob))


@kernel
def find_best(
    records: Bytes,
    layout: Ints,
    context: Ints,
    ranked_unigrams: Ints,
    allow_unknown: bool,
    best_words: Ints,
    best_logs: Doubles,
) -> None:
    """Find the likeliest next words by the backoff rule. `best_logs` must start at -inf."""
    for level in range(len(layout) - 1, -1, -1):
        if level and context[level - 1] == ABSENT:
            continue
        words, probs = column_of(layout, level, WORD), column_of(layout, level, PROB)
        backoff = _backoff_above(records, layout, BACKS_OFF, context, level)
        start, stop = 0, size_of(layout, 0)
        if level:
            start, stop = children_of(records, layout, level - 1, context[level - 1])
        to_beat = best_logs[-1]
        for index in range(start, stop):
            node = index if level else ranked_unigrams[index]
            score = min(log_at(records, probs, node) + backoff, _LARGEST_LOG)
            if score <= to_beat:
                if level:
                    continue
                break
            word = min(value_at(records, words, node), size_of(layout, 0) - 1)
            is_offered = word != START and (allow_unknown or word != UNKNOWN)
            if is_offered and not _has_child(records, layout, level, context[level], word):
                rank = len(best_logs) - 1
                while rank and best_logs[rank - 1] < score:
                    best_words[rank] = best_words[rank - 1]
                    best_logs[rank] = best_logs[rank - 1]
                    rank -= 1
                best_words[rank], best_logs[rank] = word, score
                to_beat = best_logs[-1]


@helper
def _finite_exp(log: float) -> float:
    return math.exp(min(log, _LARGEST_LOG))


@helper
def _backoff_above(
    records: Bytes, layout: Ints, miss_rule: int, context: Ints, level: int
) -> float:
    """Return the log weight of backing off to `level`."""
    if miss_rule != BACKS_OFF:
        misses = (context[len(layout)] - level) * (miss_rule == IS_STUPID)
        return float(misses * math.log(_STUPID_FACTOR))
    total = 0.0
    for longer in range(level, len(layout) - 1):
        if context[longer] != ABSENT:
            total += log_at(records, column_of(layout, longer, BACKOFF), context[longer])
    return total


@helper
def _has_child(records: Bytes, layout: Ints, level: int, node: int, word: int) -> bool:
    if level + 1 == len(layout) or node == ABSENT:
        return False
    low, stop = children_of(records, layout, level, node)
    words, high = column_of(layout, level + 1, WORD), stop
    while low < high:
        middle = (low + high) >> 1
        if value_at(records, words, middle) < word:
            low = middle + 1
        else:
            high = middle
    return low < stop and value_at(records, words, low) == word
