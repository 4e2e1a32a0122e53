"""Elementwise functions of floats that are made of others, or have two results."""

from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import beside
from bridge.array.functions.ufuncs import as_out, deliver, loop_for
from bridge.core.dtypes import INT32
from bridge.graph import nodes
from bridge.graph.nodes import Op


def _as_float(x: Array) -> Array:
    dtype = loop_for(np.fabs, [x], None, None, "same_kind")[0]
    operands.require_computed(x._graph, dtype)
    return x if dtype == x.dtype else x.astype(dtype)


def complex_of(real: Array, imaginary: Array) -> nodes.Node:
    return nodes.operate(
        Op.COMPLEX, real._view(), imaginary._view(), dtype=np.result_type(real.dtype, 1j)
    )


@implements(np.angle)
def angle(z: Array, deg: Any = False) -> Any:
    radians = np.arctan2(z.imag, z.real) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / np.pi) if deg else radians


@implements((np.modf, "__call__"))
def modf(x: Array, /) -> tuple[Any, Any]:
    whole = np.trunc(x := _as_float(x))
    return np.copysign(np.where(np.isinf(x), 0, x - whole), x), whole


@implements((np.frexp, "__call__"))
def frexp(x: Array, /) -> tuple[Array, ...]:
    x = _as_float(x)
    parts = (
        nodes.operate(Op.FRACTION, x._view()),
        nodes.operate(Op.EXPONENT, x._view(), dtype=INT32),
    )
    return tuple(Array._of_node(x._graph, part) for part in parts)


@implements(np.round, np.around)
def round_(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    if not (isinstance(a, Array) and isinstance(decimals, int | np.integer)):
        raise NeedsCpu("its arguments are unusual")
    if a.dtype.kind in "iu" and decimals >= 0:
        return np.positive(a, out=out)
    if a.dtype.kind == "c":
        operands.leave_to_numpy(a._graph, "it has its own order for the result")
        return deliver(
            a._graph, complex_of(round_(a.real, decimals), round_(a.imag, decimals)), as_out(out)
        )
    if a.dtype.kind != "f" or abs(int(decimals)) > min(int(np.log10(np.finfo(a.dtype).max)), 22):
        raise NeedsCpu(f"it would round {a.dtype} in float64")
    operands.require_computed(a._graph, operands.narrowed(a.dtype))
    scale = 10.0 ** abs(int(decimals))
    if decimals < 0:
        return np.multiply(np.rint(a / scale), scale, out=out)
    return np.divide(np.rint(a * scale), scale, out=out)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    a, b = operands.as_operands([a, b])
    graph, dtype = operands.graph_of([a, b, rtol, atol]), operands.result_type([b, 1.0])
    if b.__class__ not in operands.WEAK:
        operands.require_computed(graph, operands.result_type([a, b, 1.0]))
        b = b.astype(dtype, copy=False)
    elif b.__class__ is int:
        b = float(b)
    finite = np.isfinite(b)
    result = np.less_equal(abs(a - b), atol + rtol * abs(b)) & finite | (a == b)
    return result | np.isnan(a) & np.isnan(b) if equal_nan else result


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> bool:
    x, y = beside(a1, a2)
    return x.shape == y.shape and bool(
        ((x == y) | np.isnan(x) & np.isnan(y) & bool(equal_nan)).all()
    )


@implements(np.nan_to_num)
def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if not isinstance(x, Array):
        raise NeedsCpu("its array is not on the GPU")
    result = x.copy("K") if copy or x._is_scalar else x
    if x.dtype.kind == "c":
        operands.leave_to_numpy(x._graph, "it writes to each part in turn")
        result = Array._of_view(result._view()) if x._is_scalar else result
        for part in (result.real, result.imag):
            nan_to_num(part, False, nan, posinf, neginf)
    if x.dtype.kind == "f":
        operands.require_computed(x._graph, x.dtype)
        limits, result = np.finfo(x.dtype), result[...]
        # All three are found first, since a replacement may itself be infinite.
        with operands.as_named():
            masks = np.isnan(x), x == np.inf, x == -np.inf
        values = (
            nan,
            limits.max if posinf is None else posinf,
            limits.min if neginf is None else neginf,
        )
        for mask, value in zip(masks, values, strict=True):
            with operands.as_named():
                result[...] = np.where(mask, np.full_like(x, value), result)
        result = result if copy or x._is_scalar else x
    return result if result.ndim else result[()]
