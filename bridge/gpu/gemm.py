"""Chooses the shader and its parameters for a float32 product of buffers on the GPU."""

import math
from typing import NamedTuple

from bridge.core.dtypes import Shape
from bridge.gpu.kernels import Dispatch, specialised

# As many as fit the uniform of shaders/gemm.wgsl.
MAX_BATCH_AXES = 12
# Fewer large tiles than this leave much of a GPU idle.
_MIN_LARGE_TILES = 192


class Matrices(NamedTuple):
    """A stack of matrices within a buffer. Strides and offset count elements."""

    shape: Shape
    strides: Shape
    offset: int = 0


def plan_gemm(a: Matrices, b: Matrices, c: Matrices, accumulate: bool = False) -> Dispatch:
    """c = a @ b, or c += a @ b. The stacks share their batch axes, and bind in this order."""
    *batch, m, n = c.shape
    k, count = a.shape[-1], math.prod(batch)
    large = count * -(-m // 128) * -(-n // 128) >= _MIN_LARGE_TILES
    tile_rows, tile_cols = (128 if large and size > 64 else 64 for size in (m, n))
    kernel = specialised(
        "gemm",
        TILE_ROWS=tile_rows,
        TILE_COLS=tile_cols,
        A_ALONG_DEPTH=abs(a.strides[-1]) <= abs(a.strides[-2]),
        B_ALONG_DEPTH=abs(b.strides[-2]) < abs(b.strides[-1]),
    )
    parameters = [m, n, k, count]
    parameters += [a.offset, a.strides[-2], a.strides[-1], len(batch)]
    parameters += [b.offset, b.strides[-1], b.strides[-2], int(accumulate)]
    parameters += [c.offset, c.strides[-2], c.strides[-1], 0]
    for axis in reversed(range(len(batch))):
        parameters += [batch[axis], a.strides[axis], b.strides[axis], c.strides[axis]]
    return Dispatch(kernel, parameters, count * -(-m // tile_rows) * -(-n // tile_cols))
