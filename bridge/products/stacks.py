"""A product as three stacks of matrices, for backends that do not compute on the heap."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bridge.core.counters import counted
from bridge.core.dtypes import Array, DType
from bridge.products.normal_form import A, B, C, Geometry, Group, Product, size_of


class Stacks(NamedTuple):
    """`out[...] = a @ b`, for shapes (*batch, m, k), (*batch, k, n) and (*batch, m, n)."""

    a: Array
    b: Array
    out: Array
    # Where `out` belongs, if that could not be viewed as a stack.
    destination: Array | None

    def deliver(self) -> None:
        if self.destination is not None:
            self.destination[...] = counted(self.out).reshape(self.destination.shape)


def _is_one_axis(group: Group, operand: int) -> bool:
    return all(
        outer.strides[operand] == inner.size * inner.strides[operand]
        for outer, inner in pairwise(group)
    )


def _spread(array: Array, operand: int, geometry: Geometry, first: Group, second: Group) -> Array:
    axes = (*geometry.batch, *first, *second)
    return as_strided(array, [axis.size for axis in axes], [axis.strides[operand] for axis in axes])


def _stack(array: Array, operand: int, geometry: Geometry, first: Group, second: Group) -> Array:
    spread = _spread(array, operand, geometry, first, second)
    stack = spread.reshape(*spread.shape[: len(geometry.batch)], size_of(first), size_of(second))
    viewed = _is_one_axis(first, operand) and _is_one_axis(second, operand)
    return stack if viewed else counted(stack)


def as_stacks(product: Product) -> Stacks:
    geometry = product.geometry
    rows, cols, depth = geometry.rows, geometry.cols, geometry.depth
    a = _stack(product.a, A, geometry, rows, depth)
    b = _stack(product.b, B, geometry, depth, cols)
    if _is_one_axis(rows, C) and _is_one_axis(cols, C):
        return Stacks(a, b, _stack(product.out, C, geometry, rows, cols), None)
    out = np.empty((*a.shape[:-1], geometry.n), geometry.dtype)
    return Stacks(a, b, out, _spread(product.out, C, geometry, rows, cols))


def is_dense(array: Array) -> bool:
    """Whether the elements fill one block of memory, in any order of the axes."""
    step = array.itemsize
    for stride, size in sorted(zip(array.strides, array.shape, strict=True)):
        if size != 1:
            if stride != step:
                return False
            step *= size
    return True


def c_ordered(array: Array, dtype: DType) -> Array:
    """`array` itself if it is C-ordered, aligned and of `dtype`, else a counted copy that is."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return counted(array.astype(dtype, order="C"))


def densified(array: Array, dtype: DType) -> Array:
    """`array` itself if it is dense and of `dtype`, else a counted copy that is."""
    if array.dtype == dtype and is_dense(array):
        return array
    return counted(array.astype(dtype, order="K"))
