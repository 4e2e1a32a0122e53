"""The work of one kernel: an operation, and the earlier ones that it has taken in."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from bridge.core.dtypes import DType, Shape
from bridge.graph import layouts
from bridge.graph.nodes import Fault, Node, Op, Value, parts_of, rewritten
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage, View


class Stage:
    """One pass over some indices, and what it needs."""

    def __init__(self, shape: Shape, values: Sequence[Value], combine: np.ufunc | None) -> None:
        self.shape, self._values, self.combine = shape, values, combine
        # Loads, and the values that are to take their place. Doing that at each fusion would take
        # time with the square of a kernel's length.
        self._owed: tuple[tuple[Sequence[View], Sequence[Value]], ...] = ()
        self.views: list[View] = []
        self.gathered: set[Storage] = set()
        self.constants: dict[int, DType] = {}
        self.faults: set[Fault] = set()
        self.steps: list[Node] = []
        for part in parts_of(values):
            if isinstance(part, View):
                if part not in self.views:
                    self.views.append(part)
            elif part.opcode is Op.CONSTANT:
                self.constants[part.detail] = part.dtype
            elif part.opcode is Op.GATHER:
                self.gathered.add(part.detail)
            elif part.opcode is Op.CHECK:
                self.faults.add(part.detail)
            else:
                self.steps.append(part)
        self.sources = self.gathered.union(x.storage for x in self.views if x.storage)

    @property
    def values(self) -> Sequence[Value]:
        if self._owed:
            later: dict[Storage, list[tuple[View, Value]]] = {}

            def change(part: Value) -> Value:
                for view, value in later.get(part.storage, ()) if type(part) is View else ():
                    if view == part:
                        return value
                return part

            for old, new in reversed(self._owed):
                for pair in zip(old, rewritten(new, change), strict=True):
                    later.setdefault(pair[0].storage, []).insert(0, pair)
            self._values, self._owed = rewritten(self._values, change), ()
        return self._values

    def having(self, old: Sequence[View], new: Sequence[Value]) -> "Stage":
        """With these values in the place of those loads."""
        stage = Stage(self.shape, new, self.combine)
        stage._values, stage._owed = self._values, (*self._owed, (old, new))
        stage.views += [x for x in self.views if x not in old and x not in stage.views]
        stage.gathered |= self.gathered
        stage.constants |= self.constants
        stage.faults |= self.faults
        stage.steps += self.steps
        stage.sources = stage.gathered.union([x.storage for x in stage.views if x.storage])
        return stage

    def moved(self, shape: Shape, moves: Sequence[tuple[Shape, int]]) -> Value:
        """Its first value, with new strides and a further offset for each of its views."""
        views = [x.arranged(shape, *move) for x, move in zip(self.views, moves, strict=True)]
        if views == self.views:
            return self.values[0]
        old = self.views
        return rewritten(self.values, lambda x: views[old.index(x)] if type(x) is View else x)[0]


def _read_as(value: Value, dtype: DType) -> Value:
    return value if value.dtype == dtype else Node(Op.BITCAST, dtype, (value,))


def _only_converts(value: Value) -> bool:
    source = value.arguments[0] if isinstance(value, Node) and value.opcode is Op.CAST else value
    return isinstance(source, View)


class Kernel(NamedTuple):
    """The stages from 1 up reduce, the last one first, and stage 0 stores.

    They share the axes of stage 0, and those that reduce have further axes of their own.
    """

    root: Operation
    stages: tuple[Stage, ...]
    # The axes of stage 0 along which the other stages' totals are the same.
    row: Sequence[int] = ()
    # Its sums are the totals of stage 0, whose axes it takes in this order.
    product: Operation | None = None
    order: Sequence[int] = ()

    @classmethod
    def of(cls, operation: Operation) -> Self:
        """Of a map, a scatter or a reduction."""
        if operation.kind is not Kind.REDUCE:
            return cls(operation, (Stage(operation.shape, operation.values, None),))
        (target,), terms = operation.targets, operation.values
        storing = Stage(target.shape, [Node(Op.TOTAL, target.dtype, (), detail=1)], None)
        return cls(operation, (storing, Stage(operation.shape, terms, operation.detail)))

    @property
    def target(self) -> View:
        return self.root.targets[0]

    def having(self, earlier: "Kernel | Operation") -> Self | None:
        """With that result computed here instead of loaded, if that can be done."""
        made = earlier.root if isinstance(earlier, Kernel) else earlier
        result = made.targets[0]
        loads = [[x for x in stage.views if x.storage is result.storage] for stage in self.stages]
        if any(x.dtype.itemsize != result.dtype.itemsize for own in loads for x in own):
            return None
        if isinstance(earlier, Kernel) and made.kind is Kind.MAP:
            found = self._having_map(earlier, loads)
        elif self.product or self.root.parts != 1 or made.parts != 1:
            return None
        elif isinstance(earlier, Kernel):
            found = self._having_reduction(earlier, loads)
        else:
            found = self._having_product(earlier, loads)
        return found if found and found._is_safe() else None

    def _with(self, loads: list[list[View]], values: list[list[Value]]) -> tuple[Stage, ...]:
        stages = []
        for stage, old, new in zip(self.stages, loads, values, strict=True):
            read = [_read_as(value, load.dtype) for load, value in zip(old, new, strict=True)]
            stages.append(stage.having(old, read) if old else stage)
        return tuple(stages)

    def _would_repeat(self, stage: Stage, load: View) -> bool:
        """Whether it sums over the array for several results, as a product does."""
        rank = len(self.stages[0].shape)
        outer = zip(stage.shape[:rank], load.strides, strict=False)
        return any(load.strides[rank:]) and any(not step and size > 1 for size, step in outer)

    def _having_map(self, earlier: "Kernel", loads: list[list[View]]) -> Self | None:
        (made,), size = earlier.stages, earlier.target.size
        if loads == [[earlier.target]] and self.stages[0].shape == made.shape:
            # A chain, as is usual.
            return self._replace(stages=(self.stages[0].having(loads[0], made.values),))
        if earlier.target.strides != layouts.in_order(made.shape):
            return None
        # Every element must be checked.
        if made.faults and all(
            layouts.memory_order(x.shape, x.strides, size) is None for own in loads for x in own
        ):
            return None
        arrays, values = [x.strides for x in made.views], list[list[Value]]()
        for stage, own in zip(self.stages, loads, strict=True):
            values.append([])
            for load in own:
                if self._would_repeat(stage, load) and not _only_converts(made.values[0]):
                    return None
                if (seen := layouts.seen_through(made.shape, arrays, *load[2:])) is None:
                    return None
                values[-1].append(made.moved(stage.shape, seen))
        return self._replace(stages=self._with(loads, values))

    def _having_reduction(self, earlier: "Kernel", loads: list[list[View]]) -> Self | None:
        (first, *others), shape = [x for own in loads for x in own], self.stages[0].shape
        made, result, strides = earlier.stages[1], earlier.target, first.strides[: len(shape)]
        row = [axis for axis, size in enumerate(shape) if not strides[axis] and size > 1]
        outer = tuple(1 if axis in row else size for axis, size in enumerate(shape))
        suits = (
            (len(self.stages) == 1 or row == list(self.row))
            and math.prod(outer) == result.size
            and all((x.strides[: len(shape)], x.offset) == (strides, first.offset) for x in others)
            and not any(any(x.strides[len(shape) :]) for x in (first, *others))
        )
        if not suits or (made.faults and not layouts.memory_order(outer, strides, result.size)):
            return None
        rank = len(result.shape)
        arrays = [x.strides[:rank] for x in made.views]
        seen = layouts.seen_through(result.shape, arrays, outer, strides, first.offset)
        if seen is None:
            return None
        pairs, whole = zip(made.views, seen, strict=True), outer + made.shape[rank:]
        moves = [(new + x.strides[rank:], shift) for x, (new, shift) in pairs]
        stage = Stage(whole, [made.moved(whole, moves)], made.combine)
        total: Value = Node(Op.TOTAL, result.dtype, (), detail=len(self.stages))
        stages = self._with(loads, [[total] * len(own) for own in loads])
        return self._replace(stages=(*stages, stage), row=row)

    def _having_product(self, product: Operation, loads: list[list[View]]) -> Self | None:
        if len(self.stages) > 1 or len(loads[0]) > 1:
            return None
        (load,), result = loads[0], product.targets[0]
        order = layouts.memory_order(load.shape, load.strides, result.size)
        if order is None or load.size != result.size or self.target.storage in sources_of(product):
            return None
        stages = self._with(loads, [[Node(Op.TOTAL, result.dtype, (), detail=0)]])
        return self._replace(stages=stages, product=product, order=order)

    def _is_safe(self) -> bool:
        """Of the storage that a kernel writes, it may read only the element that it is at."""
        target = self.target
        own = [x for x in self.stages[0].views if x.storage is target.storage]
        place = target.dtype.itemsize, target.strides, target.offset
        return (
            target.storage not in self.stages[0].gathered
            and not any(target.storage in stage.sources for stage in self.stages[1:])
            and (not own or self.root.kind is Kind.MAP)
            and all((x.dtype.itemsize, x.strides, x.offset) == place for x in own)
        )


def sources_of(operation: Operation) -> set[Storage]:
    return Stage((), operation.values, None).sources
