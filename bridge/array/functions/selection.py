"""The elements that index arrays pick: reading them, and writing to them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bridge.array.array import Array
from bridge.array.operands import node_of
from bridge.core.dtypes import BOOL, INT32, UINT32, NDArray, Shape
from bridge.graph import building, nodes
from bridge.graph.graph import Graph
from bridge.graph.nodes import Fault, Value, cast, compare, operate
from bridge.graph.views import View
from bridge.products.plan import dense_strides

Index = Array | NDArray


class Indexed(NamedTuple):
    """An axis with an index array. `number` is that of the axis in the user's own array."""

    axis: int
    number: int
    array: Index


def _out_of_bounds(what: str, axis: int, size: int) -> str:
    return f"{what} is out of bounds for axis {axis} with size {size}"


def _positions_from_heap(index: NDArray, axis: int, size: int) -> NDArray:
    if index.size:
        for extreme in (int(index.min()), int(index.max())):
            if not -size <= extreme < size:
                raise IndexError(_out_of_bounds(f"index {extreme}", axis, size))
    positions = index.astype(INT32)
    return np.where(positions < 0, positions + size, positions).astype(UINT32)


def _positions_on_gpu(view: View, size: int) -> Value:
    """As uint32, where every value that is out of bounds is `size` or more."""
    width = max(view.dtype.itemsize, 4)
    index, unsigned = cast(view, np.dtype(f"{view.dtype.kind}{width}")), np.dtype(f"u{width}")
    if index.dtype.kind == "i":
        is_negative = compare(np.less, index, nodes.constant(index.dtype, 0))
        wrapped = operate(np.add, index, nodes.constant(index.dtype, size))
        index = cast(nodes.where(is_negative, wrapped, index), unsigned)
    if unsigned != UINT32:
        index = cast(operate(np.minimum, index, nodes.constant(unsigned, size)), UINT32)
    return index


class Selection:
    """The index arrays' common shape takes the place of their axes, after `first` of the others.

    Elements are moved as bits, so those above eight bytes have one more axis here.
    """

    def __init__(self, source: View, indexed: list[Indexed], first: int) -> None:
        self._graph: Graph = source.storage.graph
        try:
            self._common = nodes.common_shape([x.array.shape for x in indexed])
        except ValueError as error:
            raise IndexError(f"shape mismatch: indexing {error}") from None
        bits, self.dtype = source.as_bits(), source.dtype
        others = [x for x in range(len(bits.shape)) if all(x != y.axis for y in indexed)]
        sizes, steps = ([whole[axis] for axis in others] for whole in (bits.shape, bits.strides))
        # Where the elements would lie if every index were 0.
        self._start = bits.arranged(
            (*sizes[:first], *self._common, *sizes[first:]),
            (*steps[:first], *[0] * len(self._common), *steps[first:]),
        )
        self.shape = self._start.shape[: len(source.shape) - len(bits.shape) or None]
        # The axes of `shape` that the index arrays give.
        self.axes = range(first, first + len(self._common))
        self._trailing = len(others) - first
        self._sizes = [bits.shape[x.axis] for x in indexed]
        self._strides = [bits.strides[x.axis] for x in indexed]
        self._positions: list[Value] = []
        # For each index array on the GPU, where it is out of bounds, and what to say of that.
        self._wrong: list[tuple[Value, str]] = []
        for (_, number, array), size in zip(indexed, self._sizes, strict=True):
            self._add(array[(..., *[None] * self._trailing)] if array.ndim else array, number, size)

    def _add(self, index: Index, number: int, size: int) -> None:
        if not isinstance(index, Array):
            positions = _positions_from_heap(index, number, size)
            self._positions.append(node_of(self._graph, positions, UINT32))
            return
        if not size and index.size:
            raise IndexError(_out_of_bounds("every index", number, size))
        self._positions.append(_positions_on_gpu(index._view(), size))
        is_wrong = compare(np.greater_equal, self._positions[-1], self._word(size))
        self._wrong.append((is_wrong, _out_of_bounds("an index", number, size)))

    def _word(self, value: int) -> Value:
        return nodes.constant(UINT32, value % 2**32)

    def _distance(self, strides: Shape | list[int]) -> Value:
        pairs = zip(self._positions, strides, strict=True)
        terms: list[Value] = [operate(np.multiply, x, self._word(stride)) for x, stride in pairs]
        return functools.reduce(functools.partial(operate, np.add), terms)

    def _any_wrong(self, spoils: bool) -> Value:
        checks: list[Value] = [
            nodes.checked(x, Fault("index", detail, spoils)) for x, detail in self._wrong
        ]
        none = nodes.constant(BOOL, 0)
        return functools.reduce(functools.partial(operate, np.logical_or), checks or [none])

    def gathered(self, spoils: bool = True) -> View:
        start = self._start
        own = nodes.positions(UINT32, start.shape, start.strides, start.offset)
        offsets = operate(np.add, own, self._distance(self._strides))
        if self._wrong:
            offsets = nodes.same(offsets, self._any_wrong(spoils))
        storage = building.compute(self._graph, nodes.gathered(start, offsets)).storage
        return View.dense(storage, self.dtype, self.shape)

    def places(self) -> View:
        """For each entry of the index arrays, a number that only equal entries share."""
        shape = (*self._common, *[1] * self._trailing)
        numbers = nodes.spread(self._distance(dense_strides(tuple(self._sizes), 1)), shape)
        return building.reshape(building.compute(self._graph, numbers), (math.prod(shape),))

    def _is_last(self, is_valid: Value) -> Value:
        """Whether no later entry of the index arrays picks the same elements."""
        shape = (*self._common, *[1] * self._trailing)
        entry = nodes.positions(UINT32, shape, dense_strides(shape, 1))
        place = self._distance(dense_strides(tuple(self._sizes), 1))
        # Only the places that are picked are ever touched.
        table = self._graph.allocate(UINT32, (math.prod(self._sizes),))
        start = table.arranged(shape, (0,) * len(shape))
        building.scatter(start, self._word(0), place, is_valid)
        building.scatter(start, entry, place, is_valid, keep=np.maximum)
        return compare(np.equal, nodes.gathered(table, place), entry)

    def write(self, value: Value, keep: np.ufunc | None = None) -> None:
        """Without `keep` a place's last value stays. An index out of bounds voids the write."""
        if not self._start.size:
            return
        is_wrong, is_single = self._any_wrong(spoils=False), math.prod(self._common) == 1
        if self._wrong and not is_single:
            everywhere = tuple(range(len(is_wrong.shape)))
            is_wrong = building.reduce(self._graph, np.maximum, is_wrong, everywhere, ())
        is_wanted: Value = operate(np.logical_not, is_wrong)
        if not (is_single or keep):
            is_wanted = operate(np.logical_and, is_wanted, self._is_last(is_wanted))
        bits = building.materialise(self._graph, value).broadcast_to(self.shape).as_bits()
        building.scatter(self._start, bits, self._distance(self._strides), is_wanted, keep)
