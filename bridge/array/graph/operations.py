"""The ufuncs that run on the GPU, as WGSL. shaders/arrays/operations.wgsl has the longer ones."""

import functools
import math

from bridge.array.graph.primitives import Formula
from bridge.gpu.shader import shader

_SAME = "{0}"
_MAXIMUM = {"f": "maximum({0}, {1})", "iu": "max({0}, {1})", "b": "{0} | {1}"}
_MINIMUM = {"f": "minimum({0}, {1})", "iu": "min({0}, {1})", "b": "{0} & {1}"}


def _comparison(sign: str) -> dict[str, str]:
    plain = f"{{0}} {sign} {{1}}"
    with_nan = "|" if sign == "!=" else "& !"
    return {
        "f": f"({plain}) {with_nan}unordered({{0}}, {{1}})",
        "iu": plain,
        "b": f"u32({{0}}) {sign} u32({{1}})",
    }


# By ufunc name, then by the kinds of operand dtype that each expression serves.
_TABLE: dict[str, dict[str, str]] = {
    "add": {"fiu": "{0} + {1}", "b": "{0} | {1}"},
    "subtract": {"fiu": "{0} - {1}"},
    "multiply": {"fiu": "{0} * {1}", "b": "{0} & {1}"},
    "divide": {"f": "divide({0}, {1})"},
    "floor_divide": {
        "f": "floor_divide_float({0}, {1})",
        "i": "floor_divide_signed({0}, {1})",
        "u": "select({0} / {1}, 0u, {1} == 0u)",
    },
    "remainder": {
        "f": "remainder_float({0}, {1})",
        "i": "remainder_signed({0}, {1})",
        "u": "{0} % {1}",
    },
    "fmod": {"f": "truncated_remainder({0}, {1})", "u": "{0} % {1}"},
    "power": {
        "f": "power({0}, {1})",
        "i": "i32(whole_power(u32({0}), u32({1})))",
        "u": "whole_power({0}, {1})",
    },
    "negative": {"fi": "-{0}", "u": "0u - {0}"},
    "positive": {"fiu": _SAME},
    "conjugate": {"fiu": _SAME},
    "absolute": {"fiu": "abs({0})", "b": _SAME},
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
    "sin": {"f": "sine({0})"},
    "cos": {"f": "cosine({0})"},
    "floor": {"f": "floor({0})", "iub": _SAME},
    "ceil": {"f": "ceil({0})", "iub": _SAME},
    "trunc": {"f": "trunc({0})", "iub": _SAME},
    "rint": {"f": "round({0})"},
    "maximum": _MAXIMUM,
    "minimum": _MINIMUM,
    "isnan": {"f": "is_nan({0})", "iub": "false"},
    "isinf": {"f": "is_inf({0})", "iub": "false"},
    "isfinite": {"f": "is_finite({0})", "iub": "true"},
    "signbit": {"f": "sign_bit({0})"},
    "equal": _comparison("=="),
    "not_equal": _comparison("!="),
    "less": _comparison("<"),
    "less_equal": _comparison("<="),
    "greater": _comparison(">"),
    "greater_equal": _comparison(">="),
    "logical_and": {"b": "{0} & {1}"},
    "logical_or": {"b": "{0} | {1}"},
    "logical_xor": {"b": "{0} != {1}"},
    "logical_not": {"b": "!{0}"},
    "bitwise_and": {"iub": "{0} & {1}"},
    "bitwise_or": {"iub": "{0} | {1}"},
    "bitwise_xor": {"iu": "{0} ^ {1}", "b": "{0} != {1}"},
    "invert": {"iu": "~{0}", "b": "!{0}"},
    # WGSL takes a shift modulo 32.
    "left_shift": {"iu": "select({0} << u32({1}), 0, u32({1}) > 31u)"},
    "right_shift": {"i": "{0} >> min(u32({1}), 31u)", "u": "select({0} >> {1}, 0u, {1} > 31u)"},
}

OPERATIONS = {
    (name, kind): expression
    for name, by_kinds in _TABLE.items()
    for kinds, expression in by_kinds.items()
    for kind in kinds
}
# The ufuncs that need a shader of their own.
_HELPERS = {"sin": "arrays/sine", "cos": "arrays/sine"}


@functools.cache
def formula_for(name: str, kind: str) -> Formula:
    return Formula(name, OPERATIONS[name, kind], shader(_HELPERS[name]) if name in _HELPERS else "")
