"""Attention over the text so far: a neural cache (Grave et al. 2017) with a trained gate.

Each earlier token has a score, and so has a sentinel (Merity et al. 2017). After a softmax, a
token's weight is a probability of writing it again, and the sentinel's goes to the network's own
distribution. A token scores highly if the network was in a similar state before it, if the network
finds it plausible now, and if it is near.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.parallel import slices
from nextword.jit.kernels import kernel
from nextword.neural.runtime.runner import Runner
from nextword.text.vocabulary import END

SIMILARITY, PLAUSIBILITY, FREQUENCY, DISTANCE, SAME_LINE, GATE_BIAS, CONFIDENCE, SCALARS = range(8)
"""The first weights. Two vectors follow: one for a token's salience, and one for the gate."""
TOKENS_PER_PART = 128

_KEYS_PER_CHUNK = 64
_LEAST_SCORE = np.float32(-80)  # Lower ones would make slow subnormal numbers.


class AttendedText(NamedTuple):
    """The last tokens and their keys. Texts with a common start share the chunks of keys."""

    tokens: Ids = np.empty(0, np.int32)
    chunks: tuple[Floats, ...] = ()

    def followed_by(self, tokens: Ids, keys: Floats, window: int) -> "AttendedText":
        chunks = list(self.chunks)
        if chunks and len(chunks[-1]) < _KEYS_PER_CHUNK:
            keys = np.concatenate([chunks.pop(), keys])
        chunks.append(keys[-window:].copy() if len(keys) > window else keys)
        excess = sum(map(len, chunks)) - window
        while excess > 0:
            first = chunks.pop(0)
            chunks[:0] = [first[excess:]] * (excess < len(first))
            excess -= len(first)
        return AttendedText(np.concatenate([self.tokens, tokens])[-window:], tuple(chunks))


class ScoredRun(NamedTuple):
    """Tokens in a row, each with what the network computed just before it."""

    tokens: Ids
    features: Floats
    log_probs: Floats
    normalisers: Floats
    """The logarithm of the softmax's denominator."""

    def part(self, at: slice) -> "ScoredRun":
        return ScoredRun(
            self.tokens[at], self.features[at], self.log_probs[at], self.normalisers[at]
        )


@dataclass(frozen=True)
class Pointer:
    window: int
    weights: Doubles
    embeddings: Floats
    biases: Floats
    """These two are the softmax's."""

    def __post_init__(self) -> None:
        is_sound = self.weights.shape == (SCALARS + 2 * self.embeddings.shape[1],)
        if not (is_sound and np.isfinite(self.weights).all() and 0 < self.window <= 1 << 16):
            raise ValueError("the attention does not fit the network")

    def keys_of(self, features: Floats, tokens: Ids) -> Floats:
        """A key ends with a bias, for which a query ends with a one."""
        scalars, (salience, _), embeddings = self._scalars, self._vectors, self.embeddings[tokens]
        keys = np.empty((len(tokens), features.shape[1] + 1), np.float32)
        keys[:, :-1] = (
            scalars[SIMILARITY] * directions_of(features) + scalars[PLAUSIBILITY] * embeddings
        )
        keys[:, -1] = np.vecdot(embeddings, salience) + scalars[FREQUENCY] * self.biases[tokens]
        return keys

    def remember(self, recent: AttendedText, features: Floats, tokens: Ids) -> AttendedText:
        last = slice(-self.window, None)
        return recent.followed_by(
            tokens[last], self.keys_of(features[last], tokens[last]), self.window
        )

    def mix(
        self,
        probabilities: Floats,
        recents: Sequence[AttendedText],
        features: Floats,
        normalisers: Floats,
    ) -> list[Floats]:
        """Change several texts' distributions in place. Return the weights of each one's tokens."""
        queries, sentinels, attention = (
            _queries(features),
            self._sentinels(features, normalisers),
            [],
        )
        for row, (tokens, chunks) in enumerate(recents):
            products = [np.vecdot(chunk, queries[row]) for chunk in chunks]
            weights = np.concatenate([*products, sentinels[row, None]])
            _add_positions(
                weights[None], tokens, self._by_distance, self._scalars[SAME_LINE], np.float32(0)
            )
            _mix_row(weights, tokens, probabilities[row])
            attention.append(weights[:-1])
        return attention

    def log_probs(
        self, runner: Runner, recent: AttendedText, passage: ScoredRun, is_by_line: bool
    ) -> Doubles:
        """Score a passage that follows `recent`. With `is_by_line`, a line sees no other."""
        tokens = np.concatenate([recent.tokens, passage.tokens])
        keys = np.concatenate([*recent.chunks, self.keys_of(passage.features, passage.tokens)])
        line_starts = line_starts_of(tokens)

        def score(part: slice) -> Doubles:
            first, stop = len(recent.tokens) + part.start, len(recent.tokens) + part.stop
            seen = slice(max(first - self.window, line_starts[first] * is_by_line), stop)
            own = passage.part(part)
            weights = self.attend(runner, keys[seen], tokens[seen], own, is_by_line)
            return mixed_log_probs(weights, tokens[seen], own)

        parts = list(slices(len(passage.tokens), TOKENS_PER_PART))
        return np.concatenate([np.empty(0), *runner.map(score, parts)])

    def attend(
        self, runner: Runner, keys: Floats, tokens: Ids, passage: ScoredRun, is_by_line: bool
    ) -> Floats:
        """The weights of `tokens`, which end with the passage's: [passage, tokens].

        No position attends to the very last token, so that column has the sentinel's weight.
        """
        (scores,) = runner.compute("compare", _queries(passage.features), keys)
        scores[:, -1] = self._sentinels(passage.features, passage.normalisers)
        other_lines = np.float32(-np.inf if is_by_line else 0)
        _add_positions(
            scores, tokens[:-1], self._by_distance, self._scalars[SAME_LINE], other_lines
        )
        scores -= scores.max(1, keepdims=True)
        np.exp(np.maximum(scores, _LEAST_SCORE, out=scores), out=scores)
        scores /= scores.sum(1, keepdims=True)
        return scores

    def _sentinels(self, features: Floats, normalisers: Floats) -> Floats:
        scalars, (_, gate) = self._scalars, self._vectors
        sentinels: Floats = np.vecdot(features, gate) + scalars[CONFIDENCE] * normalisers
        sentinels += scalars[GATE_BIAS]
        return sentinels

    @cached_property
    def _scalars(self) -> Floats:
        return self.weights[:SCALARS].astype(np.float32)

    @cached_property
    def _vectors(self) -> Floats:
        return self.weights[SCALARS:].astype(np.float32).reshape(2, -1)

    @cached_property
    def _by_distance(self) -> Floats:
        """The bias of each position in the window, from the furthest to the nearest."""
        biases = np.log(np.arange(self.window, 0, -1)) * self.weights[DISTANCE]
        return np.asarray(biases, np.float32)


