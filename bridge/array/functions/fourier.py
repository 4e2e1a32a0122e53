"""`np.fft`, from a device's transform of complex numbers along one axis."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import counting
from bridge.array.functions.floats import complex_of
from bridge.array.functions.ufuncs import as_out, deliver
from bridge.core.dtypes import FLOAT64, INT64, real_of
from bridge.graph import building
from bridge.graph.operations import MAX_RADIX, Kind
from bridge.graph.symbols import pinned

_OPPOSITE_NORMS = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


def _slice(x: Any, axis: int, *bounds: int | None) -> Any:
    return x[(*[slice(None)] * axis, slice(*bounds))]


def _resized(x: Any, length: int, axis: int) -> Any:
    """Cut short, or padded with zeros."""
    if length <= x.shape[axis]:
        return _slice(x, axis, length)
    return np.pad(x, [(0, (length - x.shape[axis]) * (own == axis)) for own in range(x.ndim)])


def _has_small_factors(length: int) -> bool:
    for factor in range(2, MAX_RADIX + 1):
        while length % factor == 0:
            length //= factor
    return length == 1


def _by_convolution(x: Any, axis: int, is_inverse: bool) -> Any:
    """Bluestein's way, for any length."""
    length = x.shape[axis]
    size: int = 1 << (2 * length - 2).bit_length()
    places = counting(x._graph, size)
    distances = np.minimum(places, size - places).astype(INT64)
    angles = ((distances**2 + length) % (2 * length) - length).astype(FLOAT64) * (np.pi / length)
    parts: Any = np.cos(angles), np.sin(angles if is_inverse else -angles)
    chirp: Any = Array._of_node(x._graph, complex_of(*parts)).astype(x.dtype)
    chirp = chirp.reshape(-1, *[1] * (x.ndim - axis - 1))
    spectrum = _transformed(_resized(x * chirp[:length], size, axis), axis, False)
    spectrum = spectrum * _transformed(chirp.conj() * (1 / size), 0, False)
    return _slice(_transformed(spectrum, axis, True), axis, length) * chirp[:length]


def _transformed(x: Any, axis: int, is_inverse: bool) -> Any:
    """Unscaled, in a new array."""
    length = pinned(x.shape[axis])
    if length == 1 or not x.size:
        return x.copy()
    if not _has_small_factors(length):
        return _by_convolution(x, axis, is_inverse)
    shape = math.prod(x.shape[:axis]), length, math.prod(x.shape[axis + 1 :])
    result = building.routine(Kind.FFT, building.reshape(x._view(), shape), x.dtype, (is_inverse,))
    return Array._of_view(building.reshape(result, x.shape))


def _without_stray_parts(half: Any, length: int, axis: int) -> Any:
    """The terms of a real signal's spectrum that are their own mirror images are real."""
    places = counting(half._graph, half.shape[axis]).reshape(-1, *[1] * (half.ndim - axis - 1))
    return np.where(2 * places % length == 0, half.real, half)


