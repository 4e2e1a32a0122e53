"""Writes a one-node ONNX model, since the `onnx` package does not run in Pyodide.

The numbers are the field numbers of onnx.proto.
"""

from collections.abc import Mapping, Sequence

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


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _declared(number: int, values: Values) -> bytes:
    fields = []
    for name, (kind, sizes) in values.items():
        shape = b"".join(_field(1, _field(1 + isinstance(size, str), size)) for size in sizes)
        tensor = _field(1, ELEMENT_TYPES[kind]) + _field(2, shape)
        fields.append(_field(number, _field(1, name) + _field(2, _field(1, tensor))))
    return b"".join(fields)


def single_node(operator: str, inputs: Values, outputs: Values) -> bytes:
    wires = [*(_field(1, name) for name in inputs), *(_field(2, name) for name in outputs)]
    node = b"".join(wires) + _field(4, operator)
    graph = _field(1, node) + _field(2, operator) + _declared(11, inputs) + _declared(12, outputs)
    return _field(1, _IR_VERSION) + _field(7, graph) + _field(8, _field(2, _OPSET))


def matmul(kind: str) -> bytes:
    """c = a @ b, for stacks of any size."""
    inputs = {"a": (kind, "smk"), "b": (kind, "skn")}
    return single_node("MatMul", inputs, {"c": (kind, "smn")})
