"""The base class of the descriptions of networks."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, Self, TypeVar

from nextword.storage.settings import from_settings

GATES = {"lstm": 4, "gru": 3, "vanilla": 1}


@dataclass(frozen=True, kw_only=True)
class NetworkShape(ABC):
    """The sizes and choices that define a network. Each architecture has its own subclass."""

    @abstractmethod
    def weights(self, tokens: int) -> int:
        """The number of weights with a vocabulary of this size, not counting the biases."""

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def of_settings(cls, settings: dict[str, Any]) -> Self:
        """Build a shape from stored settings. A null setting does not apply to the architecture."""
        given = {name: value for name, value in dict(settings).items() if value is not None}
        return from_settings(cls, given)


AnyShape = TypeVar("AnyShape", bound=NetworkShape)


def state_size(cell: str) -> int:
    """The number of tensors that one recurrent layer carries. An LSTM also has a memory cell."""
    return 2 if cell == "lstm" else 1
