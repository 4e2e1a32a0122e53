"""The ways to make a GPUArray: from the heap, from a picture, and from a GPUBuffer."""

import math
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import movers
from bridge.array.gpu_array import GPUArray
from bridge.buffers.from_js import check_picture, with_own_dtypes
from bridge.core import javascript
from bridge.core.arguments import as_shape
from bridge.core.waiting import block_on, require_blocking
from bridge.devices.webgpu import gpus, startup
from bridge.devices.webgpu.device import GpuDevice
from bridge.graph import building
from bridge.graph.views import View, check_fits


def current_gpu() -> GpuDevice:
    """The GPU in use, which is started here if need be."""
    if gpus.needs_start():
        require_blocking("The GPU must start first", "Run `await bridge.ready()`.")
        block_on(startup.start())
    return gpus.require()


def gpu_device() -> Any:
    """The GPUDevice that new GPUArrays are on, which is started here if need be."""
    return current_gpu().js.device


def _of_picture(picture: Any) -> GPUArray:
    check_picture(picture)
    words = current_gpu().upload_picture(picture)
    check_picture(picture)
    storage = building.contiguous(words).storage
    return GPUArray._of_view(View.dense(storage, np.dtype(np.uint8), (*words.shape, 4)))


def to_gpu(array: Any, *, dtype: Any = None) -> GPUArray:
    """Copy an array to the GPU, converted to `dtype` if that is given. Nothing is narrowed unasked.

    A GPUArray that is on the device in use, and has the dtype, is returned as it is. A VideoFrame,
    ImageBitmap, canvas, image or video gives height × width × 4 uint8.
    """
    if javascript.is_proxy(array) and (
        picture := javascript.module("pictures/picture").pictureOf(array)
    ):
        array = _of_picture(picture)
    if isinstance(array, GPUArray):
        if array._graph is current_gpu().graph:
            kind = operands.narrowed(array.dtype) if dtype is None else dtype
            return array if kind is array.dtype else array.astype(kind, copy=False)
        array = array.numpy()
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("A GPUArray has no mask. Send array.filled() instead.")
    array = with_own_dtypes(array, dtype)
    host = np.asarray(array) if hasattr(array, "dtype") else np.asarray(array, dtype)
    operands.storable(host.dtype)
    kind = operands.storable(operands.narrowed(host.dtype) if dtype is None else dtype)
    graph = current_gpu().graph
    check_fits(graph.device.max_bytes, kind, host.shape)
    return GPUArray._of_view(building.contiguous(operands.send(graph, host, kind)))


def from_gpu_buffer(buffer: Any, shape: Any, dtype: Any) -> GPUArray:
    """An array on a GPUBuffer's own memory, in C order from its start.

    The buffer is borrowed, and never destroyed. It needs the usages STORAGE and COPY_SRC, and
    must belong to the device in use.
    """
    return on_buffer(buffer, shape, dtype, from_library=False)


def on_buffer(buffer: Any, shape: Any, dtype: Any, from_library: bool) -> GPUArray:
    """`from_library` says that its values may stem from work of ours, which may have failed."""
    kind, sizes = operands.storable(dtype), as_shape(shape)
    if not np.dtype(dtype).isnative:
        raise TypeError(f"A GPUBuffer holds little-endian values, not {np.dtype(dtype)}.")
    needed = float(math.prod(sizes) * kind.itemsize)
    javascript.checked(javascript.module("gpu/slots").whyUnfit(buffer, needed))
    gpu = current_gpu()
    nbytes, storage = check_fits(gpu.max_bytes, kind, sizes), gpu.borrow(buffer, from_library)
    if nbytes > storage.nbytes:
        raise ValueError(f"That buffer's array has {storage.nbytes} bytes, not {nbytes}.")
    return GPUArray._of_view(View.dense(storage, kind, sizes))


movers["gpu"] = to_gpu
