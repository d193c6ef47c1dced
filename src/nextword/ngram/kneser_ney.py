"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), as KenLM computes it.

In: a trie of adjusted counts. Out: the same trie with probabilities and backoffs, level by level:

    P(w | h) = (a(hw) - D(a(hw))) / S(h) + weight(h) P(w | h less its first word)
    weight(h) = sum of D(a(hw)) over w, divided by S(h), the sum of a(hw)
"""

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.intrinsics import clamp, signed, unsigned
from nextword.core.kernels import kernel
from nextword.core.progress import log
from nextword.ngram.counting import Counts, stored_counts
from nextword.ngram.suffixes import Batch, visit_ngrams
from nextword.ngram.trie import BACKOFF, PROB, costs_of, probabilities_of
from nextword.text.vocabulary import START

_FALLBACK = (0.5, 1.0, 1.5)


def smooth(counts: Counts, threads: int | None) -> list[list[float]]:
    """Turn the trie's counts into a model, and return each order's three discounts."""
    trie = counts.trie
    estimates = [_estimate_discounts(tally) for tally in counts.tallies]
    if poor := [str(n) for n, found in enumerate(estimates, 1) if not found and trie.sizes[n - 1]]:
        log.info(
            f"Too few rare n-grams to estimate the discounts of order {', '.join(poor)}, as is "
            "usual with a small corpus or vocabulary: using 0.5, 1 and 1.5."
        )
    discounts = np.array([(0.0, *(found or _FALLBACK)) for found in estimates])

    size = trie.sizes[0]
    uniform = np.full(size, 1 / (size - 1), np.float32)  # over every token but <s>
    unigram_counts = counts.unigrams.astype(np.float32)
    costs, _ = _interpolate(unigram_counts, np.zeros(size, np.int32), 1, uniform, discounts[0])
    costs[START] = 0
    trie.write(0, PROB, 0, costs)

    def visit(batch: Batch) -> None:
        level, contexts, nodes = batch.level, batch.contexts, batch.nodes
        lower = probabilities_of(trie.gather(level - 1, PROB, batch.suffixes))
        adjusted = stored_counts(trie, level, nodes.start, nodes.stop)
        costs, backoffs = _interpolate(
            adjusted, batch.owners, contexts.stop - contexts.start, lower, discounts[level]
        )
        trie.write(level, PROB, nodes.start, costs)
        trie.write(level - 1, BACKOFF, contexts.start, backoffs)

    visit_ngrams(trie, visit, "Smoothing", threads)
    return [order[1:] for order in discounts.round(6).tolist()]


def _estimate_discounts(tally: Ints) -> tuple[float, ...] | None:
    """Equation 26 of Chen and Goodman, from the numbers of n-grams seen once to four times."""
    if not tally[1:4].all():
        return None
    y = tally[1] / (tally[1] + 2 * tally[2])
    discounts = tuple(k - (k + 1) * y * tally[k + 1] / tally[k] for k in (1, 2, 3))
    # A discount of zero could leave a context nothing to give to the words it has not seen.
    return discounts if min(discounts) > 1e-9 else None


def _interpolate(
    counts: Floats, owners: Ids, context_count: int, lower: Floats, discounts: Doubles
) -> tuple[Ids, Ids]:
    """The costs of some n-grams and of their contexts' weights. `lower` is used up."""
    weights = np.empty(context_count, np.float32)
    _mix(counts, owners, discounts, np.zeros((context_count, 2)), lower, weights)
    return costs_of(lower), costs_of(weights)


@kernel
def _mix(
    counts: Floats, owners: Ids, discounts: Doubles, sums: Array, probs: Floats, weights: Floats
) -> None:
    for node in range(len(counts)):
        context = unsigned(owners[node])
        sums[context, 0] += counts[node]
        sums[context, 1] += discounts[unsigned(clamp(signed(counts[node]), 0, 3))]
    for node in range(len(counts)):
        context = unsigned(owners[node])
        own = counts[node] - discounts[unsigned(clamp(signed(counts[node]), 0, 3))]
        probs[node] = (own + sums[context, 1] * probs[node]) / sums[context, 0]
    for index in range(len(weights)):
        is_unused = sums[index, 0] == 0  # it ends a sentence; its weight is 1
        weights[index] = (sums[index, 1] + is_unused) / (sums[index, 0] + is_unused)
