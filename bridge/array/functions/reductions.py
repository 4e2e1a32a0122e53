"""Sums, extremes and statistics. The expression that is reduced fuses into the reduction."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import ABSENT, NeedsCpu, implements
from bridge.array.functions.ufuncs import as_out, deliver
from bridge.array.operands import node_of
from bridge.core.dtypes import BOOL, FLOAT64, INT32, DType, Shape
from bridge.graph import building, nodes
from bridge.graph.nodes import Value, accumulator_for, cast, compare, operate
from bridge.products.plan import dense_strides


class _Reduction(NamedTuple):
    array: Array
    axes: Shape
    # The result's shape with the reduced axes kept, and as it was asked for.
    kept: Shape
    shape: Shape
    dtype: DType
    out: Array | None
    # Which elements count, if not all.
    mask: Value | None

    @property
    def terms(self) -> int:
        return math.prod(self.array.shape[axis] for axis in self.axes)

    def operand(self, dtype: DType) -> Value:
        return node_of(self.array._graph, self.array, dtype)

    def of(self, ufunc: np.ufunc, node: Value, keepdims: bool = False) -> Value:
        graph, shape = self.array._graph, self.kept if keepdims else self.shape
        if self.mask is not None:
            identity = nodes.scalar(building.identity_of(ufunc, node.dtype))
            node = nodes.where(self.mask, node, identity)
        if ufunc is np.multiply and node.dtype.kind == "f" and self.array.size:
            # Only a running product keeps its parts from overflowing where the whole does not.
            factors: Any = Array._of_node(
                graph, nodes.same(cast(node, accumulator_for(node.dtype)))
            )
            rows = np.moveaxis(factors, sorted(self.axes), range(-len(self.axes), 0))
            totals: Any = np.multiply.accumulate(rows.reshape(*shape, self.terms), -1)
            return nodes.same(totals[..., -1]._view())
        return building.reduce(graph, ufunc, node, self.axes, shape)

    def mean_of(self, node: Value, ddof: float = 0, keepdims: bool = False) -> Value:
        total, graph = self.of(np.add, node, keepdims), self.array._graph
        if total.dtype.kind == "c":
            # As in NumPy, the count promotes it.
            total = cast(total, np.result_type(total.dtype, operands.narrowed(FLOAT64)))
        if self.mask is None:
            return operate(np.divide, total, node_of(graph, self.terms - ddof, total.dtype))
        ones = nodes.spread(node_of(graph, 1, INT32), self.array.shape)
        count = cast(self.of(np.add, ones, keepdims), total.dtype)
        freedom = operate(np.subtract, count, node_of(graph, float(ddof), total.dtype))
        return operate(
            np.divide, total, operate(np.maximum, freedom, node_of(graph, 0, total.dtype))
        )

    def deliver(self, node: Value) -> Array:
        return deliver(self.array._graph, cast(node, self.dtype), self.out)


def _mask_for(a: Array, where: Any) -> Value | None:
    if where is True:
        return None
    (mask,) = operands.as_arrays([where])
    if operands.dtype_of(mask) != BOOL:
        raise NeedsCpu("where= is not a mask")
    if nodes.common_shape([operands.shape_of(mask), a.shape]) != a.shape:
        raise ValueError(f"where= cannot be broadcast to the shape {a.shape}")
    return node_of(operands.graph_of([a, mask]), mask, BOOL)


def _plan(
    function: Callable[..., Any],
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: Any,
    where: Any = True,
    **options: Any,
) -> _Reduction:
    if not isinstance(a, Array):
        raise NeedsCpu("its operand is not on the GPU")
    if dtype is not None:
        options["dtype"] = dtype
    if where is not True:
        options["where"] = np.ones((), bool)
    # NumPy is asked, so that it also raises for a bad axis or an empty maximum.
    corner = np.zeros([min(size, 1) for size in a.shape], a.dtype)
    result = function(corner, axis=axis, **options).dtype
    result = operands.narrowed(result) if dtype is None else result
    operands.require_computed(a._graph, result)
    every = axis is None or not a.ndim
    axes = tuple(range(a.ndim)) if every else normalize_axis_tuple(axis, a.ndim)
    kept = tuple(1 if index in axes else size for index, size in enumerate(a.shape))
    shape = kept if keepdims else tuple(n for i, n in enumerate(a.shape) if i not in axes)
    target = as_out(out)
    if target is not None and (target.shape, target.dtype) != (shape, result):
        raise NeedsCpu("out= has another shape or dtype than the result")
    operands.graph_of((a, target))
    return _Reduction(a, axes, kept, shape, result, target, _mask_for(a, where))


def _register_fold(ufunc: np.ufunc, combine: np.ufunc, *functions: Callable[..., Any]) -> None:
    @implements((ufunc, "reduce"))
    def method(
        a: Any,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = ABSENT,
        where: Any = True,
    ) -> Array:
        if initial is None or (initial is not ABSENT and np.ndim(initial)):
            raise NeedsCpu("initial= is not a number")
        start = (
            {} if initial is ABSENT else {"initial": 0 if isinstance(initial, Array) else initial}
        )
        plan = _plan(ufunc.reduce, a, axis, dtype, out, keepdims, where, **start)
        total = plan.of(combine, plan.operand(plan.dtype))
        if start:
            first = node_of(a._graph, operands.as_operand(initial), plan.dtype)
            total = operate(combine, total, cast(first, total.dtype))
        return plan.deliver(total)

    def with_dtype(a: Any, axis: Any = None, *args: Any, **options: Any) -> Array:
        return method(a, axis, *args, **options)

    def without_dtype(a: Any, axis: Any = None, *args: Any, **options: Any) -> Array:
        return method(a, axis, None, *args, **options)

    implements(*functions)(with_dtype if combine in (np.add, np.multiply) else without_dtype)


_register_fold(np.add, np.add, np.sum)
_register_fold(np.multiply, np.multiply, np.prod)
_register_fold(np.maximum, np.maximum, np.max, np.amax)
_register_fold(np.minimum, np.minimum, np.min, np.amin)
_register_fold(np.logical_or, np.maximum, np.any)
_register_fold(np.logical_and, np.minimum, np.all)


@implements(np.count_nonzero)
def count_nonzero(a: Array, axis: Any = None, *, keepdims: Any = False) -> Any:
    if axis is None and isinstance(np.count_nonzero(()), int):
        operands.leave_to_numpy(a._graph, "before 2.3 it gives a Python int")
    return np.sum(a.astype(BOOL, copy=False), axis, keepdims=keepdims)


def _plan_average(a: Any, *options: Any) -> _Reduction:
    if 0 in operands.shape_of(a):
        raise NeedsCpu("the array is empty")
    plan = _plan(np.mean, a, *options)
    if plan.mask is not None:
        operands.leave_to_numpy(a._graph, "it warns of a mean of nothing")
    if plan.dtype.kind == "c":
        operands.leave_to_numpy(a._graph, "it has its own way to divide")
    if plan.dtype.kind not in "fc":
        raise NeedsCpu(f"it averages in {plan.dtype}")
    return plan


@implements(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Array:
    plan = _plan_average(a, axis, dtype, out, keepdims, where)
    return plan.deliver(plan.mean_of(plan.operand(plan.dtype)))


def _register_spread(function: Callable[..., Any], root: bool) -> None:
    @implements(function)
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
        correction: Any = None,
    ) -> Array:
        if ddof and correction is not None:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        plan, ddof = _plan_average(a, axis, dtype, out, keepdims, where), correction or ddof
        if "c" in (plan.dtype.kind, a.dtype.kind):
            if dtype is not None:
                raise NeedsCpu("it is asked for a dtype beside complex numbers")
            over = {"ddof": ddof, "keepdims": keepdims, "where": where}
            real, imaginary = (np.var(x, axis, **over) for x in (a.real, a.imag))
            whole: Array = (np.sqrt if root else np.positive)(real + imaginary, out=out)
            return whole
        if plan.terms <= ddof:
            raise NeedsCpu("ddof leaves no degrees of freedom")
        wide = accumulator_for(plan.dtype)
        centre = plan.mean_of(plan.operand(wide), keepdims=True)
        variance = plan.mean_of(
            operate(np.square, operate(np.subtract, plan.operand(wide), centre)), ddof
        )
        return plan.deliver(operate(np.sqrt, variance) if root else variance)


_register_spread(np.var, root=False)
_register_spread(np.std, root=True)


def _register_search(function: Callable[..., Any], extreme: np.ufunc) -> None:
    @implements(function)
    def search(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Array:
        """The least index at which the array has its extreme, or a NaN."""
        plan = _plan(function, a, axis, None, out, keepdims)
        operands.require_computed(a._graph, operands.narrowed(a.dtype))
        values = plan.operand(accumulator_for(a.dtype))
        found = compare(np.equal, values, plan.of(extreme, values, keepdims=True))
        if values.dtype.kind in "fc":
            found = operate(np.logical_or, found, operate(np.isnan, values, dtype=BOOL))
        along = tuple(size if i in plan.axes else 1 for i, size in enumerate(a.shape))
        index = nodes.positions(INT32, along, dense_strides(along, 1))
        last = node_of(a._graph, max(plan.terms - 1, 0), INT32)
        return plan.deliver(plan.of(np.minimum, nodes.where(found, index, last)))


_register_search(np.argmax, np.maximum)
_register_search(np.argmin, np.minimum)
