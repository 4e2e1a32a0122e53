"""Slices, gathers by index arrays, and assignment."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array import operands
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.selection import Index, Indexed, Selection
from bridge.array.functions.shapes import following, outline
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation, expression
from bridge.array.graph.expression import Node
from bridge.array.operands import node_of
from bridge.core.dtypes import BOOL, Shape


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


def _selection(array: GPUArray, parts: tuple[Any, ...]) -> Selection:
    # Beside an index array, an integer counts as one too.
    places = [i for i, part in enumerate(parts) if _is_integer(part) or not _is_basic(part)]
    arrays = {place: _as_index(parts[place]) for place in places}
    operands.queue_of([array, *arrays.values()])
    source = _sliced(array, tuple(slice(None) if i in arrays else x for i, x in enumerate(parts)))
    indexed, axis, added = [], 0, 0
    for place, part in enumerate(parts):
        if place in arrays:
            indexed.append(Indexed(axis, axis - added, arrays[place]))
        axis += source.ndim - len(parts) + 1 if part is Ellipsis else 1
        added += part is None
    adjacent = places[-1] - places[0] == len(places) - 1
    return Selection(source._view(), indexed, indexed[0].axis if adjacent else 0)


@implements(operator.getitem)
def getitem(array: GPUArray, key: Any) -> GPUArray:
    parts = _parts(key)
    if not all(map(_is_basic, parts)):
        view = _selection(array, parts).gathered()
        return GPUArray._of_view(view, scalar=not _has_ellipsis(parts))
    result = _sliced(array, parts)
    if result.shape or _has_ellipsis(parts):
        return result
    # NumPy gives a scalar here, which later writes do not change.
    return GPUArray._of_view(evaluation.copy(result._view()), scalar=True)


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None) -> GPUArray:
    if not isinstance(a, GPUArray):
        raise NeedsCpu("the array is not on the GPU")
    source = a.ravel() if axis is None else a
    before = normalize_axis_index(axis or 0, source.ndim)
    return getitem(source, (*[slice(None)] * before, _as_index(indices)))


def _value_for(target: GPUArray, shape: Shape, value: Any) -> Node:
    """For elements of `target` that have this shape."""
    queue = operands.queue_of([target, value])
    if not isinstance(value, GPUArray | np.ndarray):
        # Assigning through NumPy gives scalars and lists its own range checks.
        converted = np.empty(np.shape(value), target.dtype)
        converted[...] = value
        value = converted
    given = value.shape
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0, ...]
    sizes = zip(reversed(value.shape), reversed(shape), strict=False)
    if value.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"could not broadcast input array from shape {given} into shape {shape}")
    return node_of(queue, operands.as_operand(value), target.dtype)


def _assign_where(array: GPUArray, mask: Index, value: Any) -> None:
    if np.ndim(value) or mask.shape != array.shape[: mask.ndim] or not mask.ndim:
        raise NeedsCpu("a mask makes the shape depend on the values")
    operands.require_computed(array.dtype, [array])
    queue = operands.queue_of([array, mask])
    chosen = node_of(queue, mask[(..., *[None] * (array.ndim - mask.ndim))], BOOL)
    mixed = expression.where(chosen, _value_for(array, (), value), array._view())
    evaluation.assign(array._target(), mixed)


@implements(operator.setitem)
def setitem(array: GPUArray, key: Any, value: Any) -> None:
    if array._is_scalar:
        raise TypeError("A scalar GPUArray does not support item assignment.")
    parts = _parts(key)
    if all(map(_is_basic, parts)):
        target = _sliced(array, parts)
        evaluation.assign(target._target(), _value_for(target, target.shape, value))
    elif isinstance(key, GPUArray | np.ndarray) and key.dtype == BOOL:
        _assign_where(array, key, value)
    else:
        array._target()
        selection = _selection(array, parts)
        selection.write(_value_for(array, selection.shape, value))
