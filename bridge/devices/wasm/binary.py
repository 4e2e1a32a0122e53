"""WebAssembly's binary format, as far as kernels need it."""

import functools
import json
import weakref
from collections.abc import Sequence

from bridge.core import javascript

I32, F32, F64, V128 = b"\x7f", b"\x7d", b"\x7c", b"\x7b"
BLOCK, LOOP, END = b"\x02\x40", b"\x03\x40", b"\x0b"
REPEAT_IF, LEAVE_IF = b"\x0d\x00", b"\x0d\x01"
ADD, SUBTRACT, IS_LESS, IS_AT_LEAST = b"\x6a", b"\x6b", b"\x48", b"\x4e"

_ORDERS = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u"
_EXTREMES, _FLOAT_ORDERS = "min_s min_u max_s max_u", "eq ne lt gt le ge"
_ARITHMETIC = "abs neg _ sqrt add sub mul div _ _ pmin pmax"
# For each shape of vector, runs of instructions by the number of the first.
_NUMBERED = {
    "": {
        0: "load", 7: "splat1 splat2 splat4 splat8 store const shuffle",
        77: "not and andnot or xor bitselect",
        84: "load1 load2 load4 load8 store1 store2 store4 store8 _ _ demote promote",
    },
    "i1": {35: _ORDERS, 96: "abs neg", 110: "add _ _ sub", 118: _EXTREMES},
    "i2": {
        45: _ORDERS, 128: "abs neg", 135: "extend_s _ extend_u", 142: "add _ _ sub",
        149: f"mul {_EXTREMES}",
    },
    "i4": {
        55: _ORDERS, 160: "abs neg", 167: "extend_s _ extend_u", 174: "add _ _ sub",
        181: f"mul {_EXTREMES}",
    },
    "i8": {
        192: "abs neg", 199: "extend_s _ extend_u", 206: "add _ _ sub",
        213: "mul eq ne lt_s gt_s le_s ge_s",
    },
    "f4": {
        65: _FLOAT_ORDERS, 103: "ceil floor trunc nearest", 224: _ARITHMETIC,
        250: "convert_s convert_u",
    },
    "f8": {
        71: _FLOAT_ORDERS, 116: "ceil floor", 122: "trunc", 148: "nearest", 236: _ARITHMETIC,
        254: "convert_s convert_u",
    },
}  # fmt: skip


def unsigned(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + unsigned(number >> 7)


# By shape and name.
SIMD = {
    (shape, name): b"\xfd" + unsigned(number)
    for shape, runs in _NUMBERED.items()
    for first, names in runs.items()
    for number, name in enumerate(names.split(), first)
}


@functools.cache
def get(local: int) -> bytes:
    return b"\x20" + unsigned(local)


@functools.cache
def put(local: int) -> bytes:
    return b"\x21" + unsigned(local)


@functools.cache
def integer(number: int) -> bytes:
    """From 0 to 8191. Two bytes leave room for the sign."""
    return bytes([0x41, number & 127 | 128, number >> 7])


def word_at(local: int, index: int) -> bytes:
    return get(local) + b"\x28\x02" + unsigned(4 * index)


@functools.cache
def access(name: str, offset: int, lane: int | None = None) -> bytes:
    return SIMD["", name] + b"\0" + unsigned(offset) + (b"" if lane is None else bytes([lane]))


def vector(element: bytes) -> bytes:
    return SIMD["", "const"] + element * (16 // len(element))


def shuffle(places: Sequence[int]) -> bytes:
    """Of the bytes of two vectors. Those past the listed ones do not matter."""
    return SIMD["", "shuffle"] + bytes([*places] * (16 // len(places)))


def _listed(items: Sequence[bytes]) -> bytes:
    return unsigned(len(items)) + b"".join(items)


def _sized(content: bytes) -> bytes:
    return unsigned(len(content)) + content


def function(integers: int, vectors: int, code: bytes) -> bytes:
    """With so many locals after its five parameters. It returns 0, as NumPy's strided loops do."""
    declared = _listed([unsigned(integers) + I32, unsigned(vectors) + V128])
    return _sized(declared + code + integer(0) + END)


def module(functions: Sequence[bytes]) -> bytes:
    """A side module with no data of its own, as Emscripten's loader takes it."""
    numbers = range(len(functions))
    sections = {
        0: _sized(b"dylink.0") + b"\x01" + _sized(bytes(4)),
        1: _listed([b"\x60" + _listed([I32] * 5) + _listed([I32])]),
        2: _listed([_sized(b"env") + _sized(b"memory") + b"\x02\0\0"]),
        3: _listed([b"\0" for _ in numbers]),
        7: _listed([_sized(b"loop%d" % x) + b"\0" + unsigned(x) for x in numbers]),
        10: _listed(functions),
    }
    return _joined(sections)


def importing(parameters: Sequence[bytes], results: Sequence[bytes]) -> bytes:
    """A module that links only if `env.function` has these types."""
    imported = _sized(b"env") + _sized(b"function") + b"\0\0"
    return _joined(
        {1: _listed([b"\x60" + _listed(parameters) + _listed(results)]), 2: _listed([imported])}
    )


def _joined(sections: dict[int, bytes]) -> bytes:
    return b"\0asm\1\0\0\0" + b"".join(bytes([x]) + _sized(y) for x, y in sections.items())


class Linked:
    """A module, whose functions can be called at `addresses` for as long as this lives."""

    def __init__(self, code: bytes) -> None:
        from pyodide_js import _module as emscripten

        found = javascript.module("wasm/linking").link(emscripten, code.decode("latin-1"))
        self.addresses: list[int] = json.loads(found)
        for address in self.addresses:
            weakref.finalize(self, emscripten.removeFunction, address).atexit = False
        alive.add(self)


alive = weakref.WeakSet[Linked]()


@functools.lru_cache(maxsize=256)
def linked(functions: tuple[bytes, ...]) -> Linked:
    """The code has no sizes in it, so it is the kernel's structure."""
    return Linked(module(functions))
