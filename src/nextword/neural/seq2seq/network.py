"""The encoder and the decoder, after RNMT+ (Chen et al. 2018).

A decoder layer runs its recurrent cell over the whole target and only then attends, so training
has no Python loop over time. One layer's attention output feeds the next layer's cell. Tensors are
[steps, batch, size], with the padding last, so that it cannot affect the real steps.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.core.arrays import Ints
from nextword.neural.layers.attention import Attention, Memory
from nextword.neural.layers.basic import Embeddings, LayerNorm, Linear, State, drop, linear
from nextword.neural.layers.recurrent import GATES, RecurrentLayer
from nextword.neural.model import Network, NetworkShape


@dataclass(frozen=True, kw_only=True)
class Seq2seqShape(NetworkShape):
    cell: str
    hidden: int
    encoder_layers: int
    layers: int
    bidirectional: bool
    residual: bool
    attention: bool

    @property
    def inner_weights(self) -> int:
        """The number of weights that one source token and one target token use in total."""
        cell = 2 * GATES[self.cell]
        encoder = self.encoder_layers * cell * (0.75 if self.bidirectional else 1)
        return int((encoder + self.layers * (cell + 4 * self.attention) + 1) * self.hidden**2)

    def weights(self, tokens: int) -> int:
        return self.inner_weights + self.layers * self.hidden**2 + tokens * self.hidden

    def __str__(self) -> str:
        return (
            f"{self.cell.upper()} encoder and decoder with{'out' * (not self.attention)} "
            f"attention, {self.encoder_layers} + {self.layers} layers of {self.hidden}"
        )


class DecoderState(NamedTuple):
    """For each layer: the cell's state for each hypothesis, and the memory of each source."""

    states: list[State]
    memories: list[Memory | None]

    def select(self, hypotheses: Tensor, sources: Tensor | None) -> "DecoderState":
        """Keep only these hypotheses and these sources. If `sources` is None, keep every source."""
        states = [[part.index_select(0, hypotheses) for part in state] for state in self.states]
        if sources is None:
            return DecoderState(states, self.memories)
        kept = [each and Memory(*(part[sources] for part in each)) for each in self.memories]
        return DecoderState(states, kept)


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
        normed, columns = self.norm(inputs), torch.arange(len(lengths), device=lengths.device)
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
    places = (lengths - 1 - steps[:, None]) % len(steps) * len(batch) + batch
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
        queries = self.attention_norm(outputs).view(-1, len(memory.keys), outputs.shape[2])
        gathered, weights = self.attention(queries, memory)
        return outputs + drop(gathered, dropout).view_as(outputs), state, weights


class Seq2seqNetwork(Network[Seq2seqShape]):
    """Both sides and the softmax share one table of embeddings, which makes copying easy.

    The softmax covers only the first `outputs` rows, so it skips tokens that only sources have.
    """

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
        return functional.embedding(ids, self.embeddings.weight)

    def read(
        self, sources: Ints, lengths: Ints, dtype: torch.dtype = torch.float32
    ) -> DecoderState:
        return self.encode(self.embed(self.tensor(sources)).to(dtype), self.tensor(lengths))

    def encode(self, embedded: Tensor, lengths: Tensor, dropout: float = 0) -> DecoderState:
        encoded = drop(embedded, dropout)
        for layer in self.encoder:
            encoded, last = layer(encoded, lengths, dropout)
        encoded = self.encoder_norm(encoded)
        is_padding = torch.arange(len(encoded), device=lengths.device)[:, None] >= lengths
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

    def step(self, tokens: Ints, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """Read one token for each hypothesis, and predict the next: [hypotheses, outputs]."""
        features, state, _ = self.decode(self.embed(self.tensor(tokens[None])), state)
        return self.log_probs(features[0]), state

    def log_probs(self, features: Tensor) -> Tensor:
        logits = linear(features, self.embeddings.weight[: len(self.bias)], self.bias)
        return logits.log_softmax(-1, dtype=self.bias.dtype)
