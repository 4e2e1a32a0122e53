"""Slices, gathers by index arrays, and assignment."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array import operands
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.shapes import following, outline
from bridge.array.functions.ufuncs import guard
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation, expression
from bridge.array.graph.expression import Node, cast, leaf, operate
from bridge.array.graph.operations import WHERE
from bridge.array.operands import node_of
from bridge.core.backends import Reason
from bridge.core.dtypes import BOOL, INT32, UINT32, Array, Shape
from bridge.gpu.queue import Queue
from bridge.gpu.view import View

Index = GPUArray | Array


def _is_integer(part: Any) -> bool:
    return isinstance(part, int | np.integer) and not isinstance(part, bool)


def _is_basic(part: Any) -> bool:
    return part is None or part is Ellipsis or isinstance(part, slice) or _is_integer(part)


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _has_ellipsis(parts: tuple[Any, ...]) -> bool:
    return any(part is Ellipsis for part in parts)


def _sliced(array: GPUArray, parts: tuple[Any, ...]) -> GPUArray:
    # With an ellipsis NumPy gives a view even of one element, and so reads nothing.
    closed = parts if _has_ellipsis(parts) else (*parts, ...)
    return following(array, outline(array)[closed])


def _as_index(part: Any) -> Index:
    index = part if isinstance(part, GPUArray) else np.asarray(part)
    if isinstance(part, list | tuple) and not index.size:
        return np.zeros(index.shape, np.intp)
    if index.dtype.kind == "b":
        raise NeedsCpu("a mask makes the shape depend on the values")
    if index.dtype.kind not in "iu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return index


def _out_of_bounds(what: str, axis: int, size: int) -> str:
    return f"{what} is out of bounds for axis {axis} with size {size}"


def _positions_from_heap(index: Array, axis: int, size: int) -> Array:
    if index.size:
        for extreme in (int(index.min()), int(index.max())):
            if not -size <= extreme < size:
                raise IndexError(_out_of_bounds(f"index {extreme}", axis, size))
    positions = index.astype(INT32)
    return np.asarray(np.where(positions < 0, positions + size, positions))


def _positions_on_gpu(view: View, size: int) -> Node:
    """As uint32, where every value that is out of bounds is `size` or more."""
    if view.dtype.itemsize <= 4:
        low = cast(leaf(view), INT32)
        high = expression.apply("{0} >> 31u" if view.dtype.kind == "i" else "0i", INT32, low)
    else:
        words = view.as_bits()._replace(dtype=INT32)
        low, high = (leaf(words.arranged(view.shape, words.strides[:-1], half)) for half in (0, 1))
    negative = "({1} == -1) & ({0} < 0)" if view.dtype.kind == "i" else "false"
    template = (
        f"select(select(0xffffffffu, u32({{0}}), {{1}} == 0), u32({{0}} + {{2}}), {negative})"
    )
    return expression.apply(template, UINT32, low, high, node_of(view.storage.queue, size, INT32))


def _offsets(
    queue: Queue, index: Index, axis: int, size: int, stride: int, trailing: int
) -> tuple[Node, Node | None]:
    """Each entry's distance along the axis, and, if only the GPU can tell, where it is invalid."""
    widen = (..., *[None] * trailing)
    if not isinstance(index, GPUArray):
        distances = np.asarray(_positions_from_heap(index, axis, size) * stride, INT32)
        return node_of(queue, distances[widen].view(UINT32), UINT32), None
    if not size and index.size:
        raise IndexError(_out_of_bounds("every index", axis, size))
    positions = _positions_on_gpu(index[widen]._view(), size)
    invalid = expression.compare("greater_equal", positions, node_of(queue, size, UINT32))
    return operate("multiply", positions, node_of(queue, stride % 2**32, UINT32)), invalid


