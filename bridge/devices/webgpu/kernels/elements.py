"""How each dtype is read, converted and stored in WGSL, by shaders/arrays/elements.wgsl."""

import functools
from typing import NamedTuple

import numpy as np

from bridge.core.dtypes import (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT32,
    UINT64,
    DType,
    NDArray,
)  # fmt: skip
from bridge.devices.webgpu.shader import shader

# By size, a float's numbers of fraction bits and of exponent bits.
_FORMATS = {2: "10u, 5u", 4: "23u, 8u", 8: "52u, 11u"}


class Formula(NamedTuple):
    """`template` is WGSL, formatted with the arguments. `helpers` are WGSL that it needs."""

    template: str
    helpers: tuple[str, ...] = ()
    # About how long it takes, against one operation of float32.
    steps: int = 1


class Element(NamedTuple):
    """`load` is formatted with the word that holds it and its index; the others with one value."""

    type: str
    load: str
    from_word: str
    store: str
    # Takes a 32-bit result to the dtype's own range and precision.
    narrow: str = "{0}"


def _narrow_integer(bits: int, signed: bool) -> Element:
    function, kind = ("signed_lane", "i32") if signed else ("lane", "u32")
    load = f"{function}({{0}}, {{1}}, {bits}u)"
    narrow = f"extractBits({{0}}, 0u, {bits}u)"
    return Element(kind, load, f"{function}({{0}}, 0u, {bits}u)", "bitcast<u32>({0})", narrow)


def _word(kind: str) -> Element:
    return Element(kind, f"bitcast<{kind}>({{0}})", f"bitcast<{kind}>({{0}})", "bitcast<u32>({0})")


ELEMENTS: dict[DType, Element] = {
    # Every step is settled, so that fusion keeps the order of operations and each one's rounding.
    FLOAT32: _word("f32")._replace(narrow="settled({0})"),
    INT32: _word("i32"),
    UINT32: _word("u32"),
    BOOL: Element("bool", "lane({0}, {1}, 8u) != 0u", "{0} != 0u", "u32({0})"),
    FLOAT16: Element(
        "f32",
        "from_half(lane({0}, {1}, 16u))",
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
# These are two words, the low one first.
ELEMENTS |= dict.fromkeys((INT64, UINT64, FLOAT64), Element("vec2u", "{0}", "{0}", "{0}"))
ELEMENTS[COMPLEX64] = Element(
    "vec2f", "bitcast<vec2f>({0})", "bitcast<vec2f>({0})", "bitcast<vec2u>({0})"
)
ELEMENTS[COMPLEX128] = Element("vec4u", "{0}", "{0}", "{0}")


def words_type(itemsize: int) -> str:
    """What holds an element's bits."""
    return "u32" if itemsize <= 4 else f"vec{itemsize // 4}u"


def words_of(value: NDArray) -> list[int]:
    return np.frombuffer(value.tobytes().ljust(4, b"\0"), UINT32).tolist()  # type: ignore[no-any-return]


def literal(number: float, dtype: DType) -> str:
    """Of a dtype of 32 bits or more."""
    words = ", ".join(f"{word:#x}u" for word in words_of(np.array(number, dtype)))
    if dtype == FLOAT32:
        return f"settled_bits({words})"
    return ELEMENTS[dtype].from_word.format(f"{words_type(dtype.itemsize)}({words})")


def kind_of(dtype: DType) -> str:
    """NumPy's, but in capitals for real numbers of 64 bits."""
    return dtype.kind.upper() if dtype.itemsize == 8 and dtype.kind != "c" else dtype.kind


@functools.cache
def basics() -> str:
    """The shaders that any formula may call. The kernel declares `hidden_zero`."""
    return "\n".join(
        shader(f"arrays/{x}") for x in ("elements", "specials", "operations", "powers")
    )


def extended() -> tuple[str, ...]:
    """The shaders that all of float64 rests on."""
    return shader("arrays/two_words"), shader("float64/extended")


def _with_two_words(source: DType, target: DType) -> str:
    if target.kind == "b":
        return f"({{0}}.x | ({{0}}.y << {int(source.kind == 'f')}u)) != 0u"
    words = {"i": "long_of({0})", "f": "vec2u(bitcast<u32>({0}), 0u)"}
    value = "{0}" if source.itemsize == 8 else words.get(source.kind, "vec2u(u32({0}), 0u)")
    if source.kind == "f":
        exact = f"of_float({value}, {_FORMATS[max(source.itemsize, 4)]})"
        value = f"as_integer({exact})"
    else:
        exact = f"of_{'signed' if source.kind == 'i' else 'unsigned'}({value})"
    if target.kind == "f":
        value = f"as_float({exact}, {_FORMATS[target.itemsize]})"
    return value if target.itemsize == 8 else ELEMENTS[target].from_word.format(f"{value}.x")


def conversion(source: DType, target: DType) -> Formula:
    """Between real dtypes. `Element.narrow` is still to be applied."""
    if 8 in (source.itemsize, target.itemsize):
        return Formula(_with_two_words(source, target), extended(), 8)
    if source.kind == "f" and target.kind == "b":
        return Formula("!is_zero({0})")
    if source.kind == "f" and target.kind == "u" and target.itemsize < 4:
        return Formula("u32(i32({0}))")
    return Formula(ELEMENTS[target].type + "({0})")
