"""Feed-forward layers over a fixed window of tokens (Bengio et al. 2003)."""

import torch
from torch import Tensor, nn

from nextword.neural.layers.basic import ACTIVATIONS, Linear, State, drop_units


class WindowStack(nn.Module):
    """h = activation(W e + b), where e is the last `window` embeddings joined, oldest first.

    The state holds the earlier embeddings of the window. Before a text's start they are zeros.
    """

    def __init__(
        self, window: int, activation: str, inputs: int, hidden: int, layers: int, residual: bool
    ) -> None:
        super().__init__()
        sizes = [window * inputs] + [hidden] * (layers - 1)
        self.layers = nn.ModuleList(Linear(size, hidden) for size in sizes)
        self.window, self.activation, self.residual = window, ACTIVATIONS[activation], residual

    def forward(self, inputs: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        steps = inputs.shape[0]
        seen = torch.cat([state[0].transpose(0, 1), inputs])  # [window - 1 + steps, batch, size]
        hidden = torch.cat([seen[age : age + steps] for age in range(self.window)], dim=2)
        for depth, layer in enumerate(self.layers):
            outputs = self.activation(layer(drop_units(hidden, dropout / 2) if depth else hidden))
            hidden = hidden + outputs if depth and self.residual else outputs
        return hidden, [seen[steps:].transpose(0, 1)]
