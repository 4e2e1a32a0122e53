"""What a NumPy function says about each element of its result: a tree of nodes over views."""

import enum
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from bridge.core.dtypes import BOOL, FLOAT32, INT32, UINT32, DType, NDArray, Shape
from bridge.graph import layouts
from bridge.graph.views import View


class Op(enum.Enum):
    """The opcodes other than NumPy's ufuncs, which mean what they do in NumPy."""

    CONSTANT = enum.auto()  # The detail has its bits.
    FIRST = enum.auto()  # The first argument. The others are computed for their checks.
    WHERE = enum.auto()
    CAST = enum.auto()
    BITCAST = enum.auto()
    COMPLEX = enum.auto()  # Of a real and an imaginary part.
    GATHER = enum.auto()  # The element at that offset of the storage in the detail.
    CHECK = enum.auto()  # The argument. Where it is true, the fault in the detail is reported.
    TOTAL = enum.auto()  # In a kernel, the result of the stage whose number is the detail.
    FRACTION = enum.auto()  # The two results of `frexp`.
    EXPONENT = enum.auto()
    SORT_KEY = enum.auto()  # An unsigned integer of the same size, in the order of `np.sort`.
    PHILOX = enum.auto()  # 64 random bits, from an element's number, a draw's number and a seed.
    UNIFORM = enum.auto()  # From such bits: a float from 0 to below 1,
    NORMAL = enum.auto()  # a standard normal float,
    BELOW = enum.auto()  # and an integer below the second argument, where 0 stands for 2³².
    OPAQUE = enum.auto()  # The detail is code that only its own device knows.


Opcode = np.ufunc | Op


class Fault(NamedTuple):
    """What a kernel may find wrong with its data. The next read raises it."""

    code: str
    detail: str
    # Whether what the kernel wrote, and all that is computed from that, can never be read.
    spoils: bool = True


class Node(NamedTuple):
    opcode: Opcode
    dtype: DType
    arguments: tuple["Value", ...]
    shape: Shape = ()
    detail: Any = None


Value = Node | View


def parts_of(values: Iterable[Value]) -> Iterable[Value]:
    """Each node and view in them, once."""
    seen: dict[int, Value] = {}
    for part in (pending := list(values)):
        if id(part) not in seen:
            seen[id(part)] = part
            if type(part) is Node:
                pending += part.arguments
    return seen.values()


def rewritten(values: Iterable[Value], change: Callable[[Any], Value]) -> tuple[Value, ...]:
    """`change` gets each view, and each node once its arguments have been rewritten."""
    known: dict[int, Value] = {}
    return tuple([_rewritten(value, change, known) for value in values])


def _rewritten(value: Value, change: Callable[[Any], Value], known: dict[int, Value]) -> Value:
    if (key := id(value)) not in known:
        if type(value) is Node and value.arguments:
            arguments = tuple([_rewritten(x, change, known) for x in value.arguments])
            value = Node(value.opcode, value.dtype, arguments, value.shape, value.detail)
        known[key] = change(value)
    return known[key]


def common_shape(shapes: list[Shape]) -> Shape:
    sizes = []
    for column in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        long = [size for size in column if size != 1]
        if any(size != long[0] for size in long[1:]):
            listed = " ".join(str(shape).replace(" ", "") for shape in shapes)
            raise ValueError(f"operands could not be broadcast together with shapes {listed}")
        sizes.append(long[0] if long else 1)
    return tuple(reversed(sizes))


def accumulator_for(dtype: DType) -> DType:
    """The dtype in which a reduction keeps its totals."""
    if dtype.itemsize >= 4:
        return dtype
    return FLOAT32 if dtype.kind == "f" else INT32 if dtype.kind == "i" else UINT32


def constant(dtype: DType, bits: int) -> Node:
    """64 bits are given as a signed number."""
    return Node(Op.CONSTANT, dtype, (), (), bits)


def scalar(value: NDArray) -> Node:
    if value.dtype.kind == "c":
        return operate(Op.COMPLEX, scalar(value.real), scalar(value.imag), dtype=value.dtype)
    bits = int.from_bytes(value.tobytes(), "little", signed=value.itemsize == 8)
    return constant(value.dtype, bits)


def positions(dtype: DType, shape: Shape, strides: Shape, offset: int = 0) -> Node:
    """Each element's own offset. That is what a view of no storage holds."""
    return same(View(None, dtype, shape, strides, offset))  # type: ignore[arg-type]


def operate(
    opcode: Opcode, *arguments: Value, dtype: DType | None = None, detail: Any = None
) -> Node:
    """The result has the first argument's dtype, unless `dtype` is given."""
    shape = common_shape([x.shape for x in arguments])
    return Node(opcode, arguments[0].dtype if dtype is None else dtype, arguments, shape, detail)


def compare(ufunc: np.ufunc, left: Value, right: Value) -> Node:
    return operate(ufunc, left, right, dtype=BOOL)


def same(value: Value, *also: Value) -> Node:
    """The values, as a result of their own."""
    return operate(Op.FIRST, value, *also)


def gathered(source: View, offsets: Value) -> Node:
    return operate(Op.GATHER, offsets, dtype=source.dtype, detail=source.storage)


def checked(is_wrong: Value, fault: Fault) -> Node:
    return operate(Op.CHECK, is_wrong, detail=fault)


def where(condition: Value, chosen: Value, otherwise: Value) -> Node:
    return operate(Op.WHERE, condition, chosen, otherwise, dtype=chosen.dtype)


def cast(value: Value, dtype: DType) -> Value:
    return value if value.dtype == dtype else operate(Op.CAST, value, dtype=dtype)


def spread(value: Value, shape: Shape) -> Value:
    """Broadcast to `shape`, which must be possible."""
    if value.shape == shape:
        return value
    return value.broadcast_to(shape) if type(value) is View else same(value)._replace(shape=shape)


def over(values: Iterable[Value], shape: Shape, axes: Shape | None = None) -> tuple[Value, ...]:
    """With every view broadcast to the shape, and then with their axes in this order."""
    sizes = shape if axes is None else tuple(shape[axis] for axis in axes)

    def change(part: Value) -> Value:
        if isinstance(part, Node):
            return Node(part.opcode, part.dtype, part.arguments, sizes, part.detail)
        strides = layouts.spread_over(shape, part.shape, part.strides)
        return part.arranged(sizes, strides if axes is None else tuple(strides[x] for x in axes))

    return rewritten(values, change)
