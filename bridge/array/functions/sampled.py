"""Grids, and the functions of values on them: interpolation, slopes and convolution."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import beside, counting
from bridge.array.functions.floats import complex_of
from bridge.core.dtypes import FLOAT64


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False,
    dtype: Any = None, axis: Any = 0, *, device: Any = None,
) -> Any:  # fmt: skip
    ends = operands.as_operands([start, stop])
    graph, kind = operands.graph_of(ends), operands.result_type([*ends, 1.0])
    operands.check_device(device, graph)
    if (intervals := (num := operator.index(num)) - bool(endpoint)) < 1:
        raise NeedsCpu("it has no step")
    first, last = (Array._of_view(operands.view_of(graph, x, kind)) for x in ends)
    step = (last - first) / intervals
    places = counting(graph, num).astype(kind)[(..., *[None] * step.ndim)]
    # As in NumPy, a step that underflows is not multiplied.
    points = np.where((step == 0).any(), places / intervals * (last - first), places * step) + first
    if endpoint:
        points[-1] = last
    points = np.moveaxis(points, 0, axis)
    if dtype is not None:
        points = (np.floor(points) if np.dtype(dtype).kind in "iu" else points).astype(dtype)
    return (points, step) if retstep else points


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    lines: Any = [
        x.reshape([-1 if own == axis else 1 for own in range(len(xi))])
        for x, axis in zip(beside(*xi), axes, strict=True)
    ]
    if not sparse:
        shape = np.broadcast_shapes(*(x.shape for x in lines))
        lines = [np.broadcast_to(x, shape) for x in lines] if copy else np.broadcast_arrays(*lines)
    grids = [x.copy() for x in lines] if copy else lines
    # That is a list or a tuple, by NumPy's release.
    container: Any = type(np.meshgrid(0, copy=copy, sparse=sparse))
    return container(grids)


def _interpolated(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    after = np.searchsorted(xp, x, "right")
    lower, upper = np.maximum(after - 1, 0), np.minimum(after, len(xp) - 1)
    x0, x1, y0, y1 = xp[lower], xp[upper], fp[lower], fp[upper]
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # Beside an infinity, NumPy tries from the other end.
    y = np.where(np.isnan(y), slope * (x - x1) + y1, y)
    y = np.where((np.isnan(y) & (y0 == y1)) | (x == x0), y0, y)
    y = np.where(x < xp[0], left, np.where(x > xp[-1], right, y))
    return np.where(np.isnan(x), x, y) if len(xp) > 1 else y


@implements(np.interp)
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    x, xp, fp = beside(x, xp, fp)
    operands.leave_to_numpy(x._graph, "it has the kernel of `install()`")
    if (
        xp.ndim != 1
        or xp.shape != fp.shape
        or not xp.size
        or period == 0
        or "c" in (x.dtype.kind, xp.dtype.kind)
    ):
        raise NeedsCpu("its arguments are unusual")
    real = operands.narrowed(FLOAT64)
    x, xp, fp = (
        x.astype(real),
        xp.astype(real),
        fp.astype(np.result_type(real, 1j) if fp.dtype.kind == "c" else real),
    )
    if period is not None:
        x, xp, left, right = x % (period := abs(period)), xp % period, None, None
        xp, fp = xp[order := np.argsort(xp)], fp[order]
        xp = np.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = np.concatenate([fp[-1:], fp, fp[:1]])
    ends = [
        np.full_like(fp, own if given is None else given, shape=())
        for given, own in ((left, fp[0]), (right, fp[-1]))
    ]
    if fp.dtype.kind != "c":
        return _interpolated(x, xp, fp, *ends)[()]
    parts = (_interpolated(x, xp, *map(part, (fp, *ends))) for part in (np.real, np.imag))
    return Array._of_node(x._graph, complex_of(*parts))


def _edge_weights(near: Any, far: Any) -> tuple[Any, Any, Any]:
    """Of the three values at an edge, for a parabola with these gaps."""
    both = near + far
    return -(2.0 * near + far) / (near * both), both / (near * far), -near / (far * both)


def _slopes(f: Any, slopes: Any, spacing: Any, edge_order: int) -> None:
    """Along the first axis. `spacing` is a step, or the coordinates."""
    if not np.ndim(spacing):
        slopes[1:-1], ends = (f[2:] - f[:-2]) / (2.0 * spacing), (spacing, spacing)
        first = [x / spacing for x in (-1.5, 2.0, -0.5)] if edge_order == 2 else []
        last = [-x for x in first]
    else:
        gaps = np.diff(spacing if spacing.dtype.kind == "f" else spacing.astype(FLOAT64))
        before, after = (x[(..., *[None] * (f.ndim - 1))] for x in (gaps[:-1], gaps[1:]))
        uneven = (
            -after / (before * (before + after)) * f[:-2]
            + (after - before) / (before * after) * f[1:-1]
            + before / (after * (before + after)) * f[2:]
        )
        # A weight of 0 would still pass on a NaN.
        slopes[1:-1] = np.where((gaps == gaps[0]).all(), (f[2:] - f[:-2]) / (2.0 * gaps[0]), uneven)
        ends = gaps[0], gaps[-1]
        if edge_order == 2:
            first, last = [*_edge_weights(*gaps[:2])], [-x for x in _edge_weights(*gaps[:-3:-1])]
    if edge_order == 1:
        slopes[:1], slopes[-1:] = (f[1:2] - f[:1]) / ends[0], (f[-1:] - f[-2:-1]) / ends[1]
    else:
        slopes[:1] = first[0] * f[:1] + first[1] * f[1:2] + first[2] * f[2:3]
        slopes[-1:] = last[2] * f[-3:-2] + last[1] * f[-2:-1] + last[0] * f[-1:]


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f, *coordinates = beside(f, *(x for x in varargs if isinstance(x, Array) or np.ndim(x)))
    if coordinates:
        operands.leave_to_numpy(f._graph, "it looks whether they are evenly spaced")
    axes = normalize_axis_tuple(range(f.ndim) if axis is None else axis, f.ndim)
    spacings = [
        coordinates.pop(0) if isinstance(x, Array) or np.ndim(x) else x for x in varargs
    ] or [1.0]
    spacings *= len(axes) if len(spacings) == 1 and not np.ndim(spacings[0]) else 1
    is_usual = edge_order in (1, 2) and len(spacings) == len(axes) > 0 and f.dtype.kind != "b"
    if not is_usual or any(
        f.shape[own] <= edge_order or np.shape(x) not in ((), (f.shape[own],))
        for own, x in zip(axes, spacings, strict=True)
    ):
        raise NeedsCpu("its arguments are unusual")
    f = f if f.dtype.kind in "fc" else f.astype(operands.narrowed(FLOAT64))
    results = tuple(np.zeros_like(f) for _ in axes)
    for own, slopes, spacing in zip(axes, results, spacings, strict=True):
        _slopes(f.swapaxes(0, own), slopes.swapaxes(0, own), spacing, edge_order)
    return results if len(axes) > 1 else results[0]


def _slid(long: Any, short: Any, mode: Any) -> Any:
    reach = len(short) - 1
    widths = {"valid": (0, 0), "same": (len(short) // 2, reach // 2), "full": (reach, reach)}[mode]
    padded = np.pad(long, widths)
    if short.dtype.kind not in "fc" or mode == "valid":
        return sliding_window_view(padded, len(short)) @ short
    # The zeros beyond the ends must not meet an infinity.
    is_inside = sliding_window_view(np.pad(np.ones_like(long, bool), widths), len(short))
    return (sliding_window_view(padded, len(short)) * short).sum(1, where=is_inside)


def _signals(a: Any, v: Any, mode: Any) -> list[Any]:
    pair = beside(a, v)
    operands.leave_to_numpy(pair[0]._graph, "it has the products of `install()`")
    if mode not in ("valid", "same", "full") or not all(x.ndim == 1 and x.size for x in pair):
        raise NeedsCpu("its arguments are unusual")
    return [x.astype(operands.result_type(pair), copy=False) for x in pair]


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    long, short = sorted(_signals(a, v, mode), key=len, reverse=True)
    return _slid(long, short[::-1], mode)


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = _signals(a, v, mode)
    return _slid(a, v.conj(), mode) if len(a) >= len(v) else _slid(v.conj(), a, mode)[::-1].copy()
