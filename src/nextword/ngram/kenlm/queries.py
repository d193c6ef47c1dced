"""The kernels that query a KenLM file in place. They stay in bounds whatever the file holds.

A search starts at the predicted word, and adds the words before it one at a time. So a context
holds words, as the file numbers them, with the latest first. It is otherwise like a trie's.
"""

import math
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Bytes, Doubles, Floats, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.jit.intrinsics import (
    choose,
    count_ones,
    load_eight,
    prefetch,
    signed,
    stack_array,
    unsigned,
)
from nextword.jit.kernels import helper, kernel
from nextword.ngram.kenlm.hashing import extended_key
from nextword.ngram.kenlm.layout import HIGH_BITS
from nextword.ngram.options import MAX_ORDER
from nextword.ngram.trie.columns import (
    ABSENT,
    BACKOFF,
    CHILD,
    CODEBOOK,
    FIRST_BIT,
    LANES,
    MASK,
    PROB,
    SIZE,
    STRIDE,
    WORD,
    Column,
    column_of,
    search_ranges,
    size_of,
    value_at,
)
from nextword.ngram.trie.packed import NEVER, UNITS_PER_LOG10
from nextword.text.vocabulary import START

_LARGEST_LOG10 = NEVER / UNITS_PER_LOG10  # Beyond this, a probability is zero, as in a trie.
_NATS_PER_LOG10 = math.log(10)
_MOST_PROBES = 1 << 20
_WORDS_PER_BATCH, _BUFFER_SIZE = LANES - 1, MAX_ORDER + LANES
_IS_FULL = "The model is damaged: a hash table has no free bucket. Get a whole copy of it."


class KenlmTables(NamedTuple):
    records: Bytes
    layout: Ints
    is_trie: bool
    file_ids: Ids
    """For each of the model's ids, the file's."""


@kernel
def score_ids(
    tables: KenlmTables, end: int, context: Ints, ids: Ids, log_probs: Doubles, lengths: Ints
) -> None:
    """Work like a trie's `score_ids`. In each batch, position 0 is the context's last word."""
    records, layout, order = tables.records, tables.layout, len(tables.layout)
    text = stack_array(_BUFFER_SIZE, np.int32)  # Position 0 is at `order`, after the older words.
    # For each position: its longest n-gram so far, as what is predicted and as a context.
    keys, reached = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    weights, remembered = stack_array(LANES, np.float64), stack_array(LANES, np.int64)
    is_suffix, positions = stack_array(LANES, np.bool_), stack_array(LANES, np.int64)
    parents, nodes = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    wanted = stack_array(LANES, np.int32)
    for first in range(0, len(ids), _WORDS_PER_BATCH):
        words, scores, known = ids[first : first + _WORDS_PER_BATCH], log_probs[first:], 0
        while known < order - 1 and context[known] != ABSENT:
            text[order - known] = context[known]
            known += 1
        probs, backoffs = column_of(layout, 0, PROB), column_of(layout, 0, BACKOFF)
        reached[0] = remembered[0] = known > 0
        keys[0], weights[0] = context[0], _log_weight(records, backoffs, max(context[0], 0))
        for at in range(1, len(words) + 1):
            keys[at] = tables.file_ids[words[at - 1]]
            text[order + at] = tables.file_ids[START] if words[at - 1] == end else keys[at]
            scores[at - 1], is_suffix[at] = _log_prob(tables, probs, keys[at])
            weights[at] = _log_weight(records, backoffs, text[order + at])
            reached[at] = remembered[at] = 1

        for level in range(1, order):
            positions[0], count = 0, signed(reached[0] == level and level < known)
            for at in range(1, len(words) + 1):
                is_used = remembered[at - 1] == level
                scores[at - 1] += choose(is_used, weights[at - 1], 0.0)
                positions[unsigned(count)] = at
                count += (
                    is_used & (reached[at] == level) & is_suffix[at] & _is_context(weights[at - 1])
                )
            for lane in range(count):
                parents[lane] = keys[positions[lane]]
                wanted[lane] = text[order + positions[lane] - level]
            _extend(tables, level, parents, wanted, nodes[:count])
            probs, backoffs = column_of(layout, level, PROB), column_of(layout, level, BACKOFF)
            for lane in range(count):
                if nodes[lane] != ABSENT:
                    at = positions[lane]
                    keys[at], reached[at] = parents[lane], level + 1
                    if at:
                        scores[at - 1], is_suffix[at] = _log_prob(tables, probs, nodes[lane])
                    if level + 1 < order and not (at and words[at - 1] == end):
                        weights[at] = _log_weight(records, backoffs, nodes[lane])
                        remembered[at] = level + 1

        for level in range(order):
            is_kept = level < remembered[len(words)]
            context[level] = text[order + len(words) - level] if is_kept else ABSENT
        for at in range(len(words) if len(lengths) else 0):
            lengths[first + at] = reached[at + 1]


