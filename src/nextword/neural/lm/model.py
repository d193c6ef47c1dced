"""Trained fixed-window and recurrent language models. They always use the exact softmax."""

import operator
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids
from nextword.core.parallel import slices
from nextword.lm.model import LanguageModel
from nextword.lm.sampling import largest
from nextword.neural.lm.attention.pointer import (
    SCALARS,
    AttendedText,
    Pointer,
    ScoredRun,
    without_repeats,
)
from nextword.neural.lm.scoring import batches_of_sentences, target_scores
from nextword.neural.lm.shape import LmShape
from nextword.neural.model import NetworkModel, TrainedNetwork
from nextword.neural.runtime.quantization import dequantized
from nextword.storage.modelfile import StoredModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import END, Vocabulary

if TYPE_CHECKING:
    from nextword.neural.lm.network import LmNetwork

_TOKENS_PER_BATCH = 4096
_FEATURES_AT_ONCE = 1 << 24
_PARALLEL_ROWS = 8
_COMMON_TOKENS = 256


class Position(NamedTuple):
    """The model's state at one position in a text."""

    state: list[Floats]
    features: Floats
    """The input of the softmax that predicts the next token: [1, features]."""
    recent: AttendedText = AttendedText()
    probabilities: Floats | None = None
    attention: Floats | None = None
    """If they have been computed: the next token's distribution, and the pointer's weights."""


