"""Tracing a network's entry points into graphs that multiply in 8 bits."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from onnxscript import ir
from torch import Tensor, nn
from torch.nn import functional
from torch.onnx.ops import symbolic, symbolic_multi_out
from torch.overrides import TorchFunctionMode

from nextword.core.arrays import Array
from nextword.core.progress import track
from nextword.neural.layers.recurrent import lstm_step
from nextword.neural.network import Network
from nextword.neural.runtime.graphs import OPSET, Graph, Node
from nextword.neural.runtime.quantization import SCALES

# Activations use seven bits. With eight, sums of two products overflow on processors without VNNI.
_LARGEST_ACTIVATION = 63
_TINY = 1e-20
# For each of PyTorch's recurrent operations: ONNX's operator, its order of gates, its attributes.
_RECURRENT: dict[Any, tuple[str, list[int], dict[str, Any]]] = {
    torch.lstm: ("LSTM", [0, 3, 1, 2], {}),
    torch.gru: ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    torch.rnn_tanh: ("RNN", [0], {"activations": ["Tanh"]}),
    torch.rnn_relu: ("RNN", [0], {"activations": ["Relu"]}),
}


def export_graphs(network: Network[Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """A graph for each entry point, as settings to store. `arrays` are the quantised weights."""
    weights = {name: torch.tensor(array) for name, array in arrays.items()}
    examples, larger = network.entry_points(3), network.entry_points(5)
    return {
        name: vars(_export(_EntryPoint(network, name), weights, examples[name], larger[name]))
        for name in track(examples, "Converting", len(examples))
    }


class _EntryPoint(nn.Module):
    """One method of a network, as a module, because PyTorch calls only `forward`."""

    def __init__(self, network: Network[Any], name: str) -> None:
        super().__init__()
        self.network, self.name = network, name

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)


def _export(
    entry_point: _EntryPoint,
    weights: dict[str, Tensor],
    examples: Sequence[Tensor],
    larger: Sequence[Tensor],
) -> Graph:
    class Traced(nn.Module):
        def forward(self, weights: dict[str, Tensor], inputs: list[Tensor]) -> Any:
            products = _EightBitProducts(weights)
            floats = {f"network.{name}": weight for name, weight in products.weights.items()}
            with products:
                return torch.func.functional_call(entry_point, floats, tuple(inputs))

    names = [f"input{index}" for index in range(len(examples))]
    any_size = [
        {
            axis: torch.export.Dim.DYNAMIC
            for axis, size in enumerate(one.shape)
            if size != other.shape[axis]
        }
        for one, other in zip(examples, larger, strict=True)
    ]
    with _quietly():
        program = torch.onnx.export(
            Traced().eval(),
            (weights, [example.clone() for example in examples]),
            input_names=[*weights, *names],
            dynamic_shapes=(dict.fromkeys(weights), any_size),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    return _plain_graph(program.model.graph, len(examples))


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns about matters that users cannot act on, such as missing torchvision."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _plain_graph(graph: Any, inputs: int) -> Graph:
    constants = {name: value.const_value.numpy() for name, value in graph.initializers.items()}
    nodes = []
    for node in graph:
        if node.op_type == "Constant":
            constants[node.outputs[0].name] = ir.convenience.get_const_tensor(
                node.outputs[0]
            ).numpy()
            continue
        values = {name: attribute.value for name, attribute in node.attributes.items()}
        attributes = {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}
        sides = (
            [each.name if each else "" for each in side] for side in (node.inputs, node.outputs)
        )
        nodes.append(Node(node.op_type, next(sides), next(sides), attributes))
    return Graph(
        inputs={
            each.name: (
                _type(each),
                [size if isinstance(size, int) else None for size in each.shape],
            )
            for each in graph.inputs[-inputs:]
        },
        outputs={each.name: _type(each) for each in graph.outputs},
        constants={
            name: (array.dtype.name, list(array.shape), array.tobytes().hex())
            for name, array in constants.items()
        },
        nodes=nodes,
    )


def _type(value: Any) -> str:
    return str(value.dtype.numpy().name)


class _Matrix(NamedTuple):
    codes: Tensor
    scales: Tensor

    def rows(self, which: Any) -> "_Matrix":
        return _Matrix(self.codes[which], self.scales[which])

    def floats(self) -> Tensor:
        return self.codes.float() * self.scales[..., None]


class _EightBitProducts(TorchFunctionMode):
    """Replaces the operations on weight matrices while the network's own code is traced.

    That code gets `weights`, in float32. Those that it only multiplies by drop out of the graph.
    """

    def __init__(self, stored: dict[str, Tensor]) -> None:
        self._matrices: dict[Tensor, _Matrix] = {}
        self.weights = {
            name: self._floats(_Matrix(each, stored[name + SCALES])) if each.ndim == 2 else each
            for name, each in stored.items()
            if not name.endswith(SCALES)
        }

    def _floats(self, matrix: _Matrix) -> Tensor:
        self._matrices[floats := matrix.floats()] = matrix
        return floats

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _RECURRENT:
            return _recurrent(*_RECURRENT[function], *args)
        if function is torch.lstm_cell:
            inputs, (hidden, cell), incoming, recurrent, bias, _ = args
            gates = self._linear(inputs, incoming, bias) + self._linear(hidden, recurrent)
            return lstm_step(gates, cell)[1]
        if function is functional.linear and args[1] in self._matrices:
            return self._linear(*args)
        if function is functional.embedding:
            return self._matrices[args[1]].rows(args[0]).floats()
        if function is Tensor.__getitem__ and args[0] in self._matrices:
            return self._floats(self._matrices[args[0]].rows(args[1]))
        if function is Tensor.to and args[0] in self._matrices:
            return args[0]
        return function(*args, **kwargs or {})

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Each row of inputs has its own scale, so its result does not depend on the batch."""
        codes, scales = self._matrices[weight]
        steps = (inputs.abs().amax(-1, keepdim=True) + _TINY) / _LARGEST_ACTIVATION
        one, zero_point = torch.tensor(1.0), torch.tensor(_LARGEST_ACTIVATION, dtype=torch.uint8)
        rounded = _operator("QuantizeLinear", torch.uint8, inputs / steps, one, zero_point)
        # ONNX Runtime turns a product of two dequantised tensors into a product of integers.
        left = _operator("DequantizeLinear", torch.float32, rounded, one, zero_point)
        right = _operator("DequantizeLinear", torch.float32, codes.T, scales)
        products = (left @ right) * steps
        return products if bias is None else products + bias


def _operator(name: str, dtype: torch.dtype, *inputs: Tensor) -> Tensor:
    """An element-wise operator of ONNX that PyTorch lacks."""
    return symbolic(name, inputs, dtype=dtype, shape=inputs[0].shape, version=OPSET)


def _recurrent(
    operator: str,
    gate_order: list[int],
    attributes: dict[str, Any],
    inputs: Tensor,
    state: Tensor | list[Tensor],
    weights: list[Tensor],
) -> Sequence[Tensor]:
    """A recurrent layer over a whole sequence. It multiplies in float32."""
    state, hidden = state if isinstance(state, list) else [state], weights[1].shape[1]
    incoming, recurrent, *biases = (
        torch.cat([each[gate * hidden : (gate + 1) * hidden] for gate in gate_order])[None]
        for each in weights
    )
    outputs, *after = symbolic_multi_out(
        operator,
        [inputs, incoming, recurrent, torch.cat(biases, 1), None, *state],
        attributes | {"hidden_size": hidden},
        dtypes=[torch.float32] * (1 + len(state)),
        shapes=[(inputs.shape[0], *state[0].shape), *(part.shape for part in state)],
        version=OPSET,
    )
    return outputs.squeeze(1), *after
