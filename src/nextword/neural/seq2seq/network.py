"""The encoder and the decoder, after RNMT+ (Chen et al. 2018).

A decoder layer runs its recurrent cell over the whole target and only then attends, so training
has no Python loop over time. One layer's attention output feeds the next layer's cell. Tensors are
[steps, batch, size], with the padding last, so that it cannot affect the real steps.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple, Self, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.neural.layers.attention import Attention, Memory
from nextword.neural.layers.basic import Embeddings, LayerNorm, Linear, State, drop, linear
from nextword.neural.layers.recurrent import RecurrentLayer
from nextword.neural.network import Network
from nextword.neural.seq2seq.shape import Seq2seqShape
from nextword.neural.shape import state_size
from nextword.text.vocabulary import UNKNOWN


class DecoderState(NamedTuple):
    """For each layer: the cell's state for each hypothesis, and the memory of each source."""

    states: list[State]
    memories: list[Memory | None]

    def tensors(self) -> list[Tensor]:
        return list(chain(*self.states, *filter(None, self.memories)))

    @classmethod
    def of_tensors(cls, tensors: Iterable[Tensor], shape: Seq2seqShape) -> Self:
        rest, layers = iter(tensors), range(shape.layers)
        states = [list(islice(rest, state_size(shape.cell))) for _ in layers]
        return cls(states, [Memory(*islice(rest, 3)) if shape.attention else None for _ in layers])