def _register_line(function: Callable[..., Any], is_inverse: bool, is_real: bool) -> None:
    @implements(function)
    def along(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> Any:
        if not isinstance(a, Array):
            raise NeedsCpu("its operand is not on the GPU")
        operands.leave_to_numpy(a._graph, "it has the transforms of `install()`")
        # NumPy is asked, so that it also raises for bad arguments.
        corner = np.zeros([min(size, 2) for size in a.shape], a.dtype)
        dtype = function(corner, n if n is None else min(operator.index(n), 2), axis, norm).dtype
        dtype, axis = operands.narrowed(dtype), normalize_axis_index(axis, a.ndim)
        operands.require_computed(a._graph, dtype)
        x: Any = a.astype(np.result_type(dtype, 1j), copy=False)
        usual = 2 * (a.shape[axis] - 1) if is_real and is_inverse else a.shape[axis]
        length = usual if n is None else operator.index(n)
        if is_real and is_inverse:
            x = _without_stray_parts(_resized(x, length // 2 + 1, axis), length, axis)
            x = np.concatenate([x, _slice(x, axis, (length - 1) // 2, 0, -1).conj()], axis)
        x = _transformed(_resized(x, length, axis), axis, is_inverse)
        if is_real and not is_inverse:
            x = _without_stray_parts(_slice(x, axis, length // 2 + 1), length, axis)
        x = x.real if is_real and is_inverse else x
        if norm == "ortho" or is_inverse != (norm == "forward"):
            scale = 1 / (math.sqrt(length) if norm == "ortho" else length)
            x = x * scale if dtype.kind != "c" else (x.view(real_of(dtype)) * scale).view(dtype)
        target = as_out(out)
        if target is not None and (target.shape, target.dtype) != (x.shape, dtype):
            raise NeedsCpu("out= has another shape or dtype than the result")
        return deliver(operands.graph_of([x, target]), x.astype(dtype, copy=False)._view(), target)


_register_line(np.fft.fft, is_inverse=False, is_real=False)
_register_line(np.fft.ifft, is_inverse=True, is_real=False)
_register_line(np.fft.rfft, is_inverse=False, is_real=True)
_register_line(np.fft.irfft, is_inverse=True, is_real=True)


@implements(np.fft.hfft)
def hfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> Any:
    return np.fft.irfft(np.conjugate(a), n, axis, _OPPOSITE_NORMS.get(norm, norm), out)  # type: ignore[arg-type]


@implements(np.fft.ihfft)
def ihfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> Any:
    return np.conjugate(np.fft.rfft(a, n, axis, _OPPOSITE_NORMS.get(norm, norm)), out=out)  # type: ignore[arg-type]


def _register_axes(function: Any, usual_axes: Any, last: Any, others: Any) -> None:
    @implements(function)
    def over(
        a: Any, s: Any = None, axes: Any = usual_axes, norm: Any = None, out: Any = None
    ) -> Any:
        if not isinstance(a, Array) or (s is not None and None in (s := list(s))):
            raise NeedsCpu("its arguments are unusual")
        operands.leave_to_numpy(a._graph, "it has the transforms of `install()`")
        if axes is None:
            axes = range(-(a.ndim if s is None else len(s)), 0)
            if s is not None:
                operands.warn(
                    a._graph,
                    DeprecationWarning("`axes` should not be `None` if `s` is not `None`."),
                )
        if s is not None and len(s) != len(axes):
            raise ValueError("Shape and axes have different lengths.")
        if not len(axes):
            raise NeedsCpu("it has no axis to transform")
        lengths: list[Any] = [a.shape[axis] for axis in axes]
        if s is not None:
            lengths = [whole if n == -1 else n for n, whole in zip(s, lengths, strict=True)]
        elif last is np.fft.irfft:
            lengths[-1] = None
        steps = list(zip([*[others] * (len(axes) - 1), last], lengths, axes, strict=True))
        *earlier, (final, length, axis) = steps if last is np.fft.irfft else steps[::-1]
        for transform, *arguments in earlier:
            a = transform(a, *arguments, norm)
        return final(a, length, axis, norm, out)


for _name in ("fft", "ifft", "rfft", "irfft"):
    _last, _others = getattr(np.fft, _name), getattr(np.fft, _name.replace("r", ""))
    _register_axes(getattr(np.fft, f"{_name}2"), (-2, -1), _last, _others)
    _register_axes(getattr(np.fft, f"{_name}n"), None, _last, _others)


def _register_shift(function: Callable[..., Any], direction: int) -> None:
    @implements(function)
    def shifted(x: Array, axes: Any = None) -> Any:
        operands.leave_to_numpy(x._graph, "it only copies")
        listed = range(x.ndim) if axes is None else np.ravel(axes).tolist()
        return np.roll(x, [direction * (x.shape[axis] // 2) for axis in listed], tuple(listed))


_register_shift(np.fft.fftshift, 1)
_register_shift(np.fft.ifftshift, -1)
