"""An array's memory, and its place within that."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bridge.core.dtypes import DType, NDArray, Shape, real_of
from bridge.graph.layouts import spread_over
from bridge.products.plan import dense_strides

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_MAX_ELEMENTS = 2**31 - 1


class Storage:
    """Memory that views share. The device gives it a `buffer` only if a kernel needs one."""

    # bridge/native/graph/graph.h repeats these.
    __slots__ = ("__weakref__", "buffer", "graph", "is_exposed", "nbytes")

    def __init__(self, graph: Any, nbytes: int) -> None:
        self.graph, self.nbytes = graph, nbytes
        self.buffer: Any = None
        # Whether others hold the buffer too, and so may use it at any moment.
        self.is_exposed = False


class View(NamedTuple):
    """Strides and offset count elements."""

    storage: Storage
    dtype: DType
    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def dense(cls, storage: Storage, dtype: DType, shape: Shape) -> Self:
        return cls(storage, dtype, shape, dense_strides(shape, 1))

    @classmethod
    def lying_like(cls, storage: Storage, dense: NDArray) -> Self:
        strides = tuple(stride // dense.itemsize for stride in dense.strides)
        return cls(storage, dense.dtype, dense.shape, strides)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        step = 1
        for size, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if size != 1 and stride != step:
                return not self.size
            step *= size
        return True

    def arranged(self, shape: Shape, strides: Shape, shift: int = 0) -> Self:
        return type(self)(self.storage, self.dtype, shape, strides, self.offset + shift)

    def transposed(self) -> Self:
        """With the last two axes swapped."""
        shape, strides = self.shape, self.strides
        return self.arranged(shape[:-2] + shape[:-3:-1], strides[:-2] + strides[:-3:-1])

    def permuted(self, axes: Sequence[int]) -> Self:
        shape, strides = (tuple(x[axis] for axis in axes) for x in (self.shape, self.strides))
        return self.arranged(shape, strides)

    def reversed(self) -> Self:
        """With all its axes in the opposite order."""
        return self.arranged(self.shape[::-1], self.strides[::-1])

    def along(self, axis: int, start: int, stop: int) -> Self:
        shape = (*self.shape[:axis], stop - start, *self.shape[axis + 1 :])
        return self.arranged(shape, self.strides, start * self.strides[axis])

    def broadcast_to(self, shape: Shape) -> Self:
        if shape == self.shape:
            return self
        return self.arranged(shape, spread_over(shape, self.shape, self.strides))

    def unbroadcast(self) -> Self:
        sizes = zip(self.shape, self.strides, strict=True)
        return self.arranged(tuple(n if step else min(n, 1) for n, step in sizes), self.strides)

    def part(self, index: int) -> Self:
        """The real parts of complex numbers, or for 1 the imaginary ones."""
        strides = tuple(2 * stride for stride in self.strides)
        return type(self)(
            self.storage, real_of(self.dtype), self.shape, strides, 2 * self.offset + index
        )

    def as_bits(self) -> Self:
        """Unsigned integers on the same memory. Elements above eight bytes become a last axis."""
        count = self.dtype.itemsize // 8
        if count <= 1:
            return self._replace(dtype=_UNSIGNED[self.dtype.itemsize])
        strides = (*(stride * count for stride in self.strides), 1)
        shape = (*self.shape, count)
        return type(self)(self.storage, _UNSIGNED[8], shape, strides, self.offset * count)

    def reshaped(self, shape: Shape) -> Self | None:
        """The same elements in C order, or None if no strides can describe that."""
        if self.is_contiguous:
            return self.arranged(shape, dense_strides(shape, 1))
        old = [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] != 1]
        strides, left, step = [], 1, 1
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, step = old.pop()
            while left % size:
                outer, stride = old.pop()
                if stride != left * step:
                    return None
                left *= outer
            strides.append(step)
            left, step = left // size, step * size
        return self.arranged(shape, tuple(reversed(strides)))


def check_fits(max_bytes: int, dtype: DType, shape: Shape) -> int:
    """The size in bytes."""
    nbytes = math.prod(shape) * dtype.itemsize
    limit = min(max_bytes, _MAX_ELEMENTS * min(dtype.itemsize, 4))
    if nbytes > limit:
        raise MemoryError(
            f"A {dtype} array of shape {shape} needs {nbytes} bytes, "
            f"but a buffer on this device holds {limit} at most."
        )
    if not nbytes and max(shape) > _MAX_ELEMENTS:
        raise ValueError(f"An axis holds {_MAX_ELEMENTS} elements at most, not those of {shape}.")
    return nbytes
