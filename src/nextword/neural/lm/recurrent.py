"""The recurrent language model: an LSTM, a GRU or a vanilla RNN."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nextword.core.errors import NextwordError
from nextword.neural.lm.model import NeuralModel
from nextword.neural.lm.shape import LmShape
from nextword.neural.shape import GATES, state_size
from nextword.neural.training.planning import nearest_size

if TYPE_CHECKING:
    from torch import nn

_NAMES = {"lstm": "LSTM", "gru": "GRU", "vanilla": "vanilla RNN"}
_ACTIVATION_PENALTY = 6.5
_USUAL_LEARNING = {"lstm": (8e-3, 0.15), "gru": (5e-3, 0.15), "vanilla": (2e-3, 0.25)}


@dataclass(frozen=True, kw_only=True)
class RecurrentShape(LmShape):
    cell: str
    activation: str | None = None
    """Only the vanilla cell uses this."""

    @classmethod
    def _defaults(cls, width: float, is_characters: bool, given: dict[str, Any]) -> dict[str, Any]:
        is_vanilla = given.get("cell") == "vanilla"
        if "activation" in given and not is_vanilla:
            raise NextwordError("--activation is for --cell vanilla: gated cells have their own.")
        hidden = given.get("hidden") or nearest_size(width * (1.25 if is_characters else 1))
        sizes = {"hidden": hidden, "embedding": hidden, "layers": 1}
        return sizes | {"cell": "lstm", "activation": "tanh" if is_vanilla else None}

    def new_stack(self) -> "nn.Module":
        from nextword.neural.layers.recurrent import RecurrentStack

        sizes = self.embedding, self.hidden, self.layers
        return RecurrentStack(self.cell, self.activation or "", *sizes, self.residual)

    @property
    def state_shapes(self) -> list[tuple[int, ...]]:
        return [(self.hidden,)] * (self.layers * state_size(self.cell))

    @property
    def name(self) -> str:
        return _NAMES[self.cell]

    @property
    def stack_weights(self) -> int:
        inputs = self.embedding + self.hidden + 2 * self.hidden * (self.layers - 1)
        return GATES[self.cell] * self.hidden * inputs

    @property
    def usual_learning(self) -> tuple[float, float]:
        return _USUAL_LEARNING[self.cell]

    @property
    def activation_penalty(self) -> float:
        return _ACTIVATION_PENALTY * (self.cell == "lstm")


class RecurrentModel(NeuralModel):
    """A neural language model that carries a hidden state from token to token."""

    kind = "rnn"
    shape_class = RecurrentShape

    @property
    def attention_window(self) -> int:
        return self.pointer.window if self.pointer else 0

    def __str__(self) -> str:
        name = str(self.shape)
        return super().__str__().replace(name, name + " with attention" * bool(self.pointer), 1)
