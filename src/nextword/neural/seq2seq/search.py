"""Finding translations: beam search and sampling, for a batch of sources at once.

Rows are hypotheses, laid out as [width, sources]. A source leaves the batch once it is finished.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextword.core.arrays import Array, Ids, Ints
from nextword.lm.options import DrawOptions
from nextword.lm.sampling import largest, sample
from nextword.neural.seq2seq.network import Seq2seqNetwork
from nextword.text.vocabulary import END

_GROUP = 32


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
        network: Seq2seqNetwork,
        sources: Ints,
        lengths: Ints,
        limits: Ints,
        banned: list[int],
        quotas: Quotas,
    ) -> None:
        self._network, self._limits, self._banned = network, limits, banned
        self._state, self._quotas = network.read(sources, lengths), quotas
        self.sources = np.arange(len(lengths))
        self.ids = np.full((1, len(lengths), 1), END)  # [width, sources, steps]
        self._used = np.zeros_like(quotas.least)[None]  # [width, sources, tokens with a quota]

    def next_log_probs(self) -> Tensor:
        """Returns [width, sources, outputs]. `END` is banned at first, and forced at the limit."""
        flat, self._state = self._network.step(self.ids[:, :, -1].ravel(), self._state)
        log_probs, steps = flat.view(*self.ids.shape[:2], -1), self.ids.shape[2]
        log_probs[:, :, self._banned + [END] * (steps == 1)] = -torch.inf
        is_at_limit = self._limits[self.sources] < steps
        if len(self._quotas.tokens):
            self._apply_quotas(log_probs, is_at_limit)
        for column in np.flatnonzero(is_at_limit):
            log_probs[:, column, :END] = log_probs[:, column, END + 1 :] = -torch.inf
        return log_probs

    def _apply_quotas(self, log_probs: Tensor, is_at_limit: Array) -> None:
        """Ban each token that is used up, and ban `END` while a token is still owed."""
        tokens, least, most = self._quotas.select(self.sources)
        owes = (self._used < least).any(2) & ~is_at_limit
        is_banned = self._network.tensor(np.dstack([self._used >= most, owes]))
        columns = self._network.tensor(np.append(tokens, END))
        log_probs[:, :, columns] = log_probs[:, :, columns].masked_fill(is_banned, -torch.inf)

    def found(self, row: int, column: int, log_prob: float) -> Hypothesis:
        return Hypothesis(self.ids[row, column, 1:].tolist(), float(log_prob))

    def extend(self, parents: Ints, tokens: Ints, is_active: Array) -> None:
        """For each active source, the new row `i` is row `parents[i]` followed by `tokens[i]`."""
        columns = np.flatnonzero(is_active)
        parents, self.sources = parents[:, columns], self.sources[columns]
        if not len(columns):
            return
        rows = self._network.tensor((parents * len(is_active) + columns).ravel())
        kept = self._network.tensor(columns) if len(columns) < len(is_active) else None
        self._state = self._state.select(rows, kept)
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


def _best_extensions(log_probs: Tensor, totals: Array, count: int) -> tuple[Array, Ints, Ints]:
    """For each source, best first: the new totals, the rows extended, and the tokens added.

    `topk` is slow, so it sees only the groups of tokens whose maxima are among the best.
    """
    width, sources, outputs = log_probs.shape
    groups, device = outputs // _GROUP, log_probs.device
    before = torch.from_numpy(totals.T).to(device, log_probs.dtype)
    # A place is row * outputs + token. Group g has the tokens g, g + groups, and so on.
    places = torch.arange(width * outputs, device=device).view(width, outputs)
    if groups >= count:
        maxima = log_probs[:, :, : groups * _GROUP].unflatten(2, (_GROUP, groups)).amax(2)
        best = (maxima.transpose(0, 1) + before[:, :, None]).flatten(1).topk(count, sorted=False)
        members = places[:, :groups].flatten()[best.indices, None] + groups * places[0, :_GROUP]
        rest = places[:, groups * _GROUP :].flatten().expand(sources, -1)
        places = torch.cat([members.flatten(1), rest], 1)
    else:
        places = places.flatten().expand(sources, -1)
    rows, columns = places // outputs, torch.arange(sources, device=device)[:, None]
    values = log_probs[rows, columns, places % outputs]
    top = (values + before.gather(1, rows)).topk(min(count, places.shape[1])).indices
    parents, tokens = np.divmod(places.gather(1, top).T.numpy(force=True), outputs)
    added = values.gather(1, top).T.numpy(force=True)
    return totals[parents, np.arange(sources)] + added, parents, tokens


def draw(
    hypotheses: Hypotheses, options: DrawOptions, randoms: Sequence[np.random.Generator]
) -> list[Hypothesis]:
    """Sample one translation for each source, with that source's random generator."""
    found = [Hypothesis([], 0.0)] * len(randoms)
    totals = np.zeros(len(randoms))
    while len(sources := hypotheses.sources):
        tokens = np.empty((1, len(sources)), np.int64)
        for column, log_probs in enumerate(hypotheses.next_log_probs()[0].numpy(force=True)):
            source, weights = sources[column], np.exp(log_probs - log_probs.max())
            ids = largest(weights, options.top_k) if options.top_k else np.arange(len(weights))
            token = tokens[0, column] = ids[sample(weights[ids], options, randoms[source])]
            totals[source] += log_probs[token]
            if token == END:
                found[source] = hypotheses.found(0, column, totals[source])
        hypotheses.extend(np.zeros_like(tokens), tokens, tokens[0] != END)
    return found
