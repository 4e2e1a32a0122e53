"""Keeps what was derived from a key and some numbers, for the same numbers and for others."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from bridge.core import native
from bridge.graph.symbols import Trace, packed

T = TypeVar("T")
# A derivation passes each input through this in turn, and works with what that returns. It gives
# its finding, or None, and the numbers that go with that.
Take = Callable[[Any], Any]
Derivation = Callable[[Take], tuple[T | None, list[int]]]

_MAX_TRACES = 8


class _Misses(NamedTuple):
    """Of one key."""

    latest_inputs: bytes
    until_tracing: int = 1
    patience: int = 1


class Cache(Generic[T]):
    """Inputs and outputs are packed. bridge/native/graph/cache.c looks them up."""

    # graph.h repeats these.
    __slots__ = ("__dict__", "exact", "traced")

    def __init__(self, size: int) -> None:
        self._size = size
        self.exact: dict[bytes, tuple[T | None, bytes]] = {}
        self.traced: dict[bytes, list[tuple[T, bytearray, int]]] = {}
        self._misses: dict[bytes, _Misses] = {}

    def clear(self) -> None:
        for table in (self.exact, self.traced, self._misses):
            table.clear()

    def find(self, key: bytes, inputs: bytes) -> tuple[T, bytes] | None:
        return native.load().find(self, key, inputs)

    def learn(self, key: bytes, inputs: bytes, derive: Derivation[T]) -> tuple[Any, bytes]:
        if len(self.exact) >= self._size:
            self.clear()
        found, outputs = derive(lambda number: number)
        entry = self.exact[key + inputs] = found, packed(outputs)
        if found is not None:
            earlier, left, patience = self._misses.get(key) or _Misses(inputs)
            if not left:
                # Tracing is slow, so it grows rarer where it pins the numbers that vary.
                left = patience = 2 if self._trace(key, derive, earlier) else 2 * patience
            self._misses[key] = _Misses(inputs, left - 1, patience)
        return entry

    def _trace(self, key: bytes, derive: Derivation[T], other_inputs: bytes) -> bool:
        """Whether the trace holds for the other inputs too."""
        trace = Trace()
        found, outputs = derive(trace.input)
        if found is None:
            return False
        code, known = trace.code_for(outputs), self.traced.setdefault(key, [])
        is_general = native.load().holds(code, other_inputs)
        del known[_MAX_TRACES - 1 :]
        known.insert(0 if is_general else len(known), (found, code, len(outputs)))
        return is_general
