"""How each dtype is read, converted and stored in WGSL, by shaders/arrays/elements.wgsl."""

from typing import NamedTuple

import numpy as np

from bridge.core.dtypes import BOOL, FLOAT16, FLOAT32, INT32, UINT32, DType


class Element(NamedTuple):
    """`load` is formatted with an array<u32> and an index; the others with one value."""

    type: str
    load: str
    from_word: str
    store: str
    # Takes a 32-bit result to the dtype's own range and precision.
    narrow: str = "{0}"


def _narrow_integer(bits: int, signed: bool) -> Element:
    function, kind = ("signed_lane", "i32") if signed else ("lane", "u32")
    load = f"{function}({{0}}[{{1}} / {32 // bits}u], {{1}}, {bits}u)"
    narrow = f"extractBits({{0}}, 0u, {bits}u)"
    return Element(kind, load, f"{function}({{0}}, 0u, {bits}u)", "bitcast<u32>({0})", narrow)


def _word(kind: str) -> Element:
    return Element(
        kind, f"bitcast<{kind}>({{0}}[{{1}}])", f"bitcast<{kind}>({{0}})", "bitcast<u32>({0})"
    )


ELEMENTS: dict[DType, Element] = {
    FLOAT32: _word("f32"),
    INT32: _word("i32"),
    UINT32: _word("u32"),
    BOOL: Element("bool", "lane({0}[{1} / 4u], {1}, 8u) != 0u", "{0} != 0u", "u32({0})"),
    FLOAT16: Element(
        "f32",
        "from_half(lane({0}[{1} / 2u], {1}, 16u))",
        "from_half({0})",
        "to_half({0})",
        "round_to_half({0})",
    ),
    **{
        np.dtype(f"{kind}{size}"): _narrow_integer(8 * size, kind == "i")
        for kind in "iu"
        for size in (1, 2)
    },
}
# The narrow integers can be converted, but are not computed in.
COMPUTED = frozenset((FLOAT32, INT32, UINT32, BOOL, FLOAT16))


def conversion(source: DType, target: DType) -> str:
    """WGSL for one value; `Element.narrow` is still to be applied."""
    if source.kind == "f" and target.kind == "b":
        return "magnitude_bits({0}) != 0u"
    if source.kind == "f" and target.kind == "u" and target.itemsize < 4:
        return "u32(i32({0}))"
    return ELEMENTS[target].type + "({0})"
