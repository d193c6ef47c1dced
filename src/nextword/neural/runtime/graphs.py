"""A computation graph as a model file stores it, and its translation into ONNX.

A model file may come from anyone, so it does not hold ONNX itself. It holds a list of operators
with numeric or text attributes. That has no way to name a file, a library or a subgraph.

The `onnx` package takes longer to import than a sentence takes to translate, so the few messages
that are needed are written here. The field numbers are those of onnx.proto.
"""

import struct
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nextword.core.arrays import Array

OPSET, _IR_VERSION = 20, 9
_OPERATORS = frozenset(
    """Abs Add And Cast Clip Concat ConstantOfShape DequantizeLinear Div Equal Exp Expand Flatten
    Gather GatherElements GatherND Gemm Greater GreaterOrEqual GRU Identity LayerNormalization Less
    LessOrEqual Log LogSoftmax LSTM MatMul Max Min Mod Mul Neg Not Or QuantizeLinear Range
    Reciprocal ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape RNN Shape Sigmoid Slice Softmax
    Split Sqrt Squeeze Sub Tanh Tile Transpose Unsqueeze Where""".split()  # noqa: SIM905
)
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9}
# For each type of attribute: the field of one value, and the field of a list.
_ATTRIBUTE_FIELDS = {float: (2, 7), int: (3, 8), str: (4, 9)}

Scalar = int | float | str


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Scalar | list[Scalar]]


@dataclass(frozen=True)
class Graph:
    inputs: dict[str, tuple[str, list[int | None]]]
    """The type and the shape of each input. None stands for an axis of any size."""
    outputs: dict[str, str]
    """The type of each output."""
    constants: dict[str, tuple[str, list[int], str]]
    """The type, the shape and the hexadecimal bytes of each constant that is not a weight."""
    nodes: list[Node]

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        nodes = [Node(*node) for node in settings["nodes"]]
        if unknown := {node.operator for node in nodes} - _OPERATORS:
            raise ValueError(f"a graph has the unknown operator {min(unknown)!r}")
        return cls(settings["inputs"], settings["outputs"], settings["constants"], nodes)

    def to_onnx(self, weights: dict[str, Array]) -> bytes:
        """A serialised ONNX model, which includes the weights that this graph uses."""
        used = {name for node in self.nodes for name in node.inputs}
        arrays = {name: array for name, array in weights.items() if name in used} | {
            name: np.frombuffer(bytes.fromhex(content), dtype).reshape(shape)
            for name, (dtype, shape, content) in self.constants.items()
        }
        graph = _message(
            (1, list(map(_node, self.nodes))),
            (2, "nextword"),
            (5, [_tensor(*each) for each in arrays.items()]),
            (11, [_value_info(name, *kind) for name, kind in self.inputs.items()]),
            (12, [_value_info(*each) for each in self.outputs.items()]),
        )
        return _message((1, _IR_VERSION), (7, graph), (8, _message((2, OPSET))))


def _node(node: Node) -> bytes:
    attributes = [_attribute(*each) for each in node.attributes.items()]
    return _message((1, node.inputs), (2, node.outputs), (4, node.operator), (5, attributes))


def _attribute(name: str, value: Scalar | list[Scalar]) -> bytes:
    is_list = isinstance(value, list)
    field = _ATTRIBUTE_FIELDS[type(value[0] if isinstance(value, list) else value)][is_list]
    return _message((1, name), (field, value), (20, field - 1))  # The last field is the type.


def _tensor(name: str, array: Array) -> bytes:
    element_type = _ELEMENT_TYPES[array.dtype.name]
    return _message((1, list(array.shape)), (2, element_type), (8, name), (9, array.tobytes()))


def _value_info(name: str, dtype: str, shape: list[int | None] | None = None) -> bytes:
    axes = [_message((1, [] if size is None else size)) for size in shape or []]
    tensor = _message((1, _ELEMENT_TYPES[dtype]), (2, [] if shape is None else _message((1, axes))))
    return _message((1, name), (2, _message((1, tensor))))


def _message(*fields: tuple[int, Any]) -> bytes:
    """Numbered fields in the wire format of Protocol Buffers. A list repeats its field."""
    parts = []
    for number, values in fields:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value % (1 << 64))]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                content = value if isinstance(value, bytes) else str.encode(value)
                parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
