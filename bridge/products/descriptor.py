"""A product's geometry as the C kernels read it."""

import struct

import numpy as np

from bridge.products.normal_form import Geometry

# The order is that of `Type` in bridge/native/blas/product.h.
ELEMENT_TYPES = tuple(
    map(
        np.dtype,
        ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"],
    )
)
RESULT_TYPES = tuple(map(np.dtype, ["f2", "f4", "f8", "i4", "c8", "c16"]))


def describe(geometry: Geometry) -> bytes:
    """For `described` in bridge/native/blas/product.c."""
    words = [ELEMENT_TYPES.index(dtype) for dtype in geometry.dtypes]
    for group in (geometry.batch, geometry.rows, geometry.cols, geometry.depth):
        words.append(len(group))
        for axis in group:
            words += (axis.size, *axis.strides)
    return struct.pack(f"{len(words)}i", *words)


def fits(geometry: Geometry) -> bool:
    return max(geometry.count, geometry.m, geometry.n, geometry.k) < 2**31
