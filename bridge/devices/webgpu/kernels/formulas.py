"""The graph's opcodes as WGSL. The functions that they call are in shaders/arrays."""

import functools
import math

import numpy as np

from bridge.core.dtypes import FLOAT16, FLOAT64, DType
from bridge.devices.webgpu.kernels import complex_maths, doubles
from bridge.devices.webgpu.kernels.elements import ELEMENTS, Formula, conversion, kind_of
from bridge.devices.webgpu.kernels.tracing import traced
from bridge.devices.webgpu.shader import shader
from bridge.graph.nodes import Op, Opcode

_SAME = "{0}"
_BOTH, _EITHER = "both({0}, {1})", "either({0}, {1})"
# What an operation with a shader of its own costs, against a plain one.
_LONG_STEP = 8


def _of_longs(template: str) -> dict[str, str]:
    """For both 64-bit integers, with each one's comparison in the place of LESS."""
    return {
        "I": template.replace("LESS", "signed_less"),
        "U": template.replace("LESS", "unsigned_less"),
    }


def _comparison(sign: str, of_floats: str, of_longs: str) -> dict[str, str]:
    return {
        "f": of_floats,
        "iu": f"{{0}} {sign} {{1}}",
        "b": f"u32({{0}}) {sign} u32({{1}})",
        **_of_longs(of_longs),
    }


_MAXIMUM = {"f": "maximum({0}, {1})", "iu": "max({0}, {1})", "b": _EITHER}
_MAXIMUM |= _of_longs("select({0}, {1}, LESS({0}, {1}))")
_MINIMUM = {"f": "minimum({0}, {1})", "iu": "min({0}, {1})", "b": _BOTH}
_MINIMUM |= _of_longs("select({0}, {1}, LESS({1}, {0}))")
# By ufunc name, then by the kinds of operand dtype that each expression serves. Capitals are
# the 64-bit integers, and "e" is float16 where it differs from "f".
_TABLE: dict[str, dict[str, str]] = {
    "add": {"fiu": "{0} + {1}", "IU": "long_sum({0}, {1})", "b": _EITHER},
    "subtract": {
        # Or a compiler would take x - x for 0, which for NaN and Inf it is not.
        "f": "{0} - settled({1})",
        "iu": "{0} - {1}",
        "IU": "long_difference({0}, {1})",
    },
    "multiply": {"fiu": "{0} * {1}", "IU": "long_product({0}, {1})", "b": _BOTH},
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
        "I": "long_truncated_remainder({0}, {1})",
        "U": "unsigned_division({0}, {1}).rest",
    },
    "power": {
        "f": "power({0}, {1})",
        "i": "i32(whole_power(u32({0}), u32({1})))",
        "u": "whole_power({0}, {1})",
        "IU": "long_power({0}, {1})",
    },
    "negative": {"f": "negated({0})", "i": "-{0}", "u": "0u - {0}", "IU": "long_negative({0})"},
    "positive": {"fiuIU": _SAME},
    "conjugate": {"fiuIU": _SAME},
    "absolute": {"f": "magnitude({0})", "iu": "abs({0})", "I": "long_absolute({0})", "bU": _SAME},
    "fabs": {"f": "magnitude({0})"},
    "sign": {
        "f": "sign_of({0})",
        "i": "sign({0})",
        "u": "min({0}, 1u)",
        "I": "long_of(-i32({0}.y >> 31u) | i32(any({0} != vec2u())))",
        "U": "vec2u(u32(any({0} != vec2u())), 0u)",
    },
    "copysign": {"f": "with_sign({0}, {1})"},
    "square": {"fiu": "{0} * {0}", "IU": "long_product({0}, {0})"},
    "reciprocal": {"f": "divide(1.0, {0})"},
    "sqrt": {"f": "square_root({0})"},
    "exp": {"f": "exponential({0})"},
    "log": {"f": "logarithm({0})"},
    "floor": {"f": "rounded_down({0})", "iubIU": _SAME},
    "ceil": {"f": "negated(rounded_down(negated({0})))", "iubIU": _SAME},
    "trunc": {"f": "as_whole(trunc({0}), {0})", "iubIU": _SAME},
    "rint": {"f": "as_whole(round({0}), {0})"},
    "maximum": _MAXIMUM,
    "minimum": _MINIMUM,
    "fmax": _MAXIMUM | {"f": "ignoring_nan(maximum({0}, {1}), {0}, {1})"},
    "fmin": _MINIMUM | {"f": "ignoring_nan(minimum({0}, {1}), {0}, {1})"},
    "heaviside": {"f": "heaviside({0}, {1})"},
    **{name: {"f": f"{{0}} * {math.pi / 180}"} for name in ("deg2rad", "radians")},
    **{name: {"f": f"{{0}} * {180 / math.pi}"} for name in ("rad2deg", "degrees")},
    "isnan": {"f": "is_nan({0})", "iubIU": "false"},
    "isinf": {"f": "is_inf({0})", "iubIU": "false"},
    "isfinite": {"f": "is_finite({0})", "iubIU": "true"},
    "signbit": {"f": "sign_bit({0})"},
    "equal": _comparison("==", "is_equal({0}, {1})", "all({0} == {1})"),
    "not_equal": _comparison("!=", "!is_equal({0}, {1})", "any({0} != {1})"),
    "less": _comparison("<", "is_less({0}, {1})", "LESS({0}, {1})"),
    "less_equal": _comparison("<=", "is_at_most({0}, {1})", "!LESS({1}, {0})"),
    "greater": _comparison(">", "is_less({1}, {0})", "LESS({1}, {0})"),
    "greater_equal": _comparison(">=", "is_at_most({1}, {0})", "!LESS({0}, {1})"),
    "logical_and": {"b": _BOTH},
    "logical_or": {"b": _EITHER},
    "logical_xor": {"b": "{0} != {1}"},
    "logical_not": {"b": "!{0}"},
    "bitwise_and": {"iuIU": "{0} & {1}", "b": _BOTH},
    "bitwise_or": {"iuIU": "{0} | {1}", "b": _EITHER},
    "bitwise_xor": {"iuIU": "{0} ^ {1}", "b": "{0} != {1}"},
    "invert": {"iuIU": "~{0}", "b": "!{0}"},
    # WGSL takes a shift modulo 32.
    "left_shift": {
        "iu": "select({0} << u32({1}), 0, u32({1}) > 31u)",
        "IU": "long_left({0}, shift_of({1}))",
    },
    "right_shift": {
        "i": "{0} >> min(u32({1}), 31u)",
        "u": "select({0} >> {1}, 0u, {1} > 31u)",
        "I": "signed_right({0}, shift_of({1}))",
        "U": "long_right({0}, shift_of({1}))",
    },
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
        "exp2": "binary_exponential({0})",
        "log2": "binary_logarithm({0})",
        "log1p": "log_one_plus({0})",
        "tanh": "hyperbolic_tangent({0})",
        "expm1": "exp_minus_one({0})",
        "sinh": "hyperbolic_sine({0})",
        "cosh": "hyperbolic_cosine({0})",
        "arcsinh": "area_sine({0})",
        "arccosh": "area_cosine({0})",
        "arctanh": "area_tangent({0})",
        "log10": "decimal_logarithm({0})",
        "cbrt": "cube_root({0})",
        "hypot": "hypotenuse({0}, {1})",
        "logaddexp": "log_of_sum({0}, {1})",
        "logaddexp2": "binary_log_of_sum({0}, {1})",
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

