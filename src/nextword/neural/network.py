"""A language model's network: embeddings, a recurrent or fixed-window stack, and a softmax."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.core.parallel import slices
from nextword.neural.layers import LARGEST_ALPHABET, Embeddings, Linear, State, drop_units, linear
from nextword.neural.recurrent import GATES, RecurrentStack
from nextword.neural.window import WindowStack

_LOGITS_AT_ONCE = 1 << 22


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A recurrent network has a `cell`, and a fixed-window one has a `window`."""

    cell: str | None = None
    window: int | None = None
    activation: str | None = None
    embedding: int
    hidden: int
    layers: int
    residual: bool
    tied: bool

    @property
    def features(self) -> int:
        """The size of what the softmax reads."""
        return self.embedding if self.tied else self.hidden

    @property
    def inner_weights(self) -> int:
        """The weights between the embeddings and the softmax, all of which every token uses."""
        hidden, later = self.hidden, self.layers - 1
        projection = hidden * self.features * (hidden != self.features)
        if self.cell:
            return (
                GATES[self.cell] * hidden * (self.embedding + hidden + 2 * hidden * later)
                + projection
            )
        return hidden * ((self.window or 1) * self.embedding + hidden * later) + projection

    def weights(self, tokens: int) -> int:
        return self.inner_weights + tokens * (self.embedding + self.hidden * (not self.tied))

    def operations(self, outputs: int) -> int:
        """To read a token and score this many candidates. Training takes three times as many."""
        return 2 * (self.inner_weights + outputs * self.features)

    def __str__(self) -> str:
        names = {"lstm": "LSTM", "gru": "GRU", "vanilla": "vanilla RNN"}
        name = names[self.cell] if self.cell else f"window of {self.window}"
        return f"{name}, {self.layers} layer{'s' * (self.layers > 1)} of {self.hidden}"


class Network(nn.Module):
    def __init__(self, shape: Shape, tokens: int) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = Embeddings(tokens, shape.embedding)
        sizes = shape.activation or "", shape.embedding, shape.hidden, shape.layers, shape.residual
        self.stack = (
            RecurrentStack(shape.cell, *sizes)
            if shape.cell
            else WindowStack(shape.window or 1, *sizes)
        )
        is_resized = shape.hidden != shape.features
        self.projection = Linear(shape.hidden, shape.features) if is_resized else nn.Identity()
        self.untied_outputs = None if shape.tied else Embeddings(tokens, shape.hidden)
        self.bias = nn.Parameter(torch.zeros(tokens))

    @property
    def outputs(self) -> Embeddings:
        return self.untied_outputs or self.embeddings

    def blank_state(self, batch: int, dtype: torch.dtype | None = None) -> State:
        return [
            self.bias.new_zeros(batch, *shape, dtype=dtype) for shape in self.stack.state_shapes
        ]

    def forward(self, embedded: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        """From [steps, batch, embedding] to [steps, batch, features]."""
        hidden, state = self.stack(drop_units(embedded, dropout), state, dropout)
        return self.projection(drop_units(hidden, dropout)), state

    def read(self, ids: Tensor, state: State) -> tuple[Tensor, State]:
        """The same from ids, in the precision of the state."""
        embedded = functional.embedding(ids, self.embeddings.weight).to(state[0].dtype)
        return self.forward(embedded, state)

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.outputs.weight, self.bias)

    def log_probs(self, features: Tensor, targets: Tensor) -> Tensor:
        """By the exact softmax, from [count, features] and [count]."""
        weight, bias = self.outputs.weight.to(features.dtype), self.bias.to(features.dtype)
        # Filled in place: small results kept among the large temporaries would fragment the heap.
        log_probs = self.bias.new_empty(len(targets))
        for part in slices(len(targets), max(128, _LOGITS_AT_ONCE // len(bias))):
            logits = linear(features[part], weight, bias).to(self.bias.dtype)
            log_probs[part] = -functional.cross_entropy(logits, targets[part], reduction="none")
        return log_probs

    def training_loss(
        self,
        rows: Tensor,
        corrections: Tensor,
        places: Tensor,
        state: State,
        dropout: float,
    ) -> tuple[Tensor, State]:
        """The mean loss by teacher forcing, under a softmax over some `rows` of the vocabulary.

        `places`, [steps + 1, batch], is the text as positions in `rows`.
        """
        dtype = state[0].dtype
        embeddings = self.embeddings.take(rows)
        outputs = embeddings if self.shape.tied else self.outputs.take(rows)
        embedded = functional.embedding(places[:-1], embeddings)
        if dropout and len(self.bias) > LARGEST_ALPHABET:  # whole words too
            kept = functional.dropout(torch.ones_like(corrections), dropout / 2)
            embedded = embedded * kept[places[:-1], None]
        features, state = self(embedded.to(dtype), state, dropout)
        bias = self.bias[rows] + corrections
        logits = functional.linear(features.flatten(0, 1), outputs.to(dtype)) + bias
        return functional.cross_entropy(logits, places[1:].flatten()), state
