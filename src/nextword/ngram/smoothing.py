"""Smoothing (Chen and Goodman 1998).

In: a trie of counts. Out: the same trie with probabilities and backoffs, level by level. With h'
for h less its first word, and S(h) for the sum of the counts c(hw):

    interpolated    P(w | h) = (c(hw) - D(c(hw))) / S(h) + weight(h) P(w | h')
    Katz            the first term alone if hw was seen, and else the second alone
    additive        P(w | h) = (c(hw) + delta) / (S(h) + delta V)

Kneser-Ney, absolute discounting and plain frequencies differ only in their counts and in D.
Witten-Bell has no D, but adds one to S(h) for each distinct w. The count of a pruned n-gram goes
whole to the weight, as in KenLM.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids
from nextword.core.intrinsics import choose, clamp, unsigned
from nextword.core.kernels import helper, kernel
from nextword.ngram.counting import TALLIED, Counts, count_of, counts_of
from nextword.ngram.discounts import by_count
from nextword.ngram.options import NgramOptions
from nextword.ngram.suffixes import Batch, visit_ngrams
from nextword.ngram.trie import BACKOFF, PROB, costs_of, probabilities_of
from nextword.text.vocabulary import START

_LEAST_UNSEEN = 1e-4  # of the lower order's probability; Katz cannot scale up less than that
_TOTAL, _RESERVED, _COVERED = range(3)


class _Group(NamedTuple):
    """Some contexts, with the n-grams that extend them."""

    counts: Ids
    is_kept: Array
    owners: Ids
    probs: Floats
    """On the way in, each n-gram's P(w | h'); on the way out, its P(w | h)."""
    weights: Floats
    """For each context, to be filled in."""


def smooth(counts: Counts, discounts: list[list[float]], options: NgramOptions) -> None:
    """Turn the trie's counts into a model."""
    trie, is_word = counts.trie, counts.is_kept(0, slice(0, counts.trie.sizes[0]))
    words = int(is_word.sum()) - 1  # every token but <s>
    rules = [_rule(options, by_count(own), words) for own in discounts]

    unigrams = trie.read(0, PROB, 0, len(is_word))
    takes_share = is_word & (np.arange(len(is_word)) != START)
    if options.smoothing == "katz" and (is_unseen := takes_share & (unigrams == 0)).any():
        takes_share = is_unseen  # the same result, without the rounding in 1 - (V - 1) / V
    probs = (takes_share / np.count_nonzero(takes_share)).astype(np.float32)
    rules[0](
        _Group(unigrams, is_word, np.zeros(len(probs), np.int32), probs, np.empty(1, np.float32))
    )
    probs[START] = 1
    trie.write(0, PROB, 0, costs_of(probs))

    def visit(batch: Batch) -> None:
        level, contexts, nodes = batch.level, batch.contexts, batch.nodes
        group = _Group(
            counts=trie.read(level, PROB, nodes.start, nodes.stop),
            is_kept=counts.is_kept(level, nodes),
            owners=batch.owners,
            probs=probabilities_of(trie.gather(level - 1, PROB, batch.suffixes)),
            weights=np.empty(contexts.stop - contexts.start, np.float32),
        )
        rules[level](group)
        trie.write(level, PROB, nodes.start, costs_of(group.probs))
        trie.write(level - 1, BACKOFF, contexts.start, costs_of(group.weights, is_weight=True))

    visit_ngrams(trie, visit, "Smoothing", options.threads)


def _rule(options: NgramOptions, discounts: Doubles, words: int) -> Callable[[_Group], None]:
    match options.smoothing:
        case "additive":
            return partial(_add_delta, options.delta or 1, words)
        case "stupid-backoff":
            return _relative_frequencies
        case "katz":
            return lambda group: _back_off(*group, discounts, np.zeros((len(group.weights), 3)))
    per_word = float(options.smoothing == "witten-bell")
    return lambda group: _interpolate(
        *group, discounts, per_word, np.zeros((len(group.weights), 2))
    )


def _add_delta(delta: float, words: int, group: _Group) -> None:
    """The weight is the whole probability of an unseen word, or one if the context is unseen."""
    counts = counts_of(group.counts) * group.is_kept
    seen = np.bincount(group.owners, counts, len(group.weights))
    totals = seen + delta * words
    group.probs[:] = (counts + delta) / totals.take(group.owners)
    group.weights[:] = np.where(seen > 0, delta / totals, 1)


def _relative_frequencies(group: _Group) -> None:
    counts = counts_of(group.counts)
    group.probs[:] = counts / np.bincount(group.owners, counts).take(group.owners)
    group.weights[:] = 1


@helper
def _discounted(code: int, discounts: Doubles) -> float:
    return float(count_of(code) - discounts[unsigned(clamp(code, 0, TALLIED))])


@helper
def _add_up(
    counts: Ids, is_kept: Array, owners: Ids, discounts: Doubles, per_word: float, sums: Array
) -> None:
    for node in range(len(counts)):
        context = unsigned(owners[node])
        whole = count_of(counts[node]) + per_word * (counts[node] > 0)
        sums[context, _TOTAL] += whole
        sums[context, _RESERVED] += whole - _discounted(counts[node], discounts) * is_kept[node]


@kernel
def _interpolate(
    counts: Ids,
    is_kept: Array,
    owners: Ids,
    probs: Floats,
    weights: Floats,
    discounts: Doubles,
    per_word: float,
    sums: Array,
) -> None:
    _add_up(counts, is_kept, owners, discounts, per_word, sums)
    for node in range(len(counts)):
        context, own = unsigned(owners[node]), _discounted(counts[node], discounts)
        probs[node] = (own + sums[context, _RESERVED] * probs[node]) / sums[context, _TOTAL]
    for index in range(len(weights)):
        is_unused = sums[index, _TOTAL] == 0  # it ends a sentence; its weight is 1
        weights[index] = (sums[index, _RESERVED] + is_unused) / (sums[index, _TOTAL] + is_unused)


@kernel
def _back_off(
    counts: Ids,
    is_kept: Array,
    owners: Ids,
    probs: Floats,
    weights: Floats,
    discounts: Doubles,
    sums: Array,
) -> None:
    """A context that has seen nearly every word is interpolated instead."""
    covered = sums[:, _COVERED]
    _add_up(counts, is_kept, owners, discounts, 0.0, sums)
    for node in range(len(counts)):
        covered[unsigned(owners[node])] += probs[node] * ((counts[node] > 0) & is_kept[node])
    for index in range(len(weights)):
        extra = sums[index, _RESERVED] == 0  # with no rare count, it would leave nothing
        sums[index, _TOTAL] += extra
        unseen = choose(1 - covered[index] < _LEAST_UNSEEN, 1.0, 1 - covered[index])
        weights[index] = (sums[index, _RESERVED] + extra) / sums[index, _TOTAL] / unseen
    for node in range(len(counts)):
        context = unsigned(owners[node])
        takes_lower = (counts[node] == 0) | (1 - covered[context] < _LEAST_UNSEEN)
        own = _discounted(counts[node], discounts) / sums[context, _TOTAL]
        probs[node] = own + takes_lower * weights[context] * probs[node]
