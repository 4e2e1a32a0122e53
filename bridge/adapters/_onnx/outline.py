"""Reads from an ONNX model what ONNX Runtime Web does not tell.

The numbers are the field numbers of onnx.proto. Weights are skipped. Whatever is malformed is
skipped too, and left for ORT to report.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bridge.adapters._onnx.graph import ELEMENT_TYPES
from bridge.adapters._onnx.protobuf import Message

_TYPE_NAMES = {number: name for name, number in ELEMENT_TYPES.items()}
# For each kind of message, the fields that lead to tensors or to their types.
_PARTS: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse", 11: "value", 12: "value"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
# An attribute's floats, ints and strings: a forest has millions, and nothing else beside them.
_LISTS = (7, 8, 9)


class ExternalTensor(NamedTuple):
    message: Message
    # "location", and perhaps "offset" and "length".
    place: dict[str, str]
    # Whether it is anything but an initializer of the main graph.
    nested: bool


class Outline(NamedTuple):
    external: list[ExternalTensor]
    # The inputs that have an initializer, like ORT's `inputMetadata`. `tag_at` is its place.
    optional_inputs: list[dict[str, Any]]
    has_float16: bool


def _leaves(model: Message) -> Iterator[tuple[str, Message]]:
    """Every tensor, input and output, and every attribute that is the number of a type."""
    pending = [("model", model)]
    while pending:
        kind, message = pending.pop()
        if kind not in _PARTS:
            yield kind, message
            continue
        for number, value in message.fields():
            if kind == "attribute" and number in _LISTS:
                break
            if isinstance(value, Message) and number in _PARTS[kind]:
                pending.append((_PARTS[kind][number], value))
            elif kind == "attribute" and number == 3 and message.text(1) in ("to", "dtype"):
                yield "type", message


def _element_type(kind: str, leaf: Message) -> str | None:
    if kind == "value":
        return _TYPE_NAMES.get(leaf.part(2).part(1).integer(1) or 0)
    return _TYPE_NAMES.get(leaf.integer(2 if kind == "tensor" else 3) or 0)


def _optional_inputs(model: Message) -> Iterator[dict[str, Any]]:
    # Before version 4 every initializer had to be listed as an input, and was a constant.
    if (model.integer(1) or 0) < 4:
        return
    graph = model.part(7)
    places = {tensor.text(8): tensor.tag_at for tensor in graph.parts(5)}
    places |= {sparse.part(1).text(8): sparse.tag_at for sparse in graph.parts(15)}
    for value in graph.parts(11):
        if (name := value.text(1)) in places:
            sizes = [x.text(2) or x.integer(1) for x in value.part(2).part(1).part(2).parts(1)]
            kind = _element_type("value", value)
            yield {"name": name, "type": kind, "shape": sizes, "tag_at": places[name]}


def outline_of(data: Any) -> Outline:
    model, external, has_float16 = Message(data, 0, len(data)), [], False
    for kind, leaf in _leaves(model):
        has_float16 = has_float16 or _element_type(kind, leaf) == "float16"
        if kind == "tensor" and leaf.integer(14):
            place = {"location": ""} | {x.text(1): x.text(2) for x in leaf.parts(13)}
            nested = leaf.parent is None or leaf.parent.parent is not model
            external.append(ExternalTensor(leaf, place, nested))
    return Outline(external, list(_optional_inputs(model)), has_float16)
