"""Histograms, quantiles, weighted means and covariances."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import beside, provided
from bridge.core.dtypes import FLOAT64, INT32


def _edges_for(sample: Any, bins: Any, bounds: Any) -> Any:
    if np.ndim(bins) == 1:
        _, edges = beside(sample, bins)
        return provided(~(edges[:-1] > edges[1:]), "`bins` must increase monotonically", edges)
    # NumPy is asked, so that it also raises for a bad count or range.
    edges = np.histogram_bin_edges(np.empty(0, sample.dtype), bins := operator.index(bins), bounds)
    if bounds is not None or not sample.size:
        return beside(sample, edges)[1]
    ends: Any = np.stack([sample.min(), sample.max()]).astype(operands.narrowed(edges.dtype))
    ends = provided(np.isfinite(ends), "The autodetected range is not finite.", ends)
    margin = (ends[0] == ends[1]).astype(ends.dtype) / 2
    edges = np.linspace(ends[0] - margin, ends[1] + margin, bins + 1)
    return provided(edges[:-1] < edges[1:], "Too many bins for data range.", edges)


@implements(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    if isinstance(bins, str) or np.ndim(bins) > 1 or np.size(bins) < 1 + np.ndim(bins):
        raise NeedsCpu("its bins are unusual")
    sample, _, amounts = beside(a, bins, 1 if weights is None else weights)
    operands.leave_to_numpy(sample._graph, "it raises at once for a bad range")
    if sample.dtype.kind not in "iuf" or (weights is not None and amounts.shape != sample.shape):
        raise NeedsCpu("its arguments are unusual")
    edges = _edges_for(sample := sample.ravel(), bins, range)
    # What lies outside goes to one more bin at each end.
    places = np.where(sample == edges[-1], len(edges) - 1, np.searchsorted(edges, sample, "right"))
    counts = np.zeros_like(amounts, shape=len(edges) + 1)
    np.add.at(counts, places, 1 if weights is None else amounts.ravel())
    counts = counts[1:-1]
    return (
        counts / np.diff(edges).astype(operands.narrowed(FLOAT64)) / counts.sum()
        if density
        else counts
    ), edges


def _sorted_rows(a: Any, axis: Any, skips_nan: bool) -> tuple[Any, Any, list[int]]:
    """The rows, how many of each count, and the shape that keeps the axes."""
    if not isinstance(a, Array) or not a.size or a.dtype.kind not in "iuf":
        raise NeedsCpu("its array is empty, or is not of real numbers on the GPU")
    operands.leave_to_numpy(a._graph, "it partitions")
    axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    length = math.prod(a.shape[own] for own in axes)
    moved: Any = np.moveaxis(a[...], axes, range(-len(axes), 0))
    rows = np.sort(moved.reshape(*moved.shape[: a.ndim - len(axes)], length))
    counts = np.count_nonzero(~np.isnan(rows), -1)
    # A NaN is last, and so is what a count of 0 picks.
    counts = counts if skips_nan else np.where(counts == length, length, 0)
    return rows, counts, [1 if own in axes else size for own, size in enumerate(a.shape)]


def _ranked(rows: Any, counts: Any, ranks: Any) -> Any:
    """`ranks` may have further axes in front."""
    ranks = np.where(counts == 0, -1, np.minimum(ranks, counts - 1))[..., None]
    return np.take_along_axis(rows[(None,) * (ranks.ndim - rows.ndim)], ranks, -1)[..., 0]


def _register_median(function: Callable[..., Any], skips_nan: bool) -> None:
    @implements(function)
    def median(
        a: Any, axis: Any = None, *, overwrite_input: Any = False, keepdims: Any = False
    ) -> Any:
        rows, counts, kept = _sorted_rows(a, axis, skips_nan)
        lower, upper = (_ranked(rows, counts, (counts - back) // 2) for back in (1, 0))
        middle = np.where(counts % 2 == 1, lower, np.stack([lower, upper]).mean(0))
        return middle.reshape(kept) if keepdims else middle[()]


def _register_quantile(function: Callable[..., Any], whole: int, skips_nan: bool) -> None:
    @implements(function)
    def quantile(
        a: Any,
        q: Any,
        axis: Any = None,
        *,
        overwrite_input: Any = False,
        method: Any = "linear",
        keepdims: Any = False,
    ) -> Any:
        is_resident = isinstance(q, Array)
        if method != "linear" and (is_resident or skips_nan):
            raise NeedsCpu(f"it takes method={method!r} only for fixed ranks")
        a = beside(a, q)[0] if is_resident else a
        rows, counts, kept = _sorted_rows(a, axis, skips_nan)
        # NumPy is asked, so that it also raises for bad arguments.
        dtype = function(
            np.zeros(1, a.dtype), operands.stand_in(q) if is_resident else q, method=method
        ).dtype
        if method == "linear":
            shares = beside(a, q)[1] / whole
            shares = provided(
                (shares >= 0) & (shares <= 1), f"q must be from 0 to {whole}.", shares
            )
            places = shares[(..., *[None] * counts.ndim)] * (counts - 1)
        else:
            places = function(np.arange(rows.shape[-1], dtype=FLOAT64), q, method=method)
            places = beside(a, places)[1][(..., *[None] * counts.ndim)]
        ranks = np.floor(places).astype(INT32)
        lower, upper = (
            _ranked(rows, counts, ranks + step).astype(operands.narrowed(dtype)) for step in (0, 1)
        )
        if method not in ("lower", "higher", "nearest", "inverted_cdf", "closest_observation"):
            past, gap = (places - ranks).astype(lower.dtype), upper - lower
            between = np.where(past >= 0.5, upper - gap * (1 - past), lower + gap * past)
            # Only for a float does NumPy multiply a gap by 0, which beside infinity gives NaN.
            is_float = method == "linear" and np.result_type(operands.stand_in(q)).kind == "f"
            lower = between if is_float else np.where(past == 0, lower, between)
        return lower.reshape(*np.shape(q), *kept) if keepdims else lower[()]


for _prefix in ("", "nan"):
    _register_median(getattr(np, f"{_prefix}median"), bool(_prefix))
    _register_quantile(getattr(np, f"{_prefix}quantile"), 1, bool(_prefix))
    _register_quantile(getattr(np, f"{_prefix}percentile"), 100, bool(_prefix))


@implements(np.ptp)
def ptp(a: Array, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims))


@implements(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    if weights is None and not returned:
        return np.mean(a, axis, keepdims=keepdims)
    a, weights = beside(a, np.ones_like(a) if weights is None else weights)
    operands.leave_to_numpy(a._graph, "it raises at once if the weights sum to 0")
    if weights.shape != a.shape:
        axes = normalize_axis_tuple(() if axis is None else axis, a.ndim)
        if len(axes) != 1 or weights.shape != (a.shape[axes[0]],):
            raise NeedsCpu("its weights are unusual")
        weights = weights[(..., *[None] * (a.ndim - 1 - axes[0]))]
    dtype = np.result_type(a.dtype, weights.dtype, *[FLOAT64] * (a.dtype.kind in "biu"))
    weights = np.broadcast_to(weights.astype(operands.narrowed(dtype)), a.shape)
    total = weights.sum(axis, keepdims=keepdims)
    total = provided(total != 0, "Weights sum to zero, can't be normalized", total, "zero")
    mean = (a * weights).sum(axis, keepdims=keepdims) / total
    return (mean, total) if returned else mean


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    given = beside(m, *[y] * (y is not None))
    operands.leave_to_numpy(given[0]._graph, "it has the products of `install()`")
    dtype = operands.narrowed(np.result_type(*given, FLOAT64)) if dtype is None else np.dtype(dtype)
    ddof = int(not bias) if ddof is None else ddof
    if any(x.ndim > 2 or not x.size or (not rowvar and x.shape[:-1] == (1,)) for x in given):
        raise NeedsCpu("its arguments are unusual")
    parts = [np.atleast_2d(x if rowvar else x.T) for x in given]
    rows = np.concatenate(parts, dtype=dtype, casting="unsafe")
    if ddof != int(ddof) or rows.shape[1] <= ddof or dtype.kind not in "fc":
        raise NeedsCpu("its ddof or dtype is unusual")
    with operands.as_named():
        rows = rows - rows.mean(1, keepdims=True)
        return (rows @ rows.T.conj() * float(1 / (rows.shape[1] - ddof))).squeeze()


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    covariances = cov(x, y, rowvar, dtype=dtype)
    if not covariances.ndim:
        return covariances / covariances
    spreads = np.sqrt(np.diagonal(covariances).real)
    result = covariances / spreads[:, None] / spreads
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        np.clip(part, -1, 1, out=part)
    return result
