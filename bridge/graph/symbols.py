"""Numbers that note what is done with them, so that the same can be done again with others.

Arithmetic on a symbol becomes a move of its trace, and a comparison a condition. Any other use
*pins* it: the trace then holds for that value alone. bridge/native/graph/cache.c follows traces.
"""

import array
import enum
import operator
import struct
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bridge.core.dtypes import DType

_INTEGERS = int, np.integer
_NUMBERS = int, float, complex, np.generic, np.ndarray

# cache.c lists these in the same order.
Move = enum.IntEnum(
    "Move",
    "CONSTANT INPUT OUTPUT ADD SUBTRACT MULTIPLY DIVIDE REMAINDER LEAST MOST POWER_ABOVE WIDEN "
    "NARROW EQUAL UNEQUAL LESS AT_MOST",
)


def packed(numbers: Iterable[int]) -> bytes:
    return array.array("q", numbers).tobytes()


def unpacked(numbers: bytes) -> list[int]:
    return memoryview(numbers).cast("q").tolist()


class Trace:
    """Each move has a place, which holds an integer or a float64's bits."""

    def __init__(self) -> None:
        self._places: dict[tuple[int, int, int], int] = {}
        self._inputs = 0

    def move(self, move: Move, a: int, b: int = 0) -> int:
        return self._places.setdefault((move, a, b), len(self._places))

    def place_of(self, number: Any) -> int:
        if type(number) is Symbol:
            return number.place
        return self.move(Move.CONSTANT, *unpacked(packed([number])))

    def input(self, value: Any) -> Any:
        self._inputs += 1
        return Symbol(self, self.move(Move.INPUT, self._inputs - 1), value)

    def code_for(self, outputs: Iterable[int]) -> bytearray:
        results = [(Move.OUTPUT, self.place_of(x), 0) for x in outputs]
        return bytearray(packed(x for move in (*self._places, *results) for x in (*move, 0)))


class Symbol:
    """It passes for its value, which is an integer or a float, of Python's or of NumPy's."""

    __slots__ = ("place", "trace", "value")

    def __init__(self, trace: Trace, place: int, value: Any) -> None:
        self.trace, self.place, self.value = trace, place, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.value, name)
        if name not in ("dtype", "ndim", "shape"):
            pinned(self)
        return found

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(pinned(self), dtype)

    def __bool__(self: Any) -> bool:
        return bool(self != 0)

    def __neg__(self: Any) -> Any:
        return self * -1

    def __abs__(self: Any) -> Any:
        return most(self, -self) if type(self.value) is int else abs(pinned(self))

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self


def value_of(number: Any) -> Any:
    """Nothing may depend on it."""
    return number.value if type(number) is Symbol else number


def pinned(number: Any) -> Any:
    if type(number) is Symbol:
        value, trace = number.value, number.trace
        bits = value if isinstance(value, _INTEGERS) else unpacked(struct.pack("d", value))[0]
        trace.move(Move.EQUAL, number.place, trace.place_of(int(bits)))
    return value_of(number)


def as_index(number: Any) -> int:
    """As `operator.index`, but a symbol stays one."""
    if type(number) is Symbol and isinstance(number.value, _INTEGERS):
        return Symbol(number.trace, number.place, int(number.value))  # type: ignore[return-value]
    return operator.index(number)


def _noted(move: Move, value: Any, a: Any, b: Any) -> Any:
    trace = a.trace if type(a) is Symbol else b.trace if type(b) is Symbol else None
    if trace is None:
        return value
    return Symbol(trace, trace.move(move, trace.place_of(a), trace.place_of(b)), value)


def least(a: int, b: int) -> int:
    """Unlike `min`, this makes no condition of which is the lesser."""
    return _noted(Move.LEAST, min(value_of(a), value_of(b)), a, b)  # type: ignore[no-any-return]


