"""Adds values to the graph: into new arrays, into existing ones, and through reductions."""

import math

import numpy as np

from bridge.core.dtypes import BOOL, COMPLEX128, UINT32, DType, NDArray, Shape
from bridge.graph import layouts, nodes
from bridge.graph.graph import Graph
from bridge.graph.nodes import Node, Op, Value
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import View


def _add_over(kind: Kind, target: View, *values: Value, detail: object = None) -> None:
    if target.size:
        *spread, own = nodes.over((*values, target), target.shape)
        target.storage.graph.add(Operation(kind, own.shape, tuple(spread), (own,), detail))  # type: ignore[arg-type]


def _write(target: View, value: Value) -> None:
    on_heap = target.storage.graph.device.on_heap
    if isinstance(value, View) and value.dtype != COMPLEX128 and not on_heap:
        # A plain copy moves the bits, so it serves every dtype and keeps every NaN. Those of
        # complex128 would get one more axis, and then not fuse.
        value, target = value.broadcast_to(target.shape).as_bits(), target.as_bits()
    _add_over(Kind.MAP, target, value)


def compute(graph: Graph, value: Value, order: Shape = ()) -> View:
    """The value in a new array. `order` lists its axes outermost first, if not as in C."""
    if order != tuple(sorted(order)):
        in_memory = compute(graph, nodes.over([value], value.shape, order)[0])
        return in_memory.permuted([order.index(axis) for axis in range(len(order))])
    target = graph.allocate(value.dtype, value.shape)
    _write(target, value)
    return target


def order_kept(value: Value) -> Shape:
    """That of a ufunc's result."""
    views = [x for x in nodes.parts_of([value]) if isinstance(x, View) and x.storage]
    strides = [layouts.spread_over(value.shape, x.shape, x.strides) for x in views]
    return layouts.order_kept(value.shape, strides)


def copy(view: View) -> View:
    return compute(view.storage.graph, view)


def contiguous(view: View) -> View:
    return view if view.is_contiguous else copy(view)


def reshape(view: View, shape: Shape) -> View:
    """A view if possible, and otherwise a copy."""
    return view.reshaped(shape) or reshape(copy(view), shape)


def materialise(graph: Graph, value: Value) -> View:
    return value if isinstance(value, View) else compute(graph, value)


def start_joining(graph: Graph, dtype: DType, shape: Shape) -> View:
    """A new array, which the caller is about to fill part by part."""
    _add_over(Kind.JOIN, view := graph.allocate(dtype, shape))
    return view


def _is_in_step(view: View, target: View) -> bool:
    """Whether each element is the very one that is to be written."""
    own, theirs = (layouts.spread_over(target.shape, x.shape, x.strides) for x in (view, target))
    is_alike = view.storage is target.storage and view.dtype.itemsize == target.dtype.itemsize
    return is_alike and (own, view.offset) == (theirs, target.offset)


def _apart_from(target: View, value: Value, may_be_in_step: bool = False) -> Value:
    def is_in_the_way(part: Value) -> bool:
        if isinstance(part, Node):
            return part.opcode is Op.GATHER and part.detail is target.storage
        return part.storage is target.storage and not (may_be_in_step and _is_in_step(part, target))

    if not any(map(is_in_the_way, nodes.parts_of([value]))):
        return value
    if isinstance(value, View):
        return copy(value.unbroadcast()).broadcast_to(value.shape)
    return compute(target.storage.graph, value)


def assign(target: View, value: Value) -> None:
    """target[...] = value, for a value of the target's dtype that broadcasts to its shape."""
    if not (isinstance(value, View) and _is_in_step(value, target)):
        _write(target, _apart_from(target, value, may_be_in_step=True))


def scatter(
    target: View, value: Value, distance: Value, is_wanted: Value, keep: np.ufunc | None = None
) -> None:
    """See `Kind.SCATTER`."""
    values = [_apart_from(target, x) for x in (value, distance, is_wanted)]
    _add_over(Kind.SCATTER, target, *values, detail=keep)


def routine(kind: Kind, source: View, dtype: DType, detail: object = None) -> View:
    """A scan, a sort or an FFT, into a new array."""
    target = (graph := source.storage.graph).allocate(dtype, source.shape)
    if source.size:
        graph.add(Operation(kind, source.shape, (source,), (target,), detail))
    return target  # type: ignore[no-any-return]


def identity_of(ufunc: np.ufunc, dtype: DType) -> NDArray:
    if ufunc in (np.add, np.multiply):
        return np.array(ufunc.identity, dtype)
    if dtype == BOOL:
        return np.array(ufunc is np.minimum)
    if dtype.kind in "iu":
        return np.array(np.iinfo(dtype).min if ufunc is np.maximum else np.iinfo(dtype).max, dtype)
    limit = -np.inf if ufunc is np.maximum else np.inf
    return np.array(complex(limit, limit) if dtype.kind == "c" else limit, dtype)


def reduce(graph: Graph, ufunc: np.ufunc, value: Value, axes: Shape, shape: Shape) -> Value:
    """Reduce over `axes`, into a new array of `shape`. A number is left in its accumulator."""
    dtype = graph.device.accumulator_for(value.dtype)
    if value.dtype == BOOL != dtype:
        ufunc = np.maximum if ufunc in (np.add, np.maximum) else np.minimum
        return nodes.cast(reduce(graph, ufunc, nodes.cast(value, UINT32), axes, shape), BOOL)
    if not math.prod(value.shape):
        return nodes.spread(nodes.scalar(identity_of(ufunc, dtype)), shape)
    order = tuple(sorted(range(len(value.shape)), key=lambda axis: axis in axes))
    (terms,), rank = nodes.over([nodes.cast(value, dtype)], value.shape, order), -len(axes)
    outer = terms.shape[: rank or None]
    if (count := math.prod(terms.shape[len(outer) :])) >= 2**31:
        raise MemoryError(f"A sum takes under {2**31} terms, and this has {count}.")
    result = graph.allocate(dtype, shape)
    target = result.arranged(outer, layouts.in_order(outer))
    graph.add(Operation(Kind.REDUCE, terms.shape, (terms,), (target,), ufunc))
    return result
