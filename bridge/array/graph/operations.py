"""The ufuncs that run on the GPU, as WGSL. shaders/arrays/operations.wgsl has the longer ones."""

import functools
import math

from bridge.array.graph.elements import kind_of
from bridge.array.graph.primitives import Formula
from bridge.core.dtypes import FLOAT16, DType
from bridge.gpu.shader import shader

_SAME = "{0}"
_MAXIMUM = {"f": "maximum({0}, {1})", "iu": "max({0}, {1})", "b": "{0} | {1}"}
_MINIMUM = {"f": "minimum({0}, {1})", "iu": "min({0}, {1})", "b": "{0} & {1}"}


def _unless_nan(function: str) -> str:
    return f"select(select({function}({{0}}, {{1}}), {{1}}, is_nan({{0}})), {{0}}, is_nan({{1}}))"


def _of_longs(template: str) -> dict[str, str]:
    """For both 64-bit integers, with each one's comparison in the place of LESS."""
    return {
        "I": template.replace("LESS", "signed_less"),
        "U": template.replace("LESS", "unsigned_less"),
    }


def _comparison(sign: str, of_longs: str) -> dict[str, str]:
    plain = f"{{0}} {sign} {{1}}"
    with_nan = "|" if sign == "!=" else "& !"
    return {
        "f": f"({plain}) {with_nan}unordered({{0}}, {{1}})",
        "iu": plain,
        "b": f"u32({{0}}) {sign} u32({{1}})",
        **_of_longs(of_longs),
    }


# By ufunc name, then by the kinds of operand dtype that each expression serves. Capitals are
# the 64-bit integers, and "e" is float16 where it differs from "f".
_TABLE: dict[str, dict[str, str]] = {
    "add": {"fiu": "{0} + {1}", "IU": "long_sum({0}, {1})", "b": "{0} | {1}"},
    "subtract": {"fiu": "{0} - {1}", "IU": "long_sum({0}, long_negative({1}))"},
    "multiply": {"fiu": "{0} * {1}", "IU": "long_product({0}, {1})", "b": "{0} & {1}"},
    "divide": {"f": "divide({0}, {1})"},
    "floor_divide": {
        "f": "floor_divide_float({0}, {1})",
        "i": "floor_divide_signed({0}, {1})",
        "u": "select({0} / {1}, 0u, {1} == 0u)",
        "I": "signed_division({0}, {1}).quotient",
        "U": "unsigned_division({0}, {1}).quotient",
    },
    "remainder": {
        "f": "remainder_float({0}, {1})",
        "i": "remainder_signed({0}, {1})",
        "I": "signed_division({0}, {1}).rest",
        "U": "unsigned_division({0}, {1}).rest",
        "u": "{0} % {1}",
    },
    "fmod": {
        "f": "truncated_remainder({0}, {1})",
        "i": "truncated_remainder_signed({0}, {1})",
        "u": "{0} % {1}",
    },
    "power": {
        "f": "power({0}, {1})",
        "i": "i32(whole_power(u32({0}), u32({1})))",
        "u": "whole_power({0}, {1})",
    },
    "negative": {"fi": "-{0}", "u": "0u - {0}", "IU": "long_negative({0})"},
    "positive": {"fiuIU": _SAME},
    "conjugate": {"fiuIU": _SAME},
    "absolute": {"fiu": "abs({0})", "I": "long_absolute({0})", "bU": _SAME},
    "fabs": {"f": "abs({0})"},
    "sign": {"f": "select(sign({0}), {0}, is_nan({0}))", "i": "sign({0})", "u": "min({0}, 1u)"},
    "copysign": {"f": "with_sign({0}, {1})"},
    "square": {"fiu": "{0} * {0}"},
    "reciprocal": {"f": "divide(1.0, {0})"},
    "sqrt": {"f": "sqrt({0})"},
    "exp": {"f": "exp({0})"},
    "exp2": {"f": "exp2({0})"},
    "log": {"f": "logarithm({0})"},
    "log2": {
        "f": f"select(log2({{0}}), logarithm({{0}}) / {math.log(2)}, abs({{0}} - 1.0) < 0.45)"
    },
    "log1p": {"f": "log_one_plus({0})"},
    "tanh": {"f": "hyperbolic_tangent({0})"},
    "floor": {"f": "floor({0})", "iubIU": _SAME},
    "ceil": {"f": "ceil({0})", "iubIU": _SAME},
    "trunc": {"f": "trunc({0})", "iubIU": _SAME},
    "rint": {"f": "round({0})"},
    "maximum": _MAXIMUM | _of_longs("select({0}, {1}, LESS({0}, {1}))"),
    "minimum": _MINIMUM | _of_longs("select({0}, {1}, LESS({1}, {0}))"),
    "fmax": _MAXIMUM | {"f": _unless_nan("max")},
    "fmin": _MINIMUM | {"f": _unless_nan("min")},
    "heaviside": {"f": "select(select(f32({0} > 0.0), {1}, {0} == 0.0), {0}, is_nan({0}))"},
    **{name: {"f": f"{{0}} * {math.pi / 180}"} for name in ("deg2rad", "radians")},
    **{name: {"f": f"{{0}} * {180 / math.pi}"} for name in ("rad2deg", "degrees")},
    "isnan": {"f": "is_nan({0})", "iubIU": "false"},
    "isinf": {"f": "is_inf({0})", "iubIU": "false"},
    "isfinite": {"f": "is_finite({0})", "iubIU": "true"},
    "signbit": {"f": "sign_bit({0})"},
    "equal": _comparison("==", "all({0} == {1})"),
    "not_equal": _comparison("!=", "any({0} != {1})"),
    "less": _comparison("<", "LESS({0}, {1})"),
    "less_equal": _comparison("<=", "!LESS({1}, {0})"),
    "greater": _comparison(">", "LESS({1}, {0})"),
    "greater_equal": _comparison(">=", "!LESS({0}, {1})"),
    "logical_and": {"b": "{0} & {1}"},
    "logical_or": {"b": "{0} | {1}"},
    "logical_xor": {"b": "{0} != {1}"},
    "logical_not": {"b": "!{0}"},
    "bitwise_and": {"iubIU": "{0} & {1}"},
    "bitwise_or": {"iubIU": "{0} | {1}"},
    "bitwise_xor": {"iuIU": "{0} ^ {1}", "b": "{0} != {1}"},
    "invert": {"iuIU": "~{0}", "b": "!{0}"},
    # WGSL takes a shift modulo 32.
    "left_shift": {"iu": "select({0} << u32({1}), 0, u32({1}) > 31u)"},
    "right_shift": {"i": "{0} >> min(u32({1}), 31u)", "u": "select({0} >> {1}, 0u, {1} > 31u)"},
}

