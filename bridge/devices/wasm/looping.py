"""Writes a step's own loop, as a function with the signature of NumPy's strided loops."""

import enum
from collections.abc import Sequence

from bridge.core.dtypes import DType
from bridge.devices.wasm import binary
from bridge.devices.wasm.binary import SIMD, access, get, integer, put
from bridge.devices.wasm.formulas import part_of
from bridge.devices.wasm.steps import Step

# The parameters, and then the locals: the count, and each operand's address and stride.
_DATA, _SIZES, _STRIDES, _COUNT, _FIRST_ADDRESS = 1, 2, 3, 5, 6
# A short loop does this many vectors in each round.
_UNROLLED, _MOST_TERMS_UNROLLED = 2, 24
_IS_NOT_ZERO = binary.vector(b"\0") + SIMD["i1", "ne"]


class Lying(enum.Enum):
    """How an operand's elements lie along the loop."""

    DENSE = enum.auto()
    SAME = enum.auto()
    STRIDED = enum.auto()


def _halves(size: int, parts: Sequence[tuple[int, int]]) -> bytes:
    """A shuffle that takes these lanes, each given by its vector and its place there."""
    return binary.shuffle([16 * x + size * lane + at for x, lane in parts for at in range(size)])


class _Port:
    """Moves one operand between memory and the first lanes of its vectors."""

    def __init__(
        self, number: int, dtype: DType, lying: Lying, vectors: list[int], width: int
    ) -> None:
        self.address, self.stride = _FIRST_ADDRESS + 2 * number, _FIRST_ADDRESS + 2 * number + 1
        self.lying, self.vectors, self._width = lying, vectors, width
        self._itemsize, self._size = dtype.itemsize, part_of(dtype).itemsize
        self._is_mask = dtype.kind == "b"
        # Two parts that do not fill two vectors are moved lane by lane.
        if lying is Lying.DENSE and len(vectors) == 2 and self._size < width:
            self.lying = Lying.STRIDED
        self._onward = get(self.address) + get(self.stride) + binary.ADD + put(self.address)

    def _as_mask(self) -> bytes:
        if not self._is_mask:
            return b""
        (vector,) = self.vectors
        code = get(vector) + _IS_NOT_ZERO + put(vector)
        spread = binary.shuffle([at // self._width for at in range(16)])
        return code + (2 * get(vector) + spread + put(vector)) * (self._width > 1)

    def _by_lanes(self, name: str, lanes: int) -> bytes:
        code = b""
        for lane in range(lanes):
            for part, vector in enumerate(self.vectors):
                code += get(self.address)
                if name == "load" and not lane:
                    code += access(f"splat{self._size}", part * self._size)
                else:
                    code += get(vector) + access(f"{name}{self._size}", part * self._size, lane)
                code += put(vector) * (name == "load")
            code += self._onward
        return code

    def load(self, lanes: int, turn: int) -> bytes:
        """One lane of a vector that is the `SAME` fills all the others."""
        at, count, (first, *others) = get(self.address), lanes * self._itemsize, self.vectors
        if lanes == 1 or self.lying is not Lying.DENSE:
            return self._by_lanes("load", lanes) + self._as_mask()
        if not others:
            code = at + access("load" if count == 16 else f"splat{count}", turn * count)
            return code + put(first) + self._as_mask()
        both = at + access("load", 32 * turn) + at + access("load", 32 * turn + 16)
        picks = [[divmod(2 * x + part, lanes) for x in range(lanes)] for part in (0, 1)]
        return b"".join(
            both + _halves(self._size, pick) + put(vector)
            for pick, vector in zip(picks, self.vectors, strict=True)
        )

    def store(self, lanes: int, turn: int) -> bytes:
        at, count, (first, *others) = get(self.address), lanes * self._itemsize, self.vectors
        code = b""
        if self._is_mask:
            narrow = get(first) + binary.shuffle(range(0, 16, self._width))
            code = get(first) + narrow * (self._width > 1) + SIMD["i1", "abs"] + put(first)
        if lanes == 1 or self.lying is not Lying.DENSE:
            return code + self._by_lanes("store", lanes)
        if not others:
            name, lane = ("store", None) if count == 16 else (f"store{count}", 0)
            return code + at + get(first) + access(name, turn * count, lane)
        for half in (0, 1):
            pick = [(x % 2, (half * lanes + x) // 2) for x in range(lanes)]
            code += at + get(first) + get(others[0]) + _halves(self._size, pick)
            code += access("store", 32 * turn + 16 * half)
        return code

    def after(self, elements: int) -> bytes:
        """Moves past those that whole vectors took."""
        if self.lying is not Lying.DENSE:
            return b""
        return (
            get(self.address) + integer(elements * self._itemsize) + binary.ADD + put(self.address)
        )


def _repeated(elements: int, body: bytes) -> bytes:
    """While so many are left."""
    left, step = get(_COUNT), integer(elements)
    start = binary.BLOCK + binary.LOOP + left + step + binary.IS_LESS + binary.LEAVE_IF
    onward = left + step + binary.SUBTRACT + put(_COUNT) + integer(1) + binary.REPEAT_IF
    return start + body + onward + 2 * binary.END


def function_for(step: Step, lyings: Sequence[Lying]) -> bytes:
    root = step.terms[-1][0]
    width = (root.width if step.terms[-1][1] else 0) or part_of(root.dtype).itemsize
    first_vector = free = _FIRST_ADDRESS + 2 * len(step.operands)
    ports: list[_Port] = []
    # For each term its vectors, and the port or the code that fills them.
    vectors, fillers = {}, list[_Port | bytes]()
    for term, formula in step.terms:
        own = vectors[term] = [free, free + 1] if term.dtype.kind == "c" else [free]
        free += len(own)
        if formula is None:
            ports.append(_Port(len(ports), term.dtype, lyings[len(ports)], own, width))
            fillers.append(ports[-1])
        else:
            given = [get(x) for argument in term.arguments for x in vectors[argument]]
            words = [x if isinstance(x, bytes) else given[x] for x in formula]
            fillers.append(b"".join([*words, *map(put, reversed(own))]))
    # Storing a mask changes its vector, which may have to last.
    kept = b"".join(get(x) + put(free + part) for part, x in enumerate(own))
    ports.append(_Port(len(ports), root.dtype, lyings[-1], [*range(free, free + len(own))], width))
    moving = [x for x in fillers if type(x) is bytes or x.lying is not Lying.SAME]  # type: ignore[union-attr]

    def one_vector(lanes: int, turn: int) -> bytes:
        parts = [x if isinstance(x, bytes) else x.load(lanes, turn) for x in moving]
        return b"".join([*parts, kept, ports[-1].store(lanes, turn)])

    code = binary.word_at(_SIZES, 0) + put(_COUNT)
    for number, port in enumerate(ports):
        code += binary.word_at(_DATA, number) + put(port.address)
        code += binary.word_at(_STRIDES, number) + put(port.stride)
        if port.lying is Lying.SAME and port is not ports[-1]:
            code += port.load(1, 0)
    lanes, turns = 16 // width, _UNROLLED if len(moving) <= _MOST_TERMS_UNROLLED else 1
    body = [one_vector(lanes, turn) for turn in range(turns)]
    code += _repeated(lanes * turns, b"".join(body + [x.after(lanes * turns) for x in ports]))
    code += _repeated(1, one_vector(1, 0))
    return binary.function(first_vector - _COUNT, free + len(own) - first_vector, code)
