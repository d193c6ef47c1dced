"""Finding translations: beam search and sampling, for a batch of sources at once.

Rows are hypotheses, laid out as [width, sources]. A source leaves the batch once it is finished.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.jit.kernels import helper, kernel
from nextword.lm.options import DrawOptions
from nextword.lm.sampling import largest, sample
from nextword.neural.seq2seq.decoding.steps import Decoder, DecoderContext
from nextword.text.vocabulary import END

_GROUP = 64


class Hypothesis(NamedTuple):
    ids: list[int]
    """The ids leave out the final `END`, but the log-probability includes it."""
    log_prob: float


class Quotas(NamedTuple):
    """How often each of some tokens must and may occur in each source's translation."""

    tokens: Ids
    least: Ints
    most: Ints
    """Both are [sources, tokens]."""

    def select(self, sources: Ints) -> "Quotas":
        return Quotas(self.tokens, self.least[sources], self.most[sources])


class Hypotheses:
    """The decoder's state for the unfinished translations. Each source has equally many."""

    def __init__(
        self,
        decoder: Decoder,
        context: DecoderContext,
        limits: Ints,
        banned: list[int],
        quotas: Quotas,
    ) -> None:
        self._decoder, self._limits, self._banned = decoder, limits, banned
        self._context, self._quotas = context, quotas
        self.sources = np.arange(len(limits))
        self.ids = np.full((1, len(limits), 1), END)  # [width, sources, steps]
        self._used = np.zeros_like(quotas.least)[None]  # [width, sources, tokens with a quota]

    def next_log_probs(self) -> Floats:
        """Returns [width, sources, outputs]. `END` is banned at first, and forced at the limit."""
        tokens = self.ids[:, :, -1].reshape(1, -1)
        features, self._context, _ = self._decoder.read(tokens, self._context)
        (flat,) = self._decoder.runner.compute("predict", features)
        log_probs, steps = flat.reshape(*self.ids.shape[:2], -1), self.ids.shape[2]
        log_probs[:, :, self._banned + [END] * (steps == 1)] = -np.inf
        is_at_limit = self._limits[self.sources] < steps
        if len(self._quotas.tokens):
            self._apply_quotas(log_probs, is_at_limit)
        for column in np.flatnonzero(is_at_limit):
            log_probs[:, column, :END] = log_probs[:, column, END + 1 :] = -np.inf
        return log_probs

    def _apply_quotas(self, log_probs: Floats, is_at_limit: Array) -> None:
        """Ban each token that is used up, and ban `END` while a token is still owed."""
        tokens, least, most = self._quotas.select(self.sources)
        owes = (self._used < least).any(2) & ~is_at_limit
        is_banned, columns = np.dstack([self._used >= most, owes]), np.append(tokens, END)
        log_probs[:, :, columns] = np.where(is_banned, -np.inf, log_probs[:, :, columns])

    def found(self, row: int, column: int, log_prob: float) -> Hypothesis:
        return Hypothesis(self.ids[row, column, 1:].tolist(), float(log_prob))

    def extend(self, parents: Ints, tokens: Ints, is_active: Array) -> None:
        """For each active source, the new row `i` is row `parents[i]` followed by `tokens[i]`."""
        columns = np.flatnonzero(is_active)
        parents, self.sources = parents[:, columns], self.sources[columns]
        if not len(columns):
            return
        rows = (parents * len(is_active) + columns).ravel()
        self._context = self._context.select(rows, slice(None) if is_active.all() else columns)
        self.ids = np.dstack([self.ids[parents, columns], tokens[:, columns]])
        self._used = self._used[parents, columns] + (self.ids[:, :, -1:] == self._quotas.tokens)