# The ufuncs of floats that need one more shader, by that shader's name.
_WITH_HELPERS: dict[str, dict[str, str | dict[str, str]]] = {
    "sine": {"sin": "sine({0})", "cos": "cosine({0})", "tan": "tangent({0})"},
    "inverse_trigonometry": {
        "arcsin": "angle_of({0}, other_side({0}))",
        "arccos": "angle_of(other_side({0}), {0})",
        "arctan": "angle_of({0}, 1.0)",
        "arctan2": "angle_of({0}, {1})",
    },
    "exponentials": {
        "expm1": "exp_minus_one({0})",
        "sinh": "hyperbolic_sine({0})",
        "cosh": "hyperbolic_cosine({0})",
        "arcsinh": "area_sine({0})",
        "arccosh": "area_cosine({0})",
        "arctanh": "area_tangent({0})",
        "log10": "decimal_logarithm({0})",
        "cbrt": "cube_root({0})",
        "hypot": "hypotenuse({0}, {1})",
        "logaddexp": "log_of_sum({0}, {1}, 1.0)",
        "logaddexp2": "log_of_sum({0}, {1}, LN_2)",
    },
    "float_bits": {
        "nextafter": {"f": "next_float({0}, {1})", "e": "next_half({0}, {1})"},
        "spacing": {"f": "float_spacing({0})", "e": "half_spacing({0})"},
        "ldexp": "times_power_of_two({0}, {1})",
    },
}
_HELPERS = {name: helper for helper, ufuncs in _WITH_HELPERS.items() for name in ufuncs}
_TABLE |= {
    name: {"f": entry} if isinstance(entry, str) else entry
    for ufuncs in _WITH_HELPERS.values()
    for name, entry in ufuncs.items()
}
# NumPy computes this in float64, so it is reached only where that is narrowed.
_TABLE["float_power"] = {"f": _TABLE["power"]["f"]}

OPERATIONS = {
    (name, kind): expression
    for name, by_kinds in _TABLE.items()
    for kinds, expression in by_kinds.items()
    for kind in kinds
}


@functools.cache
def formula_for(name: str, dtype: DType) -> Formula:
    template = (dtype == FLOAT16 and OPERATIONS.get((name, "e"))) or OPERATIONS[
        name, kind_of(dtype)
    ]
    helper = "two_words" if dtype.itemsize == 8 else _HELPERS.get(name)
    return Formula(name, template, shader(f"arrays/{helper}") if helper else "")
