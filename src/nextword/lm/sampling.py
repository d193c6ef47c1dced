"""Choosing tokens from a distribution."""

from collections.abc import Iterable

import numpy as np

from nextword.core.arrays import Array, Floats, Ints
from nextword.lm.options import DrawOptions

_GROUP = 512


def largest(values: Array, count: int) -> Ints:
    """The positions of the `count` largest values, largest first."""
    candidates = np.arange(len(values))
    if count < len(values):
        # Sorting is vectorised and, unlike partitioning, is not slowed by ties, which abound.
        candidates = np.flatnonzero(values >= np.sort(values)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def separate_randoms(seed: int | None, texts: Iterable[int]) -> dict[int, np.random.Generator]:
    """One for each numbered text, so that none depends on which others are drawn with it."""
    entropy = np.random.SeedSequence(seed).entropy
    return {
        text: np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[text]))
        for text in texts
    }


def sample(weights: Floats, options: DrawOptions, random: np.random.Generator) -> int:
    """A position drawn by its weight, after temperature and then top-p."""
    if options.temperature == 0:
        return int(weights.argmax())
    if options.temperature != 1:
        weights = (weights / weights.max()) ** np.float32(min(1 / options.temperature, 1e9))
    if options.top_p < 1:
        descending = np.sort(weights)[::-1]
        mass = np.cumsum(descending, dtype=np.float64)
        last = int(np.searchsorted(mass, options.top_p * mass[-1]))
        rank = int(np.searchsorted(mass, random.random() * mass[last], side="right"))
        first_tied = np.count_nonzero(weights > descending[rank])
        return int(np.flatnonzero(weights == descending[rank])[rank - first_tied])
    # A group first and then a member: a running sum over a whole vocabulary is slow.
    group_weights = np.add.reduceat(weights, np.arange(0, len(weights), _GROUP))
    start = _GROUP * _draw(group_weights, random)
    return start + _draw(weights[start : start + _GROUP], random)


def _draw(weights: Floats, random: np.random.Generator) -> int:
    mass = np.cumsum(weights, dtype=np.float64)
    return int(np.searchsorted(mass, random.random() * mass[-1], side="right"))
