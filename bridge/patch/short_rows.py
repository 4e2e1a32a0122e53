"""Calls on many rows of two to four numbers, such as points or pixels.

NumPy runs its inner loop once for each such row. These have it run down the columns instead, with
the same result. Each gives None to leave the call as it is.
"""

import functools
import math
from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import native, profiling
from bridge.core.dtypes import Array

# A column is long enough from the first figure. Those of one block fit the cache together.
_LEAST_COLUMN, _BLOCK_BYTES = 32, 2**18
_SCALARS = (bool, int, float, complex, np.number, np.bool_)
_REDUCERS = (np.add, np.multiply, np.maximum, np.minimum, np.logical_and, np.logical_or)


def _is_plain(array: Any) -> bool:
    """Whether it holds numbers that nothing warns of, with its axes in C's order."""
    if type(array) is not np.ndarray or array.dtype.char not in "?bBhHiIlLqQfdFD":
        return False
    steps = [abs(x) for x, size in zip(array.strides, array.shape, strict=True) if x and size > 1]
    return steps == sorted(steps, reverse=True)


def _by_columns(ufunc: np.ufunc, operands: list[Any], out: Array) -> None:
    axis = max(range(out.ndim - 1), key=lambda axis: (min(out.shape[axis], _LEAST_COLUMN), axis))
    length = out.shape[axis]
    block = min(length, max(_BLOCK_BYTES // (math.prod(out.shape[axis + 1 :]) * out.itemsize), 256))
    whole = length - length % block
    order = *range(axis + 1), *range(axis + 2, out.ndim + 1), axis + 1

    def turned(array: Any, start: int, stop: int) -> Any:
        if type(array) is not np.ndarray:
            return array
        array = array[(None,) * (out.ndim - array.ndim) + (...,)]
        if array.shape[axis] > 1:
            array = array[(slice(None),) * axis + (slice(start, stop),)]
        before, size, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
        return array.reshape(*before, -1, min(size, block), *after).transpose(order)

    for start, stop in ((0, whole), (whole, length)):
        if start < stop:
            *given, target = (turned(x, start, stop) for x in (*operands, out))
            ufunc(*given, out=target, order="C")


def apply(ufunc: np.ufunc, /, *args: Any, out: Any = None, **others: Any) -> Array | None:
    if others or len(args) > ufunc.nin + (out is None) or len(args) < ufunc.nin:
        return None
    # NumPy warns of a third argument to these.
    if len(args) > ufunc.nin and ufunc in (np.maximum, np.minimum):
        return None
    operands = list(args[: ufunc.nin])
    (out,) = args[ufunc.nin :] or (out if type(out) is tuple and len(out) == 1 else (out,))
    if not all(_is_plain(x) or isinstance(x, _SCALARS) for x in operands):
        return None
    try:
        shape = np.broadcast(*operands).shape
        corners = [x.flat[:0] if type(x) is np.ndarray else x for x in operands]
        with np.errstate(all="raise"):
            dtype = ufunc(*corners).dtype
    except (TypeError, ValueError, ArithmeticError):
        return None
    if dtype.char == "e" or math.prod(shape) >= 2**31 // dtype.itemsize:
        return None
    if out is None:
        out = np.empty(shape, dtype)
    elif not (_is_plain(out) and out.shape == shape and out.dtype == dtype) or any(
        x is not out and np.may_share_memory(x, out) for x in operands
    ):
        return None
    _by_columns(ufunc, operands, out)
    return out  # type: ignore[no-any-return]


def _across(ufunc: np.ufunc, array: Array, dtype: Any) -> Array:
    first, second, *rest = (array[..., column] for column in range(array.shape[-1]))
    result: Array = ufunc(first, second, dtype=dtype)
    for column in rest:
        ufunc(result, column, out=result, dtype=dtype)
    if ufunc is np.add and dtype.kind == "f":
        result += _zero_of(dtype)
    return result


@functools.cache
def _zero_of(dtype: Any) -> Any:
    """What a sum starts from, which decides the sign of a sum of negative zeros."""
    return np.add.reduce(np.array([-0.0, -0.0], dtype))


def _down(ufunc: np.ufunc, array: Array, axes: tuple[int, ...], dtype: Any) -> Array | None:
    """Over the axes just before the last."""
    kept, width = array.shape[: axes[0]], array.shape[-1]
    count = math.prod(array.shape[axes[0] : -1])
    if count < _LEAST_COLUMN or not (array.ndim == 2 or array.flags.c_contiguous):
        return None
    blocks = array.reshape(-1, count, width)
    is_exact = array.dtype.kind != "f" and array.itemsize <= 2 and dtype == np.float64
    if dtype.kind != "f" or ufunc is not np.add or is_exact:
        columns = [ufunc.reduce(blocks[..., column], 1, dtype) for column in range(width)]
        return np.stack(columns, -1).reshape(*kept, width)
    if array.dtype != dtype:
        return None
    # NumPy adds such rows in their order, and a column pairwise.
    totals, started = np.full((*kept, width), _zero_of(dtype)), perf_counter()
    native.load().add_columns(blocks, totals)
    profiling.add_loop("add.reduce", perf_counter() - started)
    return totals


def reduce(
    ufunc: np.ufunc,
    array: Array,
    /,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = np._NoValue,  # type: ignore[attr-defined]
    where: Any = True,
    *rest: Any,
    **others: Any,
) -> Array | None:
    is_usual = out is None and initial is np._NoValue and where is True and type(keepdims) is bool  # type: ignore[attr-defined]
    if rest or others or not is_usual or ufunc not in _REDUCERS or not _is_plain(array):
        return None
    if 0 in array.strides:
        return None
    try:
        corner = ufunc.reduce(array[(slice(1),) * array.ndim], axis, dtype, keepdims=True)
    except (TypeError, ValueError):
        return None
    last = array.ndim - 1
    axes = tuple(sorted(x % array.ndim for x in (axis if type(axis) is tuple else (axis,))))
    if corner.dtype.char not in "?bBhHiIlLqQfd" or not np.can_cast(array.dtype, corner.dtype):
        if corner.dtype.kind != "b" or ufunc not in (np.logical_and, np.logical_or):
            return None
    if axes == (last,):
        result = _across(ufunc, array, corner.dtype)
    elif axes and axes == tuple(range(axes[0], last)):
        result = _down(ufunc, array, axes, corner.dtype)
    else:
        return None
    return np.expand_dims(result, axes) if keepdims and result is not None else result
