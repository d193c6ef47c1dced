"""The fixed-window language model (Bengio et al. 2003)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nextword.neural.layers.basic import ACTIVATIONS, Linear, Stack, State, drop_units
from nextword.neural.lm.model import NeuralModel
from nextword.neural.lm.network import LmShape
from nextword.neural.training.planning import nearest_size


class WindowStack(Stack):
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
        self.state_shapes = [(window - 1, inputs)]

    def forward(self, inputs: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        steps = len(inputs)
        seen = torch.cat([state[0].transpose(0, 1), inputs])  # [window - 1 + steps, batch, size]
        hidden = torch.cat([seen[age : age + steps] for age in range(self.window)], dim=2)
        for depth, layer in enumerate(self.layers):
            outputs = self.activation(layer(drop_units(hidden, dropout / 2) if depth else hidden))
            hidden = hidden + outputs if depth and self.residual else outputs
        return hidden, [seen[steps:].transpose(0, 1)]


@dataclass(frozen=True, kw_only=True)
class WindowShape(LmShape):
    window: int
    activation: str

    @classmethod
    def _defaults(cls, width: float, is_characters: bool, given: dict[str, Any]) -> dict[str, Any]:
        hidden = given.get("hidden") or nearest_size(1.5 * width)
        sizes = {"hidden": hidden, "embedding": nearest_size(hidden / 3), "layers": 2}
        return sizes | {"window": 12 if is_characters else 8, "activation": "relu"}

    def new_stack(self) -> WindowStack:
        sizes = self.embedding, self.hidden, self.layers
        return WindowStack(self.window, self.activation, *sizes, self.residual)

    @property
    def name(self) -> str:
        return f"window of {self.window}"

    @property
    def stack_weights(self) -> int:
        return self.hidden * (self.window * self.embedding + self.hidden * (self.layers - 1))

    @property
    def usual_learning(self) -> tuple[float, float]:
        return 3.5e-3, 0.25


class WindowModel(NeuralModel):
    """A neural language model that sees a fixed number of tokens."""

    kind = "window"
    shape_class = WindowShape