def most(a: int, b: int) -> int:
    return _noted(Move.MOST, max(value_of(a), value_of(b)), a, b)  # type: ignore[no-any-return]


def power_of_two_above(count: int) -> int:
    power = 1 << max(value_of(count) - 1, 0).bit_length()
    return _noted(Move.POWER_ABOVE, power, count, 0)  # type: ignore[no-any-return]


def bits_of(number: Any, dtype: DType) -> int | None:
    """A symbol's bits in that dtype, if the conversion is one that NumPy has nothing to say of."""
    if type(number) is not Symbol or dtype.kind not in "iuf" or dtype.itemsize > 8:
        return None
    value, is_whole = number.value, isinstance(number.value, _INTEGERS)
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        if not (is_whole and limits.min <= as_index(number) <= min(limits.max, 2**63 - 1)):
            return None
        return as_index(number) if limits.bits == 64 else as_index(number) % (1 << limits.bits)
    facts = np.finfo(dtype)
    is_normal = not value or float(facts.tiny) <= abs(float(value)) <= float(facts.max)
    if not is_normal or (is_whole and abs(as_index(number)) > 2**53):
        return None
    bits = int.from_bytes(np.array(value, dtype).tobytes(), "little", signed=facts.bits == 64)
    wide = _noted(Move.WIDEN if is_whole else Move.ADD, bits, number, 0)
    return wide if facts.bits == 64 else _noted(Move.NARROW, bits, wide, facts.bits)  # type: ignore[no-any-return]


def _arithmetic(move: Move, neutral: int | None) -> Callable[[Any, Any, Any], Any]:
    def compute(function: Any, a: Any, b: Any) -> Any:
        if type(a) is not Symbol and move in (Move.ADD, Move.MULTIPLY):
            a, b = b, a
        if type(b) is not Symbol and (b == neutral or (move is Move.MULTIPLY and not b)):
            return a if b == neutral else 0
        return _noted(move, function(value_of(a), value_of(b)), a, b)

    return compute


def _comparison(if_true: Move, if_false: Move) -> Callable[[Any, Any, Any], Any]:
    def compare(function: Any, a: Any, b: Any) -> Any:
        if holds := function(value_of(a), value_of(b)):
            _noted(if_true, None, a, b)
        else:
            _noted(if_false, None, b, a)
        return holds

    return compare


def _define(name: str, mirror: str, on_integers: Callable[[Any, Any, Any], Any] | None) -> None:
    function = getattr(operator, f"__{name}__")

    def forward(a: Any, b: Any) -> Any:
        if not (isinstance(a, _NUMBERS) and isinstance(b, _NUMBERS)):
            return NotImplemented
        if on_integers and isinstance(a, int) and isinstance(b, int):
            return on_integers(function, a, b)
        return function(pinned(a), pinned(b))

    setattr(Symbol, f"__{mirror}__", lambda a, b: forward(b, a))
    setattr(Symbol, f"__{name}__", forward)


_define("add", "radd", _arithmetic(Move.ADD, 0))
_define("sub", "rsub", _arithmetic(Move.SUBTRACT, 0))
_define("mul", "rmul", _arithmetic(Move.MULTIPLY, 1))
_define("floordiv", "rfloordiv", _arithmetic(Move.DIVIDE, 1))
_define("mod", "rmod", _arithmetic(Move.REMAINDER, None))
_define("eq", "eq", _comparison(Move.EQUAL, Move.UNEQUAL))
_define("ne", "ne", _comparison(Move.UNEQUAL, Move.EQUAL))
_define("lt", "gt", _comparison(Move.LESS, Move.AT_MOST))
_define("le", "ge", _comparison(Move.AT_MOST, Move.LESS))
for _name in "truediv pow lshift rshift and or xor".split():
    _define(_name, f"r{_name}", None)
for _function in (operator.index, int, float, hash, repr, format):
    setattr(Symbol, f"__{_function.__name__}__", lambda x, *a, f=_function: f(pinned(x), *a))