def beam_search(hypotheses: Hypotheses, beam: int, length_penalty: float) -> list[list[Hypothesis]]:
    """For each source, the translations that ended while in the beam, best first.

    A source is finished once it has `beam` of them, and the best beats every unfinished one.
    """
    found: list[list[Hypothesis]] = [[] for _ in hypotheses.sources]
    counts, best = np.zeros(len(found), np.int64), np.full(len(found), -np.inf)
    totals = np.zeros((1, len(found)))
    while len(sources := hypotheses.sources):
        # Each row can end once, so twice the beam always leaves enough unfinished rows.
        totals, parents, tokens = _best_extensions(hypotheses.next_log_probs(), totals, 2 * beam)
        scores, is_end = totals / hypotheses.ids.shape[2] ** length_penalty, tokens == END
        for rank, column in np.argwhere((is_end & np.isfinite(totals))[:beam]):
            source, parent = sources[column], parents[rank, column]
            found[source].append(hypotheses.found(parent, column, totals[rank, column]))
            counts[source] += 1
            best[source] = max(best[source], scores[rank, column])
        totals[is_end] = scores[is_end] = -np.inf
        leading = scores.max(0)
        is_active = leading > np.where(counts[sources] < beam, -np.inf, best[sources])
        kept = np.argsort(is_end, axis=0, kind="stable")[:beam], np.arange(len(sources))
        hypotheses.extend(parents[kept], tokens[kept], is_active)
        totals = totals[kept][:, is_active]

    def score(each: Hypothesis) -> float:
        return float(each.log_prob / (len(each.ids) + 1) ** length_penalty)

    return [sorted(group, key=score, reverse=True) for group in found]


def _best_extensions(log_probs: Floats, totals: Doubles, count: int) -> tuple[Doubles, Ints, Ints]:
    """For each source, best first: the new totals, the rows extended, and the tokens added."""
    width, sources, outputs = log_probs.shape
    best = np.full((sources, min(count, width * outputs)), -np.inf)
    places = np.zeros(best.shape, np.int64)  # A place is row * outputs + token.
    _select_best(np.ascontiguousarray(log_probs), np.ascontiguousarray(totals), best, places)
    parents, tokens = np.divmod(places.T, outputs)
    return best.T, parents, tokens


@kernel
def _select_best(log_probs: Floats, totals: Doubles, best: Doubles, places: Ints) -> None:
    width, sources, outputs = log_probs.shape
    for row in range(width):
        for source in range(sources):
            total, leaders = totals[row, source], best[source]
            for start in range(0, outputs, _GROUP):
                group = log_probs[row, source, start : start + _GROUP]
                if _has_at_least(group, np.float32(leaders[-1] - total)):
                    for at in range(len(group)):
                        _insert(
                            leaders, places[source], total + group[at], row * outputs + start + at
                        )


@helper
def _has_at_least(values: Floats, floor: np.float32) -> bool:
    """This loop has no branch, so it is vectorised. Nearly every group fails the test."""
    found = False
    for at in range(len(values)):
        found |= values[at] >= floor
    return found


@helper
def _insert(leaders: Doubles, places: Ints, value: float, place: int) -> None:
    """Insert a value into a list that is in falling order, unless it would come after the end."""
    if value > leaders[-1]:
        at = len(leaders) - 1
        while at and leaders[at - 1] < value:
            leaders[at], places[at] = leaders[at - 1], places[at - 1]
            at -= 1
        leaders[at], places[at] = value, place


def draw(
    hypotheses: Hypotheses, options: DrawOptions, randoms: Sequence[np.random.Generator]
) -> list[Hypothesis]:
    """Sample one translation for each source, with that source's random generator."""
    found = [Hypothesis([], 0.0)] * len(randoms)
    totals = np.zeros(len(randoms))
    while len(sources := hypotheses.sources):
        tokens = np.empty((1, len(sources)), np.int64)
        for column, log_probs in enumerate(hypotheses.next_log_probs()[0]):
            source, weights = sources[column], np.exp(log_probs - log_probs.max())
            ids = largest(weights, options.top_k) if options.top_k else np.arange(len(weights))
            token = tokens[0, column] = ids[sample(weights[ids], options, randoms[source])]
            totals[source] += log_probs[token]
            if token == END:
                found[source] = hypotheses.found(0, column, totals[source])
        hypotheses.extend(np.zeros_like(tokens), tokens, tokens[0] != END)
    return found
