"""A language model's network: embeddings, a stack of layers, and a softmax."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.core.parallel import slices
from nextword.neural.layers.basic import (
    LARGEST_ALPHABET,
    Embeddings,
    Linear,
    Stack,
    State,
    drop_units,
    linear,
)
from nextword.neural.model import Network, NetworkShape
from nextword.neural.training.sampled_softmax import sampled_softmax_loss

_LOGITS_AT_ONCE = 1 << 22


@dataclass(frozen=True, kw_only=True)
class LmShape(NetworkShape):
    """What the shapes of all language models share. A subclass describes one kind of stack."""

    embedding: int
    hidden: int
    layers: int
    residual: bool
    tied: bool

    @classmethod
    def choose(cls, width: float, is_characters: bool, given: dict[str, Any]) -> Self:
        """A shape of about this width. `given` holds the parts that the user has chosen."""
        shape = cls._defaults(width, is_characters, given)
        if is_characters:
            shape["embedding"] = min(shape["embedding"], 64)
        return cls(**{"residual": True, "tied": not is_characters} | shape | given)

    @classmethod
    @abstractmethod
    def _defaults(cls, width: float, is_characters: bool, given: dict[str, Any]) -> dict[str, Any]:
        """Defaults for the subclass's fields, and for `embedding`, `hidden` and `layers`."""

    @abstractmethod
    def new_stack(self) -> Stack: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def stack_weights(self) -> int: ...

    @property
    @abstractmethod
    def usual_learning(self) -> tuple[float, float]:
        """The learning rate and the weight decay that suit this architecture at 256 units."""

    @property
    def features(self) -> int:
        """The size of the softmax's input."""
        return self.embedding if self.tied else self.hidden

    @property
    def inner_weights(self) -> int:
        """The number of weights between the embeddings and the softmax. Every token uses all."""
        return self.stack_weights + self.hidden * self.features * (self.hidden != self.features)

    def weights(self, tokens: int) -> int:
        return self.inner_weights + tokens * (self.embedding + self.hidden * (not self.tied))

    def operations(self, outputs: int) -> int:
        """The operations to read a token and score `outputs` candidates. Training triples this."""
        return 2 * (self.inner_weights + outputs * self.features)

    def __str__(self) -> str:
        return f"{self.name}, {self.layers} layer{'s' * (self.layers > 1)} of {self.hidden}"

    def settings(self) -> dict[str, Any]:
        """The subclass's own fields come first, because they say most about the model."""
        shared = {field.name for field in fields(LmShape)}
        return dict(sorted(super().settings().items(), key=lambda item: item[0] in shared))


class LmNetwork(Network[LmShape]):
    def __init__(self, shape: LmShape, tokens: int) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = Embeddings(tokens, shape.embedding)
        self.stack = shape.new_stack()
        is_resized = shape.hidden != shape.features
        self.projection = Linear(shape.hidden, shape.features) if is_resized else nn.Identity()
        self.untied_outputs = None if shape.tied else Embeddings(tokens, shape.hidden)
        self.bias = nn.Parameter(torch.zeros(tokens))

    @property
    def outputs(self) -> Embeddings:
        return self.untied_outputs or self.embeddings

    def blank_state(self, batch: int, dtype: torch.dtype | None = None) -> State:
        shapes = self.stack.state_shapes
        return [self.bias.new_zeros(batch, *shape, dtype=dtype) for shape in shapes]

    def forward(self, embedded: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        """From [steps, batch, embedding] to [steps, batch, features]."""
        hidden, state = self.stack(drop_units(embedded, dropout), state, dropout)
        return self.projection(drop_units(hidden, dropout)), state

    def read(self, ids: Tensor, state: State) -> tuple[Tensor, State]:
        """Like `forward`, but from ids, and in the precision of the state."""
        embedded = functional.embedding(ids, self.embeddings.weight).to(state[0].dtype)
        return self.forward(embedded, state)

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.outputs.weight, self.bias)

    def log_probs(self, features: Tensor, targets: Tensor) -> Tensor:
        """The targets' exact log-probabilities, from [count, features] and [count]."""
        weight, bias = self.outputs.weight.to(features.dtype), self.bias.to(features.dtype)
        # Fill one tensor, because small results among large temporaries would fragment the heap.
        log_probs = self.bias.new_empty(len(targets))
        for part in slices(len(targets), max(128, _LOGITS_AT_ONCE // len(bias))):
            logits = linear(features[part], weight, bias).to(self.bias.dtype)
            log_probs[part] = -functional.cross_entropy(logits, targets[part], reduction="none")
        return log_probs

    def training_loss(
        self, rows: Tensor, corrections: Tensor, places: Tensor, state: State, dropout: float
    ) -> tuple[Tensor, State]:
        """The mean loss by teacher forcing, under a softmax over some `rows` of the vocabulary.

        `places`, [steps + 1, batch], is the text as positions in `rows`.
        """
        dtype = state[0].dtype
        embeddings = self.embeddings.take(rows)
        outputs = embeddings if self.shape.tied else self.outputs.take(rows)
        embedded = functional.embedding(places[:-1], embeddings)
        if dropout and len(self.bias) > LARGEST_ALPHABET:  # Apply word dropout too.
            kept = functional.dropout(torch.ones_like(corrections), dropout / 2)
            embedded = embedded * kept[places[:-1], None]
        features, state = self(embedded.to(dtype), state, dropout)
        bias = self.bias[rows] + corrections
        return sampled_softmax_loss(features, outputs, bias, places[1:]), state
