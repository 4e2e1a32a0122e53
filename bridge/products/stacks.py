"""A product as three stacks of matrices, for backends that do not compute on the heap."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from bridge.core.counters import counted
from bridge.core.dtypes import DType, NDArray
from bridge.products.normal_form import A, B, C, Geometry, Group, Product, size_of


class Stacks(NamedTuple):
    """`out[...] = a @ b`, for shapes (*batch, m, k), (*batch, k, n) and (*batch, m, n)."""

    a: NDArray
    b: NDArray
    out: NDArray
    # Where `out` belongs, if that could not be viewed as a stack.
    destination: NDArray | None

    def deliver(self) -> None:
        if self.destination is not None:
            self.destination[...] = counted(self.out).reshape(self.destination.shape)


def _is_one_axis(group: Group, operand: int) -> bool:
    return all(
        outer.strides[operand] == inner.size * inner.strides[operand]
        for outer, inner in pairwise(group)
    )


def _spread(
    array: NDArray, operand: int, geometry: Geometry, first: Group, second: Group
) -> NDArray:
    axes = (*geometry.batch, *first, *second)
    return as_strided(array, [axis.size for axis in axes], [axis.strides[operand] for axis in axes])


def _stack(
    array: NDArray, operand: int, geometry: Geometry, sides: tuple[Group, Group], flat: bool
) -> NDArray:
    spread = _spread(array, operand, geometry, *sides)
    batch = (geometry.count,) if flat else spread.shape[: len(geometry.batch)]
    stack = spread.reshape(*batch, *map(size_of, sides))
    return stack if _is_viewable(geometry, operand, sides, flat) else counted(stack)


def _is_viewable(geometry: Geometry, operand: int, sides: tuple[Group, Group], flat: bool) -> bool:
    return all(_is_one_axis(group, operand) for group in (*sides, geometry.batch * flat))


def as_stacks(product: Product, flat: bool = False) -> Stacks:
    """With `flat`, the stacks have exactly one batch axis."""
    geometry = product.geometry
    rows, cols, depth = geometry.rows, geometry.cols, geometry.depth
    a = _stack(product.a, A, geometry, (rows, depth), flat)
    b = _stack(product.b, B, geometry, (depth, cols), flat)
    if _is_viewable(geometry, C, (rows, cols), flat):
        return Stacks(a, b, _stack(product.out, C, geometry, (rows, cols), flat), None)
    out = np.empty((*a.shape[:-1], geometry.n), geometry.dtype)
    return Stacks(a, b, out, _spread(product.out, C, geometry, rows, cols))


def snapshot(array: NDArray) -> NDArray:
    """A copy with the same strides, so that it fits the same plan."""
    low, high = byte_bounds(array)
    lowest = np.flip(array, tuple(axis for axis, step in enumerate(array.strides) if step < 0))
    first_bytes = as_strided(lowest, (1,), (array.itemsize,)).view(np.uint8)
    memory = counted(as_strided(first_bytes, (high - low,), (1,)).copy())
    return np.ndarray(array.shape, array.dtype, memory, array.ctypes.data - low, array.strides)


def with_values(product: Product, a: NDArray, b: NDArray) -> tuple[NDArray, NDArray]:
    """Arrays that fit the product's geometry, and hold the values of these two stacks."""
    geometry, copies = product.geometry, (snapshot(product.a), snapshot(product.b))
    for spread, values in (
        (_spread(copies[A], A, geometry, geometry.rows, geometry.depth), a),
        (_spread(copies[B], B, geometry, geometry.depth, geometry.cols), b),
    ):
        spread[...] = values.reshape(spread.shape)
    return copies


def is_dense(array: NDArray) -> bool:
    """Whether the elements fill one block of memory, in any order of the axes."""
    step = array.itemsize
    for stride, size in sorted(zip(array.strides, array.shape, strict=True)):
        if size != 1:
            if stride != step:
                return False
            step *= size
    return True


def c_ordered(array: NDArray, dtype: DType) -> NDArray:
    """`array` itself if it is C-ordered, aligned and of `dtype`, else a counted copy that is."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return counted(array.astype(dtype, order="C"))


def densified(array: NDArray, dtype: DType) -> NDArray:
    """`array` itself if it is dense and of `dtype`, else a counted copy that is."""
    if array.dtype == dtype and is_dense(array):
        return array
    return counted(array.astype(dtype, order="K"))
