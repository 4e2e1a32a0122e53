"""Joining, repeating and padding arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import counting
from bridge.core.arguments import as_shape
from bridge.core.dtypes import INT32, INT64, NDArray, Shape
from bridge.core.waiting import require_blocking
from bridge.graph import building

# These modes repeat elements of the array, and compute nothing.
_REPEATING_MODES = ("edge", "reflect", "symmetric", "wrap")


def _joined_shape(shapes: Sequence[Shape], axis: int) -> Shape:
    first = shapes[0]
    for number, shape in enumerate(shapes):
        if len(shape) != len(first) or any(
            size != first[i] for i, size in enumerate(shape) if i != axis
        ):
            raise ValueError(
                "all the input array dimensions except for the concatenation axis must match "
                f"exactly, but array 0 has the shape {first} and array {number} has {shape}"
            )
    return (*first[:axis], sum(shape[axis] for shape in shapes), *first[axis + 1 :])


@implements(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind"
) -> Array:
    parts: list[Any] = operands.as_arrays(arrays)
    if axis is None:
        parts, axis = [part.ravel() for part in parts], 0
    if not parts[0].ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, parts[0].ndim)
    shape, graph = _joined_shape([part.shape for part in parts], axis), operands.graph_of(parts)
    empties = [np.empty(0, part.dtype) for part in parts]
    kind = np.concatenate(empties, dtype=dtype, casting=casting).dtype
    kind = operands.narrowed(kind) if dtype is None else kind
    if kind.kind not in "biufc" or not kind.isnative:
        raise NeedsCpu(f"the GPU does not store {kind}")
    result, start = building.start_joining(graph, kind, shape), 0
    for part in parts:
        stop = start + part.shape[axis]
        building.assign(result.along(axis, start, stop), operands.node_of(graph, part, kind))
        start = stop
    return Array._of_view(result)


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    parts: list[Any] = operands.as_arrays(arrays)
    if len({part.shape for part in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    widened = [np.expand_dims(part, axis) for part in parts]
    return concatenate(widened, axis, dtype=dtype, casting=casting)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    return concatenate([np.atleast_2d(part) for part in tup], 0, dtype=dtype, casting=casting)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    parts = [np.atleast_1d(part) for part in tup]
    return concatenate(parts, min(parts[0].ndim - 1, 1), dtype=dtype, casting=casting)


@implements(np.column_stack)
def column_stack(tup: Any) -> Array:
    parts: list[Any] = operands.as_arrays(tup)
    return concatenate([x.reshape(-1, 1) if x.ndim < 2 else x for x in parts], 1)


def _repeated_places(size: int, repeats: Any) -> Any:
    if repeats.shape not in ((), (1,), (size,)) or repeats.dtype.kind not in "biu" or not size:
        raise NeedsCpu("its counts are unusual")
    require_blocking("repeat must read the sum of its counts", "Pass them as an ndarray.")
    ends = np.cumsum(np.broadcast_to(repeats, size), dtype=INT64)
    least, total = np.stack([repeats.min().astype(INT64), ends[-1]]).tolist()
    if least < 0:
        raise ValueError("repeats may not contain negative values.")
    return np.searchsorted(ends.astype(INT32), counting(repeats._graph, total), "right")


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    if isinstance(repeats, Array):
        operands.leave_to_numpy(a._graph, "the shape of its result depends on the values")
    source = a.ravel() if axis is None or not a.ndim else a
    axis = normalize_axis_index(axis or 0, source.ndim)
    before, size, after = source.shape[:axis], source.shape[axis], source.shape[axis + 1 :]
    if isinstance(repeats, Array):
        return np.take(source, _repeated_places(size, repeats), axis)
    if np.size(repeats) != 1:
        return np.take(source, np.arange(size).repeat(repeats), axis)
    count = len(np.empty((min(size, 1), 0)).repeat(repeats, 0))
    spread = np.broadcast_to(np.expand_dims(source, axis + 1), (*before, size, count, *after))
    return spread.copy().reshape((*before, size * count, *after))


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    if not isinstance(A, Array):
        raise NeedsCpu("its array is not on the GPU")
    if set(counts := as_shape(reps, "reps")) <= {1}:
        operands.leave_to_numpy(A._graph, "it keeps the order of a plain copy")
    rank = max(A.ndim, len(counts))
    counts, sizes = ((*[1] * (rank - len(x)), *x) for x in (counts, A.shape))
    spaced: Any = A.reshape([n for size in sizes for n in (1, size)])
    spread = np.broadcast_to(spaced, [n for pair in zip(counts, sizes, strict=True) for n in pair])
    return spread.copy().reshape([count * size for count, size in zip(counts, sizes, strict=True)])


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Array:
    return concatenate([arr, values], axis)


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not isinstance(a, Array):
        raise NeedsCpu("its array is not on the GPU")
    if axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    # A shift may be on the GPU, as under `jit`, so each axis is gathered.
    shifts = list(shift) if np.ndim(shift) else [shift]
    axes = normalize_axis_tuple(axis, a.ndim, allow_duplicate=True)
    result: Any = a
    for first, second in np.broadcast(range(len(shifts)), axes):
        size, by = max(a.shape[second], 1), shifts[first]
        by = by.astype("i4") if isinstance(by, Array) else int(by) % size
        result = np.take(result, (counting(a._graph, a.shape[second]) - by) % size, second)
    return a.copy() if result is a else result


def _pairs(values: Any, ndim: int) -> NDArray:
    """One (before, after) for each axis."""
    return np.broadcast_to(np.asarray(values), (ndim, 2))


def _pad_with_constants(array: Array, widths: list[list[int]], constants: Any) -> Array:
    shape = tuple(size + sum(pair) for size, pair in zip(array.shape, widths, strict=True))
    result = Array._of_view(building.start_joining(array._graph, array.dtype, shape))
    inside = [
        slice(pair[0], pair[0] + size) for size, pair in zip(array.shape, widths, strict=True)
    ]
    result[tuple(inside)] = array
    # Later axes take the corners, as in NumPy.
    for axis, (before, after) in enumerate(_pairs(constants, array.ndim)):
        leading = (slice(None),) * axis
        result[(*leading, slice(inside[axis].start))] = before
        result[(*leading, slice(inside[axis].stop, None))] = after
    return result


@implements(np.pad)
def pad(array: Array, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    widths = np.asarray(pad_width)
    if widths.dtype.kind != "i" or (widths < 0).any():
        raise NeedsCpu("pad_width is not made of counts")
    pairs = _pairs(widths, array.ndim).tolist()
    if mode in ("constant", "empty") and options.keys() <= {f"{mode}_values"} - {"empty_values"}:
        return _pad_with_constants(array, pairs, options.get("constant_values", 0))
    if mode not in _REPEATING_MODES or options or not array.size:
        raise NeedsCpu(f"mode={mode!r} with these options is not supported on the GPU")
    result = array
    for axis, pair in enumerate(pairs):
        if any(pair):
            result = np.take(result, np.pad(np.arange(array.shape[axis]), pair, mode), axis)  # type: ignore[assignment]
    return array.copy() if result is array else result