_OTHERS = {
    Op.FIRST: (_SAME, ""),
    Op.WHERE: ("select({2}, {1}, {0})", ""),
    Op.FRACTION: ("fraction_of({0})", "float_bits"),
    Op.EXPONENT: ("exponent_of({0})", "float_bits"),
    Op.PHILOX: ("philox({0}, {1}, {2})", "philox"),
    Op.UNIFORM: ("below_one({0}.x)", "philox"),
    Op.NORMAL: ("normal_of({0})", "philox"),
    Op.BELOW: ("integer_below({0}, {1})", "philox"),
}
_SORT_KEYS = {
    "u": _SAME,
    "U": _SAME,
    "i": "bitcast<u32>({0}) ^ SIGN",
    "I": "{0} ^ vec2u(0u, SIGN)",
    "f": "float_key(vec2u(0u, bitcast<u32>({0})), INFINITY).y",
    "F": "float_key({0}, 0x7ff00000u)",
}


def has(ufunc: np.ufunc, dtype: DType) -> bool:
    name = ufunc.__name__
    if dtype.kind == "c" or dtype == FLOAT64:
        return name in (complex_maths.UFUNCS if dtype.kind == "c" else doubles.TEMPLATES)
    return (name, kind_of(dtype)) in OPERATIONS


def _of_complexes(opcode: Opcode, given: DType, result: DType) -> Formula:
    if isinstance(opcode, np.ufunc):
        name, function, count = opcode.__name__, complex_maths.UFUNCS[opcode.__name__], opcode.nin
    elif opcode is Op.COMPLEX:
        name, function, count = "joined", complex_maths.Complex, 2
    else:
        name, function, count = "cast", functools.partial(complex_maths.converted, dtype=result), 1
    return traced(name, function, [given] * count, result, formula_for)


@functools.cache
def formula_for(opcode: Opcode, given: DType, result: DType) -> Formula:
    """`given` is the first argument's dtype. The result's `Element.narrow` is still to come."""
    name = opcode.__name__ if isinstance(opcode, np.ufunc) else opcode.name.lower()
    if opcode is Op.BITCAST:
        return Formula(ELEMENTS[result].from_word.format(ELEMENTS[given].store))
    if "c" in (given.kind, result.kind) and opcode not in _OTHERS:
        return _of_complexes(opcode, given, result)
    if opcode is Op.CAST:
        return conversion(given, result)
    if given == FLOAT64 and name in doubles.TEMPLATES:
        return doubles.formula_for(name)
    if isinstance(opcode, np.ufunc):
        template = OPERATIONS.get((name, "e")) if given == FLOAT16 else None
        template = template or OPERATIONS[name, kind_of(given)]
        helper = "two_words" if given.itemsize == 8 else _HELPERS.get(name, "")
    else:
        template, helper = _OTHERS.get(opcode) or (_SORT_KEYS[kind_of(given)], "float_key")
    return (
        Formula(template, (shader(f"arrays/{helper}"),), _LONG_STEP)
        if helper
        else Formula(template)
    )
