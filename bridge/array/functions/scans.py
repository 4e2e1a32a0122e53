"""Running totals, and the positions of what is not zero."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.ufuncs import as_out, deliver
from bridge.core.dtypes import BOOL, INT32, UINT32
from bridge.core.waiting import require_blocking
from bridge.graph import building, nodes
from bridge.graph.nodes import accumulator_for
from bridge.graph.operations import Kind


def _register_accumulate(ufunc: np.ufunc) -> None:
    @implements((ufunc, "accumulate"))
    def accumulate(a: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Array:
        if not isinstance(a, Array):
            raise NeedsCpu("its operand is not on the GPU")
        # NumPy is asked, so that it also raises for a bad axis.
        kind = ufunc.accumulate(np.zeros((1,) * a.ndim, a.dtype), axis, dtype).dtype
        kind, target = operands.narrowed(kind) if dtype is None else kind, as_out(out)
        operands.require_computed(a._graph, kind)
        if target is not None and (target.shape, target.dtype) != (a.shape, kind):
            raise NeedsCpu("out= has another shape or dtype than the result")
        graph = operands.graph_of([a, target])
        words = nodes.cast(operands.node_of(graph, a, kind), accumulator_for(kind))
        combine = np.maximum if (ufunc, kind) == (np.add, BOOL) else ufunc
        place = normalize_axis_index(np.ravel(axis or 0)[0], a.ndim)
        source = building.contiguous(building.materialise(graph, words))
        totals = building.routine(Kind.SCAN, source, source.dtype, (combine, place))
        return deliver(graph, nodes.cast(totals, kind), target)


for _ufunc in (np.add, np.multiply, np.maximum, np.minimum):
    _register_accumulate(_ufunc)


def running(ufunc: np.ufunc, x: Any, axis: Any, dtype: Any, include_initial: Any) -> Any:
    """As the array API has it."""
    x = np.atleast_1d(x)
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension axis is required.")
    totals = ufunc.accumulate(x, axis := normalize_axis_index(axis or 0, x.ndim), dtype)
    if not include_initial:
        return totals
    first = np.full_like(totals, ufunc.identity, shape=(*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    return np.concatenate([first, totals], axis)


def _register_running(ufunc: np.ufunc, function: Callable[..., Any], standard_name: str) -> None:
    @implements(function)
    def classic(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        source = np.ravel(a) if axis is None else np.atleast_1d(a)
        return ufunc.accumulate(source, axis or 0, dtype, out)

    def standard(
        x: Any, /, *, axis: Any = None, dtype: Any = None, include_initial: Any = False
    ) -> Any:
        return running(ufunc, x, axis, dtype, include_initial)

    if hasattr(np, standard_name):  # from NumPy 2.1
        implements(getattr(np, standard_name))(standard)


_register_running(np.add, np.cumsum, "cumulative_sum")
_register_running(np.multiply, np.cumprod, "cumulative_prod")


@implements(np.flatnonzero)
def flatnonzero(a: Array) -> Array:
    require_blocking(
        "A mask's count must be read", "Use np.where(mask, x, y), whose shape is known."
    )
    mask = a.astype(BOOL, copy=False).ravel()
    counts: Any = np.cumsum(mask)
    found = a._graph.allocate(INT32, (counts[-1].item() if a.size else 0,))
    if found.size:
        places = nodes.positions(INT32, mask.shape, (1,))
        before_the_first = found.arranged(mask.shape, (0,), -1)
        building.scatter(before_the_first, places, counts.view(UINT32)._view(), mask._view())
    return Array._of_view(found)


@implements(np.nonzero)
def nonzero(a: Array) -> tuple[Any, ...]:
    if not a.ndim:
        raise NeedsCpu("the array has no axes")
    places = flatnonzero(a)
    steps = [max(math.prod(a.shape[axis + 1 :]), 1) for axis in range(a.ndim)]
    return tuple(places // step % max(size, 1) for step, size in zip(steps, a.shape, strict=True))


@implements(np.argwhere)
def argwhere(a: Array) -> Any:
    return np.stack(nonzero(a), 1)
