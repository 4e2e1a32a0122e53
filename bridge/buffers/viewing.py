"""How an array's memory looks to JavaScript."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.protocols import DeviceArray

GPU_ADVICE = (
    "JavaScript cannot view GPU memory. Use an ndarray, such as `x.numpy()` or `await x.read()`; "
    "for WebGPU code, use `x.buffer`, bridge.wgsl_kernel or js_kernel's device='gpu'."
)


def is_on_gpu(value: Any) -> bool:
    return isinstance(value, DeviceArray) and not value._on_heap


def check_not_on_gpu(value: Any, what: str) -> None:
    if is_on_gpu(value):
        raise TypeError(f"{what} is a GPUArray. {GPU_ADVICE}")


def check_dtype(dtype: DType, what: str = "The array") -> None:
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise TypeError(
            f"{what} is not supported: JavaScript has no array for the dtype {dtype}. It takes "
            "bool, integers, float16, float32, float64, complex64 and complex128."
        )


def as_array(exporter: Any, what: str = "What is shared") -> NDArray:
    """A plain array on the exporter's own memory. While it lives, the exporter cannot resize."""
    if type(exporter) is np.ndarray:
        return exporter
    if isinstance(exporter, np.ndarray | DeviceArray) and not is_on_gpu(exporter):
        return np.asarray(exporter)
    if isinstance(exporter, np.generic):
        return np.broadcast_to(exporter, ())
    try:
        memory = memoryview(exporter)
    except TypeError:
        check_not_on_gpu(exporter, what)
        raise TypeError(
            f"{what} must be an array, but this {type(exporter).__name__} has no buffer."
        ) from None
    return np.asarray(memory)


def why_not_viewable(array: NDArray, strided: bool) -> str | None:
    """Why a TypedArray cannot show this memory as it is."""
    if not array.dtype.isnative:
        return "it is big-endian"
    flags = array.flags
    if not flags.aligned:
        return "it is misaligned"
    if flags.c_contiguous:
        return None
    if not strided:
        return "it is not C-contiguous"
    steps = zip(array.strides, array.shape, strict=True)
    if any(stride % array.itemsize for stride, size in steps if size > 1):
        return "its strides are not whole elements"
    return None


class Description(NamedTuple):
    # The bytes from the lowest element to the first, and to the end of the highest.
    lead: int
    span: int
    # As the constructor in bridge/js/sharing/view.js reads it.
    json: str


@functools.lru_cache(maxsize=256)
def describe(dtype: DType, shape: Shape, strides: Shape | None, readonly: bool) -> Description:
    """`strides` counts bytes, and None means C order."""
    steps, step = [], 1
    for size in reversed(shape):
        steps.append(step)
        step *= size
    steps.reverse()
    if strides is not None:
        steps = [stride // dtype.itemsize for stride in strides]
    reaches = (
        [] if 0 in shape else [step * (size - 1) for step, size in zip(steps, shape, strict=True)]
    )
    offset = -sum(reach for reach in reaches if reach < 0)
    span = 0 if 0 in shape else (1 + sum(map(abs, reaches))) * dtype.itemsize
    fields = [dtype.name, shape, steps, offset, span, readonly]
    return Description(offset * dtype.itemsize, span, json.dumps(fields))
