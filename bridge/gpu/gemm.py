"""Chooses the shader and its parameters for a float32 product of buffers on the GPU."""

import functools
import math

from bridge.gpu.kernels import Dispatch, Kernel, specialised
from bridge.gpu.view import View

# As many as fit the uniform of shaders/gemm.wgsl.
MAX_BATCH_AXES = 12
# Fewer large tiles than this leave much of a GPU idle.
_MIN_LARGE_TILES = 192


@functools.cache
def _kernels(a_along_depth: bool, b_along_depth: bool) -> dict[int, Kernel]:
    layout = {"A_ALONG_DEPTH": a_along_depth, "B_ALONG_DEPTH": b_along_depth}
    kernels = {
        side: specialised("gemm", TILE_ROWS=side, TILE_COLS=side, **layout) for side in (64, 128)
    }
    for kernel in kernels.values():
        kernel.companions = tuple(kernels.values())
    return kernels


def multiply(a: View, b: View, c: View, accumulate: bool = False) -> None:
    """c = a @ b, or c += a @ b, for stacks of matrices that share their batch axes."""
    *batch, m, n = c.shape
    k, count = a.shape[-1], math.prod(batch)
    large = count * -(-m // 128) * -(-n // 128) >= _MIN_LARGE_TILES
    side = 128 if large and min(m, n) > 64 else 64
    kernel = _kernels(
        abs(a.strides[-1]) <= abs(a.strides[-2]), abs(b.strides[-2]) < abs(b.strides[-1])
    )[side]
    parameters = [m, n, k, count]
    parameters += [a.offset, a.strides[-2], a.strides[-1], len(batch)]
    parameters += [b.offset, b.strides[-1], b.strides[-2], int(accumulate)]
    parameters += [c.offset, c.strides[-2], c.strides[-1], 0]
    for axis in reversed(range(len(batch))):
        parameters += [batch[axis], a.strides[axis], b.strides[axis], c.strides[axis]]
    dispatch = Dispatch(kernel, parameters, count * -(-m // side) * -(-n // side))
    c.storage.queue.run(dispatch, (a.storage, b.storage), (c.storage,))
