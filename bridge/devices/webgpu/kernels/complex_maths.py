"""The ufuncs of complex numbers, from those of reals. tracing.py turns each into WGSL.

Arithmetic takes NumPy's steps, and so has its bits. The branch cuts are Kahan's.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bridge.core.dtypes import DType, real_of


class Complex(NamedTuple):
    re: Any
    im: Any

    def each(self, function: Callable[[Any], Any]) -> "Complex":
        return Complex(function(self.re), function(self.im))

    def swapped(self) -> "Complex":
        return Complex(self.im, self.re)


def _where(condition: Any, chosen: Complex, otherwise: Complex) -> Complex:
    return Complex(*(np.where(condition, x, y) for x, y in zip(chosen, otherwise, strict=True)))


def _reach(z: Complex) -> Any:
    return np.fmax(abs(z.re), abs(z.im))


def _isnan(z: Complex) -> Any:
    return np.isnan(z.re) | np.isnan(z.im)


def _equal(z: Complex, w: Complex) -> Any:
    return (z.re == w.re) & (z.im == w.im)


def _ordered(compare: np.ufunc) -> Callable[[Complex, Complex], Any]:
    def by_parts(z: Complex, w: Complex) -> Any:
        by_real = compare(z.re, w.re) & ~(np.isnan(z.im) | np.isnan(w.im))
        return np.where(z.re == w.re, compare(z.im, w.im), by_real)

    return by_parts


_at_most = _ordered(np.less_equal)


def _multiply(z: Complex, w: Complex) -> Complex:
    return Complex(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)


def _divide(z: Complex, w: Complex) -> Complex:
    is_flat = abs(w.re) >= abs(w.im)
    (long, short), (a, b) = _where(is_flat, w, w.swapped()), _where(is_flat, z, z.swapped())
    ratio = short / long
    scale, cross = 1 / (long + short * ratio), a * ratio
    across = np.where(is_flat, b, cross) - np.where(is_flat, cross, b)
    by_zero = z.each(lambda x: np.where(abs(x) > 0, np.copysign(np.inf, x), np.nan))
    return _where(is_flat & (long == 0), by_zero, Complex((a + b * ratio) * scale, across * scale))


def _reciprocal(z: Complex) -> Complex:
    is_flat = abs(z.im) <= abs(z.re)
    long, short = _where(is_flat, z, z.swapped())
    ratio = short / long
    scale = long + short * ratio
    re, im = np.where(is_flat, 1, ratio) / scale, -np.where(is_flat, ratio, 1) / scale
    return Complex(np.where(is_flat & (long == 0), np.inf, re), im)


def _sign(z: Complex) -> Complex:
    z = z.each(lambda x: np.ldexp(x, np.where(_reach(z) > 2**100, -1, 0)))
    size = np.hypot(*z)
    along_an_axis = z.each(lambda x: np.where(np.isinf(x), np.sign(x), 0))
    along_an_axis = along_an_axis.each(
        lambda x: np.where(np.isinf(z.re) & np.isinf(z.im), np.nan, x)
    )
    return _where(np.isinf(size) | (size == 0), along_an_axis, z.each(lambda x: x / size))


def _sqrt(z: Complex) -> Complex:
    limits = np.finfo(z.re.dtype)
    is_large, is_small = _reach(z) > limits.max / 4, _reach(z) < limits.tiny / limits.eps
    twos = np.where(is_large, -2, np.where(is_small, 64, 0))
    a, b = z.each(lambda x: np.ldexp(x, twos))
    larger = np.ldexp(np.sqrt(np.ldexp(abs(a) + np.hypot(a, b), -1)), -(twos >> 1))
    smaller = np.where(larger == 0, 0, abs(z.im) / np.ldexp(larger, 1))
    re, im = _where(z.re < 0, Complex(smaller, larger), Complex(larger, smaller))
    return _where(np.isinf(z.im), Complex(abs(z.im), z.im), Complex(re, np.copysign(im, z.im)))


def _times(size: Any, share: Any) -> Any:
    """A factor of 0 wins over infinity and NaN."""
    zero = np.where(np.signbit(size) ^ np.signbit(share), -0.0, np.zeros_like(size))
    return np.where((size == 0) | (share == 0), zero, size * share)


def _turned(z: Complex, size: Complex, more: Any) -> Complex:
    """By the imaginary part. `more` is a factor that would have made the sizes overflow early."""
    re, im = _times(size.re, np.cos(z.im)), _times(size.im, np.sin(z.im))
    re = np.where(np.isinf(z.re) & np.isnan(re), size.re, re)
    return Complex(_times(re, more), _times(im, more))


def _is_steep(x: Any) -> Any:
    return x > math.log(np.finfo(x.dtype).max) - 1


def _exp(z: Complex) -> Complex:
    size = np.exp(np.where(_is_steep(z.re), np.ldexp(z.re, -1), z.re))
    turned = _turned(z, Complex(size, size), np.where(_is_steep(z.re), size, 1))
    return _where(np.isfinite(z.re) & ~np.isfinite(z.im), Complex(np.nan, np.nan), turned)


def _hyperbolic(z: Complex, is_sine: bool) -> Complex:
    is_steep = _is_steep(abs(z.re))
    x = np.where(is_steep, np.ldexp(z.re, -1), z.re)
    sizes = Complex(np.sinh(x), np.cosh(x))
    more = np.where(is_steep, np.ldexp(sizes.im, 1), 1)
    return _turned(z, sizes if is_sine else sizes.swapped(), more)


def _tanh(z: Complex) -> Complex:
    is_flat, slope = abs(z.re) > 22, np.tan(z.im)
    rise, steepness = np.sinh(np.where(is_flat, 0, z.re)), 1 + slope * slope
    scale = np.where(z.re == 0, 1, 1 + steepness * rise * rise)
    top = _times(steepness * np.sqrt(1 + rise * rise), rise)
    near = Complex(np.where(z.re == 0, z.re, top / scale), np.where(z.im == 0, z.im, slope / scale))
    far = Complex(np.sign(z.re), _times(np.exp(-2 * abs(z.re)), 4 * slope / steepness))
    return _where(is_flat & (np.isfinite(z.im) | np.isinf(z.re)), far, near)


def _expm1(z: Complex) -> Complex:
    half = np.sin(np.ldexp(z.im, -1))
    return Complex(np.expm1(z.re) * np.cos(z.im) - 2 * half * half, np.exp(z.re) * np.sin(z.im))


def _log_of_size(z: Complex) -> Any:
    limits = np.finfo(z.re.dtype)
    is_large, is_small = _reach(z) > limits.max / 2, _reach(z) < limits.tiny / limits.eps
    twos = np.where(is_large, -1, np.where(is_small, 64, 0))
    size = np.hypot(*z.each(lambda x: np.ldexp(x, twos)))
    long, short = np.maximum(abs(z.re), abs(z.im)), np.minimum(abs(z.re), abs(z.im))
    near_one = np.ldexp(np.log1p((long - 1) * (long + 1) + short * short), -1)
    far = np.log(size) - twos.astype(size.dtype) * math.log(2)
    return np.where((size > 0.71) & (size < 1.73), near_one, far)


def _log(z: Complex) -> Complex:
    return Complex(_log_of_size(z), np.arctan2(z.im, z.re))


def _power(z: Complex, w: Complex) -> Complex:
    of_zero = Complex(*[np.where(w.re > 0, np.zeros_like(z.re), np.nan)] * 2)
    value = _where((z.re == 0) & (z.im == 0), of_zero, _exp(_multiply(w, _log(z))))
    return _where((w.re == 0) & (w.im == 0), Complex(1, 0), value)


def _arcsine_parts(z: Complex) -> tuple[Any, Any, Any]:
    """The real parts of arcsin and of arccos, and the imaginary part of arcsin."""
    is_far = _reach(z) > 1 / np.finfo(z.re.dtype).eps
    below, above = _sqrt(Complex(1 - z.re, -z.im)), _sqrt(Complex(1 + z.re, z.im))
    side = np.where(is_far, abs(z.im), below.re * above.re - below.im * above.im)
    height = below.re * above.im - below.im * above.re
    height = np.arcsinh(np.where(is_far, np.hypot(*z.each(lambda x: np.ldexp(x, -1))), height))
    turn = np.arctan2(np.where(is_far, abs(z.im), below.re), np.where(is_far, z.re, above.re))
    return (
        np.where(z.re == 0, z.re, np.arctan2(z.re, side)),
        np.where(z.re == 0, math.pi / 2, np.where(is_far, turn, np.ldexp(turn, 1))),
        np.copysign(np.where(is_far, height + math.log(2), height), z.im),
    )


def _arcsin(z: Complex) -> Complex:
    return Complex(*_arcsine_parts(z)[::2])


def _arccos(z: Complex) -> Complex:
    _, angle, height = _arcsine_parts(z)
    return Complex(angle, -height)


def _arccosh(z: Complex) -> Complex:
    _, angle, height = _arcsine_parts(z)
    return Complex(abs(height), np.where(np.isnan(height), np.nan, np.copysign(angle, z.im)))


def _arctanh(z: Complex) -> Complex:
    a, b, eps = abs(z.re), z.im, np.finfo(z.re.dtype).eps
    is_far, distance = _reach(z) > 1 / eps, np.hypot(1 - a, b)
    re = np.ldexp(np.log1p(np.ldexp(a / distance / distance, 2)), -2)
    re = np.where(distance < eps, np.ldexp(math.log(2) - np.log(distance), -1), re)
    re = np.where((a == 0) | np.isinf(distance), 0, re)
    across = np.where(a == 1, -abs(b), (1 - a) * (1 + a) - b * b)
    im = np.arctan2(np.where((a == 1) & (b != 0), np.copysign(2, b), np.ldexp(b, 1)), across)
    im = np.where(np.isinf(b) | (is_far & ~_isnan(z)), math.pi / 2, np.ldexp(im, -1))
    return Complex(np.copysign(re, z.re), np.copysign(np.where((a == 1) & (b == 0), 0, im), b))


def _across(function: Callable[[Complex], Complex]) -> Callable[[Complex], Complex]:
    """For an odd function: −i·f(i·z)."""
    return lambda z: function(z.swapped()).swapped()


def _scaled(function: Callable[[Complex], Complex], by: float) -> Callable[[Complex], Complex]:
    return lambda z: function(z).each(lambda x: x * by)


UFUNCS: dict[str, Callable[..., Any]] = {
    "add": lambda z, w: Complex(z.re + w.re, z.im + w.im),
    "subtract": lambda z, w: Complex(z.re - w.re, z.im - w.im),
    "multiply": _multiply,
    "divide": _divide,
    "square": lambda z: _multiply(z, z),
    "reciprocal": _reciprocal,
    "positive": lambda z: z,
    "negative": lambda z: z.each(np.negative),
    "conjugate": lambda z: Complex(z.re, -z.im),
    "absolute": lambda z: np.hypot(*z),
    "sign": _sign,
    "rint": lambda z: z.each(np.rint),
    "isnan": _isnan,
    "isinf": lambda z: np.isinf(z.re) | np.isinf(z.im),
    "isfinite": lambda z: np.isfinite(z.re) & np.isfinite(z.im),
    "equal": _equal,
    "not_equal": lambda z, w: ~_equal(z, w),
    **{x.__name__: _ordered(x) for x in (np.less, np.less_equal, np.greater, np.greater_equal)},
    "maximum": lambda z, w: _where(_isnan(z) | _at_most(w, z), z, w),
    "minimum": lambda z, w: _where(_isnan(z) | _at_most(z, w), z, w),
    "fmax": lambda z, w: _where(_isnan(w) | _at_most(w, z), z, w),
    "fmin": lambda z, w: _where(_isnan(w) | _at_most(z, w), z, w),
    "sqrt": _sqrt,
    "exp": _exp,
    "exp2": lambda z: _exp(z.each(lambda x: x * math.log(2))),
    "expm1": _expm1,
    "log": _log,
    "log2": _scaled(_log, 1 / math.log(2)),
    "log10": _scaled(_log, 1 / math.log(10)),
    "log1p": lambda z: Complex(np.log(np.hypot(z.re + 1, z.im)), np.arctan2(z.im, z.re + 1)),
    "power": _power,
    "float_power": _power,
    "sinh": lambda z: _hyperbolic(z, is_sine=True),
    "cosh": lambda z: _hyperbolic(z, is_sine=False),
    "tanh": _tanh,
    "sin": _across(lambda z: _hyperbolic(z, is_sine=True)),
    "cos": lambda z: _hyperbolic(Complex(-z.im, z.re), is_sine=False),
    "tan": _across(_tanh),
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _across(_arctanh),
    "arcsinh": _across(_arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
}


def converted(value: Any, dtype: DType) -> Any:
    """To or from a complex dtype."""
    if dtype.kind == "b":
        return (value.re != 0) | (value.im != 0)
    if dtype.kind != "c":
        return value.re.astype(dtype)
    part = real_of(dtype)
    if isinstance(value, Complex):
        return value.each(lambda x: x.astype(part))
    return Complex(value.astype(part), np.zeros_like(value.astype(part)))
