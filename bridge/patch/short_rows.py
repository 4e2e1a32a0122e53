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
from bridge.core.dtypes import DType, NDArray, Shape

# A column is long enough from the first figure. Those of one block fit the cache together.
_LEAST_COLUMN, _BLOCK_BYTES = 32, 2**18
_NUMBERS = "?bBhHiIlLqQfdFD"
# Not their subclasses, which may take the call themselves.
_SCALARS = {bool, int, float, complex, *(np.dtype(code).type for code in _NUMBERS)}
# Turning adds an axis, and `np.broadcast` takes 32.
_MOST_AXES = 31
_REDUCERS = (np.add, np.multiply, np.maximum, np.minimum, np.logical_and, np.logical_or)
_strictly = np.errstate(all="raise")(operator.call)


def _is_plain(array: Any) -> bool:
    """Whether it holds numbers that nothing warns of, with its axes in C's order."""
    if type(array) is not np.ndarray or array.dtype.char not in _NUMBERS:
        return False
    if array.ndim > _MOST_AXES or array.dtype.metadata:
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


def _by_columns(ufunc: np.ufunc, operands: list[Any], out: NDArray) -> None:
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
        if not (_is_plain(x) or type(x) in _SCALARS):
            return None
        corners.append(x.flat[:0] if type(x) is np.ndarray else x)
    try:
        dtype: DType = _strictly(ufunc, *corners).dtype
    except (TypeError, ValueError, ArithmeticError):
        return None
    return None if dtype.char == "e" else dtype


def _overlaps_itself(array: NDArray) -> bool:
    """For an array that is plain. It may say so of one that does not."""
    reach = array.itemsize
    for step, size in zip(array.strides[::-1], array.shape[::-1], strict=True):
        if size > 1 and abs(step) < reach:
            return True
        reach += abs(step) * (size - 1)
    return False


def apply(ufunc: np.ufunc, /, *args: Any, **options: Any) -> NDArray | None:
    if options.keys() - {"out"} or not ufunc.nin <= len(args) <= ufunc.nin + (not options):
        return None
    # NumPy warns of a third argument to these.
    if len(args) > ufunc.nin and ufunc in (np.maximum, np.minimum):
        return None
    operands, out = list(args[: ufunc.nin]), options.get("out")
    (out,) = args[ufunc.nin :] or (out if type(out) is tuple and len(out) == 1 else (out,))
    if (dtype := _result_dtype(ufunc, operands)) is None:
        return None
    try:
        shape = np.broadcast(*operands).shape
    except ValueError:
        return None
    if out is None:
        out = np.empty(shape, dtype)
    elif (
        not (_is_plain(out) and out.shape == shape and out.dtype == dtype)
        or _overlaps_itself(out)
        or any(x is not out and np.may_share_memory(x, out) for x in operands)
    ):
        return None
    _by_columns(ufunc, operands, out)
    return out


def _across(ufunc: np.ufunc, array: NDArray, result: NDArray) -> bool:
    first, second, *rest = (array[..., column] for column in range(array.shape[-1]))
    ufunc(first, second, out=result, dtype=result.dtype)
    for column in rest:
        ufunc(result, column, out=result, dtype=result.dtype)
    if ufunc is np.add and result.dtype.kind == "f":
        result += _zero_of(result.dtype)
    return True


@functools.cache
def _zero_of(dtype: Any) -> Any:
    """What a sum starts from, which decides the sign of a sum of negative zeros."""
    return np.add.reduce(np.array([-0.0, -0.0], dtype))


def _down(ufunc: np.ufunc, array: NDArray, result: NDArray) -> bool:
    """Over the axes just before the last. False leaves the call to NumPy."""
    width, dtype = array.shape[-1], result.dtype
    count = math.prod(array.shape[result.ndim - 1 : -1])
    if count < _LEAST_COLUMN or not (array.ndim == 2 or array.flags.c_contiguous):
        return False
    blocks = array.reshape(-1, count, width)
    is_exact = array.dtype.kind != "f" and array.itemsize <= 2 and dtype == np.float64
    if dtype.kind != "f" or ufunc is not np.add or is_exact:
        for column in range(width):
            ufunc.reduce(blocks[..., column], 1, dtype, result.reshape(-1, width)[:, column])
        # Which of two zeros is the extreme depends on the order.
        return not (ufunc in (np.maximum, np.minimum) and dtype.kind == "f" and 0 in result)
    if array.dtype != dtype:
        return False
    # NumPy adds such rows in their order, and a column pairwise.
    result[...], started = _zero_of(dtype), perf_counter()
    native.load().add_columns(blocks, result)
    profiling.add_loop("add.reduce", perf_counter() - started)
    return True


def _usual_options(
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = np._NoValue,
    where: Any = True,
) -> tuple[tuple[int, ...], DType | None, bool]:
    """Raises TypeError for any others."""
    axes = axis if type(axis) is tuple else (axis,)
    is_usual = out is None and initial is np._NoValue and where is True and type(keepdims) is bool
    if not is_usual or any(type(x) is not int for x in axes):
        raise TypeError
    return axes, None if dtype is None else np.dtype(dtype), keepdims


def reduce(ufunc: np.ufunc, array: NDArray, /, *args: Any, **options: Any) -> NDArray | None:
    if ufunc not in _REDUCERS or not _is_plain(array) or 0 in array.strides:
        return None
    is_logic = ufunc in (np.logical_and, np.logical_or)
    try:
        axes, dtype, keepdims = _usual_options(*args, **options)
        if dtype is not None:
            is_widened = np.can_cast(array.dtype, dtype) or (is_logic and dtype.kind == "b")
            if not is_widened or dtype.metadata or dtype.char not in _NUMBERS:
                return None
        dtype = ufunc.reduce(array[(slice(1),) * array.ndim], axes, dtype, keepdims=True).dtype
    except (TypeError, ValueError, OverflowError):
        return None
    axes, last = tuple(sorted(x % array.ndim for x in axes)), array.ndim - 1
    if dtype.kind == "c" or not axes or axes not in ((last,), tuple(range(axes[0], last))):
        return None
    kept = [size for axis, size in enumerate(array.shape) if axis not in axes]
    ones = [1 if axis in axes else size for axis, size in enumerate(array.shape)]
    result = np.empty(ones if keepdims else kept, dtype)
    is_done = (_across if axes == (last,) else _down)(ufunc, array, result.reshape(kept))
    return result if is_done else None
