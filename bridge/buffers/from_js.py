"""`from_js`: JavaScript's memory as an ndarray."""

import contextlib
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bridge.buffers import labels, viewing
from bridge.buffers.arguments import allocate, as_shared_dtype
from bridge.buffers.loans import Loan, find_loan
from bridge.buffers.share import Share
from bridge.core import javascript, native
from bridge.core.arguments import as_integers
from bridge.core.counters import counted, totals
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.errors import CopyRequired

_ACCEPTED = (
    "from_js takes a TypedArray, ArrayBuffer, SharedArrayBuffer, DataView, a share's view, a "
    "picture, an AudioBuffer, an Arrow Vector, nested arrays of numbers, or an object with `data` "
    "and `dims`, `shape`, or `width`, `height` and `channels`"
)
_PROBLEMS = {
    "type": (TypeError, _ACCEPTED + ", not {found}."),
    "data": (TypeError, "The object's `data` must be a TypedArray or a buffer, not {found}."),
    "unreadable": (ValueError, "The object's `data` cannot be read: {found}"),
    "method": (TypeError, "The object's `data` is a method. Give from_js what that returns."),
    "arrow": (TypeError, "An Arrow Vector must hold integers, floats or bools, not {found}."),
    "item": (TypeError, "The value at {place} is no number, but {found}."),
    "null": (
        ValueError,
        "The value at {place} is {found}, which no array can hold. Fill it first.",
    ),
    "ragged": (ValueError, "The rows are ragged: at {place} is {found}."),
    "bigint": (
        ValueError,
        "The value at {place} is {found}, but either none is a bigint or all are, within int64.",
    ),
    "deep": (ValueError, "The arrays are nested over {found} deep, or contain themselves."),
    "large": (MemoryError, "The shape ({found}) is more than the heap holds."),
    "detached": (
        ValueError,
        "The buffer is detached: it was transferred or shrunk, or it viewed the heap before that "
        "grew. Read a share's `data` again at each use.",
    ),
}


class _Window:
    """Bytes within a loan. An array made from this keeps the loan's memory alive."""

    def __init__(self, loan: Loan, address: int, length: int) -> None:
        self.owner = loan.array
        self.__array_interface__ = {
            "version": 3,
            "shape": (length,),
            "typestr": "|u1",
            "data": (address, not loan.array.flags.writeable),
        }


def _view_of_loan(address: int | None, length: int) -> NDArray | None:
    if address is None or (loan := find_loan(address, address + length)) is None:
        return None
    return np.asarray(_Window(loan, address, length))


def _fits(shape: Shape, strides: Shape | None, offset: int, count: int) -> bool:
    """NumPy's own check wraps around at 32 bits."""
    if min((*shape, offset)) < 0:
        return False
    if not strides:
        end = offset + math.prod(shape)
        return end == count if strides is None else end <= count
    reaches = [stride * (size - 1) for stride, size in zip(strides, shape, strict=False)]
    lowest = offset + sum(reach for reach in reaches if reach < 0)
    return 0 in shape or 0 <= lowest < count - sum(map(abs, reaches))


def _arrange(memory: NDArray, dtype: DType, facts: dict[str, Any]) -> NDArray:
    """The array that the object's own shape, strides and offset describe."""
    count, spare = divmod(memory.size, dtype.itemsize)
    if spare:
        raise ValueError(f"{memory.size} bytes are not a whole number of {dtype} elements.")
    if facts.get("shape") is None:
        return memory.view(dtype)
    shape, strides = as_integers(facts["shape"], "The object's shape"), facts["strides"]
    (offset,) = as_integers(facts["offset"], "The object's offset")
    strides = None if strides is None else as_integers(strides, "The object's strides")
    if _fits(shape, strides, offset, count):
        steps = strides and tuple(stride * dtype.itemsize for stride in strides)
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return np.ndarray(shape, dtype, memory.data, offset * dtype.itemsize, steps or None)
    stepping = f" with strides {strides} and offset {offset}" if strides or offset else ""
    raise ValueError(f"The shape {shape}{stepping} does not fit {count} {dtype} elements.")


def _check_exact(array: NDArray, labelled: DType) -> None:
    with np.errstate(all="ignore"):
        exact = np.array_equal(array.astype(labelled), array, equal_nan=True)
    if not exact:
        raise ValueError(
            f"The object's dtype is {labelled}, which cannot hold the values of its {array.dtype} "
            "`data`. Correct that field, or give from_js the `dtype` that `data` holds."
        )


def _reshape(array: NDArray, shape: Shape, may_copy: bool) -> NDArray:
    try:
        reshaped = array.reshape(shape)
    except ValueError:
        raise ValueError(
            f"The shape {shape} does not fit {array.size} {array.dtype} elements."
        ) from None
    if not array.size or np.may_share_memory(reshaped, array):
        return reshaped
    if not may_copy:
        raise CopyRequired(f"The strided data must be copied to take the shape {shape}.")
    return counted(reshaped)


