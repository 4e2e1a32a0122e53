"""The two ways to make a GPUArray: from the heap, and from a GPUBuffer."""

import math
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation, recorder
from bridge.buffers.from_js import with_own_dtypes
from bridge.core import javascript
from bridge.core.arguments import as_shape
from bridge.core.waiting import block_on, require_blocking
from bridge.gpu import device, startup
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.view import View, check_fits


def current_queue() -> Queue:
    """That of the GPU in use, which is started here if need be."""
    if device.needs_start():
        require_blocking("The GPU must start first", "Run `await bridge.ready()`.")
        block_on(startup.start())
    return device.require().resident


def borrow(queue: Queue, buffer: Any, from_library: bool = False) -> Storage:
    recorder.refuse("it shares a buffer with JavaScript")
    return queue.borrow(buffer, from_library)


def to_gpu(array: Any, *, dtype: Any = None) -> GPUArray:
    """Copy an array to the GPU, converted to `dtype` if that is given. Nothing is narrowed unasked.

    A GPUArray that is on the device in use, and has the dtype, is returned as it is.
    """
    if isinstance(array, GPUArray):
        if array._queue is current_queue():
            kind = operands.narrowed(array.dtype) if dtype is None else dtype
            return array if kind is array.dtype else array.astype(kind, copy=False)
        array = array.numpy()
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("A GPUArray has no mask. Send array.filled() instead.")
    array = with_own_dtypes(array, dtype)
    host = np.asarray(array) if hasattr(array, "dtype") else np.asarray(array, dtype)
    operands.storable(host.dtype)
    kind = operands.storable(operands.narrowed(host.dtype) if dtype is None else dtype)
    queue = current_queue()
    check_fits(queue, kind, host.shape)
    return GPUArray._of_view(evaluation.contiguous(operands.send(queue, host, kind)))


def from_gpu_buffer(buffer: Any, shape: Any, dtype: Any) -> GPUArray:
    """An array on a GPUBuffer's own memory, in C order from its start.

    The buffer is borrowed, and never destroyed. It needs the usages STORAGE and COPY_SRC, and
    must belong to the device in use.
    """
    kind, sizes = operands.storable(dtype), as_shape(shape)
    if not np.dtype(dtype).isnative:
        raise TypeError(f"A GPUBuffer holds little-endian values, not {np.dtype(dtype)}.")
    problem = javascript.module("gpu/slots").whyUnfit(
        buffer, float(math.prod(sizes) * kind.itemsize)
    )
    if problem:
        name, message = problem.split(":", 1)
        raise (TypeError if name == "TypeError" else ValueError)(message)
    queue = current_queue()
    nbytes = check_fits(queue, kind, sizes)
    storage = borrow(queue, buffer)
    if nbytes > storage.nbytes:
        raise ValueError(f"That buffer's array has {storage.nbytes} bytes, not {nbytes}.")
    return GPUArray._of_view(View.dense(storage, kind, sizes))
