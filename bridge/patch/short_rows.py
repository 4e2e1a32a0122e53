"""Calls on many rows of two to four numbers, such as points or pixels.

NumPy runs its inner loop once for each such row. These have it run down the columns instead, with
the same result. Each gives None to leave the call as it is.
"""

import functools
import math
import operator
from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import native, profiling
from bridge.core.dtypes import Array, DType, Shape

# A column is long enough from the first figure. Those of one block fit the cache together.
_LEAST_COLUMN, _BLOCK_BYTES = 32, 2**18
_SCALARS = (bool, int, float, complex, np.number, np.bool_)
_REDUCERS = (np.add, np.multiply, np.maximum, np.minimum, np.logical_and, np.logical_or)
_strictly = np.errstate(all="raise")(operator.call)


def _is_plain(array: Any) -> bool:
    """Whether it holds numbers that nothing warns of, with its axes in C's order."""
    if type(array) is not np.ndarray or array.dtype.char not in "?bBhHiIlLqQfdFD":
        return False
    if array.flags.c_contiguous:
        return True
    steps = [abs(x) for x, size in zip(array.strides, array.shape, strict=True) if x and size > 1]
    return steps == sorted(steps, reverse=True)


@functools.lru_cache(maxsize=64)
def _blocks(shape: Shape, itemsize: int) -> tuple[int, list[slice], int]:
    """The axis to run along; its part that is in whole blocks, and the rest; a block's length."""
    axis = max(range(len(shape) - 1), key=lambda axis: (min(shape[axis], _LEAST_COLUMN), axis))
    block = max(_BLOCK_BYTES // (math.prod(shape[axis + 1 :]) * itemsize), 256)
    whole = shape[axis] - shape[axis] % block if shape[axis] > 4 * block else 0
    parts = [slice(*ends) for ends in ((0, whole), (whole, shape[axis])) if ends[0] < ends[1]]
    return axis, parts, block


def _by_columns(ufunc: np.ufunc, operands: list[Any], out: Array) -> None:
    axis, parts, block = _blocks(out.shape, out.itemsize)
    rank, before = out.ndim, (slice(None),) * axis
    order = *range(axis + 1), *range(axis + 2, rank + 1), axis + 1
    for part in parts:
        count = 1 if (part.stop - part.start) % block else (part.stop - part.start) // block
        turned = []
        for x in (*operands, out):
            if type(x) is np.ndarray:
                shape = (1,) * (rank - x.ndim) + x.shape
                if len(parts) > 1 and shape[axis] > 1:
                    x = x.reshape(shape)[(*before, part)]
                cut = (count, -1) if shape[axis] > 1 else (1, 1)
                x = x.reshape(shape[:axis] + cut + shape[axis + 1 :]).transpose(order)
            turned.append(x)
        ufunc(*turned[:-1], out=turned[-1], order="C")


def _result_dtype(ufunc: np.ufunc, operands: list[Any]) -> DType | None:
    """None if NumPy would raise or warn."""
    corners = []
    for x in operands:
        if not (_is_plain(x) or isinstance(x, _SCALARS)):
            return None
        corners.append(x.flat[:0] if type(x) is np.ndarray else x)
    try:
        dtype: DType = _strictly(ufunc, *corners).dtype
    except (TypeError, ValueError, ArithmeticError):
        return None
    return None if dtype.char == "e" else dtype


def apply(ufunc: np.ufunc, /, *args: Any, out: Any = None, **others: Any) -> Array | None:
    if others or len(args) > ufunc.nin + (out is None) or len(args) < ufunc.nin:
        return None
    # NumPy warns of a third argument to these.
    if len(args) > ufunc.nin and ufunc in (np.maximum, np.minimum):
        return None
    operands = list(args[: ufunc.nin])
    (out,) = args[ufunc.nin :] or (out if type(out) is tuple and len(out) == 1 else (out,))
    if (dtype := _result_dtype(ufunc, operands)) is None:
        return None
    try:
        shape = np.broadcast(*operands).shape
    except ValueError:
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
        results = np.empty((len(blocks), width), dtype)
        for column in range(width):
            ufunc.reduce(blocks[..., column], 1, dtype, results[:, column])
        return results.reshape(*kept, width)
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
    initial: Any = np._NoValue,
    where: Any = True,
    *rest: Any,
    **others: Any,
) -> Array | None:
    is_usual = out is None and initial is np._NoValue and where is True and type(keepdims) is bool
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
    is_logic = corner.dtype.kind == "b" and ufunc in (np.logical_and, np.logical_or)
    is_widened = corner.dtype.char in "?bBhHiIlLqQfd" and np.can_cast(array.dtype, corner.dtype)
    if not (is_logic or is_widened):
        return None
    result: Array | None
    if axes == (last,):
        result = _across(ufunc, array, corner.dtype)
    elif axes and axes == tuple(range(axes[0], last)):
        result = _down(ufunc, array, axes, corner.dtype)
    else:
        return None
    return np.expand_dims(result, axes) if keepdims and result is not None else result
