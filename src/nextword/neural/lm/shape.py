"""What the shapes of all language models share."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

from nextword.neural.shape import NetworkShape

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, kw_only=True)
class LmShape(NetworkShape):
    """A subclass describes one kind of stack: the layers between embeddings and softmax."""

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
    def new_stack(self) -> "nn.Module":
        """Layers that map [steps, batch, size] and a state to the outputs and the next state."""

    @property
    @abstractmethod
    def state_shapes(self) -> list[tuple[int, ...]]:
        """The shape of each tensor of the state, without the batch axis."""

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
    def activation_penalty(self) -> float:
        """The weight of `activation_cost` in the loss, as a multiple of the dropout rate."""
        return 0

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