def directions_of(features: Floats) -> Floats:
    directions: Floats = features / np.sqrt(np.vecdot(features, features) + 1e-12)[:, None]
    return directions


def line_starts_of(tokens: Ids) -> Ints:
    """For each token, where its line starts."""
    follows_end = np.concatenate([[False], tokens[:-1] == END])
    return np.maximum.accumulate(np.arange(len(follows_end)) * follows_end)


def mixed_log_probs(weights: Floats, tokens: Ids, passage: ScoredRun) -> Doubles:
    """Each token's log-probability, given the result of `attend`."""
    copied = np.empty(len(weights))
    _sum_matches(weights, tokens, copied)
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log(copied), np.log(weights[:, -1]) + passage.log_probs)


def without_repeats(probabilities: Floats, tokens: Ids, attention: Floats, length: int) -> Floats:
    """Turn the attention against each token that would repeat a phrase of this length."""
    is_repeat = np.empty(len(tokens), bool)
    if not _mark_continuations(tokens, length - 1, is_repeat):
        return probabilities
    chosen, own = np.isin(tokens, tokens[is_repeat]), probabilities.copy()
    np.subtract.at(own, tokens[chosen], 2 * attention[chosen])
    return np.maximum(own, 0, out=own)


def _queries(features: Floats) -> Floats:
    queries = np.ones((len(features), features.shape[1] + 1), np.float32)
    queries[:, :-1] = features
    return queries


@kernel
def _add_positions(
    scores: Floats, tokens: Ids, by_distance: Floats, same_line: np.float32, other_lines: np.float32
) -> None:
    """Add the biases of distance and line. The last row sees all the tokens, and each before it
    sees one fewer. What a row must not see, which includes the token it predicts, gets -inf."""
    for row in range(len(scores)):
        stop = len(tokens) - (len(scores) - 1 - row)
        start = line_start = max(stop - len(by_distance), 0)
        for at in range(stop, start, -1):
            if tokens[at - 1] == END:
                line_start = at
                break
        scores[row, :start] = scores[row, stop:-1] = -np.inf
        seen, biases = scores[row, start:stop], by_distance[len(by_distance) - (stop - start) :]
        for at in range(len(seen)):
            seen[at] += biases[at] + (other_lines if at < line_start - start else same_line)


@kernel
def _sum_matches(weights: Floats, tokens: Ids, sums: Doubles) -> None:
    for row in range(len(weights)):
        stop, total = len(tokens) - len(weights) + row, 0.0
        for at in range(stop):
            if tokens[at] == tokens[stop]:
                total += weights[row, at]
        sums[row] = total


@kernel
def _mix_row(scores: Floats, tokens: Ids, probabilities: Floats) -> None:
    """Turn one position's scores into weights, and apply them. NumPy is slow on so little."""
    best, total = scores[-1], np.float32(0)
    for score in scores:
        best = max(best, score)
    for at in range(len(scores)):
        scores[at] = math.exp(max(scores[at] - best, _LEAST_SCORE))
        total += scores[at]
    kept = scores[-1] / total
    for token in range(len(probabilities)):
        probabilities[token] *= kept
    for at in range(len(tokens)):
        scores[at] /= total
        probabilities[tokens[at]] += scores[at]


@kernel
def _mark_continuations(tokens: Ids, length: int, follows: Array) -> int:
    """Mark each token that came after the same `length` tokens as the next will. Count them."""
    count = 0
    for at in range(len(tokens)):
        matched = 0
        while matched < length <= at and tokens[at - 1 - matched] == tokens[-1 - matched]:
            matched += 1
        follows[at] = matched == length
        count += follows[at]
    return count
