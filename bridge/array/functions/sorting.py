"""Sorting and searching. Every number is compared as an unsigned key that has the same order."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.core.dtypes import INT32
from bridge.graph import building, nodes
from bridge.graph.graph import Graph
from bridge.graph.nodes import Op, Value, accumulator_for
from bridge.graph.operations import Kind


def _keys_of(graph: Graph, node: Value) -> Value:
    if node.dtype not in graph.device.dtypes or node.dtype.kind == "c":
        raise NeedsCpu(f"the GPU does not sort {node.dtype}")
    wide = nodes.cast(node, accumulator_for(node.dtype))
    return nodes.operate(Op.SORT_KEY, wide, dtype=np.dtype(f"u{wide.dtype.itemsize}"))


def _along(a: Any, axis: Any, kind: Any, order: Any, stable: Any) -> tuple[Any, int]:
    """Every sort here is stable."""
    if not isinstance(a, Array) or order is not None:
        raise NeedsCpu("its arguments are unusual")
    np.empty(0).sort(kind=kind, stable=stable)
    source = a.ravel() if axis is None else a
    return source, normalize_axis_index(-1 if axis is None else axis, source.ndim)


@implements(np.argsort)
def argsort(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    source, axis = _along(np.atleast_1d(a), axis, kind, order, stable)
    keys = _keys_of(source._graph, np.moveaxis(source, axis, -1)._view())
    order_found = building.routine(Kind.SORT, building.compute(source._graph, keys), INT32)
    positions: Any = Array._of_view(order_found)
    return positions if axis == source.ndim - 1 else np.moveaxis(positions, -1, axis).copy()


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Any:
    source, axis = _along(a, axis, kind, order, stable)
    return np.take_along_axis(source, argsort(source, axis), axis)


@implements(np.argpartition)
def argpartition(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    """A sorted array is partitioned at every rank."""
    source, axis = _along(a, axis, None, order, None)
    size, ranks = source.shape[axis], operands.stand_in(kth)
    if kind != "introselect" or ranks.dtype.kind not in "iu":
        raise NeedsCpu("its arguments are unusual")
    if ranks.ndim > 1 or (source.size and ((ranks < -size) | (ranks >= size)).any()):
        raise ValueError(f"kth(={kth}) out of bounds ({size})")
    return argsort(source, axis)


@implements(np.partition)
def partition(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    return np.take_along_axis(a, argpartition(a, kth, axis, kind, order), axis)


@implements(np.ndarray.sort)
def sort_in_place(
    a: Array, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> None:
    a[...] = sort(a, normalize_axis_index(axis, a.ndim), kind, order, stable=stable)


@implements(np.ndarray.partition)
def partition_in_place(
    a: Array, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> None:
    a[...] = partition(a, kth, normalize_axis_index(axis, a.ndim), kind, order)


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    table, values = pair = operands.as_arrays([a, v])
    graph, dtype = operands.graph_of([*pair, sorter]), operands.result_type(pair)
    if side not in ("left", "right") or len(operands.shape_of(table)) != 1:
        raise NeedsCpu("its arguments are unusual")
    keys: Any
    wanted: Any
    keys, wanted = (
        Array._of_node(graph, _keys_of(graph, operands.node_of(graph, x, dtype))) for x in pair
    )
    keys = keys if sorter is None else keys[sorter]
    found, precedes = np.zeros_like(wanted, INT32), np.less if side == "left" else np.less_equal
    for power in reversed(range(len(keys).bit_length())):
        further = np.minimum(found + 2**power, len(keys))
        found = np.where(precedes(keys[further - 1], wanted), further, found)
    return found if operands.shape_of(values) else found[()]
