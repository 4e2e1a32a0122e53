"""Norms, and the functions that are made of products."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import beside, counting
from bridge.core.dtypes import FLOAT64


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.multiply(np.ravel(a)[:, None], np.ravel(b))


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = beside(a, b)
    if not (a.ndim and b.ndim):
        return a * b
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    if not all(x._view().is_contiguous for x in (a, b)):
        operands.leave_to_numpy(a._graph, "it has its own order for the result")
    spread = a.reshape([n for size in left for n in (size, 1)]) * b.reshape(
        [n for size in right for n in (1, size)]
    )
    return spread.reshape(list(map(operator.mul, left, right)))


@implements(np.cross)
def cross(
    a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None
) -> Any:
    a, b = beside(a, b)
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else [axis] * 3
    if (
        not (a.ndim and b.ndim)
        or (a := np.moveaxis(a, axisa, -1)).shape[-1] != 3
        or (b := np.moveaxis(b, axisb, -1)).shape[-1] != 3
    ):
        raise NeedsCpu("its vectors do not have three elements")
    parts = [a[..., i - 2] * b[..., i - 1] - a[..., i - 1] * b[..., i - 2] for i in range(3)]
    return np.moveaxis(np.stack(parts, -1), -1, axisc)


@implements(np.trace)
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype)


def _pair(a: Any, b: Any, least_ranks: tuple[int, int]) -> list[Any]:
    """What NumPy would refuse is left to it."""
    pair: list[Any] = operands.as_arrays([a, b])
    if any(x.ndim < rank for x, rank in zip(pair, least_ranks, strict=True)):
        raise NeedsCpu("an operand has too few axes")
    return pair


@implements((np.vecdot, "__call__"), np.linalg.vecdot)
def vecdot(a: Any, b: Any, /, *, axis: Any = -1) -> Any:
    a, b = (np.moveaxis(x, axis, -1) for x in _pair(a, b, (1, 1)))
    return np.matmul(a.conj()[..., None, :], b[..., None])[..., 0, 0][()]


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    a, b = _pair(a, b, (0, 0))
    return np.dot(np.ravel(a.conj()), np.ravel(b))


def matvec(a: Any, b: Any, /) -> Any:
    a, b = _pair(a, b, (2, 1))
    return np.matmul(a, b[..., None])[..., 0]


def vecmat(a: Any, b: Any, /) -> Any:
    a, b = _pair(a, b, (1, 2))
    return np.matmul(a.conj()[..., None, :], b)[..., 0, :]


if hasattr(np, "matvec"):  # from NumPy 2.2
    implements((np.matvec, "__call__"))(matvec)
    implements((np.vecmat, "__call__"))(vecmat)


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    if not isinstance(a, Array) or a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise NeedsCpu("its operand is not a square matrix")
    if (n := operator.index(n)) < 0:
        a, n = np.linalg.inv(a), -n
    if not n:
        places = counting(a._graph, a.shape[-1])
        return np.broadcast_to(places[:, None] == places, a.shape).astype(a.dtype)
    squares: list[Any] = [a]
    for _ in range(n.bit_length() - 1):
        squares.append(squares[-1] @ squares[-1])
    return functools.reduce(np.matmul, [x for bit, x in enumerate(squares) if n >> bit & 1])


def _linalg_outer(a: Any, b: Any, /) -> Any:
    if np.ndim(a) != 1 or np.ndim(b) != 1:
        raise ValueError("Input arrays must be one-dimensional.")
    return outer(a, b)


_ALIASES: dict[Any, Callable[..., Any]] = {
    np.linalg.matmul: lambda a, b, /: np.matmul(a, b),
    np.linalg.cross: lambda a, b, /, *, axis=-1: cross(a, b, axis=axis),
    np.linalg.outer: _linalg_outer,
    np.linalg.tensordot: lambda a, b, /, *, axes=2: np.tensordot(a, b, axes),
    np.linalg.trace: lambda x, /, *, offset=0, dtype=None: trace(x, offset, -2, -1, dtype),
    np.linalg.diagonal: lambda x, /, *, offset=0: np.diagonal(x, offset, -2, -1),
    np.linalg.matrix_transpose: lambda x, /: np.matrix_transpose(x),
}
for _function, _alias in _ALIASES.items():
    implements(_function)(_alias)


def _sizes(x: Array) -> Any:
    dtype = operands.narrowed(x.dtype if x.dtype.kind in "fc" else FLOAT64)
    operands.require_computed(x._graph, dtype)
    return abs(x.astype(dtype, copy=False))


@implements(np.linalg.vector_norm)
def vector_norm(x: Array, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    if not (ord is None or isinstance(ord, int | float | np.number)):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    sizes, over = _sizes(x), {"axis": axis, "keepdims": keepdims}
    if ord in (None, 2):
        return np.sqrt((sizes * sizes).sum(**over))
    if ord in (np.inf, -np.inf):
        return sizes.max(**over, initial=0) if ord > 0 else sizes.min(**over)
    if ord == 0:
        return (sizes != 0).sum(**over, dtype=sizes.dtype)
    return sizes.sum(**over) if ord == 1 else (sizes ** float(ord)).sum(**over) ** (1 / float(ord))


@implements(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    if ord in (None, "fro", "f"):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if ord not in (1, -1, np.inf, -np.inf):
        raise NeedsCpu(f"the norm {ord!r} needs singular values")
    sums = _sizes(x).sum(axes[abs(ord) != 1], keepdims=True)
    return sums.max(axes, None, keepdims, 0) if ord > 0 else sums.min(axes, None, keepdims)


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Array, /, *, keepdims: Any = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)
