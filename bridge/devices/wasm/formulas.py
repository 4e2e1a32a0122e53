"""The operations that a kernel does on vectors itself. For all others it calls NumPy's loops.

Each gives the bits of bridge/native/loops/exact.h. A bool is a mask, as wide as the other lanes.
"""

import functools

import numpy as np

from bridge.core.dtypes import DType
from bridge.devices.wasm import binary
from bridge.devices.wasm.binary import SIMD
from bridge.graph.nodes import Op, Opcode

# Code, and the numbers of the vectors that it takes. A complex argument or result is two of those.
Formula = tuple[bytes | int, ...]

# In postfix order, of the vectors a to e.
_ORDERS = {
    "equal": "a b eq", "not_equal": "a b ne", "less": "a b lt", "less_equal": "a b le",
    "greater": "a b gt", "greater_equal": "a b ge",
}  # fmt: skip
_NUMBERS = _ORDERS | {
    "add": "a b add", "subtract": "a b sub", "multiply": "a b mul", "square": "a a mul",
    "negative": "a neg", "positive": "a", "conjugate": "a", "absolute": "a abs",
}  # fmt: skip
_BITS = {
    "bitwise_and": "a b and",
    "bitwise_or": "a b or",
    "bitwise_xor": "a b xor",
    "invert": "a not",
}
_INTEGERS = _NUMBERS | _BITS | {"maximum": "a b max", "minimum": "a b min"}
_BY_KIND = {
    "f": _NUMBERS | {
        "divide": "a b div", "reciprocal": "one a div", "sqrt": "a sqrt", "fabs": "a abs",
        "floor": "a floor", "ceil": "a ceil", "trunc": "a trunc", "rint": "a nearest",
        "maximum": "a b pmax b b b eq bitselect", "minimum": "a b pmin b b b eq bitselect",
        "isnan": "a a ne", "isinf": "a abs infinity eq", "isfinite": "a abs infinity lt",
    },
    "i": _INTEGERS,
    "u": _INTEGERS | {"absolute": "a"},
    "b": _BITS | {
        "logical_and": "a b and", "multiply": "a b and", "minimum": "a b and",
        "logical_or": "a b or", "add": "a b or", "maximum": "a b or", "logical_not": "a not",
        "logical_xor": "a b xor", "not_equal": "a b xor", "equal": "a b xor not",
    },
    "c": {
        "add": "a c add b d add", "subtract": "a c sub b d sub", "negative": "a neg b neg",
        "multiply": "a c mul b d mul sub a d mul b c mul add", "conjugate": "a b neg",
        "square": "a a mul b b mul sub a b mul b a mul add", "positive": "a b",
    },
}  # fmt: skip
_LITERALS = {"zero": 0, "one": 1, "infinity": np.inf}


def part_of(dtype: DType) -> DType:
    """What one lane holds."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def _assembled(text: str, dtype: DType) -> Formula | None:
    part = part_of(dtype)
    shape = f"{'f' if part.kind == 'f' else 'i'}{part.itemsize}"
    formula: list[bytes | int] = []
    for word in text.split():
        names = (shape, word), (shape, f"{word}_{'u' if part.kind == 'u' else 's'}"), ("", word)
        if word in ("a", "b", "c", "d", "e"):
            formula.append("abcde".index(word))
        elif word in _LITERALS:
            formula.append(binary.vector(np.array(_LITERALS[word], part).tobytes()))
        elif known := [SIMD[name] for name in names if name in SIMD]:
            formula.append(known[0])
        else:
            return None
    return tuple(formula)


def _resized(vector: int, source: DType, size: int) -> Formula:
    """An integer, which lies in the first lanes if it is narrower than the others."""
    if size < source.itemsize:
        places = [at for at in range(16) if at % source.itemsize < size]
        return vector, vector, binary.shuffle(places)
    name = "extend_s" if source.kind == "i" else "extend_u"
    return vector, *(SIMD[f"i{x}", name] for x in (2, 4, 8) if source.itemsize < x <= size)


def _real_cast(vector: int, source: DType, target: DType) -> Formula | None:
    if source == target:
        return (vector,)
    if source.kind == "b":
        return vector, binary.vector(np.ones((), target).tobytes()), SIMD["", "and"]
    if "e" in (source.char, target.char):
        return None
    if source.kind == "f":
        name = "promote" if target.itemsize == 8 else "demote"
        return (vector, SIMD["", name]) if target.kind == "f" else None
    if target.kind != "f":
        return _resized(vector, source, target.itemsize)
    name = "convert_u" if (source.kind, source.itemsize) == ("u", 4) else "convert_s"
    convert = SIMD[f"f{target.itemsize}", name]
    return (*_resized(vector, source, 4), convert) if source.itemsize <= 4 else None


def _cast(source: DType, target: DType) -> Formula | None:
    if target.kind == "b":
        return _assembled("a zero ne b zero ne or" if source.kind == "c" else "a zero ne", source)
    real = _real_cast(0, part_of(source), part_of(target))
    if real is None or target.kind != "c":
        return real
    imaginary = source.kind == "c" and _real_cast(1, part_of(source), part_of(target))
    return *real, *(imaginary or [binary.vector(b"\0")])


@functools.cache
def formula_for(opcode: Opcode, source: DType, result: DType) -> Formula | None:
    """`source` is the dtype of the last argument."""
    if opcode is Op.CAST:
        return _cast(source, result)
    if opcode is Op.WHERE:
        choice = "b d a bitselect c e a bitselect" if result.kind == "c" else "b c a bitselect"
        return _assembled(choice, result)
    if isinstance(opcode, Op):
        return (0, 1) if opcode is Op.COMPLEX else None
    text = None if source.char == "e" else _BY_KIND[source.kind].get(opcode.__name__)
    return None if text is None else _assembled(text, source)


def literal_formula(dtype: DType, value: bytes) -> Formula:
    if dtype.kind == "b":
        return (binary.vector(b"\xff" if any(value) else b"\0"),)
    size = part_of(dtype).itemsize
    return tuple(binary.vector(value[at : at + size]) for at in range(0, len(value), size))
