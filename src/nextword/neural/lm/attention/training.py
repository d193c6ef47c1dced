"""Fitting a pointer to a trained network, on text that the network has not been trained on.

On its own training text, a network is so sure of itself that the gate would stay shut.
"""

from dataclasses import replace

import numpy as np

from nextword.core.arrays import Doubles, Floats
from nextword.core.parallel import slices
from nextword.neural.lm.attention.pointer import (
    CONFIDENCE,
    DISTANCE,
    FREQUENCY,
    GATE_BIAS,
    PLAUSIBILITY,
    SAME_LINE,
    SCALARS,
    SIMILARITY,
    TOKENS_PER_PART,
    Pointer,
    ScoredRun,
    directions_of,
    line_starts_of,
    mixed_log_probs,
)
from nextword.neural.runtime.runner import Runner

# For each scalar, in the units of `_Objective`: where it starts, and how fast it moves.
_START, _PACES = np.array([7, 0.35, 0, -0.55, 3, 5.5, 0.5]), np.array([10, 0.5, 0.5, 0.5, 5, 3, 1])
_VECTOR_PACE, _RATE, _BETAS = 3.0, 0.04, (0.8, 0.99)
_USUAL_COST = 5  # This is about the negative log-probability of a word.
_STEPS_TO_SETTLE = 80
_CHECKED_EVERY = 5  # These parts are held out, to tell whether the pointer helps.


def fitted_pointer(
    runner: Runner, blank: Pointer, passage: ScoredRun, steps: int, seed: int
) -> tuple[Pointer, float, float]:
    """Return the pointer, and the held-out loss without it and with it."""
    objective, parts = (
        _Objective(runner, blank, passage),
        list(slices(len(passage.tokens), TOKENS_PER_PART)),
    )
    checked = parts[-1::-_CHECKED_EVERY]
    trained = [part for part in parts if part not in checked]
    vectors = len(blank.weights) - SCALARS
    values, paces = (
        np.pad(_START, (0, vectors)),
        np.pad(_PACES, (0, vectors), constant_values=_VECTOR_PACE),
    )
    means, squares, random = (
        np.zeros(len(values)),
        np.zeros(len(values)),
        np.random.default_rng(seed),
    )
    for step in range(1, steps + 1):  # This is Adam, with a rate that falls to zero.
        gradient = objective.gradient(values, trained[random.integers(len(trained))])
        # Until the gate has learnt where to open, the line's own tokens would only seem to mislead.
        gradient[SAME_LINE] *= step > 0.4 * (steps - _STEPS_TO_SETTLE)
        means += (1 - _BETAS[0]) * (gradient - means)
        squares += (1 - _BETAS[1]) * (gradient**2 - squares)
        direction = (
            means / (1 - _BETAS[0] ** step) / (np.sqrt(squares / (1 - _BETAS[1] ** step)) + 1e-8)
        )
        values -= _RATE * min(1, 2 * (1 - step / (steps + 1))) * paces * direction
    before = np.concatenate([passage.log_probs[part] for part in checked])
    after = np.concatenate([objective.forward(values, part)[0] for part in checked])
    return objective.pointer(values), -float(before.mean()), -float(after.mean())


class _Objective:
    """The loss, as a function of values that mean the same for any network.

    They are the pointer's weights with each input centred and scaled. In them, plausibility is the
    weight of the network's whole log-probability for the token.
    """

    def __init__(self, runner: Runner, blank: Pointer, passage: ScoredRun) -> None:
        self._runner, self._blank, self._passage = runner, blank, passage
        self._feature_norm = np.linalg.norm(passage.features[::16], axis=1).mean() + 1e-6
        self._embedding_norm = np.linalg.norm(blank.embeddings[passage.tokens[::16]], axis=1).mean()
        self._bias, self._normaliser = (
            blank.biases[passage.tokens].mean(),
            passage.normalisers.mean(),
        )
        self._lines = line_starts_of(passage.tokens)
        distances = (
            blank.window
            + np.arange(TOKENS_PER_PART)[:, None]
            - np.arange(blank.window + TOKENS_PER_PART)
        )
        self._log_distances = np.log(distances.clip(1), dtype=np.float32)

    def pointer(self, values: Doubles) -> Pointer:
        weights = values.copy()
        weights[SIMILARITY] /= self._feature_norm
        weights[[FREQUENCY, CONFIDENCE]] += values[PLAUSIBILITY]
        weights[GATE_BIAS] += values[FREQUENCY] * self._bias - values[CONFIDENCE] * self._normaliser
        weights[GATE_BIAS] -= _USUAL_COST * values[PLAUSIBILITY]
        weights[SCALARS:].reshape(2, -1)[:] /= [[self._embedding_norm], [self._feature_norm]]
        return replace(self._blank, weights=weights)

    def forward(self, values: Doubles, part: slice) -> tuple[Doubles, Floats, slice]:
        """The log-probabilities of a part, its attention weights, and the tokens that it sees."""
        pointer, passage = self.pointer(values), self._passage
        seen, own = (
            slice(max(part.start - pointer.window, 0), part.stop),
            passage.part(part),
        )
        keys = pointer.keys_of(passage.features[seen], passage.tokens[seen])
        weights = pointer.attend(self._runner, keys, passage.tokens[seen], own, is_by_line=False)
        return mixed_log_probs(weights, passage.tokens[seen], own), weights, seen

    def gradient(self, values: Doubles, part: slice) -> Doubles:
        """A score's gradient is its weight, less its share in the right token's probability."""
        (log_probs, weights, seen), passage = self.forward(values, part), self._passage
        tokens, queries = passage.tokens[seen], passage.features[part]
        to_sentinel = weights[:, -1] * (1 - np.exp(passage.log_probs[part] - log_probs))
        rows, columns = np.nonzero(
            np.tril(passage.tokens[part, None] == tokens, part.start - seen.start - 1)
        )
        to_scores = weights
        to_scores[rows, columns] *= 1 - np.exp(np.minimum(-log_probs[rows], 80))
        to_scores[:, -1] = 0
        to_biases, embeddings, biases = (
            to_scores.sum(0),
            self._blank.embeddings[tokens],
            self._blank.biases[tokens],
        )
        (to_keys,) = self._runner.compute("compare", to_scores.T.copy(), queries.T.copy())
        log_distances = self._log_distances[
            : len(queries), self._blank.window - (part.start - seen.start) :
        ]
        normalisers = passage.normalisers[part]

        scalars = np.empty(SCALARS)
        scalars[SIMILARITY] = (
            _total(to_keys, directions_of(passage.features[seen])) / self._feature_norm
        )
        scalars[PLAUSIBILITY] = (
            _total(to_keys, embeddings)
            + to_biases @ biases
            + to_sentinel @ (normalisers - _USUAL_COST)
        )
        scalars[FREQUENCY] = to_biases @ (biases - self._bias)
        scalars[DISTANCE] = _total(to_scores, log_distances[:, : len(tokens)])
        scalars[SAME_LINE] = to_scores.sum(where=self._lines[part, None] == self._lines[seen])
        scalars[GATE_BIAS], scalars[CONFIDENCE] = (
            to_sentinel.sum(),
            to_sentinel @ (normalisers - self._normaliser),
        )
        salience = np.einsum("k,kd->d", to_biases, embeddings) / self._embedding_norm
        gate = np.einsum("q,qd->d", to_sentinel, queries) / self._feature_norm
        return np.concatenate([scalars, salience, gate]) / len(queries)


def _total(first: Floats, second: Floats) -> float:
    return float(np.vecdot(first, second).sum())
