"""Writes small ONNX models for the tests. The numbers are the field numbers of onnx.proto."""

import numpy as np

from bridge.adapters._onnx.graph import ELEMENT_TYPES, _declared
from bridge.adapters._onnx.protobuf import field


def _each(number, values):
    return b"".join(field(number, value) for value in values)


def tensor(name, values, location=None, offset=0):
    """With a location, only the type and shape of `values` are written."""
    head = _each(1, values.shape) + field(2, ELEMENT_TYPES[values.dtype.name]) + field(8, name)
    if location is None:
        return head + field(9, values.tobytes())
    entries = {"location": location, "offset": str(offset), "length": str(values.nbytes)}
    return head + _each(13, (field(1, k) + field(2, v) for k, v in entries.items())) + field(14, 1)


def attribute(name, kind, value):
    number, code = {"int": (3, 2), "tensor": (5, 4), "graph": (6, 5), "ints": (8, 7)}[kind]
    return field(1, name) + _each(number, value if kind == "ints" else [value]) + field(20, code)


def node(operator, inputs, outputs, *attributes, domain=""):
    wires = _each(1, inputs.split()) + _each(2, outputs.split())
    return wires + field(4, operator) + _each(5, attributes) + field(7, domain)


def graph(nodes, inputs, outputs, initializers=()):
    declared = _declared(11, inputs) + _declared(12, outputs)
    return _each(1, nodes) + field(2, "graph") + _each(5, initializers) + declared


def model(body, version=8):
    opsets = field(2, 17), field(1, "ai.onnx.ml") + field(2, 3)
    return field(1, version) + field(7, body) + _each(8, opsets)


THREE = ("float32", [3])
W = np.float32([10, 20, 30])


def add_weights(location):
    """y = x + w"""
    weights = [tensor("w", W, location)]
    return model(graph([node("Add", "x w", "y")], {"x": THREE}, {"y": THREE}, weights))


def scattered():
    """A model and its files. y = x + 111 w if c, else x + 1011 w."""

    def branch(name, location, offset):
        weights = [tensor(f"{name}_w", W, location, offset)]
        body = graph([node("Add", f"b {name}_w", name)], {}, {name: THREE}, weights)
        return attribute(f"{name}_branch", "graph", body)

    nodes = [
        node("Add", "x w", "a"),
        node("Constant", "", "k", attribute("value", "tensor", tensor("k", W, "./k #1%20é.bin"))),
        node("Add", "a k", "b"),
        node("If", "c", "y", branch("then", "sub/if.bin", 0), branch("else", "sub/./if.bin", 12)),
    ]
    inputs = {"x": THREE, "c": ("bool", []), "w": THREE}
    weights = [tensor("w", W, "model.onnx_data")]
    files = {"model.onnx_data": W, "k #1%20é.bin": 10 * W, "sub/if.bin": np.r_[100 * W, 1000 * W]}
    source = model(graph(nodes, inputs, {"y": THREE}, weights))
    return source, {name: values.tobytes() for name, values in files.items()}


def with_defaults(version=8):
    """y = (x + w) * s, where the inputs w and s have initializers."""
    nodes = [node("Add", "x w", "a"), node("Mul", "a s", "y")]
    inputs = {"x": THREE, "w": THREE, "s": ("float32", [])}
    defaults = [tensor("w", W), tensor("s", np.array(1, "f4"))]
    return model(graph(nodes, inputs, {"y": THREE}, defaults), version)


def classifier(zipmap):
    """A tensor and a sequence. With `zipmap` it is one of maps, as in exports of scikit-learn."""
    rows, item = ("float32", ["n", 2]), field(1, field(1, ELEMENT_TYPES["float32"]))
    nodes = [node("Neg", "x", "score"), node("SequenceConstruct", "x", "chances")]
    if zipmap:
        labels = attribute("classlabels_int64s", "ints", [0, 1])
        nodes[1] = node("ZipMap", "x", "chances", labels, domain="ai.onnx.ml")
        item = field(5, field(1, ELEMENT_TYPES["int64"]) + field(2, item))
    chances = field(12, field(1, "chances") + field(2, field(4, field(1, item))))
    return model(graph(nodes, {"x": rows}, {"score": rows}) + chances)
