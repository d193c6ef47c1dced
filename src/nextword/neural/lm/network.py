"""A language model's network: embeddings, a stack of layers, and a softmax."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.neural.layers.basic import (
    LARGEST_ALPHABET,
    Embeddings,
    Linear,
    State,
    drop_units,
    linear,
)
from nextword.neural.lm.shape import LmShape
from nextword.neural.network import Network
from nextword.neural.training.sampled_softmax import sampled_softmax_loss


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
        shapes = self.shape.state_shapes
        return [self.bias.new_zeros(batch, *shape, dtype=dtype) for shape in shapes]

    def forward(self, embedded: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        """From [steps, batch, embedding] to [steps, batch, features]."""
        hidden, state = self.stack(drop_units(embedded, dropout), state, dropout)
        return self.projection(drop_units(hidden, dropout)), state

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.outputs.weight, self.bias).to(self.bias.dtype)

    def entry_points(self, size: int) -> dict[str, Sequence[Tensor]]:
        ids = torch.zeros(size + 1, size, dtype=torch.int64)
        features = torch.zeros(size, self.shape.features)
        return {
            "read": [ids, *self.blank_state(size)],
            "probabilities": [features],
            "score": [features, ids[0]],
            "score_among": [features, ids[0], ids[:, 0]],
            "compare": [torch.zeros(size, size + 4), torch.zeros(size + 1, size + 4)],
        }

    def read(self, ids: Tensor, *state: Tensor) -> list[Tensor]:
        """The features after each id, and then the next state. Both have the state's precision."""
        embedded = functional.embedding(ids, self.embeddings.weight).to(state[0].dtype)
        features, after = self.forward(embedded, list(state))
        return [features, *after]

    def probabilities(self, features: Tensor) -> list[Tensor]:
        """The distributions, and the logarithms of their softmaxes' denominators."""
        probabilities = (logits := self.logits(features)).softmax(1)
        return [probabilities, logits.amax(1) - probabilities.amax(1).log()]

    def score(self, features: Tensor, targets: Tensor) -> list[Tensor]:
        """The targets' log-probabilities, from [count, features], and the same denominators."""
        log_probs = _log_probs_at(logits := self.logits(features), targets)
        return [log_probs, logits.gather(1, targets[:, None])[:, 0] - log_probs]

    def compare(self, queries: Tensor, keys: Tensor) -> list[Tensor]:
        """The product of each query with each key."""
        return [linear(queries, keys)]

    def score_among(self, features: Tensor, places: Tensor, rows: Tensor) -> list[Tensor]:
        """Like `score`, with a softmax over only some `rows`. The targets are `rows[places]`."""
        return [_log_probs_at(linear(features, self.outputs.weight[rows], self.bias[rows]), places)]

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
        has_words = len(self.bias) > LARGEST_ALPHABET
        if dropout and has_words:  # Apply word dropout too.
            kept = functional.dropout(torch.ones_like(corrections), dropout / 2)
            embedded = embedded * kept[places[:-1], None]
        features, state = self(embedded.to(dtype), state, dropout)
        bias = self.bias[rows] + corrections
        loss = sampled_softmax_loss(features, outputs, bias, places[1:])
        if has_words and (strength := dropout * self.shape.activation_penalty):
            loss = loss + strength * activation_cost(features)
        return loss, state


def activation_cost(features: Tensor) -> Tensor:
    """Penalise large features, and large changes between steps (Merity et al. 2018)."""
    return (2 * features.square().sum() + features.diff(dim=0).square().sum()) / features.numel()


def _log_probs_at(logits: Tensor, columns: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, columns[:, None])[:, 0]
