"""The kernels that answer questions from a trie, by the backoff rule.

A context holds, for each level but the top, the node of the last words read, or `ABSENT`.
"""

import math

import numpy as np

from nextword.core.arrays import Bytes, Doubles, Floats, Ids, Ints
from nextword.core.intrinsics import choose, signed, stack_array, unsigned
from nextword.core.kernels import helper, kernel
from nextword.ngram.options import MAX_ORDER
from nextword.ngram.trie import (
    ABSENT,
    BACKOFF,
    LANES,
    PROB,
    WORD,
    children_of,
    column_of,
    find_children,
    log_at,
    size_of,
    value_at,
)
from nextword.text.splitting import find_spans
from nextword.text.table import find_ids, hash_spans
from nextword.text.vocabulary import END, START, UNKNOWN

_ROOM = LANES + 1  # with the context that is carried in
LONGEST_QUICK_LINE = 2048
"""In bytes. `score_line` keeps its arrays on the stack."""


@kernel
def score_ids(records: Bytes, layout: Ints, context: Ints, ids: Ids, log_probs: Doubles) -> None:
    """Score a run of ids, one level at a time, and move the context past them.

    Only the positions that follow an n-gram of the level below are carried up to the next.
    """
    following, histories = stack_array(_ROOM, np.int64), stack_array(_ROOM, np.int64)
    positions, reached = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    parents, nodes = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    wanted = stack_array(LANES, np.int32)
    for first in range(0, len(ids), LANES):
        words, scores = ids[first : first + LANES], log_probs[first : first + LANES]
        count, unigrams = len(words), column_of(layout, 0, PROB)
        for position in range(count):
            positions[position], reached[position] = position, 1
            nodes[position] = choose(words[position] == END, START, words[position])
            scores[position] = log_at(records, unigrams, words[position])

        for level in range(1, len(layout)):
            below, count = count, signed(context[level - 1] != ABSENT)
            following[0], histories[0], context[level - 1] = 0, context[level - 1], ABSENT
            for lane in range(below):
                following[unsigned(count)], histories[unsigned(count)] = (
                    positions[lane] + 1,
                    nodes[lane],
                )
                count += nodes[lane] != ABSENT
            if count and following[count - 1] == len(words):
                count -= 1
                context[level - 1] = histories[count]
            if not count:
                break
            for lane in range(count):
                position = positions[lane] = following[lane]
                wanted[lane] = words[unsigned(position)]
                has_suffix = reached[unsigned(position)] == level  # no n-gram is without it
                parents[lane] = choose(has_suffix, histories[lane], ABSENT)
            find_children(records, layout, level, parents[:count], wanted, nodes)

            probs, backoffs = column_of(layout, level, PROB), column_of(layout, level - 1, BACKOFF)
            for lane in range(count):
                position, node = unsigned(positions[lane]), nodes[lane]
                backed_off = scores[position] + log_at(records, backoffs, histories[lane])
                scores[position] = choose(node != ABSENT, log_at(records, probs, node), backed_off)
                reached[position] += node != ABSENT
                nodes[lane] = choose(wanted[lane] == END, ABSENT, node)


@kernel
def score_line(
    data: bytes, rule: int, classes: Bytes, slots: Ints, records: Bytes, layout: Ints
) -> float:
    """From bytes to a log-probability in one call, since calls are most of a short line's cost."""
    starts = stack_array(LONGEST_QUICK_LINE, np.int64)
    stops = stack_array(LONGEST_QUICK_LINE, np.int64)
    count = find_spans(data, signed(rule), classes, len(data) > 0, starts, stops)
    keys = stack_array(LONGEST_QUICK_LINE, np.int64)[:count]
    hash_spans(data, starts, stops, keys)
    ids = stack_array(LONGEST_QUICK_LINE, np.int32)[:count]
    find_ids(slots, keys, signed(UNKNOWN), ids)
    context = stack_array(MAX_ORDER, np.int64)
    for level in range(len(layout)):
        context[level] = ABSENT if level else START
    log_probs = stack_array(LONGEST_QUICK_LINE, np.float64)
    score_ids(records, layout, context, ids, log_probs)
    total = 0.0
    for token in range(count):
        total += log_probs[token]
    return total


@kernel
def fill_probabilities(
    records: Bytes, layout: Ints, context: Ints, unigrams: Floats, probabilities: Floats
) -> None:
    """The whole next-word distribution: each longer context overrides the words it has seen."""
    scale = np.float32(math.exp(_backoff_above(records, layout, context, 0)))
    for word in range(len(unigrams)):
        probabilities[word] = unigrams[word] * scale
    for level in range(1, len(layout)):
        if context[level - 1] == ABSENT:
            break
        words, probs = column_of(layout, level, WORD), column_of(layout, level, PROB)
        backoff = _backoff_above(records, layout, context, level)
        start, stop = children_of(records, layout, level - 1, context[level - 1])
        for node in range(start, stop):
            word = min(value_at(records, words, node), len(unigrams) - 1)
            probabilities[word] = math.exp(np.float32(log_at(records, probs, node) + backoff))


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
    """The likeliest next words, without the whole distribution. `best_logs` must start at -inf."""
    for level in range(len(layout) - 1, -1, -1):
        if level and context[level - 1] == ABSENT:
            continue
        words, probs = column_of(layout, level, WORD), column_of(layout, level, PROB)
        backoff = _backoff_above(records, layout, context, level)
        start, stop = 0, size_of(layout, 0)
        if level:
            start, stop = children_of(records, layout, level - 1, context[level - 1])
        to_beat = best_logs[-1]
        for index in range(start, stop):
            node = index if level else ranked_unigrams[index]
            score = log_at(records, probs, node) + backoff
            if score <= to_beat:
                if level:
                    continue
                break
            word = min(value_at(records, words, node), size_of(layout, 0) - 1)
            is_offered = word != START and (allow_unknown or word != UNKNOWN)
            if is_offered and not _has_child(records, layout, level, context[level], word):
                place = len(best_logs) - 1
                while place and best_logs[place - 1] < score:
                    best_words[place], best_logs[place] = (
                        best_words[place - 1],
                        best_logs[place - 1],
                    )
                    place -= 1
                best_words[place], best_logs[place] = word, score
                to_beat = best_logs[-1]


@helper
def _backoff_above(records: Bytes, layout: Ints, context: Ints, level: int) -> float:
    """What a word pays for being found no higher than `level`."""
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
        middle = low + high >> 1
        if value_at(records, words, middle) < word:
            low = middle + 1
        else:
            high = middle
    return low < stop and value_at(records, words, low) == word
