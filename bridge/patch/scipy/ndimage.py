"""The hooks for `scipy.ndimage`'s correlations. They add in its order, which gives its bits."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.core.dtypes import NDArray
from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.patch.scipy import tiling
from bridge.patch.scipy.tiling import Border, Terms, Window
from bridge.routing import costs
from bridge.routing.policy import Family

# The grid modes differ from the others only in interpolation.
_BORDERS = dict(enumerate([*Border, Border.WRAP, Border.CONSTANT]))
_CODES = "?bBhHiIlLqQfd"
_EPSILON = sys.float_info.epsilon


def _is_plain(array: Any, codes: str) -> bool:
    return (
        type(array) is np.ndarray
        and array.dtype.char in codes
        and array.dtype.isnative
        and array.flags.aligned
    )


def _filter(given: Any, window: Window, out: Any, mode: Any, constant: Any) -> Any:
    is_usual = (
        _is_plain(given, _CODES)
        and _is_plain(out, _CODES)
        and out.flags.writeable
        and out.shape == given.shape
        and len(window.shape) == given.ndim
        and all(0 <= x < size for x, size in zip(window.before, window.shape, strict=True))
        and mode in _BORDERS
        and isinstance(constant, int | float | np.floating | np.integer)
    )
    is_done = is_usual and tiling.correlate(given, window, out, _BORDERS[mode], float(constant))
    return None if is_done else NotImplemented


def _along(
    given: NDArray, axis: int, length: int, origin: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape of a window on one axis, and how far it starts ahead."""
    axes = range(given.ndim)
    return tuple(length if x == axis else 1 for x in axes), tuple(
        (length // 2 + origin) * (x == axis) for x in axes
    )


def _are_integers(*values: object) -> bool:
    return all(isinstance(x, int | np.integer) for x in values)


@functools.lru_cache(maxsize=32)
def _terms_of(data: bytes) -> tuple[NDArray, NDArray, Terms]:
    weights = np.frombuffer(data)
    count, terms = len(weights), Terms.SINGLE
    left, right = weights[: count // 2], weights[: count // 2 : -1]
    with np.errstate(all="ignore"):
        if count % 2 and not (abs(right - left) > _EPSILON).any():
            terms = Terms.SYMMETRIC
        elif count % 2 and not (abs(right + left) > _EPSILON).any():
            terms = Terms.ANTISYMMETRIC
    first = count - 1 if terms is Terms.SINGLE else count // 2
    taps = np.array([first, *range(first)])
    return taps, weights[taps], terms


def _correlate1d(
    given: NDArray, weights: Any, axis: Any, out: Any, mode: Any, constant: Any, origin: Any
) -> Any:
    if not (
        _is_plain(weights, "d")
        and weights.ndim == 1
        and weights.size > 1
        and _are_integers(axis, origin)
        and 0 <= axis < given.ndim
    ):
        return NotImplemented
    shape, before = _along(given, axis, len(weights), int(origin))
    # Adding to -0.0 changes no number.
    window = Window(shape, before, *_terms_of(weights.tobytes()), start=-0.0)
    return _filter(given, window, out, mode, constant)


def _uniform_filter1d(
    given: NDArray, length: Any, axis: Any, out: Any, mode: Any, constant: Any, origin: Any
) -> Any:
    if not (_are_integers(length, axis, origin) and 1 < length < 2**24 and 0 <= axis < given.ndim):
        return NotImplemented
    window = Window(
        *_along(given, axis, int(length), int(origin)),
        np.empty(0, int),
        np.empty(0),
        Terms.RUNNING_MEAN,
    )
    return _filter(given, window, out, mode, constant)


def _correlate(
    given: NDArray, weights: NDArray, out: Any, mode: Any, constant: Any, origins: Any
) -> Any:
    is_usual = (
        _is_plain(weights, "d") and isinstance(origins, list | tuple) and _are_integers(*origins)
    )
    if not is_usual or len(origins) != weights.ndim or given is out:
        return NotImplemented
    taps = np.flatnonzero(abs(weights) > _EPSILON)
    before = tuple(size // 2 + int(x) for size, x in zip(weights.shape, origins, strict=True))
    return _filter(
        given,
        Window(weights.shape, before, taps, weights.ravel()[taps], wraps=True),
        out,
        mode,
        constant,
    )


def _probe(name: str, windows: list[Any]) -> NDArray:
    """Its sums are not exact, so it shows their order. The bytes go out of range."""
    function = getattr(sys.modules["scipy.ndimage"], name)
    image = 1 / np.linspace(-0.3, 0.4, 514).reshape(2, 257)
    modes = "nearest", "wrap", "reflect", "mirror", "constant", "grid-wrap", "grid-constant"
    cases = [(windows[0], mode, "d") for mode in modes] + [
        (x, "wrap", y) for x in windows for y in "dB"
    ]
    return np.array(
        [
            function(image * 9, x, output=dtype, mode=mode, cval=0.7, origin=-1)
            for x, mode, dtype in cases
        ]
    )


def _row(
    name: str, handler: Callable[..., Any], windows: list[Any], sized_by: int, min_size: int
) -> Row:
    return Row(
        f"scipy.ndimage.{name}",
        Family.SCIPY,
        sites.method(lambda: getattr(sys.modules["scipy.ndimage._nd_image"], name)),
        "when large",
        functools.partial(_probe, name, windows),
        sized_by,
        min_size,
        op=f"scipy.ndimage.{name}",
        handler=handler,
        needs="scipy.ndimage",
    )


def rows() -> list[Row]:
    uneven = [0.3, -0.7, 1.1, 0.9, 1e-17]
    lines = [uneven, uneven[1:], [0.3, -0.7, 1.1, -0.7, 0.3], [0.3, -0.7, 1.1, 0.7, -0.3]]
    return [
        _row("correlate1d", _correlate1d, lines, 0b1, costs.MIN_FILTERED_SIZE),
        _row("uniform_filter1d", _uniform_filter1d, [5, 4], 0b1, costs.MIN_FILTERED_SIZE),
        _row("correlate", _correlate, [lines[2:] + lines[:1]], 0b11, costs.MIN_FILTER_WORK),
    ]
