"""`draw`: an array as a picture on a canvas."""

from typing import Any

import numpy as np

from bridge.buffers import viewing
from bridge.buffers.from_js import with_own_dtypes
from bridge.buffers.share import share
from bridge.core import javascript
from bridge.core.counters import counted

# Beyond these, a browser's canvas silently stays blank.
_MAX_SIDE, _MAX_PIXELS = 2**15 - 1, 2**28


def _check(array: Any) -> None:
    shape, dtype = array.shape, array.dtype
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise ValueError(
            f"A picture is height × width, with 1, 3 or 4 channels last, but the shape is {shape}."
        )
    if max(shape) > _MAX_SIDE or shape[0] * shape[1] > _MAX_PIXELS:
        raise ValueError(
            f"A canvas has at most {_MAX_SIDE} pixels a side and {_MAX_PIXELS} in all, but the "
            f"shape is {shape}."
        )
    if dtype.char not in "B?efd":
        raise TypeError(
            f"A picture is uint8, bool or floats from 0 to 1, not {dtype}. Use astype()."
        )


def draw(array: Any, canvas: Any) -> None:
    """Show an ndarray or a GPUArray on a canvas, which takes its size. This never waits.

    array: height × width, with 1, 3 or 4 channels last, as uint8, bool or floats from 0 to 1.
    canvas: a page's or an OffscreenCanvas, fresh or with a 2D context.
    """
    canvases = javascript.module("pictures/canvas")
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("A picture has no mask. Draw array.filled() instead.")
    if not viewing.is_on_gpu(array):
        array = np.asarray(with_own_dtypes(array))
    _check(array)
    height, width, *_ = array.shape
    if viewing.is_on_gpu(array):
        # A program that never starts a GPU is spared this import.
        from bridge.pictures import gpu_pixels

        pixels = gpu_pixels.of(array)
        pen = javascript.checked(canvases.penFor(canvas, width, height))
        pixels.storage.graph.device.draw(pixels, pen)
        return
    if array.dtype.char == "e" or viewing.why_not_viewable(array, strided=True):
        array = counted(array.astype(np.float32))
    with share(array, strided=True) as lent:
        canvases.put(javascript.checked(canvases.penFor(canvas, width, height)), lent.js)
