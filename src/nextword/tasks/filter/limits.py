"""Limits on the records' ranks, which divide them into buckets. A lower rank is better."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextword.cluster.scratch import ChunkedArray, FileArray
from nextword.core.arrays import Array, Doubles, Ints
from nextword.core.parallel import slices
from nextword.storage.growing import GrowingArray

VALUES = np.dtype([("rank", np.float64), ("perplexity", np.float64)])
"""What is measured of each row. The rank is NaN for a row that is not a record."""
Values = Array | FileArray | ChunkedArray

_BATCH_VALUES = 1 << 20


class Limit(NamedTuple):
    threshold: float
    ties: float = math.inf
    """The number of records equal to the threshold that pass. The earliest are chosen."""

    def after(self, ranks: Doubles) -> "Limit":
        """The limit for the records that follow these."""
        tied = int(np.count_nonzero(ranks == self.threshold))
        return Limit(self.threshold, max(self.ties - tied, 0))


def buckets_of(ranks: Doubles, limits: Sequence[Limit]) -> Ints:
    """The number of limits that each record fails. An impossible record fails them all."""
    buckets = np.zeros(len(ranks), np.int64)
    for threshold, ties in limits:
        passes = (ranks <= threshold) & (ranks < math.inf)
        if ties < math.inf:
            passes[np.flatnonzero(ranks == threshold)[int(ties) :]] = False
        buckets += ~passes
    return buckets


def percentile_limits(
    all_values: Iterable[Values], percentiles: list[float], scratch: Path | None
) -> list[Limit]:
    spool = GrowingArray(np.float64, max_bytes=8 * _BATCH_VALUES, folder=scratch)
    spool.extend(np.array([-np.inf]))  # This threshold keeps nothing.
    for values in all_values:
        for ranks in _ranks_in(values):
            spool.extend(ranks[~np.isnan(ranks)])
    ranked = spool.array()
    counts = [round((len(ranked) - 1) * percentile / 100) for percentile in percentiles]
    ranked.partition(counts)

    def limit_at(count: int) -> Limit:
        passing = (ranked[1:][part] for part in slices(count, _BATCH_VALUES))
        ties = sum(int(np.count_nonzero(ranks == ranked[count])) for ranks in passing)
        return Limit(float(ranked[count]), ties)

    return list(map(limit_at, counts))


def limits_by_shard(limits: list[Limit], all_values: Iterable[Values]) -> Iterator[list[Limit]]:
    """Share out the ties, so that shards which are filtered apart keep the same records."""
    for values in all_values:
        yield limits
        for ranks in _ranks_in(values):
            limits = [limit.after(ranks) for limit in limits]


def _ranks_in(values: Values) -> Iterator[Doubles]:
    return (values[part]["rank"] for part in slices(len(values), _BATCH_VALUES))
