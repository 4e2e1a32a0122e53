"""LU and Cholesky, a few columns at a time. See shaders/routines/elimination.wgsl."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bridge.core.dtypes import FLOAT64, DType
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels.complex_maths import Complex
from bridge.devices.webgpu.kernels.elements import extended, words_of
from bridge.devices.webgpu.routines.assembling import (
    assembled,
    dispatch,
    of_python,
    of_ufuncs,
    steps_of,
)  # fmt: skip
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, constants, shader
from bridge.graph.symbols import power_of_two_above
from bridge.graph.views import View

# The columns of a block. One workgroup does all of a pivoted one, so that is narrower.
_WIDTH, _PIVOTED_WIDTH = 16, 4


def _weight(x: Any) -> Any:
    return (abs(x.re) + abs(x.im) if isinstance(x, Complex) else abs(x)).astype(FLOAT64)


@functools.cache
def _shader(dtype: DType, name: str) -> Shader:
    declared = of_ufuncs(
        dtype, minus=np.subtract, times=np.multiply, over=np.divide, inverse_of=np.reciprocal,
        conjugate=np.conjugate,
    )  # fmt: skip
    declared += [*extended(), *of_python("weight", _weight, [dtype], FLOAT64)]
    declared.append(constants(LEAST_NORMAL=words_of(np.array(np.finfo(dtype).tiny, FLOAT64))[1]))
    declared.append(shader("routines/less_product" + "_float64" * (dtype == FLOAT64)))
    return assembled(declared, ["elimination", f"elimination_{name}"], 0, 2)


def _block(stack: View, rows: tuple[int, int], cols: tuple[int, int]) -> View:
    return stack.along(1, *rows).along(2, *cols)


def _reversed(stack: View, axis: int) -> View:
    strides = tuple(-step if own == axis else step for own, step in enumerate(stack.strides))
    return stack.arranged(stack.shape, strides, (stack.shape[axis] - 1) * stack.strides[axis])


class _Elimination(NamedTuple):
    gpu: Gpu
    pivots: View
    is_pivoted: bool = False
    is_hermitian: bool = False
    is_substituting: bool = False

    def _run(self, name: str, first: int, a: View, b: View, c: View) -> Dispatch:
        (count, rows, width), cols, dtype = a.shape, b.shape[2], a.dtype
        lanes = min(power_of_two_above(rows * width // 2), THREADS)
        threads, terms = {
            "panel": (count * lanes, rows * width * width / lanes),
            "rows": (count * cols * _WIDTH, width),
            "update": (count * rows * cols, width / (1 + self.is_hermitian)),
        }[name]
        seconds = terms * self.gpu.scheduler.seconds_for(2, steps_of(dtype, np.multiply, np.add))
        blocks = {key: (*x.strides, x.offset) for key, x in zip("abc", (a, b, c), strict=True)}
        return dispatch(
            "elimination", _shader(dtype, name), [a.storage, self.pivots.storage], threads, seconds,
            dtype, matrices=count, rows=rows, cols=cols, width=width, lanes=lanes, first=first,
            order=self.pivots.shape[1], is_pivoted=self.is_pivoted, is_hermitian=self.is_hermitian,
            is_substituting=self.is_substituting, zero=0, **blocks,
        )  # fmt: skip

    def passes(self, square: View, right: View | None = None) -> Iterator[Dispatch]:
        """Clears below the diagonal. The later columns follow, or else those of `right`."""
        (_, order, columns), width = square.shape, _PIVOTED_WIDTH if self.is_pivoted else _WIDTH
        for first in range(0, order, width):
            own, below = (first, last := min(first + width, order)), (last, order)
            corner, side = _block(square, own, own), _block(square, below, own)
            if right is None:
                panel = _block(square, (first, order), own) if self.is_pivoted else corner
                yield self._run("panel", first, panel, panel, panel)
            later = square.along(2, last, columns) if right is None else right
            if later.size:
                yield self._run("rows", first, corner, later.along(1, *own), side)
            if later.size and side.size:
                yield self._run("update", first, side, later.along(1, *own), later.along(1, *below))


def lu(gpu: Gpu, given: View, stack: View, pivots: View) -> Iterator[Dispatch]:
    """It works in place, so `given` is `stack`."""
    yield from _Elimination(gpu, pivots, is_pivoted=True).passes(stack)
    _, order, columns = stack.shape
    upward = _reversed(stack, 1)
    square, right = _reversed(upward.along(2, 0, order), 2), upward.along(2, order, columns)
    yield from _Elimination(gpu, pivots, is_substituting=True).passes(square, right)


def cholesky(gpu: Gpu, given: View, stack: View, pivots: View) -> Iterator[Dispatch]:
    return _Elimination(gpu, pivots, is_hermitian=True).passes(stack)
