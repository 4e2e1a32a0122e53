"""Adds expressions to the graph: into new arrays, into existing ones, and through reductions."""

import math
from collections.abc import Sequence

import numpy as np

from bridge.array.graph import expression, layouts, recorder
from bridge.array.graph.elements import word_type_for
from bridge.array.graph.expression import Computed, Node
from bridge.array.graph.operations import formula_for
from bridge.array.graph.primitives import (
    MAX_INPUTS,
    Join,
    Launch,
    Map,
    Operation,
    Reduce,
    Scatter,
    Target,
    Use,
    fragment_of,
    needs_of,
)
from bridge.array.graph.terms import Terms
from bridge.array.graph.trace import graph_of
from bridge.core.dtypes import BOOL, UINT32, Array, DType, Shape
from bridge.core.errors import BackendUnavailable
from bridge.gpu import view as views
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.view import View, allocate


def add(operation: Operation, storages: list[Storage], words: Sequence[int] = ()) -> None:
    queue, count = storages[0].queue, len(storages)
    if queue.gpu.unfit and not isinstance(operation, Launch):
        raise BackendUnavailable(queue.gpu.unfit)
    fragment = fragment_of((Use(operation, tuple(range(count))),), count, len(words))
    graph_of(queue).add(fragment, storages, list(words))


def _weight(node: Node) -> int:
    return 1 + sum(1 + _weight(arg) for arg in node.args) if isinstance(node, Computed) else 0


def _with_heaviest_stored(queue: Queue, nodes: Sequence[Node]) -> list[Node]:
    heaviest = max(nodes, key=_weight)
    if not isinstance(heaviest, Computed):
        raise ValueError(f"One GPU operation takes {MAX_INPUTS} arrays at most.")
    stored = compute(queue, heaviest)
    return [stored if node is heaviest else node for node in nodes]


def _fitted(
    queue: Queue, nodes: Sequence[Node], shape: Shape, order: Sequence[int] | None = None
) -> Terms:
    """Parts are stored first until the rest fits one kernel."""
    while not needs_of(*(found := Terms(nodes, shape, order)).terms).fit:
        if len(nodes) == 1 and isinstance(root := nodes[0], Computed):
            nodes = [root._replace(args=tuple(_with_heaviest_stored(queue, root.args)))]
        else:
            nodes = _with_heaviest_stored(queue, nodes)
    return found


def _target(view: View) -> Target:
    strides = layouts.spread_over(view.shape, view.shape, view.strides)
    return Target(view.dtype, strides, view.offset, view.storage.nbytes)


def _write(target: View, node: Node) -> None:
    if not target.size:
        return
    if isinstance(node, View):
        # A plain copy moves the bits, so it serves every dtype and keeps every NaN.
        node, target = node.broadcast_to(target.shape).as_bits(), target.as_bits()
    found = _fitted(target.storage.queue, [node], target.shape)
    if target.dtype.itemsize == 8:
        target = target.as_bits()
    operation = Map(target.shape, found.terms[0], _target(target))
    add(operation, [*found.storages, target.storage], found.words)


def compute(queue: Queue, node: Node, order: Shape = ()) -> View:
    """The node's value in a new array. `order` lists its axes outermost first, if not as in C."""
    if order != tuple(sorted(order)):
        in_memory = compute(queue, expression.permuted(node, order))
        return in_memory.permuted([order.index(axis) for axis in range(len(order))])
    target = allocate(queue, node.dtype, node.shape)
    _write(target, node)
    return target


def order_kept(node: Node) -> Shape:
    """That of a ufunc's result."""
    views = expression.views_in(node)
    strides = dict.fromkeys(layouts.spread_over(node.shape, x.shape, x.strides) for x in views)
    return layouts.order_kept(node.shape, tuple(strides))


def copy(view: View) -> View:
    return compute(view.storage.queue, view)


def contiguous(view: View) -> View:
    return view if view.is_contiguous else copy(view)


def reshape(view: View, shape: Shape) -> View:
    """A view if possible, and otherwise a copy."""
    return view.reshaped(shape) or reshape(copy(view), shape)


def materialise(queue: Queue, node: Node) -> View:
    return node if isinstance(node, View) else compute(queue, node)


def upload(queue: Queue, dense: Array) -> View:
    """An array that fills one block of memory, at the strides that it has."""
    view, listener = views.upload(queue, dense), recorder.current()
    if listener is None or not listener.keeps_upload(view.storage, dense):
        return view
    # The recording keeps the upload as it is now, and each replay may write to its own copy.
    whole = View.dense(view.storage, view.dtype, (view.size,))
    return view._replace(storage=copy(whole).storage)


