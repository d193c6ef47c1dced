"""The discounts of each smoothing method, estimated from the numbers of rare n-grams.

Equations are those of Chen and Goodman (1998). `tally[k]` is the number of n-grams seen k times.
"""

from collections.abc import Callable, Sequence

import numpy as np

from nextword.core.arrays import Doubles, Ints
from nextword.core.progress import log
from nextword.ngram.options import NgramOptions
from nextword.ngram.trie.count_codes import TALLIED

DEFAULT_DISCOUNTS = (0.5, 1.0, 1.5)
_KATZ_CUTOFF = TALLIED - 1  # Counts of at least this are not discounted.

Estimate = Sequence[float] | None
"""These are the discounts of counts 1, 2 and so on. The last also applies to larger counts."""


def discounts_by_order(
    tallies: Ints, sizes: list[int], options: NgramOptions, fallback: Sequence[float]
) -> list[list[float]]:
    if options.discount or options.smoothing not in _ESTIMATORS:
        return [[options.discount or 0.0] for _ in tallies]
    estimates = list(map(_ESTIMATORS[options.smoothing], tallies))
    if options.smoothing != "kneser-ney":
        fallback = fallback[:1]
    if poor := [str(n) for n, found in enumerate(estimates, 1) if not found and sizes[n - 1]]:
        values = ", ".join(map("{:g}".format, fallback))
        log.info(
            f"Too few rare n-grams to estimate the discounts of order {', '.join(poor)}, as is "
            f"usual with a small corpus or vocabulary: using {values}."
        )
    return [list(map(float, found or fallback)) for found in estimates]


def by_count(discounts: list[float]) -> Doubles:
    """Return the discounts of counts 0 to `TALLIED`. The last also applies to larger counts."""
    return np.array([0, *discounts, *discounts[-1:] * (TALLIED - len(discounts))])


def _absolute(tally: Ints) -> Estimate:
    """Return Ney's estimate."""
    return [tally[1] / (tally[1] + 2 * tally[2])] if tally[1:3].all() else None


def _modified_kneser_ney(tally: Ints) -> Estimate:
    """Apply equation 26."""
    if not tally[1:4].all():
        return None
    y = tally[1] / (tally[1] + 2 * tally[2])
    discounts = [k - (k + 1) * y * tally[k + 1] / tally[k] for k in (1, 2, 3)]
    # A discount of zero could leave no probability for unseen words.
    return discounts if min(discounts) > 1e-9 else None


def _good_turing(tally: Ints) -> Estimate:
    """Apply Katz's ratios. A count whose ratio is out of range is not discounted."""
    if not tally[1:].all():
        return None
    counts = np.arange(1, _KATZ_CUTOFF)
    common = _KATZ_CUTOFF * tally[_KATZ_CUTOFF] / tally[1]
    if common >= 1:
        return None
    ratios = ((counts + 1) * tally[counts + 1] / tally[counts] / counts - common) / (1 - common)
    return [*np.where((ratios > 0) & (ratios < 1), counts * (1 - ratios), 0), 0]


_ESTIMATORS: dict[str, Callable[[Ints], Estimate]] = {
    "kneser-ney": _modified_kneser_ney,
    "absolute": _absolute,
    "katz": _good_turing,
}
