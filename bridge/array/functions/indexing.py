"""Slices, gathers by index arrays, and assignment."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import counting
from bridge.array.functions.selection import Index, Indexed, Selection
from bridge.array.functions.shapes import following, outline
from bridge.array.operands import node_of
from bridge.core.dtypes import BOOL, Shape
from bridge.graph import building, nodes
from bridge.graph.nodes import Value
from bridge.graph.symbols import as_index, bits_of, least, most, pinned


def _is_integer(part: Any) -> bool:
    return isinstance(part, int | np.integer) and not isinstance(part, bool)


def is_basic_key(key: Any) -> bool:
    return all(map(_is_basic, _parts(key)))


def _is_basic(part: Any) -> bool:
    return part is None or part is Ellipsis or isinstance(part, slice) or _is_integer(part)


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _has_ellipsis(parts: tuple[Any, ...]) -> bool:
    return any(part is Ellipsis for part in parts)


def _bounds(part: slice, size: int) -> tuple[int, int, int]:
    """As `part.indices(size)`, which would pin symbols."""
    given = part.start, part.stop, part.step
    if not all(x is None or _is_integer(x) for x in given) or part.step == 0:
        return part.indices(size)
    start, stop, step = (None if x is None else as_index(x) for x in given)
    step = 1 if step is None else step
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def within(bound: int | None, otherwise: int) -> int:
        if bound is None:
            return otherwise
        return most(bound + size, low) if bound < 0 else least(bound, high)

    return within(start, low if step > 0 else high), within(stop, high if step > 0 else low), step


def _sliced(array: Array, parts: tuple[Any, ...]) -> Array:
    # With an ellipsis NumPy gives a view even of one element, and so reads nothing.
    closed, view = parts if _has_ellipsis(parts) else (*parts, ...), array._view()
    skipped = array.ndim - sum(x is not None and x is not ... for x in parts)
    is_wrong = skipped < 0 or len(closed) + skipped > 64 or sum(x is ... for x in closed) > 1
    if is_wrong or array._is_scalar:
        # NumPy has its own way with these, or its own error.
        return following(array, outline(array)[closed])
    axes, shift, axis = list[tuple[int, int]](), 0, 0
    for part in (y for x in closed for y in ([slice(None)] * skipped if x is ... else [x])):
        if part is None:
            axes.append((1, 0))
            continue
        size, stride = view.shape[axis], view.strides[axis]
        if isinstance(part, slice):
            start, stop, step = _bounds(part, size)
            length = most(-((start - stop) // step), 0)
            axes.append((length, stride * step if step == 1 or length > 1 else stride))
        elif -size <= (start := as_index(part)) < size:
            start %= size
        else:
            raise IndexError(f"index {start} is out of bounds for axis {axis} with size {size}")
        shift, axis = shift + start * stride, axis + 1
    shape, strides = (tuple(pair[which] for pair in axes) for which in (0, 1))
    view = view.arranged(shape, strides, shift if all(shape) else -view.offset)
    return Array._of_view(view, array._writable)


def _as_index(part: Any) -> Index:
    index = part if isinstance(part, Array) else np.asarray(part)
    if isinstance(part, list | tuple) and not index.size:
        return np.zeros(index.shape, np.intp)
    if index.dtype.kind == "b" and not index.ndim:
        raise NeedsCpu("an index is a single bool")
    if index.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return index


def _read_parts(key: Any) -> tuple[Any, ...]:
    return tuple(part if _is_basic(part) else _as_index(part) for part in _parts(key))


def _is_mask(part: Any) -> bool:
    return not _is_basic(part) and bool(part.dtype == BOOL)


def _masked_view(array: Array, parts: tuple[Any, ...]) -> tuple[Array, list[int]]:
    """The view that takes all of each axis that has an array, and where each mask starts in it."""
    spans = [part.ndim if _is_mask(part) else int(not _is_integer(part)) for part in parts]
    opened = [[x] if _is_basic(x) else [slice(None)] * n for x, n in zip(parts, spans, strict=True)]
    view, starts, axis = _sliced(array, tuple(x for some in opened for x in some)), [], 0
    for part, span in zip(parts, spans, strict=True):
        if _is_mask(part):
            if part.shape != view.shape[axis : axis + span]:
                raise IndexError(
                    f"boolean index did not match indexed array: the mask has the shape "
                    f"{part.shape}, and its axes {view.shape[axis : axis + span]}"
                )
            starts.append(axis)
        axis += view.ndim - sum(spans) + 1 if part is Ellipsis else span
    return view, starts


def selection_of(array: Array, key: Any) -> Selection:
    """For a key with an array in it. A mask on the GPU makes this wait."""
    operands.leave_to_numpy(array._graph, "it checks the indices at once")
    parts = _read_parts(key)
    if any(map(_is_mask, parts)):
        _masked_view(array, parts)
        parts = tuple(y for x in parts for y in (np.nonzero(x) if _is_mask(x) else [x]))
    # Beside an index array, an integer counts as one too.
    places = [i for i, part in enumerate(parts) if _is_integer(part) or not _is_basic(part)]
    arrays = {place: _as_index(parts[place]) for place in places}
    operands.graph_of([array, *arrays.values()])
    source = _sliced(array, tuple(slice(None) if i in arrays else x for i, x in enumerate(parts)))
    indexed, axis, added = [], 0, 0
    for place, part in enumerate(parts):
        if place in arrays:
            indexed.append(Indexed(axis, axis - added, arrays[place]))
        axis += source.ndim - len(parts) + 1 if part is Ellipsis else 1
        added += part is None
    adjacent = places[-1] - places[0] == len(places) - 1
    return Selection(source._view(), indexed, indexed[0].axis if adjacent else 0)


def _gathered(array: Array, parts: tuple[Any, ...], writable: bool = True) -> Array:
    view, may_be_scalar = selection_of(array, parts).gathered(), not _has_ellipsis(parts)
    return Array._of_view(view, writable or (may_be_scalar and not view.shape), may_be_scalar)


@implements(operator.getitem)
def getitem(array: Array, key: Any) -> Array:
    parts = _parts(key)
    if not is_basic_key(parts):
        # See bridge/array/picking.py.
        is_view = all(_is_basic(x) or (isinstance(x, Array) and x._is_scalar) for x in parts)
        return _gathered(array, parts, writable=not is_view)
    result = _sliced(array, parts)
    if result.shape or _has_ellipsis(parts):
        return result
    operands.leave_to_numpy(array._graph, "it reads an element at once")
    # NumPy gives a scalar here, which later writes do not change.
    return Array._of_view(building.copy(result._view()), scalar=True)


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None) -> Array:
    if not isinstance(a, Array):
        raise NeedsCpu("the array is not on the GPU")
    source = a.ravel() if axis is None else a
    before = normalize_axis_index(axis or 0, source.ndim)
    positions = np.astype(index, np.intp) if (index := _as_index(indices)).dtype == BOOL else index  # type: ignore[arg-type]
    return _gathered(source, (*[slice(None)] * before, positions))


def _key_along(array: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    if np.ndim(indices) != array.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if not np.issubdtype(indices.dtype, np.integer):
        raise IndexError("`indices` must be an integer array")
    axis = normalize_axis_index(axis, array.ndim)
    return tuple(
        indices
        if i == axis
        else counting(array._graph, size)[(..., *[None] * (array.ndim - 1 - i))]
        for i, size in enumerate(array.shape)
    )


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Array:
    if not isinstance(arr, Array):
        arr = np.asarray(arr, like=indices)
    source = arr.ravel() if axis is None else arr
    return getitem(source, _key_along(source, indices, axis or 0))


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    if not isinstance(arr, Array) or (axis is None and not arr._view().is_contiguous):
        raise NeedsCpu("its array is not on the GPU, or cannot be flattened in place")
    target = arr.ravel() if axis is None else arr
    setitem(target, _key_along(target, indices, axis or 0), values)


def value_for(target: Array, shape: Shape, value: Any) -> Value:
    """For elements of `target` that have this shape."""
    graph = operands.graph_of([target, value])
    if (bits := bits_of(value, target.dtype)) is not None:
        return nodes.constant(target.dtype, bits)
    if not isinstance(value, Array | np.ndarray):
        # Assigning through NumPy gives scalars and lists its own range checks.
        converted = np.empty(np.shape(value), target.dtype)
        converted[...] = pinned(value)
        value = converted
    given = value.shape
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0, ...]
    sizes = zip(reversed(value.shape), reversed(shape), strict=False)
    if value.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"could not broadcast input array from shape {given} into shape {shape}")
    return node_of(graph, operands.as_operand(value), target.dtype)


def _assign_where(array: Array, parts: tuple[Any, ...], value: Any) -> bool:
    """Through one mask, if the value is the same wherever it is true. That needs no waiting."""
    masks = [part for part in parts if not _is_basic(part)]
    if (
        len(masks) != 1
        or not _is_mask(mask := masks[0])
        or array.dtype not in array._graph.device.dtypes
    ):
        return False
    view, (start,) = _masked_view(array, parts)
    later = view.shape[start + mask.ndim :]
    # An integer elsewhere in the key may move the mask's axis to the front.
    if np.ndim(value) > (0 if any(map(_is_integer, parts)) else len(later)):
        return False
    chosen = node_of(operands.graph_of([array, mask]), mask[(..., *[None] * len(later))], BOOL)
    mixed = nodes.where(chosen, value_for(array, later, value), view._view())
    building.assign(view._target(), mixed)
    return True


@implements(operator.setitem)
def setitem(array: Array, key: Any, value: Any) -> None:
    if array._is_scalar:
        raise TypeError("A scalar GPUArray does not support item assignment.")
    array._target()
    parts = _read_parts(key)
    if is_basic_key(parts):
        target = _sliced(array, parts)
        if not (target.shape and target.size) and np.ndim(value):
            operands.leave_to_numpy(array._graph, "it may refuse the value, or warn of it")
        building.assign(target._target(), value_for(target, target.shape, value))
    elif not _assign_where(array, parts, value):
        selection = selection_of(array, parts)
        selection.write(value_for(array, selection.shape, value))
