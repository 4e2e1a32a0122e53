"""Sums, extremes and statistics. The expression that is reduced fuses into the reduction."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from bridge.array import operands
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.ufuncs import as_out, deliver
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation, expression
from bridge.array.graph.expression import Node, cast, compare, operate
from bridge.array.operands import node_of
from bridge.core.dtypes import BOOL, INT32, DType, Shape, accumulator_of
from bridge.products.plan import dense_strides


class _Reduction(NamedTuple):
    array: GPUArray
    axes: Shape
    # The result's shape with the reduced axes kept, and as it was asked for.
    kept: Shape
    shape: Shape
    dtype: DType
    out: GPUArray | None

    @property
    def terms(self) -> int:
        return math.prod(self.array.shape[axis] for axis in self.axes)

    def operand(self, dtype: DType) -> Node:
        return node_of(self.array._queue, self.array, dtype)

    def of(self, ufunc_name: str, node: Node, keepdims: bool = False) -> Node:
        shape = self.kept if keepdims else self.shape
        return evaluation.reduce(self.array._queue, ufunc_name, node, self.axes, shape)

    def mean_of(self, node: Node, divisor: float, keepdims: bool = False) -> Node:
        total = self.of("add", node, keepdims)
        return operate("divide", total, node_of(self.array._queue, divisor, total.dtype))

    def deliver(self, node: Node) -> GPUArray:
        return deliver(self.array._queue, cast(node, self.dtype), self.out)


@functools.lru_cache(maxsize=1024)
def _result_dtype(
    function: Callable[..., Any], dtype: DType, corner: Shape, axis: Any, asked: DType | None
) -> DType:
    """NumPy is asked, so that it also raises for a bad axis or an empty maximum."""
    options = {} if asked is None else {"dtype": asked}
    result: DType = function(np.zeros(corner, dtype), axis=axis, **options).dtype
    return result


def _plan(
    function: Callable[..., Any], a: Any, axis: Any, dtype: Any, out: Any, keepdims: Any
) -> _Reduction:
    if not isinstance(a, GPUArray):
        raise NeedsCpu("its operand is not on the GPU")
    if isinstance(axis, list):
        raise TypeError("'list' object cannot be interpreted as an integer")
    corner = tuple(min(size, 1) for size in a.shape)
    result = _result_dtype(
        function, a.dtype, corner, axis, None if dtype is None else np.dtype(dtype)
    )
    operands.require_computed(result, [a])
    every = axis is None or not a.ndim
    axes = tuple(range(a.ndim)) if every else normalize_axis_tuple(axis, a.ndim)
    kept = tuple(1 if index in axes else size for index, size in enumerate(a.shape))
    shape = kept if keepdims else tuple(n for i, n in enumerate(a.shape) if i not in axes)
    target = as_out(out)
    if target is not None and (target.shape, target.dtype) != (shape, result):
        raise NeedsCpu("out= has another shape or dtype than the result")
    operands.queue_of((a, target))
    return _Reduction(a, axes, kept, shape, result, target)


def _register_fold(ufunc: np.ufunc, combine: str, *functions: Callable[..., Any]) -> None:
    @implements((ufunc, "reduce"))
    def method(
        a: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> GPUArray:
        plan = _plan(ufunc.reduce, a, axis, dtype, out, keepdims)
        return plan.deliver(plan.of(combine, plan.operand(plan.dtype)))

    def with_dtype(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> GPUArray:
        return method(a, axis, dtype, out, keepdims)

    def without_dtype(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> GPUArray:
        return method(a, axis, None, out, keepdims)

    implements(*functions)(with_dtype if combine in ("add", "multiply") else without_dtype)


_register_fold(np.add, "add", np.sum)
_register_fold(np.multiply, "multiply", np.prod)
_register_fold(np.maximum, "maximum", np.max, np.amax)
_register_fold(np.minimum, "minimum", np.min, np.amin)
_register_fold(np.logical_or, "maximum", np.any)
_register_fold(np.logical_and, "minimum", np.all)


def _plan_average(a: Any, axis: Any, dtype: Any, out: Any, keepdims: Any) -> _Reduction:
    if 0 in operands.shape_of(a):
        raise NeedsCpu("the array is empty")
    plan = _plan(np.mean, a, axis, dtype, out, keepdims)
    if plan.dtype.kind != "f":
        raise NeedsCpu(f"it averages in {plan.dtype}")
    return plan


@implements(np.mean)
def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> GPUArray:
    plan = _plan_average(a, axis, dtype, out, keepdims)
    return plan.deliver(plan.mean_of(plan.operand(plan.dtype), float(plan.terms)))


def _register_spread(function: Callable[..., Any], root: bool) -> None:
    @implements(function)
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
    ) -> GPUArray:
        plan = _plan_average(a, axis, dtype, out, keepdims)
        if plan.terms <= ddof:
            raise NeedsCpu("ddof leaves no degrees of freedom")
        wide = accumulator_of(plan.dtype)
        centre = plan.mean_of(plan.operand(wide), float(plan.terms), keepdims=True)
        squares = operate("square", operate("subtract", plan.operand(wide), centre))
        variance = plan.mean_of(squares, float(plan.terms - ddof))
        return plan.deliver(operate("sqrt", variance) if root else variance)


_register_spread(np.var, root=False)
_register_spread(np.std, root=True)


def _register_search(function: Callable[..., Any], extreme: str) -> None:
    @implements(function)
    def search(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> GPUArray:
        """The least index at which the array has its extreme, or a NaN."""
        plan = _plan(function, a, axis, None, out, keepdims)
        operands.require_computed(a.dtype, [a])
        values = plan.operand(INT32 if a.dtype == BOOL else accumulator_of(a.dtype))
        found = compare("equal", values, plan.of(extreme, values, keepdims=True))
        if values.dtype.kind == "f":
            found = operate("logical_or", found, operate("isnan", values, dtype=BOOL))
        along = tuple(size if i in plan.axes else 1 for i, size in enumerate(a.shape))
        index = expression.Counter(INT32, along, dense_strides(along, 1))
        last = node_of(a._queue, max(plan.terms - 1, 0), INT32)
        return plan.deliver(plan.of("minimum", expression.where(found, index, last)))


_register_search(np.argmax, "maximum")
_register_search(np.argmin, "minimum")
