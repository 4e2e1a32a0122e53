"""The ufuncs of float64 as WGSL. The functions that they call are in shaders/float64."""

import functools
import math

import numpy as np

from bridge.core.dtypes import FLOAT64, UINT64
from bridge.devices.webgpu.kernels.elements import Formula, extended, literal
from bridge.devices.webgpu.shader import constants, shader

# By their shader, and by about how many operations of float32 take as long.
_NAMES = {
    ("arithmetic", 4): """absolute negative copysign signbit isnan isinf isfinite equal
        not_equal less less_equal maximum minimum fmax fmin sign heaviside trunc floor ceil rint
        nextafter""",
    ("arithmetic", 24): "add subtract multiply spacing ldexp fraction exponent",
    ("arithmetic", 48): "divide sqrt",
    ("arithmetic", 200): "fmod remainder floor_divide",
    ("exponentials", 400): "exp exp2 expm1 log log2 log10 log1p sinh cosh tanh",
    ("exponentials", 900): "power arcsinh arccosh arctanh cbrt logaddexp logaddexp2",
    ("angles", 100): "hypot",
    ("angles", 400): "sin cos",
    ("angles", 600): "tan arctan arctan2 arcsin arccos",
}
_PLACES = {name: place for place, names in _NAMES.items() for name in names.split()}
_TO_RADIANS, _TO_DEGREES = (literal(x, FLOAT64) for x in (math.pi / 180, 180 / math.pi))

# For each, the function of the shaders that it calls, and the arguments.
TEMPLATES = {
    name: (name, "{0}, {1}" if getattr(getattr(np, name, None), "nin", 1) == 2 else "{0}")
    for name in _PLACES
} | {
    "fabs": ("absolute", "{0}"),
    "positive": ("copysign", "{0}, {0}"),
    "conjugate": ("copysign", "{0}, {0}"),
    "square": ("multiply", "{0}, {0}"),
    "reciprocal": ("divide", "DOUBLE_ONE, {0}"),
    "float_power": ("power", "{0}, {1}"),
    "greater": ("less", "{1}, {0}"),
    "greater_equal": ("less_equal", "{1}, {0}"),
    **dict.fromkeys(("deg2rad", "radians"), ("multiply", f"{{0}}, {_TO_RADIANS}")),
    **dict.fromkeys(("rad2deg", "degrees"), ("multiply", f"{{0}}, {_TO_DEGREES}")),
}


@functools.cache
def _series() -> str:
    factorials, odds = [math.factorial(n) for n in range(20)], range(1, 46, 2)
    listed = ", ".join(literal((2**64 - 1) // x, UINT64) for x in (*factorials, *odds))
    declared = f"const COEFFICIENTS = array({listed});\n{constants(ODD_INVERSES=len(factorials))}"
    return declared + shader("float64/series")


def formula_for(name: str) -> Formula:
    function, arguments = TEMPLATES[name]
    (own, steps), helpers = _PLACES[function], (*extended(), shader("float64/arithmetic"))
    if own != "arithmetic":
        helpers += _series(), shader(f"float64/{own}")
    return Formula(f"double_{function}({arguments})", helpers, steps)
