"""An array's place within a GPU buffer."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from bridge.core.dtypes import Array, DType, Shape
from bridge.gpu.queue import Queue, Storage
from bridge.products.plan import dense_strides

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4)}
_MAX_ELEMENTS = 2**31 - 1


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

    @property
    def is_whole(self) -> bool:
        """Whether this is all of its storage, in C order."""
        return self.size * self.dtype.itemsize == self.storage.nbytes and self.is_contiguous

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
        own = [
            step if size != 1 else 0 for size, step in zip(self.shape, self.strides, strict=True)
        ]
        return self.arranged(shape, (*[0] * (len(shape) - len(own)), *own))

    def unbroadcast(self) -> Self:
        sizes = zip(self.shape, self.strides, strict=True)
        return self.arranged(tuple(n if step else min(n, 1) for n, step in sizes), self.strides)

    def as_bits(self) -> Self:
        """Unsigned integers on the same memory. Elements above four bytes become a last axis."""
        words = self.dtype.itemsize // 4
        if words <= 1:
            return self._replace(dtype=_UNSIGNED[self.dtype.itemsize])
        strides = (*(stride * words for stride in self.strides), 1)
        shape = (*self.shape, words)
        return type(self)(self.storage, _UNSIGNED[4], shape, strides, self.offset * words)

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


def check_fits(queue: Queue, dtype: DType, shape: Shape) -> int:
    """The size in bytes."""
    nbytes = int(math.prod(shape)) * dtype.itemsize
    limit = min(queue.gpu.max_bytes, _MAX_ELEMENTS * min(dtype.itemsize, 4))
    if max(shape, default=0) > _MAX_ELEMENTS and nbytes <= limit:
        raise ValueError(f"An axis holds {_MAX_ELEMENTS} elements at most, not those of {shape}.")
    if nbytes > limit:
        raise MemoryError(
            f"A {dtype} array of shape {shape} needs {nbytes} bytes, "
            f"but a buffer on this GPU holds {limit} at most."
        )
    return nbytes


def allocate(queue: Queue, dtype: DType, shape: Shape) -> View:
    """A C-ordered array, which must be written before it is read."""
    return View.dense(Storage(queue, check_fits(queue, dtype, shape)), dtype, shape)


def upload(queue: Queue, dense: Array) -> View:
    """An array that fills one block of memory, at the strides that it has."""
    check_fits(queue, dense.dtype, dense.shape)
    strides = tuple(stride // dense.itemsize for stride in dense.strides)
    return View(queue.upload(dense), dense.dtype, dense.shape, strides)
