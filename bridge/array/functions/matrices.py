"""Triangles, diagonals and differences."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array.array import Array
from bridge.array.dispatch import ABSENT, NeedsCpu, implements
from bridge.array.functions.creation import counting


def _register_triangle(function: Callable[..., Any], keeps: np.ufunc) -> None:
    @implements(function)
    def triangle(m: Any, k: Any = 0) -> Any:
        if not isinstance(m, Array) or not m.ndim:
            raise NeedsCpu("its array is not on the GPU, or has no axes")
        rows, cols = (counting(m._graph, size) for size in (m.shape * 2)[-2:])
        return np.where(keeps(cols - rows[:, None], k), m, np.zeros((), m.dtype))


_register_triangle(np.triu, np.greater_equal)
_register_triangle(np.tril, np.less_equal)


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    if v.ndim == 2:
        return np.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    side = len(v) + abs(k := operator.index(k))
    result = np.zeros_like(v, shape=(side, side))
    result.reshape(-1)[k if k >= 0 else -k * side :: side + 1][: len(v)] = v
    return result


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = ABSENT, append: Any = ABSENT) -> Any:
    if not isinstance(a, Array) or not a.ndim or n < 0:
        raise NeedsCpu("its arguments are unusual")
    if not n:
        return a
    axis = normalize_axis_index(axis, a.ndim)
    edge, before = (*a.shape[:axis], 1, *a.shape[axis + 1 :]), (slice(None),) * axis
    parts = [x for x in (prepend, a, append) if x is not ABSENT]
    result: Any = a
    if len(parts) > 1:
        result = np.concatenate(
            [x if np.ndim(x) else np.broadcast_to(x, edge) for x in parts], axis
        )
    change = np.not_equal if result.dtype == bool else np.subtract
    for _ in range(n):
        result = change(result[(*before, slice(1, None))], result[(*before, slice(-1))])
    return result
