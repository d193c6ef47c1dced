"""Smoothing (Chen and Goodman 1998).

Counts become probabilities and backoff weights, level by level. Below, h' is h without its first
word, and S(h) is the sum of the counts c(hw):

    interpolated    P(w | h) = (c(hw) - D(c(hw))) / S(h) + weight(h) P(w | h')
    Katz            the first term alone if hw was seen, and else the second alone
    additive        P(w | h) = (c(hw) + delta) / (S(h) + delta V)

Kneser-Ney, absolute discounting and plain frequencies differ only in their counts and in D.
Witten-Bell has no D, but adds one to S(h) for each distinct w. The whole count of a pruned n-gram
goes to the weight, as in KenLM.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids
from nextword.jit.intrinsics import choose, clamp, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.estimate.counting import CountTrie
from nextword.ngram.estimate.discounts import DEFAULT_DISCOUNTS, by_count
from nextword.ngram.options import NgramOptions
from nextword.ngram.trie.columns import BACKOFF, PROB
from nextword.ngram.trie.count_codes import TALLIED, count_of, counts_of
from nextword.ngram.trie.packed import costs_of, probabilities_of
from nextword.ngram.trie.traversal import Batch, visit_ngrams
from nextword.text.vocabulary import START, UNKNOWN, Vocabulary

_LEAST_UNSEEN = 1e-4  # Katz cannot rescale less lower-order probability than this.
_TOTAL, _RESERVED, _COVERED = range(3)


@dataclass(frozen=True)
class LmplzSettings:
    """The choices that only `nextword lmplz` offers."""

    allowed: Vocabulary | None = None
    """N-grams with any other word are pruned."""
    fallback: Sequence[float] = DEFAULT_DISCOUNTS
    interpolates_unigrams: bool = True
    """If not, `<unk>` gets all the probability that is discounted from the unigrams."""
    least_words: int = 0
    """The uniform distribution below the unigrams is over at least this many words."""


class _Group(NamedTuple):
    """Some contexts, with the n-grams that extend them."""

    counts: Ids
    is_kept: Array
    parents: Ids
    probs: Floats
    """This holds P(w | h') on input and P(w | h) on output."""
    weights: Floats
    """This receives each context's weight."""


class Smoother:
    """Turns counts into costs, using only a context's n-grams and their suffixes."""

    def __init__(
        self,
        options: NgramOptions,
        discounts: list[list[float]],
        is_word: Array,
        lmplz: LmplzSettings,
    ) -> None:
        self._interpolates, self._least_words = lmplz.interpolates_unigrams, lmplz.least_words
        self._smoothing, self._delta = options.smoothing, options.delta or 1
        self._discounts = list(map(by_count, discounts))
        self._words = int(is_word.sum()) - 1  # <s> is never predicted.

    def unigrams(self, counts: Ids, is_word: Array) -> Ids:
        takes_share = is_word & (np.arange(len(is_word)) != START)
        if self._smoothing == "katz" and (is_unseen := takes_share & (counts == 0)).any():
            takes_share = is_unseen  # This avoids the rounding error of 1 - (V - 1) / V.
        if not self._interpolates:
            takes_share = np.arange(len(is_word)) == UNKNOWN
        shares = max(np.count_nonzero(takes_share), self._least_words)
        probs = (takes_share / shares).astype(np.float32)
        parents = np.zeros(len(probs), np.int32)
        self._apply(0, _Group(counts, is_word, parents, probs, np.empty(1, np.float32)))
        probs[START] = 1
        return costs_of(probs)

    def ngrams(
        self, level: int, size: int, counts: Ids, is_kept: Array, parents: Ids, suffix_costs: Ids
    ) -> tuple[Ids, Ids]:
        """Return the costs of the n-grams and the backoff costs of their `size` contexts."""
        probs, weights = probabilities_of(suffix_costs), np.empty(size, np.float32)
        self._apply(level, _Group(counts, is_kept, parents, probs, weights))
        return costs_of(probs), costs_of(weights, is_weight=True)

    def _apply(self, level: int, group: _Group) -> None:
        discounts, contexts = self._discounts[level], len(group.weights)
        match self._smoothing:
            case "additive":
                _add_delta(self._delta, self._words, group)
            case "stupid-backoff":
                _relative_frequencies(group)
            case "katz":
                _back_off(*group, discounts, np.zeros((contexts, 3)))
            case other:
                per_word = float(other == "witten-bell")
                _interpolate(*group, discounts, per_word, np.zeros((contexts, 2)))


def smooth(counts: CountTrie, smoother: Smoother, threads: int | None) -> None:
    """Turn a trie of counts into a model, in place."""
    trie, words = counts.trie, counts.trie.sizes[0]
    is_word = counts.is_kept(0, slice(0, words))
    trie.write(0, PROB, 0, smoother.unigrams(trie.read(0, PROB, 0, words), is_word))

    def visit(batch: Batch) -> None:
        level, contexts, nodes = batch.level, batch.contexts, batch.nodes
        costs, backoffs = smoother.ngrams(
            level,
            contexts.stop - contexts.start,
            trie.read(level, PROB, nodes.start, nodes.stop),
            counts.is_kept(level, nodes),
            batch.parents,
            trie.gather(level - 1, PROB, batch.suffixes),
        )
        trie.write(level, PROB, nodes.start, costs)
        trie.write(level - 1, BACKOFF, contexts.start, backoffs)

    visit_ngrams(trie, visit, "Smoothing", threads)


def _add_delta(delta: float, words: int, group: _Group) -> None:
    """The weight is the whole probability of an unseen word, or one if the context is unseen."""
    counts = counts_of(group.counts) * group.is_kept
    seen = np.bincount(group.parents, counts, len(group.weights))
    totals = seen + delta * words
    group.probs[:] = (counts + delta) / totals.take(group.parents)
    group.weights[:] = np.where(seen > 0, delta / totals, 1)


def _relative_frequencies(group: _Group) -> None:
    counts = counts_of(group.counts)
    group.probs[:] = counts / np.bincount(group.parents, counts).take(group.parents)
    group.weights[:] = 1


@helper
def _discounted(code: int, discounts: Doubles) -> float:
    return float(count_of(code) - discounts[unsigned(clamp(code, 0, TALLIED))])


@helper
def _add_up(
    counts: Ids, is_kept: Array, parents: Ids, discounts: Doubles, per_word: float, sums: Array
) -> None:
    for node in range(len(counts)):
        context = unsigned(parents[node])
        whole = count_of(counts[node]) + per_word * (counts[node] > 0)
        sums[context, _TOTAL] += whole
        sums[context, _RESERVED] += whole - _discounted(counts[node], discounts) * is_kept[node]


@kernel
def _interpolate(
    counts: Ids,
    is_kept: Array,
    parents: Ids,
    probs: Floats,
    weights: Floats,
    discounts: Doubles,
    per_word: float,
    sums: Array,
) -> None:
    _add_up(counts, is_kept, parents, discounts, per_word, sums)
    for node in range(len(counts)):
        context, discounted = unsigned(parents[node]), _discounted(counts[node], discounts)
        probs[node] = (discounted + sums[context, _RESERVED] * probs[node]) / sums[context, _TOTAL]
    for index in range(len(weights)):
        is_unused = sums[index, _TOTAL] == 0  # It ends a sentence, so its weight is 1.
        weights[index] = (sums[index, _RESERVED] + is_unused) / (sums[index, _TOTAL] + is_unused)


@kernel
def _back_off(
    counts: Ids,
    is_kept: Array,
    parents: Ids,
    probs: Floats,
    weights: Floats,
    discounts: Doubles,
    sums: Array,
) -> None:
    """Apply Katz backoff. A context that has seen nearly every word is interpolated instead."""
    covered = sums[:, _COVERED]
    _add_up(counts, is_kept, parents, discounts, 0.0, sums)
    for node in range(len(counts)):
        covered[unsigned(parents[node])] += probs[node] * ((counts[node] > 0) & is_kept[node])
    for index in range(len(weights)):
        extra = sums[index, _RESERVED] == 0  # Unseen words need some probability.
        sums[index, _TOTAL] += extra
        unseen = choose(1 - covered[index] < _LEAST_UNSEEN, 1.0, 1 - covered[index])
        weights[index] = (sums[index, _RESERVED] + extra) / sums[index, _TOTAL] / unseen
    for node in range(len(counts)):
        context = unsigned(parents[node])
        takes_lower = (counts[node] == 0) | (1 - covered[context] < _LEAST_UNSEEN)
        discounted = _discounted(counts[node], discounts) / sums[context, _TOTAL]
        probs[node] = discounted + takes_lower * weights[context] * probs[node]
