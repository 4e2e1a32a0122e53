"""The hooks for `scipy.signal`'s direct convolutions on several axes. For one it calls NumPy."""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.core.dtypes import NDArray, Shape
from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.patch.scipy import tiling
from bridge.patch.scipy.tiling import Border, Window
from bridge.routing import costs
from bridge.routing.policy import Family

_VALID, _SAME, _FULL = range(3)
_BORDERS = {0: Border.CONSTANT, 4: Border.REFLECT, 8: Border.WRAP}
_CODES = "bBhHiIlLqQfdFD"


def _slide(
    given: NDArray, weights: NDArray, before: Shape, out: NDArray, border: Border, constant: NDArray
) -> bool:
    if out.dtype.kind == "c":
        parts = [(x.real, x.imag) for x in (given, weights, constant)]
        # An infinity spreads otherwise through a complex product.
        if not all(np.isfinite(x).all() for x in (given, weights, constant)):
            return False
        sums = np.empty((2, 2, *out.shape))
        for i, j in np.ndindex(2, 2):
            if not _slide(parts[0][i], parts[1][j], before, sums[i, j], border, parts[2][i]):
                return False
        with np.errstate(all="ignore"):
            out.real, out.imag = sums[0, 0] - sums[1, 1], sums[0, 1] + sums[1, 0]
        return True
    dtype = np.float64 if out.dtype.kind == "f" else np.uint64
    window = Window(weights.shape, before, np.arange(weights.size), weights.astype(dtype).ravel())
    return tiling.correlate(given, window, out, border, constant.astype(dtype))


def _promoted(*arrays: Any) -> list[NDArray]:
    """None of them, unless all are plain numbers with as many axes."""
    if all(
        type(x) is np.ndarray and x.dtype.char in f"?{_CODES}" and x.ndim == arrays[0].ndim
        for x in arrays
    ):
        code = functools.reduce(np.promote_types, [x.dtype for x in arrays]).char
        return [np.require(x, code, "A") for x in arrays if code != "?"]
    return []


def _is_little(first: NDArray, second: NDArray, mode: int) -> bool:
    """Two large arrays may leave few valid results."""
    return (
        mode == _VALID
        and max(map(operator.sub, first.shape, second.shape), default=0) < tiling.MIN_LINE
    )


def _convolve2d(
    first: NDArray, second: NDArray, flips: int, mode: int, boundary: int, fill: Any
) -> Any:
    arrays = [] if _is_little(first, second, mode) else _promoted(first, second)
    if not arrays or first.ndim != 2 or boundary not in _BORDERS or mode not in range(3):
        return NotImplemented
    given, weights = arrays
    constant, asked = np.zeros((), given.dtype), np.asarray(fill if boundary == 0 else 0)
    if asked.ndim or asked.dtype.kind not in ("biuf" if constant.dtype.kind != "c" else "biufc"):
        return NotImplemented
    with np.errstate(all="ignore"):
        constant[...] = asked
    # SciPy has its own errors and warnings for what does not fit.
    is_alike = np.can_cast(asked.dtype, given.dtype) or (
        type(fill) in (int, float) and np.isclose(constant, asked, 1e-6, 0)
    )
    beyond = [x - 1 for x in weights.shape]
    shape = [size + (mode - _SAME) * x for size, x in zip(given.shape, beyond, strict=True)]
    if min(shape) < 1 or not (is_alike or boundary):
        return NotImplemented
    before = tuple((0, (x + bool(flips)) // 2, x)[mode] for x in beyond)
    out, weights = np.empty(shape, given.dtype), weights[::-1, ::-1] if flips else weights
    return (
        out if _slide(given, weights, before, out, _BORDERS[boundary], constant) else NotImplemented
    )


def _correlate(first: NDArray, second: NDArray, into: Any, mode: int) -> Any:
    """Unless the mode is "valid", `first` is padded at its ends to the full result's shape."""
    if (
        _is_little(first, second, mode)
        or not (arrays := _promoted(first, second, into))
        or mode not in range(3)
    ):
        return NotImplemented
    given, weights, out = arrays
    beyond = [x - 1 for x in weights.shape]
    if out.shape != tuple(
        size - (mode != _FULL) * x for size, x in zip(given.shape, beyond, strict=True)
    ):
        return NotImplemented
    before, zero = tuple((0, (x + 1) // 2, x)[mode] for x in beyond), np.zeros((), out.dtype)
    return (
        out if _slide(given, weights.conj(), before, out, Border.CONSTANT, zero) else NotImplemented
    )


def _probe(name: str) -> object:
    signal, image = sys.modules["scipy.signal"], np.arange(120.0).reshape(3, 40) % 7
    weights, modes = np.arange(8).reshape(2, 4) * (1 + 2j) - 3, ("valid", "same", "full")
    if name == "correlate":
        results = [signal.correlate(image, weights, mode, "direct") for mode in modes]
    else:
        cases = [*zip(modes, ("fill", "wrap", "symm"), strict=True), ("same", "fill")]
        results = [
            f(image, weights, *x, 2) for f in (signal.convolve2d, signal.correlate2d) for x in cases
        ]
    return np.concatenate(results, axis=None) + 0


def _row(name: str, private: str, handler: Callable[..., Any]) -> Row:
    return Row(
        f"scipy.signal.{name}",
        Family.SCIPY,
        sites.method(lambda: getattr(sys.modules["scipy.signal._sigtools"], private)),
        "when large",
        functools.partial(_probe, name),
        0b11,
        costs.MIN_FILTER_WORK,
        op=f"scipy.signal.{name}",
        handler=handler,
        needs="scipy.signal",
    )


def rows() -> list[Row]:
    return [
        _row("convolve2d", "_convolve2d", _convolve2d),
        _row("correlate", "_correlateND", _correlate),
    ]
