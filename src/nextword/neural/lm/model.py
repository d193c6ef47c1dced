"""Trained fixed-window and recurrent language models. They always use the exact softmax."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.parallel import Item, Result, slices
from nextword.lm.model import LanguageModel
from nextword.neural.devices import using_threads
from nextword.neural.inference import inference
from nextword.neural.layers.basic import State, linear
from nextword.neural.lm.network import LmNetwork, LmShape
from nextword.neural.model import NetworkModel
from nextword.neural.weights import Weights, arrays_of, stored_weights, with_weights
from nextword.storage.modelfile import StoredModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import END, Vocabulary

_TOKENS_PER_BATCH = 4096
_MOST_SENTENCES_PER_BATCH = 256
_COMMON_TOKENS = 256


class Position(NamedTuple):
    """The model's state at one position in a text."""

    state: State
    features: Tensor
    """The input of the softmax that predicts the next token: [1, features]."""
    probabilities: Floats | None = None
    """The distribution of the next token, if it has been computed."""


class NeuralModel(NetworkModel[LmNetwork], LanguageModel):
    """A neural language model. A text starts from a zero state, with `</s>` as its first input."""

    noun = "a neural language model"
    reads_running_text = True
    is_slow = True

    def __init__(
        self,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        network: LmNetwork,
        history: dict[str, Any],
    ) -> None:
        super().__init__(tokenizer, vocabulary)
        self.network = network.requires_grad_(False)
        self.history = history

    @classmethod
    def from_weights(
        cls,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        shape: LmShape,
        weights: Weights,
        history: dict[str, Any],
    ) -> Self:
        size = len(vocabulary)
        network = with_weights(lambda: LmNetwork(shape, size), shape.weights(size), weights)
        return cls(tokenizer, vocabulary, network, history)

    @inference
    def start_state(self) -> Position:
        features, state = self.network.read(self._tensor([[END]]), self.network.blank_state(1))
        return Position(state, features[0])

    @inference
    def advance(self, state: Position, ids: Ids) -> tuple[Doubles, Position]:
        text, log_probs = self._tensor(self.vocabulary.checked(ids)), np.empty(len(ids))
        for part in slices(len(ids), _TOKENS_PER_BATCH // 4):
            features, after = self.network.read(text[part, None], state.state)
            predictors = torch.cat([state.features, features[:-1, 0]])
            log_probs[part] = self.network.log_probs(predictors, text[part]).numpy(force=True)
            state = Position(after, features[-1])
        return log_probs, state

    @inference
    def skip(self, state: Position, ids: Ids) -> Position:
        text = self._tensor(self.vocabulary.checked(ids))
        for part in slices(len(ids), _TOKENS_PER_BATCH):
            features, after = self.network.read(text[part, None], state.state)
            state = Position(after, features[-1])
        return state

    @inference
    def states_before(self, state: Position, ids: Ids) -> list[Position]:
        text = self._tensor(self.vocabulary.checked(ids))
        features, _ = self.network.read(text[:, None], state.state)
        predictors = torch.cat([state.features, features[:-1, 0]])
        predictions = zip(predictors.split(1), self._softmax(predictors), strict=True)
        return [Position([], *each) for each in predictions]

    @inference
    def step(self, states: Sequence[Position], tokens: Sequence[int]) -> list[Position]:
        by_part = zip(*(each.state for each in states), strict=True)
        together = [torch.cat(parts) for parts in by_part]
        features, after = self.network.read(self._tensor([tokens]), together)
        each_state = map(list, zip(*(part.split(1) for part in after), strict=True))
        return list(map(Position, each_state, features[0].split(1), self._softmax(features[0])))

    @inference
    def estimate_after_each(self, state: Position, ids: Ids) -> Doubles:
        """The softmax covers only `ids` and the commonest tokens, which have the largest biases."""
        network, text = self.network, self._tensor(self.vocabulary.checked(ids))
        common = network.bias.topk(min(_COMMON_TOKENS, len(network.bias))).indices
        rows, places = torch.cat([text, common]).unique(return_inverse=True)
        weight, bias = network.outputs.weight[rows], network.bias[rows]
        steps, totals = torch.arange(len(ids), device=text.device), np.empty(len(self.vocabulary))
        for part in slices(len(totals), _TOKENS_PER_BATCH // 4):
            tokens = self._tensor(np.arange(part.start, part.stop))
            inputs = torch.cat([tokens[None], text[:-1, None].expand(-1, len(tokens))])
            states = [each.repeat_interleave(len(tokens), 0) for each in state.state]
            features, _ = network.read(inputs, states)  # [steps, tokens, features]
            log_probs = linear(features, weight, bias).log_softmax(2)
            totals[part] = log_probs[steps, :, places[steps]].sum(0).numpy(force=True)
        return totals

    def log_prob_next(self, state: Position, token: int) -> float:
        if state.probabilities is None or not state.probabilities[token]:
            return super().log_prob_next(state, token)
        return float(np.log(state.probabilities[token]))

    def next_probabilities(self, state: Position) -> Floats:
        if state.probabilities is not None:
            return state.probabilities.copy()
        return self._softmax(state.features).reshape(-1)

    @inference
    def score_sentences(self, ids: Ids) -> Doubles:
        ids = self.vocabulary.checked(ids)
        inputs, log_probs = np.concatenate([[END], ids[:-1]]), np.empty(len(ids))
        stops = np.flatnonzero(ids == END) + 1
        starts = np.concatenate([[0], stops[:-1]])
        for batch in _batches_by_length(stops - starts):
            first, lengths = starts[batch], stops[batch] - starts[batch]
            state = self.network.blank_state(len(batch))
            for part in slices(lengths.max(), _TOKENS_PER_BATCH // len(batch)):
                offsets = np.arange(part.start, part.stop)[:, None]
                is_real = offsets < lengths  # The padding comes last, so it affects nothing.
                places = first + offsets * is_real
                features, state = self.network.read(self._tensor(inputs[places]), state)
                predictors = features[torch.from_numpy(is_real).to(features.device)]
                scores = self.network.log_probs(predictors, self._tensor(ids[places[is_real]]))
                log_probs[places[is_real]] = scores.numpy(force=True)
        return log_probs

    def map_blocks(
        self,
        function: Callable[[Item], Result],
        blocks: Iterable[Item],
        threads: int | None,
        read_ahead: bool,
    ) -> Iterator[Result]:
        for block in blocks:  # Blocks run one at a time, because PyTorch has its own threads.
            with using_threads(threads):
                result = function(block)
            yield result

    @inference
    def _softmax(self, features: Tensor) -> Floats:
        return self.network.logits(features).softmax(1).numpy(force=True)

    def _tensor(self, ids: Array | Sequence[Any]) -> Tensor:
        return self.network.tensor(np.array(ids, np.int64))

    def info(self) -> dict[str, Any]:
        return self._network_info() | self.history

    def to_stored(self) -> StoredModel:
        settings = {"shape": self.network.shape.settings(), "history": self.history}
        return self._stored(settings, arrays_of(self.network))

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        weights = stored_weights(stored)
        shape = cls.shape_class.of_settings(stored.settings["shape"])
        history = stored.settings["history"]
        tokenizer, vocabulary = stored_tokenizer(stored), cls._stored_vocabulary(stored)
        return cls.from_weights(tokenizer, vocabulary, shape, weights, history)


def _batches_by_length(lengths: Ints) -> Iterator[Ints]:
    """Batch sentences of similar length, longest first, so that there is little padding."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        batch = order[start : start + _MOST_SENTENCES_PER_BATCH]
        batch = batch[2 * lengths[batch] > lengths[batch[0]]]
        yield batch
        start += len(batch)