def start_joining(queue: Queue, dtype: DType, shape: Shape) -> View:
    """A new array, which the caller is about to fill part by part."""
    view = allocate(queue, dtype, shape)
    if view.size:
        add(Join(), [view.storage])
    return view


def _overlaps(node: Node, target: View, in_step: bool) -> bool:
    """Whether it reads the target's buffer. `in_step` excuses the word that is to be written."""
    if isinstance(node, Computed):
        is_source = isinstance(node.how, Storage) and node.how.number == target.storage.number
        return is_source or any(_overlaps(arg, target, in_step) for arg in node.args)
    if not isinstance(node, View) or node.storage.number != target.storage.number:
        return False
    is_word = node.dtype.itemsize == target.dtype.itemsize == 4
    return not (in_step and is_word and _lies_alike(node, target))


def _lies_alike(view: View, target: View) -> bool:
    strides = layouts.spread_over(target.shape, view.shape, view.strides)
    return (strides, view.offset) == _target(target)[1:3]


def _apart_from(target: View, node: Node, in_step: bool = False) -> Node:
    if not _overlaps(node, target, in_step):
        return node
    if isinstance(node, View):
        return copy(node.unbroadcast()).broadcast_to(node.shape)
    return compute(target.storage.queue, node)


def assign(target: View, node: Node) -> None:
    """target[...] = node, for a node of the target's dtype that broadcasts to its shape."""
    is_same_buffer = isinstance(node, View) and node.storage.number == target.storage.number
    if not (is_same_buffer and isinstance(node, View) and _lies_alike(node, target)):
        _write(target, _apart_from(target, node, in_step=True))


def scatter(
    target: View, value: Node, distance: Node, is_wanted: Node, keeps_greatest: bool = False
) -> None:
    """Write each value `distance` elements on from its place in `target`, where it is wanted.

    Of values for one place, any may stay, unless the greatest is kept. The dtype fits a word.
    """
    if target.size:
        nodes = [_apart_from(target, node) for node in (value, distance, is_wanted)]
        found = _fitted(target.storage.queue, nodes, target.shape)
        term, far, wanted = found.terms
        operation = Scatter(target.shape, term, far, wanted, _target(target), keeps_greatest)
        add(operation, [*found.storages, target.storage], found.words)


def identity_of(ufunc_name: str, dtype: DType) -> Array:
    if ufunc_name in ("add", "multiply"):
        return np.array(ufunc_name == "multiply", dtype)
    if dtype == BOOL:
        return np.array(ufunc_name == "minimum")
    low, high = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return np.array(low if ufunc_name == "maximum" else high, dtype)


def reduce(queue: Queue, ufunc_name: str, node: Node, axes: Shape, shape: Shape) -> Node:
    """Reduce over `axes`, into a new array of `shape`. A narrow number is left in 32 bits."""
    if node.dtype == BOOL:
        name = "maximum" if ufunc_name in ("add", "maximum") else "minimum"
        return expression.cast(
            reduce(queue, name, expression.cast(node, UINT32), axes, shape), BOOL
        )
    dtype = word_type_for(node.dtype)
    identity = expression.scalar(identity_of(ufunc_name, dtype))
    if not math.prod(node.shape):
        return expression.spread(identity, shape)
    order = sorted(range(len(node.shape)), key=lambda axis: axis in axes)
    sizes, rank = tuple(node.shape[axis] for axis in order), len(order) - len(axes)
    count, terms = math.prod(sizes[:rank]), math.prod(sizes[rank:])
    if terms >= 2**31:
        raise MemoryError(f"A sum on the GPU takes under {2**31} terms, and this has {terms}.")
    found = _fitted(queue, [expression.cast(node, dtype)], node.shape, order)
    arrays = [x.strides for x in needs_of(*found.terms).strided]
    outer, inner = (
        layouts.merged_axes(sizes, arrays, x) for x in (range(rank), range(rank, len(sizes)))
    )
    parts = layouts.parts_for(
        count, terms, layouts.rows_are_adjacent(outer, inner), queue.gpu.busy_threads
    )
    result = allocate(queue, dtype, (count, parts) if parts > 1 else shape)
    combine = formula_for(ufunc_name, dtype)
    operation = Reduce(
        sizes[:rank], sizes[rank:], found.terms[0], dtype, combine, identity.word, parts
    )
    add(operation, [*found.storages, result.storage], found.words)
    return reduce(queue, ufunc_name, result, (1,), shape) if parts > 1 else result
