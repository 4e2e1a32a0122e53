"""The work of one kernel: an operation, and the earlier ones that it has taken in.

A buffer has a new version after each write. Within a group, a term's sources are versions, and its
words are those of the whole list.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bridge.array.graph import layouts
from bridge.array.graph.elements import ELEMENTS
from bridge.array.graph.primitives import (
    MAX_INPUTS,
    MAX_SCALARS,
    Apply,
    Check,
    Formula,
    Load,
    Lookup,
    Map,
    Needs,
    Operation,
    Position,
    Product,
    Reduce,
    Scalar,
    Scatter,
    Target,
    Term,
    needs_of,
)
from bridge.core.dtypes import UINT32, DType, Shape
from bridge.gpu.shader import Fault

# Longer work is cut, which bounds compile times and the number of distinct shaders.
_MAX_STEPS = 48
# What shaders/arrays/strided.wgsl and faults.wgsl have room for.
_MAX_STAGES, _MAX_AXES, _MAX_FAULTS = 5, 128, 32


class Placed(NamedTuple):
    """An operation, with the numbers of the versions that it reads and of the one that it makes."""

    operation: Operation
    sources: Sequence[int]
    first_word: int
    version: int


class Stage:
    """One pass over some indices, which stores or reduces. See shaders/arrays/strided.wgsl."""

    def __init__(self, shape: Shape, terms: Sequence[Term], reduce: Reduce | None = None) -> None:
        self.shape, self.terms, self.reduce = shape, terms, reduce
        # Those that come from memory, and what takes the place of the others.
        self.strided: set[Load | Position] = set()
        self.values: dict[Load, Term] = {}

    def would_repeat(self, load: Load) -> bool:
        """Whether it sums over the array for several results, as a product does."""
        if self.reduce is None:
            return False
        rank = len(self.shape) - len(self.reduce.inner)
        outer = zip(self.shape[:rank], load.strides, strict=False)
        return any(load.strides[rank:]) and any(size > 1 and not step for size, step in outer)


Moves = dict[Shape, tuple[Shape, int]]


def _moved(term: Term, placed: Placed, moves: Moves) -> Term:
    """`moves` gives new strides for old ones, and what to add to the offset."""
    if isinstance(term, Scalar):
        return Scalar(term.word + placed.first_word, term.dtype)
    if isinstance(term, Load | Position):
        strides, shift = moves.get(term.strides) or (term.strides, 0)
        if isinstance(term, Position):
            return Position(term.dtype, strides, term.offset + shift)
        return Load(placed.sources[term.source], term.dtype, strides, term.offset + shift)
    args = tuple([_moved(arg, placed, moves) for arg in term.args])
    if isinstance(term, Lookup):
        return Lookup(placed.sources[term.source], term.dtype, args)
    return Check(term.fault, args) if isinstance(term, Check) else Apply(*term[:2], args)


def _reinterpreted(term: Term, stored_as: DType, loaded_as: DType) -> Term:
    if stored_as == loaded_as:
        return term
    template = ELEMENTS[loaded_as].from_word.format(ELEMENTS[stored_as].store)
    return Apply(Formula("", template), loaded_as, (term,))


def _total(stage: int, dtype: DType) -> Term:
    return _reinterpreted(Apply(Formula("", f"totals[{stage}]"), UINT32, ()), UINT32, dtype)


def _only_converts(term: Term) -> bool:
    is_cast = isinstance(term, Apply) and term.formula.name == "astype"
    return isinstance(term.args[0] if isinstance(term, Apply) and is_cast else term, Load)


class Group:
    def __init__(self, root: Placed, slot_of: Sequence[int]) -> None:
        """`slot_of` has the buffer of each version."""
        self.root, self.slot_of, self.slot = root, slot_of, slot_of[root.version]
        self.stages: list[Stage] = []
        # The axes of stage 0 along which the other stages' totals are the same.
        self.row: list[int] = []
        self.product: Placed | None = None
        # The axes of stage 0 in the order of that product's sums.
        self.order: Sequence[int] | None = None
        self._whole_slots: set[int] = set()
        self._scalars: frozenset[int] = frozenset()
        self._faults: frozenset[Fault] = frozenset()
        self._steps = 0
        operation = root.operation
        if isinstance(operation, Reduce):
            outer, parts, dtype = operation.outer, operation.parts, operation.dtype
            strides = tuple(stride * parts for stride in layouts.in_order(outer))
            self.target = Target(dtype, strides, 0, 4 * math.prod(outer) * parts)
            self.stages = [Stage(outer, [_total(1, dtype)])]
            stage = Stage(outer + operation.inner, [_moved(operation.term, root, {})], operation)
        else:
            assert isinstance(operation, Map | Scatter)
            self.target, terms = operation.target, [operation.term]
            if isinstance(operation, Scatter):
                terms += [operation.distance, operation.is_wanted]
            stage = Stage(operation.shape, [_moved(term, root, {}) for term in terms])
        self.stages.append(stage)
        self._take({stage: needs_of(*stage.terms)}, [])

    @property
    def parts(self) -> int:
        return self.root.operation.parts if isinstance(self.root.operation, Reduce) else 1

    def absorb(self, earlier: Placed) -> bool:
        """Compute its result here, if that can be done, instead of loading it."""
        loads = [
            (stage, load)
            for stage in self.stages
            for load in stage.strided
            if isinstance(load, Load) and load.source == earlier.version
        ]
        operation = earlier.operation
        if isinstance(operation, Map):
            return self._absorb_map(earlier, operation, loads)
        has_room = self.parts == 1 and self.product is None
        if not has_room or any(load.dtype.itemsize != 4 for _, load in loads):
            return False
        if isinstance(operation, Reduce):
            return operation.parts == 1 and self._absorb_reduce(earlier, operation, loads)
        return isinstance(operation, Product) and self._absorb_product(earlier, operation, loads)

    def _absorb_map(self, placed: Placed, made: Map, loads: list[tuple[Stage, Load]]) -> bool:
        needs, dtype = needs_of(made.term), made.target.dtype
        arrays, size = tuple(x.strides for x in needs.strided), math.prod(made.shape)
        if made.target.strides != layouts.in_order(made.shape):
            return False
        # Every element must be checked.
        if needs.faults and all(
            layouts.memory_order(stage.shape, load.strides, size) is None for stage, load in loads
        ):
            return False
        values = []
        for stage, load in loads:
            seen = layouts.seen_through(made.shape, arrays, stage.shape, load.strides, load.offset)
            is_wasteful = stage.would_repeat(load) and not _only_converts(made.term)
            if seen is None or is_wasteful or load.dtype.itemsize != dtype.itemsize:
                return False
            term = _moved(made.term, placed, dict(zip(arrays, seen, strict=True)))
            values.append((stage, load, _reinterpreted(term, dtype, load.dtype)))
        added = {x: needs_of(*(term for y, _, term in values if y is x)) for x, _ in loads}
        return self._take_if_fits(added, values)

    def _absorb_reduce(self, placed: Placed, made: Reduce, loads: list[tuple[Stage, Load]]) -> bool:
        shape, first = self.stages[0].shape, loads[0][1]
        strides = first.strides[: len(shape)]
        row = [axis for axis, size in enumerate(shape) if size > 1 and not strides[axis]]
        outer = tuple(1 if axis in row else size for axis, size in enumerate(shape))
        suits = (
            len(self.stages) < _MAX_STAGES
            and (len(self.stages) == 1 or row == self.row)
            and math.prod(outer) == math.prod(made.outer)
            # The threads that share a sum also store its row.
            and math.prod(shape) <= 4 * math.prod(outer + made.inner)
            and all(
                (load.strides[: len(shape)], load.offset) == (strides, first.offset)
                and not any(load.strides[len(shape) :])
                for _, load in loads
            )
            and sum(len(x.shape) + 2 for x in self.stages) + len(outer + made.inner) < _MAX_AXES - 2
        )
        rank, needs = len(made.outer), needs_of(made.term)
        if not suits or (
            needs.faults and not layouts.memory_order(outer, strides, math.prod(outer))
        ):
            return False
        arrays = tuple(x.strides[:rank] for x in needs.strided)
        seen = layouts.seen_through(made.outer, arrays, outer, strides, first.offset)
        if seen is None:
            return False
        moves = {
            x.strides: (new + x.strides[rank:], shift)
            for x, (new, shift) in zip(needs.strided, seen, strict=True)
        }
        stage = Stage(outer + made.inner, [_moved(made.term, placed, moves)], made)
        values = [(x, load, _total(len(self.stages), load.dtype)) for x, load in loads]
        if not self._take_if_fits({stage: needs_of(*stage.terms)}, values):
            return False
        self.stages.append(stage)
        self.row = row
        return True

    def _absorb_product(
        self, placed: Placed, made: Product, loads: list[tuple[Stage, Load]]
    ) -> bool:
        (stage, load), size = loads[0], math.prod(made.stacks[2].shape)
        order = layouts.memory_order(stage.shape, load.strides, size)
        operands = [self.slot_of[source] for source in placed.sources]
        if len(self.stages) > 1 or len(loads) > 1 or self.slot in operands:
            return False
        if order is None or math.prod(stage.shape) != size:
            return False
        self.product = placed
        if self._take_if_fits({}, [(stage, load, _total(0, load.dtype))]):
            self.order = order
            return True
        self.product = None
        return False

    def _is_safe(self, stage: Stage, load: Load) -> bool:
        """Of the buffer that a kernel writes, a thread may read only its own word."""
        return self.slot_of[load.source] != self.slot or (
            stage.reduce is None
            and isinstance(self.root.operation, Map)
            and (load.strides, load.offset) == (self.target.strides, self.target.offset)
            and load.dtype.itemsize == self.target.dtype.itemsize == 4
        )

    def _take_if_fits(
        self, added: dict[Stage, Needs], values: list[tuple[Stage, Load, Term]]
    ) -> bool:
        slots = {self.slot_of[x] for needs in added.values() for x in needs.looked_up}
        if self.slot in slots:
            return False
        for stage in dict.fromkeys([*self.stages, *added]):
            strided = stage.strided.difference(load for x, load, _ in values if x is stage)
            strided.update(added[stage].strided if stage in added else ())
            loads = [load for load in strided if isinstance(load, Load)]
            if len(strided) > MAX_INPUTS or not all(self._is_safe(stage, x) for x in loads):
                return False
            slots.update(self.slot_of[load.source] for load in loads)
        faults = self._faults.union(*(needs.faults for needs in added.values()))
        bindings = len((slots | self._whole_slots) - {self.slot}) + bool(faults)
        fits = (
            bindings + 2 * (self.product is not None) <= MAX_INPUTS
            # An epilogue also runs on the sums past a matrix's edge.
            and len(faults) <= (_MAX_FAULTS if self.product is None else 0)
            and len(self._scalars.union(*(x.scalars for x in added.values()))) <= MAX_SCALARS
            and self._steps + sum(needs.steps for needs in added.values()) <= _MAX_STEPS
        )
        if fits:
            self._take(added, values)
        return fits

    def _take(self, added: dict[Stage, Needs], values: list[tuple[Stage, Load, Term]]) -> None:
        for stage, load, term in values:
            stage.strided.remove(load)
            stage.values[load] = term
        for stage, needs in added.items():
            stage.strided.update(needs.strided)
            self._whole_slots.update(self.slot_of[source] for source in needs.looked_up)
            self._scalars |= needs.scalars
            self._faults |= needs.faults
            self._steps += needs.steps