class EncoderLayer(nn.Module):
    def __init__(self, shape: Seq2seqShape) -> None:
        super().__init__()
        directions, self.residual = 1 + shape.bidirectional, shape.residual
        self.norm = LayerNorm(shape.hidden)
        self.cells = nn.ModuleList(
            RecurrentLayer(shape.cell, "", shape.hidden, shape.hidden // directions)
            for _ in range(directions)
        )

    def forward(self, inputs: Tensor, lengths: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
        """The outputs of all steps, and the final output of each direction."""
        normed, columns = self.norm(inputs), torch.arange(inputs.shape[1], device=lengths.device)
        outputs, lasts = [], []
        for is_backward, cell in enumerate(cast(Iterable[RecurrentLayer], self.cells)):
            read = _reversed(normed, lengths) if is_backward else normed
            states, _ = cell(read, cell.blank_state(read), dropout)
            lasts.append(states[lengths - 1, columns])
            outputs.append(_reversed(states, lengths) if is_backward else states)
        added = drop(torch.cat(outputs, 2), dropout)
        return inputs + added if self.residual else added, torch.cat(lasts, 1)


def _reversed(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each sequence, but keep its padding last. This is faster than packing."""
    steps, batch = (torch.arange(size, device=lengths.device) for size in sequences.shape[:2])
    mirrored = torch.where(steps[:, None] < lengths, lengths - 1 - steps[:, None], steps[:, None])
    places = mirrored * batch.shape[0] + batch
    return sequences.flatten(0, 1).index_select(0, places.flatten()).view_as(sequences)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Seq2seqShape) -> None:
        super().__init__()
        hidden, self.residual = shape.hidden, shape.residual
        self.bridge = Linear(hidden, hidden)
        self.cell_norm = LayerNorm(hidden)
        self.cell = RecurrentLayer(shape.cell, "", hidden, hidden)
        self.attention_norm = LayerNorm(hidden) if shape.attention else nn.Identity()
        self.attention = Attention(hidden) if shape.attention else None

    def start(
        self, encoded: Tensor, last: Tensor, is_padding: Tensor
    ) -> tuple[State, Memory | None]:
        """The layer's initial state, from the encoder's last output, and its attention memory."""
        start = self.bridge(last)
        state = [start.tanh(), start] if self.cell.kind == "lstm" else [start.tanh()]
        return state, self.attention.remember(encoded, is_padding) if self.attention else None

    def forward(
        self, inputs: Tensor, state: State, memory: Memory | None, dropout: float
    ) -> tuple[Tensor, State, Tensor | None]:
        added, state = self.cell(self.cell_norm(inputs), state, dropout)
        outputs = inputs + drop(added, dropout) if self.residual else drop(added, dropout)
        if self.attention is None or memory is None:
            return outputs, state, None
        # In search, several hypotheses share a source. Attention treats them as extra steps.
        queries = self.attention_norm(outputs).view(-1, memory.keys.shape[0], outputs.shape[2])
        gathered, weights = self.attention(queries, memory)
        return outputs + drop(gathered, dropout).view_as(outputs), state, weights


class Seq2seqNetwork(Network[Seq2seqShape]):
    """Both sides and the softmax share one table of embeddings, which makes copying easy.

    The softmax covers only the first `outputs` rows, so it skips tokens that only sources have.
    """

    precision = torch.float32
    """The type that the entry points compute in. Training may lower it for its validation."""

    def __init__(self, shape: Seq2seqShape, tokens: int, outputs: int) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = Embeddings(tokens, shape.hidden, relative_rate=5)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = LayerNorm(shape.hidden) if shape.attention else nn.Identity()
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.layers))
        self.decoder_norm = LayerNorm(shape.hidden)
        self.projection = Linear(shape.hidden, shape.hidden)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def embed(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.embeddings.weight).to(self.precision)

    def encode(self, embedded: Tensor, lengths: Tensor, dropout: float = 0) -> DecoderState:
        encoded = drop(embedded, dropout)
        for layer in self.encoder:
            encoded, last = layer(encoded, lengths, dropout)
        encoded = self.encoder_norm(encoded)
        is_padding = torch.arange(encoded.shape[0], device=lengths.device)[:, None] >= lengths
        layers = cast(Iterable[DecoderLayer], self.decoder)
        starts = (layer.start(encoded, last, is_padding) for layer in layers)
        states, memories = zip(*starts, strict=True)
        return DecoderState(list(states), list(memories))

    def decode(
        self, embedded: Tensor, start: DecoderState, dropout: float = 0
    ) -> tuple[Tensor, DecoderState, Tensor | None]:
        """The softmax's input, the next state, and the last layer's attention weights."""
        outputs, states = drop(embedded, dropout), []
        for layer, state, memory in zip(self.decoder, *start, strict=True):
            outputs, state, weights = layer(outputs, state, memory, dropout)
            states.append(state)
        features = self.projection(self.decoder_norm(outputs))
        return drop(features, dropout / 2), DecoderState(states, start.memories), weights

    def log_probs(self, features: Tensor) -> Tensor:
        logits = linear(features, self.embeddings.weight[: len(self.bias)], self.bias)
        return logits.log_softmax(-1, dtype=self.bias.dtype)

    def entry_points(self, size: int) -> dict[str, Sequence[Tensor]]:
        sources, lengths = torch.zeros(size + 2, size, dtype=torch.int64), torch.arange(size) + 1
        start, count = self.read_sources(sources, lengths), self.shape.state_tensors
        states = [part.repeat(2, 1) for part in start[:count]]  # Each source has two hypotheses.
        tokens = torch.zeros(1, 2 * size, dtype=torch.int64)
        return {
            "read_sources": [sources, lengths],
            "read_targets": [tokens, *states, *start[count:]],
            "predict": [states[0]],
            "score": [states[0], tokens[0]],
        }

    def read_sources(self, sources: Tensor, lengths: Tensor) -> list[Tensor]:
        """The decoder's first states, and then its memories. The sources are on the first axis."""
        return self.encode(self.embed(sources), lengths).tensors()

    def read_targets(self, tokens: Tensor, *state: Tensor) -> list[Tensor]:
        """The features after each token, the next states, and any attention weights.

        Those are the mean of the last layer's heads: [sources, steps, source steps].
        """
        start = DecoderState.of_tensors(state, self.shape)
        features, after, weights = self.decode(self.embed(tokens), start)
        attention = [] if weights is None else [weights.mean(1)]
        return [features.flatten(0, 1), *chain(*after.states), *attention]

    def predict(self, features: Tensor) -> list[Tensor]:
        return [self.log_probs(features)]

    def score(self, features: Tensor, targets: Tensor) -> list[Tensor]:
        """Each target's log-probability, and whether it is the top prediction.

        The tokens outside the softmax share the probability of `<unk>` evenly.
        """
        outputs, log_probs = len(self.bias), self.log_probs(features)
        is_novel = (targets >= outputs) | (targets == UNKNOWN)
        chosen = log_probs.gather(1, targets.masked_fill(is_novel, UNKNOWN)[:, None])[:, 0]
        sharers = len(self.embeddings.weight) - outputs + 1
        return [chosen - is_novel * math.log(sharers), (chosen == log_probs.amax(1)) & ~is_novel]