def check_picture(picture: Any) -> None:
    """For a `Picture` of bridge/js/pictures/picture.js, before and after it is read."""
    if problem := picture.problem:
        raise ValueError(problem)


def _pixels(picture: Any) -> NDArray:
    check_picture(picture)
    shape = picture.height, picture.width, 4
    pixels = allocate(np.empty, shape, np.dtype(np.uint8), "The picture's shape")
    totals["bytes_copied"] += pixels.nbytes * picture.copyToHeap(native.load().address(pixels))
    if (late_write := picture.lateWrite) is not None:
        late_write.add_done_callback(lambda _, kept=pixels: None)
        pixels = counted(pixels.copy())
    check_picture(picture)
    return pixels


def _read(
    source: Any, facts: dict[str, Any], dtype: DType | None, copy: bool | None
) -> tuple[NDArray, DType | None]:
    """The values as they are stored, and the dtype that they must take."""
    stored, labelled = labels.interpret(facts["carrier"], *facts.get("label", ("", "")), dtype)
    memory = None if copy else _view_of_loan(facts["address"], facts["bytes"])
    if memory is None:
        if copy is not None and not copy and facts["bytes"]:
            raise CopyRequired("The memory is not within a live share, but copy=False was given.")
        memory = allocate(np.empty, (facts["bytes"],), np.dtype(np.uint8), "The buffer's size")
        source.copyTo(native.load().address(counted(memory)))
    array = _arrange(memory, stored, facts)
    if labelled != stored:
        _check_exact(array, labelled)
        dtype = labelled if dtype is None else dtype
    if stored.kind == "b" and array.size and array.view(np.uint8).max() > 1:
        # NumPy's bool must be 0 or 1.
        return array.view(np.uint8), dtype or stored
    return array, np.dtype(facts["declared"]) if dtype is None and "declared" in facts else dtype


def from_source(
    source: Any, shape: Shape | None = None, dtype: DType | None = None, copy: bool | None = None
) -> NDArray:
    """`from_js` for a `Source` of bridge/js/sharing/source.js."""
    facts = json.loads(source.facts)
    if "problem" in facts:
        error, message = _PROBLEMS[facts["problem"]]
        raise error(message.format(**facts))
    may_copy = copy is None or bool(copy)
    if "picture" not in facts:
        array, dtype = _read(source, facts, dtype, copy)
    elif may_copy:
        array = _pixels(source.picture)
    else:
        raise CopyRequired("A picture's pixels must be copied, but copy=False was given.")
    if dtype is not None and dtype != array.dtype:
        if not may_copy:
            raise CopyRequired(f"{array.dtype} must be copied to become {dtype}.")
        array = counted(array.astype(dtype))
    return array if shape is None else _reshape(array, shape, may_copy)


def from_js(
    value: Any,
    *,
    shape: int | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    copy: bool | None = None,
) -> NDArray:
    """An ndarray from JavaScript: a view if the memory is within a live share, else one copy.

    It takes TypedArrays, buffers, tensors, pictures, AudioBuffers, Arrow vectors and nested arrays.
    shape: reshapes the result.
    dtype: says what raw bytes hold, or that a TypedArray carries bool, float16 or complex values.
        Any other dtype converts the values.
    copy: True always copies, and False raises `CopyRequired` rather than copy.
    """
    sources = javascript.module("sharing/source")
    from pyodide.ffi import JsProxy

    if isinstance(value, Share):
        value = value.js
    if not isinstance(value, JsProxy):
        viewing.check_not_on_gpu(value, "from_js's argument")
        raise TypeError(f"{_ACCEPTED}, not a Python {type(value).__name__}.")
    source = sources.examine(value)
    wanted = None if dtype is None else as_shared_dtype(dtype, "`dtype`")
    sizes = None if shape is None else as_integers(shape, "`shape`")
    return from_source(source, sizes, wanted, copy)


def with_own_dtypes(value: Any, raw_dtype: DTypeLike | None = None) -> Any:
    """`value` for `np.asarray`, which would guess a TypedArray's dtype from its values."""
    is_js = javascript.is_proxy(value)
    if is_js and javascript.module("sharing/source").isTyped(value):
        is_raw = hasattr(value, "byteLength") and not hasattr(value, "length")
        return from_js(value, dtype=raw_dtype if is_raw else None)
    is_list = isinstance(value, list | tuple) or (is_js and isinstance(value, Sequence))
    if is_list and len(value) and not isinstance(value[0], int | float | np.generic):
        return [with_own_dtypes(item, raw_dtype) for item in value]
    return value
