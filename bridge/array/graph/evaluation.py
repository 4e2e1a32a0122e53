"""Sends expressions to the GPU: into new arrays, into existing ones, and through reductions."""

import functools
import math

import numpy as np

from bridge.array.graph import expression
from bridge.array.graph.expression import Node, leaf
from bridge.array.graph.fusion import MAX_INPUTS, Fused, TooLarge, count_of
from bridge.array.graph.operations import OPERATIONS
from bridge.core.dtypes import BOOL, UINT32, Array, DType, Shape, accumulator_of
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.shader import THREADS, Dispatch, Kernel, power_of_two_above
from bridge.gpu.view import View, allocate

# Longer expressions are cut, which bounds compile times and the number of distinct shaders.
_MAX_STEPS = 48
# The most terms that one thread adds in a row; NumPy's pairwise sum has the same bound.
_MAX_RUN = 128
# A reduction is spread over about this many threads, if it has the terms for them.
_BUSY_THREADS = 2**17


def bound(queue: Queue, node: Node) -> None:
    """Compute parts of a node that is about to be kept, so that graphs stay small."""
    if len(node.inputs) > MAX_INPUTS or len(node.steps) > _MAX_STEPS:
        for arg in node.args:
            if arg.args:
                materialise(queue, arg)
        node.inputs = frozenset().union(*(arg.inputs for arg in node.args))
        node.steps = frozenset((max(node.steps),))


def _fuse(queue: Queue, node: Node, shape: Shape) -> Fused:
    while True:
        try:
            fused = Fused(node, shape)
        except TooLarge:
            parts = [arg for arg in node.args if arg.args]
            if not parts:
                raise ValueError(f"One GPU operation takes {MAX_INPUTS} arrays at most.") from None
            materialise(queue, max(parts, key=lambda part: len(part.steps)))
        else:
            for part in fused.inlined:
                part.inlined = True
            return fused


def _write(target: View, node: Node, is_new: bool) -> None:
    if not target.size:
        return
    if node.view is not None and not node.args:
        # A plain copy moves the bits, so it serves every dtype and keeps every NaN.
        node, target = leaf(node.view.broadcast_to(target.shape).as_bits()), target.as_bits()
    queue = target.storage.queue
    fused = _fuse(queue, node, target.shape)
    axes = fused.axes(range(len(target.shape)), target.strides)
    per_word = 4 // target.dtype.itemsize
    shares_words = per_word > 1 and not is_new
    dispatch = Dispatch(
        fused.kernel("elementwise_lanes" if shares_words else "elementwise"),
        fused.parameters(axes, target.offset),
        -(-target.size // (THREADS * (1 if shares_words else per_word))),
    )
    queue.run(dispatch, fused.storages, (target.storage,))


def compute(queue: Queue, node: Node) -> View:
    """The node's value in a new, C-ordered array."""
    target = allocate(queue, node.dtype, node.shape)
    _write(target, node, is_new=True)
    return target


def copy(view: View) -> View:
    return compute(view.storage.queue, leaf(view))


def contiguous(view: View) -> View:
    return view if view.is_contiguous else copy(view)


def reshape(view: View, shape: Shape) -> View:
    """A view if possible, and otherwise a copy."""
    return view.reshaped(shape) or reshape(copy(view), shape)


def materialise(queue: Queue, node: Node) -> View:
    """Where the node's value lies, from now on."""
    if node.view is None or node.args:
        node.become(compute(queue, node))
    assert node.view is not None
    return node.view


def detach_readers(storage: Storage) -> None:
    """Give postponed work its own copy of what it reads, since the storage may now change."""
    copies: dict[View, View] = {}
    for reader in list(storage.readers):
        view = reader.view
        if view not in copies:
            copies[view] = copy(view.unbroadcast()).broadcast_to(view.shape)
        reader.become(copies[view])
    storage.readers.clear()


def assign(target: View, node: Node) -> None:
    """target[...] = node, for a node of the target's dtype that broadcasts to its shape."""
    storage = target.storage
    if not target.size or (node.view == target and not node.args):
        return
    if storage.exposed or not target.is_whole:
        detach_readers(storage)
        _write(target, node, is_new=False)
        return
    # Writing elsewhere and trading buffers leaves the old contents to their readers, uncopied.
    other = allocate(storage.queue, target.dtype, target.shape)
    _write(other, node, is_new=True)
    storage.number, other.storage.number = other.storage.number, storage.number
    for reader in list(storage.readers):
        reader.become(reader.view._replace(storage=other.storage))
    storage.readers.clear()


def _identity(ufunc_name: str, dtype: DType) -> Array:
    if ufunc_name in ("add", "multiply"):
        return np.array(ufunc_name == "multiply", dtype)
    low, high = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return np.array(low if ufunc_name == "maximum" else high, dtype)


@functools.cache
def _merging_kernel(combine: str, dtype: DType) -> Kernel:
    """The kernel that reduces partial results."""
    nowhere = Node(dtype, ())
    nowhere.view = View(None, dtype, (), ())  # type: ignore[arg-type]
    return Fused(nowhere, ()).kernel("reduce", combine)


def _lanes_and_parts(count: int, terms: int, adjacent: bool) -> tuple[int, int]:
    run = min(max(count * terms // _BUSY_THREADS, 4), _MAX_RUN)
    wanted = -(-terms // run)
    if adjacent:
        lanes = min(power_of_two_above(max(wanted, min(terms, 32))), THREADS)
    else:
        lanes = min(power_of_two_above(wanted), THREADS // min(power_of_two_above(count), 32))
    # A second pass is not worth a small gain.
    one_pass = wanted <= 4 * lanes and terms <= _MAX_RUN * lanes
    return lanes, 1 if one_pass else -(-wanted // lanes)


def reduce(queue: Queue, ufunc_name: str, node: Node, axes: Shape, shape: Shape) -> Node:
    """Reduce over `axes`, into `shape`. A float16 result is left in float32."""
    if node.dtype == BOOL:
        name = "maximum" if ufunc_name in ("add", "maximum") else "minimum"
        return expression.cast(
            reduce(queue, name, expression.cast(node, UINT32), axes, shape), BOOL
        )
    dtype = accumulator_of(node.dtype)
    identity = expression.scalar(_identity(ufunc_name, dtype))
    if not math.prod(node.shape):
        return expression.spread(identity, shape)
    fused = _fuse(queue, expression.cast(node, dtype), node.shape)
    outer = fused.axes(axis for axis in range(len(node.shape)) if axis not in axes)
    inner = fused.axes(sorted(axes))
    count, terms = count_of(outer), count_of(inner)
    if terms >= 2**31:
        raise MemoryError(f"A sum on the GPU takes under {2**31} terms, and this has {terms}.")
    adjacent = count == 1 or inner[0][1].count(1) >= outer[0][1].count(1)
    lanes, parts = _lanes_and_parts(count, terms, adjacent)
    combine = OPERATIONS[ufunc_name, dtype.kind]
    kernel = fused.kernel("reduce", combine)
    kernel.companions = (_merging_kernel(combine, dtype),)
    result = allocate(queue, dtype, (count, parts) if parts > 1 else shape)
    parameters = fused.parameters(
        outer,
        0,
        inner,
        lanes=lanes,
        lanes_adjacent=adjacent,
        parts=parts,
        identity=identity.word or 0,
    )
    workgroups = -(-count // (THREADS // lanes)) * parts
    queue.run(Dispatch(kernel, parameters, workgroups), fused.storages, (result.storage,))
    return reduce(queue, ufunc_name, leaf(result), (1,), shape) if parts > 1 else leaf(result)
