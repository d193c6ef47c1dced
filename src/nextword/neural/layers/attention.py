"""Multi-head attention, for all of the decoder's steps at once (Vaswani et al. 2017)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nextword.neural.layers.basic import Linear

HEADS = 4


class Memory(NamedTuple):
    """The keys and values that one attention layer computes from the sources."""

    keys: Tensor
    """The keys and the values are [batch, heads, source steps, head size]."""
    values: Tensor
    mask: Tensor
    """The mask is minus infinity on padding and zero elsewhere: [batch, 1, 1, source steps]."""


class Attention(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.queries = Linear(hidden, hidden)
        self.keys_and_values = Linear(hidden, 2 * hidden)
        self.output = Linear(hidden, hidden)

    def remember(self, encoded: Tensor, is_padding: Tensor) -> Memory:
        """`encoded` is [source steps, batch, hidden], and `is_padding` is [source steps, batch]."""
        both = self.keys_and_values(encoded).unflatten(2, (2, HEADS, -1))
        keys, values = both.permute(2, 1, 3, 0, 4).contiguous()
        mask = torch.where(is_padding.T, -torch.inf, 0).to(encoded.dtype)
        return Memory(keys, values, mask[:, None, None])

    def forward(self, states: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The context vectors, and the attention weights: [batch, heads, steps, source steps]."""
        queries = self.queries(states).unflatten(2, (HEADS, -1)).permute(1, 2, 0, 3)
        scores = torch.add(memory.mask, queries @ memory.keys.mT, alpha=queries.shape[3] ** -0.5)
        weights = scores.softmax(3)
        return self.output((weights @ memory.values).permute(2, 0, 1, 3).flatten(2)), weights
