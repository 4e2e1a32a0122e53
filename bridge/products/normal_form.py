"""The one form that backends see.

    C[batch, rows, cols] = Σ A[batch, rows, depth] · B[batch, depth, cols]

Each of the four indices is a group of strided axes, so no layout needs a copy to be described.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from bridge.core.dtypes import DType, NDArray

A, B, C = range(3)

# Bytes between neighbours along each label of an array. A label that it lacks is broadcast.
Strides = Mapping[int, int]


class Axis(NamedTuple):
    size: int
    strides: tuple[int, int, int]


Group = tuple[Axis, ...]


def merge_axes(axes: list[Axis]) -> Group:
    """Join each axis with the next where all three arrays step through both evenly."""
    merged: list[Axis] = []
    for axis in axes:
        if merged and merged[-1].strides == tuple(axis.size * step for step in axis.strides):
            merged[-1] = Axis(merged[-1].size * axis.size, axis.strides)
        else:
            merged.append(axis)
    return tuple(merged)


def _in_memory_order(axes: list[Axis], *operands: int) -> Group:
    axes.sort(key=lambda axis: [-abs(axis.strides[operand]) for operand in operands])
    return merge_axes(axes)


def size_of(group: Group) -> int:
    return math.prod(axis.size for axis in group)


class Geometry:
    """A product's dtypes, sizes and strides: everything but the data."""

    def __init__(
        self,
        dtypes: tuple[DType, DType, DType],
        strides: tuple[Strides, Strides, Strides],
        sizes: Mapping[int, int],
    ) -> None:
        a, b, c = strides
        batch, rows, cols, depth = [], [], [], []
        for label in dict.fromkeys([*c, *a, *b]):
            axis = Axis(sizes[label], (a.get(label, 0), b.get(label, 0), c.get(label, 0)))
            if axis.size == 1:
                continue
            # An axis along which one operand stands still is folded into the other's rows.
            if label not in c:
                depth.append(axis)
            elif not axis.strides[B] and (axis.strides[A] or label in a):
                rows.append(axis)
            elif not axis.strides[A]:
                cols.append(axis)
            else:
                batch.append(axis)
        self.dtypes = dtypes
        self.dtype = dtypes[C]
        self.batch = _in_memory_order(batch, C)
        self.rows = _in_memory_order(rows, C)
        self.cols = _in_memory_order(cols, C)
        self.m, self.n = size_of(self.rows), size_of(self.cols)
        self.depth = _in_memory_order(depth, *((A, B) if self.m >= self.n else (B, A)))
        self.count, self.k = size_of(self.batch), size_of(self.depth)
        self.flops = 2.0 * self.count * self.m * self.n * self.k
        # What each backend has worked out about this geometry, by backend name.
        self.prepared: dict[str, Any] = {}

    @property
    def elements(self) -> tuple[int, int, int]:
        """How many elements A, B and C hold."""
        count, m, n, k = self.count, self.m, self.n, self.k
        return count * m * k, count * k * n, count * m * n


class Product(NamedTuple):
    """A geometry, and the arrays at whose first elements its strides start."""

    geometry: Geometry
    a: NDArray
    b: NDArray
    out: NDArray
