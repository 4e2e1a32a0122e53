"""What all work on arrays comes down to, and the same with its storages and numbers left out."""

import enum
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bridge.core.dtypes import DType, Shape
from bridge.graph.nodes import Node, Op, Value, rewritten
from bridge.graph.views import Storage, View

MAX_RADIX = 61


class Kind(enum.Enum):
    """In the first three, every view has the operation's shape, and 0 for an idle stride."""

    MAP = enum.auto()
    # The values are what is written, how much further on than the target says, and where at all.
    # Of several for one place any may stay, or the greatest if the detail is `np.maximum`.
    # With `np.add`, 32-bit integers are added to what is there.
    SCATTER = enum.auto()
    # By the ufunc in the detail, over the last axes, which the target lacks.
    REDUCE = enum.auto()
    # Of two stacks of matrices.
    PRODUCT = enum.auto()
    # Running totals of a C-ordered array. The detail is a ufunc and an axis.
    SCAN = enum.auto()
    # The positions that sort unsigned keys stably along the last axis. The keys fill their storage.
    SORT = enum.auto()
    # Of complex numbers along the middle axis of three, unscaled. The detail says whether it is the
    # inverse. The length is above 1, and has no prime factor above `MAX_RADIX`.
    FFT = enum.auto()
    # In place, on a stack of matrices. The diagonal becomes that of U, and any columns beyond the
    # square become solutions. The second target gets the row that each changed places with.
    LU = enum.auto()
    # The same with no pivots, for Hermitian matrices. The upper triangle becomes U.
    CHOLESKY = enum.auto()
    # Says that the maps that come next will together fill the target.
    JOIN = enum.auto()
    # The detail is a kernel that only its own device knows. It may also read its targets.
    OPAQUE = enum.auto()


class Operation(NamedTuple):
    """A reduction, product, scan, sort or FFT writes all of a new storage."""

    kind: Kind
    shape: Shape
    values: tuple[Value, ...]
    targets: tuple[View, ...]
    detail: Any = None
    # A device may cut a reduction's rows into parts, whose results lie side by side.
    parts: int = 1

    @property
    def fills(self) -> bool:
        """Whether nothing is left of what its one target's storage held."""
        target = self.targets[0]
        if self.kind is Kind.MAP:
            return math.prod(self.shape) * target.dtype.itemsize == target.storage.nbytes
        return self.kind in (Kind.REDUCE, Kind.PRODUCT)


class Listing(NamedTuple):
    """A product, as a profile shows it."""

    op: str
    shapes: tuple[Shape, ...]
    dtype: DType


class Fragment:
    """What one call comes to. There is one object for equal ones, so that comparing is cheap.

    Its operations have slots for storages, and indices for numbers and for the bits of constants.
    """

    def __init__(
        self, operations: tuple[Operation, ...], seconds: float, listings: tuple[Listing, ...]
    ) -> None:
        self.operations, self.listings = operations, listings
        # What the device expects its products to take.
        self.seconds = seconds


_fragments: weakref.WeakValueDictionary[object, Fragment] = weakref.WeakValueDictionary()


def _changed(
    operation: Operation,
    storage_for: Callable[[Any], Any],
    numbers_for: Callable[[Any], Any],
    bits_for: Callable[[int], int],
) -> Operation:
    shape = numbers_for(operation.shape)

    def change(part: Value) -> Value:
        if isinstance(part, View):
            own = shape if part.shape is operation.shape else numbers_for(part.shape)
            storage = None if part.storage is None else storage_for(part.storage)
            place = numbers_for(part.strides), numbers_for(part.offset)
            return View(storage, part.dtype, own, *place)
        opcode, dtype, arguments, _, detail = part
        if opcode is Op.CONSTANT or opcode is Op.GATHER:
            detail = bits_for(detail) if opcode is Op.CONSTANT else storage_for(detail)
        return Node(opcode, dtype, arguments, (), detail)

    parts, count = rewritten(operation.values + operation.targets, change), len(operation.values)
    return Operation(operation.kind, shape, parts[:count], parts[count:], operation.detail)  # type: ignore[arg-type]


def abstracted(
    operations: Sequence[Operation],
    slots: dict[Storage, int],
    seconds: float,
    listings: tuple[Listing, ...] = (),
) -> tuple[Fragment, list[int]]:
    """Their fragment, and the numbers of a call of it. Further storages are added to `slots`.

    Those numbers are two counts, then so many sizes, strides and offsets, and so many constants.
    """
    numbers: list[int] = []
    constants: list[int] = []

    def index_of(given: Any) -> Any:
        start = len(numbers)
        numbers.extend(given if type(given) is tuple else (given,))
        return range(start, len(numbers)) if type(given) is tuple else start

    def index_of_bits(bits: int) -> int:
        constants.append(bits)
        return len(constants) - 1

    def slot_of(storage: Storage) -> int:
        return slots.setdefault(storage, len(slots))

    listed = tuple([_changed(x, slot_of, index_of, index_of_bits) for x in operations])
    key = listed, seconds, listings
    fragment = _fragments.get(key) or _fragments.setdefault(key, Fragment(*key))
    return fragment, [len(numbers), len(constants), *numbers, *constants]


def filled(
    fragment: Fragment, storages: Sequence[Storage], numbers: Shape, first_constant: int
) -> list[Operation]:
    """The reverse of that, except that a constant keeps an index, counted from this one."""

    def numbers_at(index: Any) -> Any:
        return numbers[index.start : index.stop] if type(index) is range else numbers[index]

    return [
        _changed(x, storages.__getitem__, numbers_at, first_constant.__add__)
        for x in fragment.operations
    ]
