"""What a NumPy function says about each element of its result. `evaluation` carries that out."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from bridge.array.graph import layouts
from bridge.array.graph.elements import conversion
from bridge.array.graph.operations import formula_for
from bridge.array.graph.primitives import Formula
from bridge.core.dtypes import BOOL, Array, DType, Shape
from bridge.gpu.queue import Storage
from bridge.gpu.shader import Fault
from bridge.gpu.view import View

_SAME = Formula("", "{0}")
_WHERE = Formula("where", "select({2}, {1}, {0})")


class Number(NamedTuple):
    """A scalar, as it is stored."""

    dtype: DType
    shape: Shape
    word: int


class Counter(NamedTuple):
    """Each element's own offset, at these strides."""

    dtype: DType
    shape: Shape
    strides: Shape


class Computed(NamedTuple):
    """By a formula, by looking its one argument up in a buffer, or by checking that argument."""

    dtype: DType
    shape: Shape
    how: Formula | Storage | Fault
    args: tuple["Node", ...]


Node = View | Number | Counter | Computed


def scalar(value: Array) -> Number:
    return Number(value.dtype, (), int.from_bytes(value.tobytes(), "little"))


def lookup(source: View, offsets: Node) -> Computed:
    return Computed(source.dtype, offsets.shape, source.storage, (offsets,))


def checked(is_wrong: Node, fault: Fault) -> Computed:
    """`is_wrong`, which reports the fault wherever it is true."""
    return Computed(BOOL, is_wrong.shape, fault, (is_wrong,))


def common_shape(shapes: list[Shape]) -> Shape:
    distinct = {shape for shape in shapes if shape}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    sizes = []
    for column in itertools.zip_longest(*map(reversed, distinct), fillvalue=1):
        long = set(column) - {1}
        if len(long) > 1:
            listed = " ".join(str(shape).replace(" ", "") for shape in shapes)
            raise ValueError(f"operands could not be broadcast together with shapes {listed}")
        sizes.append(long.pop() if long else 1)
    return tuple(reversed(sizes))


def apply(formula: Formula, dtype: DType, *args: Node) -> Computed:
    return Computed(dtype, common_shape([arg.shape for arg in args]), formula, args)


def same(node: Node, *also: Node) -> Computed:
    """The node's values, as a result of their own. `also` is computed too, for its checks."""
    return apply(_SAME, node.dtype, node, *also)


def operate(ufunc_name: str, *args: Node, dtype: DType | None = None) -> Computed:
    """For arguments of one dtype, which is the result's unless `dtype` is given."""
    given = args[0].dtype
    return apply(formula_for(ufunc_name, given), given if dtype is None else dtype, *args)


def compare(ufunc_name: str, left: Node, right: Node) -> Computed:
    return operate(ufunc_name, left, right, dtype=BOOL)


def where(condition: Node, chosen: Node, otherwise: Node) -> Computed:
    return apply(_WHERE, chosen.dtype, condition, chosen, otherwise)


def cast(node: Node, dtype: DType) -> Node:
    if node.dtype == dtype:
        return node
    return apply(conversion(node.dtype, dtype), dtype, node)


def spread(node: Node, shape: Shape) -> Node:
    """The node broadcast to `shape`, which must be possible."""
    if node.shape == shape:
        return node
    return node.broadcast_to(shape) if isinstance(node, View) else same(node)._replace(shape=shape)


def views_in(node: Node) -> Iterator[View]:
    if isinstance(node, View):
        yield node
    elif isinstance(node, Computed):
        for arg in node.args:
            yield from views_in(arg)


def permuted(node: Node, axes: Shape) -> Node:
    """With the axes of a result that it broadcasts to, in this order."""
    whole = (1,) * (len(axes) - len(node.shape)) + node.shape
    shape = tuple(whole[axis] for axis in axes)
    if isinstance(node, Computed):
        return node._replace(shape=shape, args=tuple(permuted(arg, axes) for arg in node.args))
    if isinstance(node, Number):
        return node._replace(shape=shape)
    strides = layouts.spread_over(whole, node.shape, node.strides)
    return node._replace(shape=shape, strides=tuple(strides[axis] for axis in axes))
