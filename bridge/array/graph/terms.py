"""Turns expressions into the terms of one operation, with the buffers and words that those name."""

from collections.abc import Sequence

from bridge.array.graph import layouts
from bridge.array.graph.expression import Computed, Counter, Node, Number
from bridge.array.graph.primitives import (
    Apply,
    Check,
    Formula,
    Load,
    Lookup,
    Position,
    Scalar,
    Term,
)
from bridge.core.dtypes import UINT32, Shape
from bridge.gpu.queue import Storage
from bridge.gpu.shader import Fault
from bridge.gpu.view import View

_PAIR, _HALF = Formula("", "vec2u({0}, {1})"), Formula("", "select({0}.x, {0}.y, {1} != 0u)")


class Terms:
    """Over `shape`, with its axes taken in `order`.

    A 64-bit value is stored a word at a time, so its term is over one more axis, of two words.
    """

    def __init__(self, nodes: Sequence[Node], shape: Shape, order: Sequence[int] | None) -> None:
        self._shape, self._order = shape, order
        self._last_stride = (0,) * (nodes[0].dtype.itemsize == 8)
        self.storages: list[Storage] = []
        self.words: list[int] = []
        self._known: dict[int, Term] = {}
        self.terms = [self._term(node) for node in nodes]
        if self._last_stride:
            half = Position(UINT32, (*[0] * len(shape), 1), 0)
            self.terms = [Apply(_HALF, UINT32, (self.terms[0], half))]

    def _source(self, storage: Storage) -> int:
        if storage not in self.storages:
            self.storages.append(storage)
        return self.storages.index(storage)

    def _term(self, node: Node) -> Term:
        if id(node) not in self._known:
            self._known[id(node)] = self._new_term(node)
        return self._known[id(node)]

    def _new_term(self, node: Node) -> Term:
        if isinstance(node, Computed):
            args = tuple([self._term(arg) for arg in node.args])
            if isinstance(node.how, Formula):
                return Apply(node.how, node.dtype, args)
            if isinstance(node.how, Fault):
                return Check(node.how, args)
            return Lookup(self._source(node.how), node.dtype, args)
        if node.dtype.itemsize == 8:
            return Apply(_PAIR, node.dtype, tuple(map(self._new_term, words_of(node))))
        if isinstance(node, Number):
            self.words.append(node.word)
            return Scalar(len(self.words) - 1, node.dtype)
        strides = layouts.spread_over(self._shape, node.shape, node.strides) + self._last_stride
        if self._order is not None:
            strides = tuple(strides[axis] for axis in self._order)
        if isinstance(node, Counter):
            return Position(node.dtype, strides, 0)
        return Load(self._source(node.storage), node.dtype, strides, node.offset)


def words_of(node: Node) -> list[Node]:
    """The low word of each 64-bit element, and the high one."""
    if isinstance(node, Number):
        return [Number(UINT32, node.shape, word) for word in divmod(node.word, 2**32)[::-1]]
    if isinstance(node, View):
        bits = node.as_bits()
        return [bits.arranged(node.shape, bits.strides[:-1], half) for half in (0, 1)]
    return [Computed(UINT32, node.shape, Formula("", f"{{0}}.{x}"), (node,)) for x in "xy"]
