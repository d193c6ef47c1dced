"""Choosing tokens from a distribution."""

from collections.abc import Iterable

import numpy as np

from nextword.core.arrays import Array, Floats, Ints
from nextword.lm.options import DrawOptions

_GROUP = 512


def largest(values: Array, count: int) -> Ints:
    """Return the positions of the `count` largest values, largest first."""
    if 4 * count >= len(values):
        return np.argsort(-values, kind="stable")[:count]
    # A full sort is slow, and so is partitioning with many ties. Group maxima give a lower bound.
    groups = min(len(values), max(4 * count, _GROUP))
    maxima = values[: len(values) // groups * groups].reshape(-1, groups).max(0)
    floor = np.sort(maxima)[-count]
    above = np.flatnonzero(values > floor)
    best = above[np.argsort(-values[above], kind="stable")[:count]]
    if len(best) == count:
        return best
    return np.concatenate([best, np.flatnonzero(values == floor)[: count - len(best)]])


def random_generators(seed: int | None, texts: Iterable[int]) -> dict[int, np.random.Generator]:
    """Return a generator for each text, so that a text does not depend on its batch."""
    entropy = np.random.SeedSequence(seed).entropy
    return {
        text: np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[text]))
        for text in texts
    }


def sample(weights: Floats, options: DrawOptions, random: np.random.Generator) -> int:
    """Sample an index by its weight, after applying temperature and then top-p."""
    if options.temperature == 0:
        return int(weights.argmax())
    if options.temperature != 1:
        weights = (weights / weights.max()) ** np.float32(min(1 / options.temperature, 1e9))
    if options.top_p == 1:
        return _draw_by_groups(weights, random)
    # To avoid a sort, a draw outside the top-p set is repeated among the tokens ranked above it.
    limit = options.top_p * weights.sum()
    while True:
        drawn = _draw_by_groups(weights, random)
        ranks_above = weights > weights[drawn]
        ranks_above[:drawn] |= weights[:drawn] == weights[drawn]
        weights = weights * ranks_above
        if (mass := weights.sum()) < limit or not mass:
            return drawn


def _draw_by_groups(weights: Floats, random: np.random.Generator) -> int:
    """Sample a group and then a member, since a cumulative sum of all weights is slow."""
    group_weights = np.add.reduceat(weights, np.arange(0, len(weights), _GROUP))
    start = _GROUP * _draw(group_weights, random)
    return start + _draw(weights[start : start + _GROUP], random)


def _draw(weights: Floats, random: np.random.Generator) -> int:
    mass = np.cumsum(weights, dtype=np.float64)
    return int(np.searchsorted(mass, random.random() * mass[-1], side="right"))