@kernel
def fill_probabilities(tables: KenlmTables, context: Ints, probabilities: Floats) -> None:
    """Compute the next-word distribution. The file does not list a context's words, so try all."""
    records, layout, known = tables.records, tables.layout, 0
    weights, scores = stack_array(MAX_ORDER, np.float64), stack_array(LANES, np.float64)
    keys, nodes = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
    positions, wanted = stack_array(LANES, np.int64), stack_array(LANES, np.int32)
    keys[0] = nodes[0] = context[0]
    while known + 1 < len(layout) and nodes[0] != ABSENT:
        weights[known] = _log_weight(records, column_of(layout, known, BACKOFF), nodes[0])
        known += 1
        wanted[0], nodes[0] = context[known], ABSENT
        if wanted[0] != ABSENT:
            _extend(tables, known, keys, wanted, nodes[:1])

    for first in range(0, len(probabilities), LANES):
        count = size = min(LANES, len(probabilities) - first)
        for lane in range(size):
            keys[lane] = nodes[lane] = tables.file_ids[first + lane]
            positions[lane] = lane
        for level in range(known + 1):
            if level:
                wanted[:count] = context[level - 1]
                _extend(tables, level, keys, wanted, nodes[:count])
                for lane in range(size):
                    scores[lane] += weights[level - 1]
            searched, count, probs = count, 0, column_of(layout, level, PROB)
            for lane in range(searched):
                if nodes[lane] != ABSENT:
                    scores[positions[lane]], is_suffix = _log_prob(tables, probs, nodes[lane])
                    keys[count], positions[count] = keys[lane], positions[lane]
                    count += is_suffix
        for lane in range(size):
            probabilities[first + lane] = math.exp(min(scores[lane], 0.0))


@helper
def _extend(tables: KenlmTables, level: int, keys: Ints, words: Ids, nodes: Ints) -> None:
    """Add a word to the left of each n-gram, and find its node. A trie's keys are its nodes."""
    records, layout = tables.records, tables.layout
    if tables.is_trie:
        starts, stops = stack_array(LANES, np.int64), stack_array(LANES, np.int64)
        for lane in range(len(nodes)):
            starts[lane] = first_child(tables, level - 1, keys[lane])
            stops[lane] = first_child(tables, level - 1, keys[lane] + 1)
        search_ranges(records, layout, level, starts, stops, words, nodes)
        for lane in range(len(nodes)):
            keys[lane] = nodes[lane]
        return
    column, buckets = column_of(layout, level, WORD), size_of(layout, level)
    for lane in range(len(nodes)):
        keys[lane] = extended_key(keys[lane], words[lane])
        nodes[lane] = unsigned(keys[lane]) % unsigned(buckets)
        start = (column[FIRST_BIT] + nodes[lane] * column[STRIDE]) >> 3
        prefetch(records, start)
        prefetch(records, start + 48)  # A search usually goes on for a few buckets.
    for lane in range(len(nodes)):
        nodes[lane] = probe(records, column, buckets, nodes[lane], keys[lane])


@helper
def probe(records: Bytes, column: Column, buckets: int, bucket: int, key: int) -> int:
    """Search a hash table from the key's own bucket, and return where it is, or `ABSENT`."""
    for _ in range(min(buckets, _MOST_PROBES)):
        found = load_eight(records, (column[FIRST_BIT] + bucket * column[STRIDE]) >> 3)
        if (found == key) | (found == 0):
            return signed(choose(found == 0, ABSENT, bucket))
        bucket = bucket + 1 if bucket + 1 < buckets else 0
    raise NextwordError(_IS_FULL)


@helper
def first_child(tables: KenlmTables, level: int, node: int) -> int:
    """Where a trie's node has its children. They end where those of the next node start."""
    records, layout = tables.records, tables.layout
    column, high_bits = column_of(layout, level, CHILD), column_of(layout, level, HIGH_BITS)
    entry, count = 0, layout[level, HIGH_BITS, SIZE]
    while count > 1:  # Find the table's last entry that is not after the node.
        half = count >> 1
        entry = choose(value_at(records, high_bits, entry + half) <= node, entry + half, entry)
        count -= half
    pointer = (entry << count_ones(column[MASK])) | value_at(records, column, node)
    return signed(min(pointer, size_of(layout, level + 1)))


@helper
def _float_at(records: Bytes, column: Column, node: int) -> float:
    """The load ends with the field, because that may be the last four bytes of the file."""
    bit = column[FIRST_BIT] + node * column[STRIDE]
    start = ((bit + 39) >> 3) - 8
    bits = (load_eight(records, start) >> (bit - 8 * start)) & column[MASK]
    if column[CODEBOOK]:
        bits = load_eight(records, column[CODEBOOK] + 4 * bits)
    return float(np.uint32(bits).view(np.float32))


@helper
def _log_prob(tables: KenlmTables, column: Column, node: int) -> tuple[float, bool]:
    """A node's log-probability, and whether a longer n-gram may end with it."""
    value = _float_at(tables.records, column, node)
    log_prob = choose(abs(value) < _LARGEST_LOG10, abs(value) * -_NATS_PER_LOG10, -math.inf)
    return log_prob, tables.is_trie | (math.copysign(1, value) > 0)


@helper
def _log_weight(records: Bytes, column: Column, node: int) -> float:
    value = _float_at(records, column, node)
    return float(choose(abs(value) < _LARGEST_LOG10, value * _NATS_PER_LOG10, -math.inf))


@helper
def _is_context(weight: float) -> bool:
    return (weight != 0) | (math.copysign(1, weight) > 0)


@kernel
def gather_floats(
    tables: KenlmTables, level: int, field: int, nodes: Array, values: Floats
) -> None:
    """Read probabilities or backoffs as they are stored, with their flags."""
    column = column_of(tables.layout, level, field)
    for at in range(len(nodes)):
        values[at] = _float_at(tables.records, column, nodes[at])
