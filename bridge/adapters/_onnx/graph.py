"""Writes a one-node ONNX model, since the `onnx` package does not run in Pyodide.

The numbers are the field numbers of onnx.proto.
"""

from collections.abc import Mapping, Sequence

from bridge.adapters._onnx.protobuf import field

ELEMENT_TYPES = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "string": 8,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "uint32": 12,
    "uint64": 13,
}
_IR_VERSION, _OPSET = 8, 17

# For each name: its type, and its sizes, of which a string is a free one.
Values = Mapping[str, tuple[str, Sequence[int | str]]]


def _declared(number: int, values: Values) -> bytes:
    fields = []
    for name, (kind, sizes) in values.items():
        shape = b"".join(field(1, field(1 + isinstance(size, str), size)) for size in sizes)
        tensor = field(1, ELEMENT_TYPES[kind]) + field(2, shape)
        fields.append(field(number, field(1, name) + field(2, field(1, tensor))))
    return b"".join(fields)


def single_node(operator: str, inputs: Values, outputs: Values) -> bytes:
    wires = [*(field(1, name) for name in inputs), *(field(2, name) for name in outputs)]
    node = b"".join(wires) + field(4, operator)
    graph = field(1, node) + field(2, operator) + _declared(11, inputs) + _declared(12, outputs)
    return field(1, _IR_VERSION) + field(7, graph) + field(8, field(2, _OPSET))


def matmul(kind: str) -> bytes:
    """c = a @ b, for stacks of any size."""
    inputs = {"a": (kind, "smk"), "b": (kind, "skn")}
    return single_node("MatMul", inputs, {"c": (kind, "smn")})
