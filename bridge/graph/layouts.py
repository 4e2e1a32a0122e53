"""Arithmetic on strides."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bridge.core.dtypes import NDArray, Shape
from bridge.products.plan import dense_strides

# An axis's size, and its stride in each of some arrays.
Axis = tuple[int, Shape]


def spread_over(shape: Shape, own_shape: Shape, own_strides: Shape) -> Shape:
    """Strides for each axis of `shape`, with 0 wherever they make no difference."""
    own = [step if size != 1 else 0 for size, step in zip(own_shape, own_strides, strict=True)]
    return (*[0] * (len(shape) - len(own)), *own)


def in_order(shape: Shape) -> Shape:
    return spread_over(shape, shape, dense_strides(shape, 1))


def corner_of(shape: Shape, strides: Shape) -> NDArray:
    """An ndarray to ask NumPy about memory order. Its elements must not be read."""
    return as_strided(np.zeros(1, np.uint8), [min(size, 2) for size in shape], strides)


def axes_by_stride(array: NDArray) -> Shape:
    axes = range(array.ndim)
    return tuple(
        axes if array.flags.c_contiguous else sorted(axes, key=lambda x: -array.strides[x])
    )


def _falls(strides: Shape) -> bool:
    moving = [abs(stride) for stride in strides if stride]
    return all(outer >= inner for outer, inner in itertools.pairwise(moving))


def order_kept(shape: Shape, operands: Sequence[Shape]) -> Shape:
    """The axes of a ufunc's result, outermost first, for operands with these strides."""
    if len(shape) < 2 or all(map(_falls, operands)):
        return tuple(range(len(shape)))
    corners: list[NDArray | None] = [corner_of(shape, strides) for strides in operands]
    return axes_by_stride(np.nditer([*corners, None], ["zerosize_ok"]).operands[-1])


def merged_axes(shape: Shape, arrays: Sequence[Shape], chosen: Iterable[int]) -> list[Axis]:
    """Innermost first, with neighbours joined where all arrays step through both evenly."""
    merged: list[Axis] = []
    for axis in reversed(list(chosen)):
        if shape[axis] == 1:
            continue
        steps = tuple([strides[axis] for strides in arrays])
        if merged and steps == tuple([merged[-1][0] * step for step in merged[-1][1]]):
            merged[-1] = merged[-1][0] * shape[axis], merged[-1][1]
        else:
            merged.append((shape[axis], steps))
    return merged or [(1, (0,) * len(arrays))]


def memory_order(shape: Shape, strides: Shape, size: int) -> list[int] | None:
    """The axes that move, outermost first, if together they visit `size` neighbours once each."""
    axes = sorted((x for x in range(len(shape)) if strides[x]), key=lambda x: -strides[x])
    sizes = tuple(shape[axis] for axis in axes)
    is_dense = tuple(strides[axis] for axis in axes) == dense_strides(sizes, 1)
    return axes if is_dense and math.prod(sizes) == size else None


def seen_through(
    shape: Shape, arrays: Sequence[Shape], view_shape: Shape, view_strides: Shape, offset: int
) -> list[tuple[Shape, int]] | None:
    """For a C-ordered result of `shape` that was made from `arrays`, and a view of that result:
    the strides and offset at which the view's elements lie in each array, if strides can say."""
    if view_shape == shape and view_strides == in_order(shape):
        return [(strides, 0) for strides in arrays]
    axes = merged_axes(shape, arrays, range(len(shape)))

    def digits(distance: int) -> list[int]:
        found, rest = [], abs(distance)
        for size, _ in axes[:-1]:
            rest, digit = divmod(rest, size)
            found.append(digit)
        return [digit if distance > 0 else -digit for digit in (*found, rest)]

    start, moves = digits(offset), [digits(stride) for stride in view_strides]
    for place, (size, _) in enumerate(axes):
        reach = [move[place] * (n - 1) for move, n in zip(moves, view_shape, strict=True)]
        first, last = (start[place] + sum(pick(x, 0) for x in reach) for pick in (min, max))
        if first < 0 or last >= size:
            return None

    def distance_in(array: int, move: list[int]) -> int:
        return sum(digit * steps[array] for digit, (_, steps) in zip(move, axes, strict=True))

    return [
        (tuple(distance_in(array, move) for move in moves), distance_in(array, start))
        for array in range(len(arrays))
    ]
