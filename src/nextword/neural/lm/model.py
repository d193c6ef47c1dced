"""Trained fixed-window and recurrent language models. They always use the exact softmax."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.parallel import Item, Result, slices
from nextword.lm.model import LanguageModel
from nextword.lm.sampling import largest
from nextword.neural.lm.scoring import target_log_probs
from nextword.neural.lm.shape import LmShape
from nextword.neural.model import NetworkModel, TrainedNetwork
from nextword.storage.modelfile import StoredModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import END, Vocabulary

if TYPE_CHECKING:
    from nextword.neural.lm.network import LmNetwork

_TOKENS_PER_BATCH = 4096
_MOST_SENTENCES_PER_BATCH = 256
_COMMON_TOKENS = 256


class Position(NamedTuple):
    """The model's state at one position in a text."""

    state: list[Floats]
    features: Floats
    """The input of the softmax that predicts the next token: [1, features]."""
    probabilities: Floats | None = None
    """The distribution of the next token, if it has been computed."""


class NeuralModel(NetworkModel[LmShape, "LmNetwork"], LanguageModel):
    """A neural language model. A text starts from a zero state, with `</s>` as its first input."""

    noun = "a neural language model"
    reads_running_text = True
    is_slow = True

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

    def _new_network(self) -> "LmNetwork":
        from nextword.neural.lm.network import LmNetwork

        return LmNetwork(self.shape, len(self.vocabulary))

    def start_state(self) -> Position:
        features, state = self._read([[END]], self._blank_state(1))
        return Position(state, features[0])

    def advance(self, state: Position, ids: Ids) -> tuple[Doubles, Position]:
        ids, log_probs = self.vocabulary.checked(ids), np.empty(len(ids))
        for part in slices(len(ids), _TOKENS_PER_BATCH):
            features, after = self._read(ids[part, None], state.state)
            predictors = np.concatenate([state.features, features[:-1, 0]])
            log_probs[part] = self._log_probs(predictors, ids[part])
            state = Position(after, features[-1].copy())
        return log_probs, state

    def skip(self, state: Position, ids: Ids) -> Position:
        ids = self.vocabulary.checked(ids)
        for part in slices(len(ids), _TOKENS_PER_BATCH):
            features, after = self._read(ids[part, None], state.state)
            state = Position(after, features[-1].copy())
        return state

    def states_before(self, state: Position, ids: Ids) -> list[Position]:
        features, _ = self._read(self.vocabulary.checked(ids)[:, None], state.state)
        predictors = np.concatenate([state.features, features[:-1, 0]])
        predictions = zip(predictors[:, None], self._softmax(predictors), strict=True)
        return [Position([], *each) for each in predictions]

    def step(self, states: Sequence[Position], tokens: Sequence[int]) -> list[Position]:
        by_part = zip(*(each.state for each in states), strict=True)
        (features,), after = self._read([tokens], list(map(np.concatenate, by_part)))
        each_state = map(list, zip(*(part[:, None] for part in after), strict=True))
        return list(map(Position, each_state, features[:, None], self._softmax(features)))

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
        if state.probabilities is not None:
            return state.probabilities.copy()
        return self._softmax(state.features).reshape(-1)

    def score_sentences(self, ids: Ids) -> Doubles:
        ids = self.vocabulary.checked(ids)
        inputs, log_probs = np.concatenate([[END], ids[:-1]]), np.empty(len(ids))
        stops = np.flatnonzero(ids == END) + 1
        starts = np.concatenate([[0], stops[:-1]])
        for batch in _batches_by_length(stops - starts):
            first, lengths = starts[batch], stops[batch] - starts[batch]
            state = self._blank_state(len(batch))
            for part in slices(lengths.max(), _TOKENS_PER_BATCH // len(batch)):
                offsets = np.arange(part.start, part.stop)[:, None]
                is_real = offsets < lengths  # The padding comes last, so it affects nothing.
                places = first + offsets * is_real
                features, state = self._read(inputs[places], state)
                log_probs[places[is_real]] = self._log_probs(
                    features[is_real], ids[places[is_real]]
                )
        return log_probs

    def map_blocks(
        self,
        function: Callable[[Item], Result],
        blocks: Iterable[Item],
        threads: int | None,
        read_ahead: bool,
    ) -> Iterator[Result]:
        for block in blocks:  # Blocks run one at a time, because the runner has its own threads.
            with self.runner.using_threads(threads):
                result = function(block)
            yield result

    def _blank_state(self, batch: int) -> list[Floats]:
        return [np.zeros((batch, *shape), np.float32) for shape in self.shape.state_shapes]

    def _read(self, ids: Array | Sequence[Any], state: list[Floats]) -> tuple[Floats, list[Floats]]:
        """From ids, [steps, batch], to the features after each one, and the last state."""
        features, *after = self.runner.compute("read", np.array(ids, np.int64), *state)
        return features, after

    def _log_probs(self, features: Floats, targets: Ids) -> Floats:
        return target_log_probs(self.runner, features, targets, len(self.vocabulary))

    def _softmax(self, features: Floats) -> Floats:
        return self.runner.compute("probabilities", features)[0]

    def info(self) -> dict[str, Any]:
        return self._network_info() | self.history

    def to_stored(self) -> StoredModel:
        return self._stored_with_network({}, {})

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        trained = TrainedNetwork.from_stored(stored, cls.shape_class)
        tokenizer, vocabulary = stored_tokenizer(stored), cls._stored_vocabulary(stored)
        return cls(tokenizer, vocabulary, trained, stored.settings["history"])


def _batches_by_length(lengths: Ints) -> Iterator[Ints]:
    """Batch sentences of similar length, longest first, so that there is little padding."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        batch = order[start : start + _MOST_SENTENCES_PER_BATCH]
        batch = batch[2 * lengths[batch] > lengths[batch[0]]]
        yield batch
        start += len(batch)
