"""The base classes of every neural model: its shape, its network, and the model that holds them."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from nextword.neural.devices import choose_device
from nextword.neural.inference import reporting_memory
from nextword.storage.settings import from_settings
from nextword.text.model import TextModel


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


class Network(nn.Module, Generic[AnyShape]):
    shape: AnyShape
    bias: nn.Parameter
    """The bias of the output layer."""

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.asarray(values)).to(self.bias.device)


AnyNetwork = TypeVar("AnyNetwork", bound=Network[Any])


class NetworkModel(TextModel, Generic[AnyNetwork]):
    shape_class: ClassVar[type[Any]]
    network: AnyNetwork
    history: dict[str, Any]

    def __str__(self) -> str:
        return (
            f"{self.network.shape}, vocabulary {len(self.vocabulary):,}, tokenizer {self.tokenizer}"
        )

    def use_device(self, name: str | None) -> None:
        with reporting_memory():
            self.network.to(choose_device(name))

    def _network_info(self) -> dict[str, Any]:
        shape = self.network.shape.settings()
        weights = sum(map(torch.numel, self.network.parameters()))
        return {"kind": self.kind, **shape, "weights": weights, **self._text_info()}
