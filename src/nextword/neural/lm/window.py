"""The fixed-window language model (Bengio et al. 2003)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nextword.neural.lm.model import NeuralModel
from nextword.neural.lm.shape import LmShape
from nextword.neural.training.planning import nearest_size

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, kw_only=True)
class WindowShape(LmShape):
    window: int
    activation: str

    @classmethod
    def _defaults(cls, width: float, is_characters: bool, given: dict[str, Any]) -> dict[str, Any]:
        hidden = given.get("hidden") or nearest_size(1.5 * width)
        sizes = {"hidden": hidden, "embedding": nearest_size(hidden / 3), "layers": 2}
        return sizes | {"window": 12 if is_characters else 8, "activation": "relu"}

    def new_stack(self) -> "nn.Module":
        from nextword.neural.layers.window import WindowStack

        sizes = self.embedding, self.hidden, self.layers
        return WindowStack(self.window, self.activation, *sizes, self.residual)

    @property
    def state_shapes(self) -> list[tuple[int, ...]]:
        return [(self.window - 1, self.embedding)]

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
