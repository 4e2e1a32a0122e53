"""A GPUArray's values as the words that a canvas takes."""

from typing import Any

import numpy as np

from bridge.array import reading
from bridge.array.caching import cached
from bridge.array.gpu_array import GPUArray
from bridge.core.dtypes import FLOAT32, UINT32
from bridge.devices.webgpu.device import row_pitch
from bridge.graph.views import View


def _levels(values: Any) -> Any:
    """From 0 to 255, as bridge/js/pictures/image_data.js rounds them."""
    if values.dtype != np.uint8:
        values = np.rint(np.fmin(np.fmax(values.astype(FLOAT32), 0), 1) * 255)
    return values.astype(UINT32)


@cached
def _words(array: Any) -> Any:
    height, width, channels = (array := np.atleast_3d(array)).shape
    planes = [_levels(array[..., channel]) for channel in range(channels)]
    alpha: Any = 255
    if channels == 4:
        alpha = planes.pop()
        planes = [(plane * alpha + 127) // 255 for plane in planes]
    red, green, blue = planes * 3 if channels == 1 else planes
    rows = GPUArray._of_view(array._graph.allocate(UINT32, (height, row_pitch(width))))[:, :width]
    return np.bitwise_or(red | green << 8 | blue << 16, alpha << 24, out=rows)


def of(array: Any) -> View:
    reading.raise_known_failure(array._view().storage.graph.device)
    return _words(array)._view()  # type: ignore[no-any-return]
