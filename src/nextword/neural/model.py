"""The base class of neural models: a network, and the runner that computes with it."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from nextword.core.arrays import Array
from nextword.core.errors import NextwordError
from nextword.core.extras import import_name, require_extra
from nextword.neural.runtime.quantization import SCALES, dequantized, quantized
from nextword.neural.runtime.runner import Runner
from nextword.neural.shape import AnyShape
from nextword.storage.modelfile import StoredModel
from nextword.text.model import TextModel

if TYPE_CHECKING:
    from nextword.neural.network import Network

AnyNetwork = TypeVar("AnyNetwork", bound="Network[Any]")


@dataclass(frozen=True)
class TrainedNetwork(Generic[AnyShape]):
    """A network as plain data."""

    shape: AnyShape
    weights: dict[str, Array]
    graphs: dict[str, Any] | None = None
    """Only an 8-bit network has these. There is one for each of its entry points."""

    @classmethod
    def from_stored(cls, stored: StoredModel, shape_class: type[AnyShape]) -> Self:
        """From a checkpoint, this takes the best weights, and leaves the state for resuming."""
        weights = {
            name: array
            for name, array in stored.arrays.items()
            if array.dtype in (np.float32, np.int8) and not name.startswith("running.")
        }
        shape = shape_class.of_settings(stored.settings["shape"])
        return cls(shape, weights, stored.settings.get("graphs"))


class NetworkModel(TextModel, Generic[AnyShape, AnyNetwork]):
    shape_class: ClassVar[type[Any]]
    history: dict[str, Any]
    shape: AnyShape
    runner: Runner
    _trained: TrainedNetwork[AnyShape]

    @abstractmethod
    def _new_network(self) -> AnyNetwork:
        """An untrained network of this model's shape. It is imported here, as it needs PyTorch."""

    def _start_runner(self, trained: TrainedNetwork[AnyShape]) -> None:
        self._trained, self.shape = trained, trained.shape
        if trained.graphs is None:
            self.runner = import_name("neural.runtime.on_torch:TorchRunner")(self._built_network())
        else:
            runner_class = import_name("neural.runtime.on_onnx:OnnxRunner")
            self.runner = runner_class(trained.graphs, trained.weights)

    @property
    def network(self) -> AnyNetwork:
        """The PyTorch module. An 8-bit model builds a new one, from its rounded weights."""
        return getattr(self.runner, "network", None) or self._built_network()

    def _built_network(self) -> AnyNetwork:
        require_extra("neural", "torch")
        from nextword.neural.runtime.weights import with_weights

        least = self.shape.weights(len(self.vocabulary))
        return with_weights(self._new_network, least, dequantized(self._trained.weights))

    def quantize(self, bits: int = 8, *, threads: int | None = None) -> Self:
        """A copy with 8-bit weights, which runs on ONNX Runtime and does not need PyTorch."""
        if bits != 8:
            raise NextwordError(f"--quantize is {bits}, but for a neural model it can only be 8.")
        if self._trained.graphs is not None:
            return self
        require_extra("onnx", "onnxruntime")
        network, weights = self._built_network(), quantized(self._trained.weights)
        graphs = import_name("neural.runtime.export:export_graphs")(network, weights)
        stored = self.to_stored()
        settings, arrays = stored.settings | {"graphs": graphs}, stored.arrays | weights
        return self.from_stored(replace(stored, settings=settings, arrays=arrays))

    def __str__(self) -> str:
        precision = "" if self._trained.graphs is None else ", in 8 bits"
        return (
            f"{self.shape}{precision}, vocabulary {len(self.vocabulary):,}, "
            f"tokenizer {self.tokenizer}"
        )

    def use_device(self, name: str | None) -> None:
        self.runner.use_device(name)

    def _network_info(self) -> dict[str, Any]:
        trained = self._trained
        size = sum(each.size for name, each in trained.weights.items() if not name.endswith(SCALES))
        precision = {} if trained.graphs is None else {"bits": 8}
        network = {**self.shape.settings(), "weights": size, **precision}
        return {"kind": self.kind, **network, **self._text_info()}

    def _stored_with_network(
        self, settings: dict[str, Any], arrays: dict[str, Array]
    ) -> StoredModel:
        trained = self._trained
        network = {"shape": self.shape.settings(), "history": self.history}
        network |= {} if trained.graphs is None else {"graphs": trained.graphs}
        return self._stored(settings | network, trained.weights | arrays)