def _gather(source: View, indices: dict[int, tuple[int, Index]], first: int) -> Node:
    """`indices` gives, for axes of `source`, the user's axis number and the index array.

    Their common shape takes their place, after `first` of the other axes.
    """
    queue = source.storage.queue
    try:
        common = expression.common_shape([index.shape for _, index in indices.values()])
    except ValueError as error:
        raise IndexError(f"shape mismatch: indexing {error}") from None
    others = [axis for axis in range(len(source.shape)) if axis not in indices]
    sizes, steps = ([whole[axis] for axis in others] for whole in (source.shape, source.strides))
    shape: Shape = (*sizes[:first], *common, *sizes[first:])
    strides = (*steps[:first], *[0] * len(common), *steps[first:])
    terms, checks = [node_of(queue, source.offset, UINT32)], []
    for axis, (number, index) in indices.items():
        size, stride = source.shape[axis], source.strides[axis]
        term, invalid = _offsets(queue, index, number, size, stride, len(others) - first)
        terms.append(term)
        if invalid is not None:
            checks.append((invalid, Reason("index", _out_of_bounds("an index", number, size))))
    bits, words = source.as_bits(), source.dtype.itemsize // 4
    offsets = functools.reduce(functools.partial(operate, "add"), terms)
    offsets = operate("add", offsets, expression.position(UINT32, shape, strides))
    if words > 1:
        starts = evaluation.materialise(queue, offsets)
        offsets = expression.apply(
            f"{{0}} * {words}u + {{1}}",
            UINT32,
            leaf(starts.arranged((*shape, 1), (*starts.strides, 0))),
            expression.position(UINT32, (words,), (1,)),
        )
    storage = evaluation.compute(queue, expression.lookup(bits, offsets)).storage
    result = leaf(View.dense(storage, source.dtype, shape))
    for invalid, failure in checks if 0 not in shape else ():
        guard(queue, result, invalid, failure)
    return result


@implements(operator.getitem)
def getitem(array: GPUArray, key: Any) -> GPUArray:
    parts = _parts(key)
    if all(map(_is_basic, parts)):
        result = _sliced(array, parts)
        if result.shape or _has_ellipsis(parts):
            return result
        # NumPy gives a scalar here, which later writes do not change.
        return GPUArray._of_view(evaluation.copy(result._view()), scalar=True)
    # Beside an index array, an integer counts as one too.
    places = [i for i, part in enumerate(parts) if _is_integer(part) or not _is_basic(part)]
    arrays = {place: _as_index(parts[place]) for place in places}
    queue = operands.queue_of([array, *arrays.values()])
    source = _sliced(array, tuple(slice(None) if i in arrays else x for i, x in enumerate(parts)))
    indices, axis, added = {}, 0, 0
    for place, part in enumerate(parts):
        if place in arrays:
            indices[axis] = axis - added, arrays[place]
        axis += source.ndim - len(parts) + 1 if part is Ellipsis else 1
        added += part is None
    adjacent = places[-1] - places[0] == len(places) - 1
    node = _gather(source._view(), indices, min(indices) if adjacent else 0)
    return GPUArray._of_node(queue, node, scalar=not _has_ellipsis(parts))


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None) -> GPUArray:
    if not isinstance(a, GPUArray):
        raise NeedsCpu("the array is not on the GPU")
    source = a.ravel() if axis is None else a
    before = normalize_axis_index(axis or 0, source.ndim)
    return getitem(source, (*[slice(None)] * before, _as_index(indices)))


def _value_for(target: GPUArray, value: Any) -> Node:
    queue = operands.queue_of([target, value])
    if not isinstance(value, GPUArray | np.ndarray):
        # Assigning through NumPy gives scalars and lists its own range checks.
        converted = np.empty(np.shape(value), target.dtype)
        converted[...] = value
        value = converted
    given = value.shape
    while value.ndim > target.ndim and value.shape[0] == 1:
        value = value[0, ...]
    sizes = zip(reversed(value.shape), reversed(target.shape), strict=False)
    if value.ndim > target.ndim or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(
            f"could not broadcast input array from shape {given} into shape {target.shape}"
        )
    return node_of(queue, operands.as_operand(value), target.dtype)


def _assign_where(array: GPUArray, mask: Index, value: Any) -> None:
    if np.ndim(value) or mask.shape != array.shape[: mask.ndim] or not mask.ndim:
        raise NeedsCpu("a mask makes the shape depend on the values")
    operands.require_computed(array.dtype, [array])
    queue = operands.queue_of([array, mask])
    chosen = node_of(queue, mask[(..., *[None] * (array.ndim - mask.ndim))], BOOL)
    mixed = expression.apply(WHERE, array.dtype, chosen, _value_for(array, value), array._node())
    evaluation.assign(array._target(), mixed)


@implements(operator.setitem)
def setitem(array: GPUArray, key: Any, value: Any) -> None:
    if array._is_scalar:
        raise TypeError("A scalar GPUArray does not support item assignment.")
    parts = _parts(key)
    if all(map(_is_basic, parts)):
        target = _sliced(array, parts)
        evaluation.assign(target._target(), _value_for(target, value))
    elif isinstance(key, GPUArray | np.ndarray) and key.dtype == BOOL:
        _assign_where(array, key, value)
    else:
        raise NeedsCpu("it writes through an index array")