class NeuralModel(NetworkModel[LmShape, "LmNetwork"], LanguageModel):
    """A neural language model. A text starts from a zero state, with `</s>` as its first input."""

    noun = "a neural language model"
    reads_running_text = True
    is_slow = True
    pointer: Pointer | None = None

    def __init__(
        self,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        trained: TrainedNetwork[LmShape],
        history: dict[str, Any],
    ) -> None:
        super().__init__(tokenizer, vocabulary)
        if trained.weights["bias"].shape != (len(vocabulary),):
            raise ValueError("the softmax does not fit the vocabulary")
        self.history = history
        self._start_runner(trained)

    def pointer_with(self, window: int, weights: Doubles | None = None) -> Pointer:
        """A pointer for this network. Without `weights`, it is untrained."""
        name = "embeddings.weight" if self.shape.tied else "untied_outputs.weight"
        own = {key: each for key, each in self._trained.weights.items() if key.startswith(name)}
        weights = np.zeros(SCALARS + 2 * self.shape.features) if weights is None else weights
        return Pointer(window, weights, dequantized(own)[name], self._trained.weights["bias"])

    def _new_network(self) -> "LmNetwork":
        from nextword.neural.lm.network import LmNetwork

        return LmNetwork(self.shape, len(self.vocabulary))

    def start_state(self) -> Position:
        features, state = self._read([[END]], self._blank_state(1))
        return Position(state, features[0])

    def advance(self, state: Position, ids: Ids) -> tuple[Doubles, Position]:
        ids, log_probs = self.vocabulary.checked(ids), np.empty(len(ids))
        for part in slices(len(ids), _TOKENS_PER_BATCH):
            predictors, after = self._after(state, ids[part])
            log_probs[part] = self._log_probs(state.recent, predictors, ids[part], is_by_line=False)
            state = after
        return log_probs, state

    def skip(self, state: Position, ids: Ids) -> Position:
        ids = self.vocabulary.checked(ids)
        for part in slices(len(ids), _TOKENS_PER_BATCH):
            _, state = self._after(state, ids[part])
        return state

    def states_before(self, state: Position, ids: Ids) -> list[Position]:
        predictors, _ = self._after(state, ids := self.vocabulary.checked(ids))
        recents = [state.recent]
        for at in range(len(ids) - 1):
            recents += self._each_followed_by(recents[-1:], predictors[at, None], ids[at, None])
        return self._predicted(repeat([]), predictors, recents)

    def step(self, states: Sequence[Position], tokens: Sequence[int]) -> list[Position]:
        by_part = zip(*(each.state for each in states), strict=True)
        (features,), after = self._read([tokens], list(map(np.concatenate, by_part)))
        predictors = np.concatenate([each.features for each in states])
        recents = self._each_followed_by(
            [each.recent for each in states], predictors, np.array(tokens, np.int32)
        )
        each_state = map(list, zip(*(part[:, None] for part in after), strict=True))
        return self._predicted(each_state, features, recents)

    def attended(self, state: Position) -> Floats:
        weights = self._with_prediction(state).attention
        return super().attended(state) if weights is None else weights

    def for_sampling(self, state: Position) -> Position:
        """Attention would make a repeated phrase ever likelier, so it counts against repeating."""
        state = self._with_prediction(state)
        if state.attention is None or state.probabilities is None:
            return state
        probabilities = without_repeats(
            state.probabilities, state.recent.tokens, state.attention, self.tokenizer.phrase_length
        )
        return state._replace(probabilities=probabilities)

    def estimate_after_each(self, state: Position, ids: Ids) -> Doubles:
        """The softmax covers only `ids` and the commonest tokens, which have the largest biases."""
        ids, common = self.vocabulary.checked(ids), self._trained.weights["bias"]
        rows = np.union1d(ids, largest(common, _COMMON_TOKENS))

        def estimate(part: slice) -> Doubles:
            tokens = np.arange(part.start, part.stop)
            inputs = np.vstack([tokens, ids[:-1, None].repeat(len(tokens), 1)])
            features, _ = self._read(inputs, [each.repeat(len(tokens), 0) for each in state.state])
            places = np.searchsorted(rows, ids).repeat(len(tokens))
            flat = features.reshape(len(places), -1)
            (log_probs,) = self.runner.compute("score_among", flat, places, rows)
            totals: Doubles = log_probs.reshape(inputs.shape).sum(0, np.float64)
            return totals

        parts = list(slices(len(self.vocabulary), _TOKENS_PER_BATCH // 4))
        return np.concatenate(list(self.runner.map(estimate, parts)))

    def log_prob_next(self, state: Position, token: int) -> float:
        if state.probabilities is None or not state.probabilities[token]:
            return super().log_prob_next(state, token)
        return float(np.log(state.probabilities[token]))

    def next_probabilities(self, state: Position) -> Floats:
        return np.array(self._with_prediction(state).probabilities)

    def score_sentences(self, ids: Ids) -> Doubles:
        ids = self.vocabulary.checked(ids)
        inputs, log_probs = np.concatenate([[END], ids[:-1]]), np.empty(len(ids))
        for places, is_real in batches_of_sentences(ids, _FEATURES_AT_ONCE // self.shape.features):
            if len(places) == 1 and places.size > _TOKENS_PER_BATCH:
                log_probs[places[0]], _ = self.advance(self.start_state(), ids[places[0]])
                continue
            features, places = self._read_rows(inputs[places])[is_real], places[is_real]
            log_probs[places] = self._log_probs(
                AttendedText(), features, ids[places], is_by_line=True
            )
        return log_probs

    def passage_of(self, text: Ids) -> ScoredRun:
        """Read all but the first token, without the pointer, as a few rows side by side."""
        rows = min(_PARALLEL_ROWS, len(text) // _TOKENS_PER_BATCH + 1)
        count = (len(text) - 1) // rows * rows
        features = self._read_rows(text[:count].reshape(rows, -1)).reshape(count, -1)
        return self._passage(features, np.array(text[1 : count + 1]))

    def using_threads(self, threads: int | None) -> AbstractContextManager[None]:
        return self.runner.using_threads(threads)

    def _blank_state(self, batch: int) -> list[Floats]:
        return [np.zeros((batch, *shape), np.float32) for shape in self.shape.state_shapes]

    def _read(self, ids: Array | Sequence[Any], state: list[Floats]) -> tuple[Floats, list[Floats]]:
        """From ids, [steps, batch], to the features after each one, and the last state."""
        features, *after = self.runner.compute("read", np.array(ids, np.int64), *state)
        return features, after

    def _read_rows(self, ids: Array) -> Floats:
        """From [batch, steps], with each row as a new text, to [batch, steps, features]."""
        features, state = (
            np.empty((*ids.shape, self.shape.features), np.float32),
            self._blank_state(len(ids)),
        )
        for part in slices(ids.shape[1], _TOKENS_PER_BATCH // len(ids)):
            features.swapaxes(0, 1)[part], state = self._read(ids.T[part].copy(), state)
        return features

    def _after(self, state: Position, ids: Ids) -> tuple[Floats, Position]:
        """The features that predict each id, and the position after the last."""
        features, after = self._read(ids[:, None], state.state)
        predictors = np.concatenate([state.features, features[:-1, 0]])
        recent = (
            self.pointer.remember(state.recent, predictors, ids) if self.pointer else state.recent
        )
        return predictors, Position(after, features[-1].copy(), recent)

    def _passage(self, features: Floats, targets: Ids) -> ScoredRun:
        log_probs, normalisers = target_scores(self.runner, features, targets, len(self.vocabulary))
        return ScoredRun(targets, features, log_probs, normalisers)

    def _log_probs(
        self, recent: AttendedText, features: Floats, targets: Ids, is_by_line: bool
    ) -> Array:
        passage = self._passage(features, targets)
        if self.pointer is None:
            return passage.log_probs
        return self.pointer.log_probs(self.runner, recent, passage, is_by_line)

    def _each_followed_by(
        self, recents: list[AttendedText], predictors: Floats, tokens: Ids
    ) -> list[AttendedText]:
        if self.pointer is None:
            return recents
        each = zip(
            recents, tokens[:, None], self.pointer.keys_of(predictors, tokens)[:, None], strict=True
        )
        return [recent.followed_by(token, key, self.pointer.window) for recent, token, key in each]

    def _with_prediction(self, state: Position) -> Position:
        if state.probabilities is not None:
            return state
        return self._predicted([state.state], state.features, [state.recent])[0]

    def _predicted(
        self, states: Iterable[list[Floats]], features: Floats, recents: list[AttendedText]
    ) -> list[Position]:
        """Positions with their distributions, which are computed in one batch."""
        probabilities, normalisers = self.runner.compute("probabilities", features)
        attention = (
            repeat(None)
            if self.pointer is None
            else self.pointer.mix(probabilities, recents, features, normalisers)
        )
        return list(map(Position, states, features[:, None], recents, probabilities, attention))

    def info(self) -> dict[str, Any]:
        window = self.attention_window
        attention = (
            {}
            if window is None
            else {"attention": bool(window), "attention_window": window or None}
        )
        return self._network_info() | attention | self.history

    def to_stored(self) -> StoredModel:
        if self.pointer is None:
            return self._stored_with_network({}, {})
        return self._stored_with_network(
            {"attention_window": self.pointer.window}, {"pointer": self.pointer.weights}
        )

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        trained = TrainedNetwork.from_stored(stored, cls.shape_class)
        tokenizer, vocabulary = stored_tokenizer(stored), cls._stored_vocabulary(stored)
        model = cls(tokenizer, vocabulary, trained, stored.settings["history"])
        if "pointer" in stored.arrays:
            window = operator.index(stored.settings["attention_window"])
            model.pointer = model.pointer_with(window, stored.arrays["pointer"])
        return model
