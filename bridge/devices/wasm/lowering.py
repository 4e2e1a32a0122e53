"""Turns a list of operations into kernels, and gives each of their storages a buffer."""

import itertools
import math
from collections.abc import Collection, Sequence
from operator import mul
from typing import Any

from bridge.devices.wasm import planning
from bridge.devices.wasm.steps import literal
from bridge.graph import fusion, rewriting
from bridge.graph.kernels import Kernel, Stage
from bridge.graph.nodes import Node, Op, Value
from bridge.graph.operations import Kind, Operation
from bridge.graph.symbols import most, value_of
from bridge.graph.views import Storage

# Longer work is cut, which bounds compile times and the operands that running.c must hold.
_MAX_STEPS, _MAX_VIEWS = 64, 32
# NumPy adds fewer floats than this in their order.
_FEW_TERMS = 8


def _unrolled(operation: Operation) -> Operation:
    """A reduction of a few terms becomes a map, and so fuses with its readers too."""
    (target,), rank = operation.targets, len(operation.targets[0].shape)
    few = _FEW_TERMS // 2 if target.dtype.kind == "c" else _FEW_TERMS
    if operation.kind is not Kind.REDUCE or math.prod(operation.shape[rank:]) >= few:
        return operation
    stage = Stage(operation.shape, operation.values, None)
    total: Value = literal(planning.start_of(operation.detail, target.dtype))
    for index in itertools.product(*map(range, operation.shape[rank:])):
        moves = [(x.strides[:rank], sum(map(mul, index, x.strides[rank:]))) for x in stage.views]
        total = Node(operation.detail, target.dtype, (total, stage.moved(target.shape, moves)))
    return Operation(Kind.MAP, target.shape, (total,), (target,))


def _fits(kernel: Kernel) -> bool:
    stage = kernel.stages[-1]
    return len(stage.steps) <= _MAX_STEPS and len(stage.views) <= _MAX_VIEWS


def _gains(reader: Kernel, earlier: Any) -> bool:
    """Nothing but a conversion or a constant is computed twice, since a load costs less."""
    if earlier.root.kind is not Kind.MAP:
        return False
    (made,), stage, storage = earlier.stages, reader.stages[-1], earlier.target.storage
    value = made.values[0]
    if (
        not made.views
        or not made.steps
        or (len(made.steps) == 1 and value.opcode in (Op.CAST, Op.FIRST))
    ):
        return True
    loads = sum(x.storage is storage for x in stage.views)
    return loads * math.prod(stage.shape) <= math.prod(made.shape)


def kernels_for(listed: Sequence[Operation], kept: Collection[Storage]) -> list[Kernel]:
    simpler = map(_unrolled, rewriting.with_joins_in_place(listed, kept))
    return fusion.fused(simpler, kept, _fits, _gains)  # type: ignore[return-value]


class Slots:
    """Each is a buffer for the length of a program. A storage that has died passes its own on."""

    def __init__(
        self, kernels: Sequence[Kernel], given: Sequence[Storage], kept: Collection[Storage]
    ) -> None:
        self.of: dict[Storage, int] = {}
        self._places = {storage: place for place, storage in enumerate(given)}
        # For each: the place of the given storage that brings it or -1, and its size.
        self._slots: list[list[int]] = []
        self._free: list[int] = []
        self._kept = kept
        last_use = {
            x: at for at, y in enumerate(kernels) for x in (*y.stages[-1].sources, y.target.storage)
        }
        for at, kernel in enumerate(kernels):
            stage, target = kernel.stages[-1], kernel.target.storage
            used = dict.fromkeys([*(x.storage for x in stage.views), target])
            for storage in used:
                if storage not in self.of:
                    is_overwritten = kernel.root.fills and storage not in stage.sources
                    self.of[storage] = self._slot_for(storage, is_overwritten)
            self._free += [self.of[x] for x in used if last_use[x] == at and x not in kept]

    def _slot_for(self, storage: Storage, is_overwritten: bool) -> int:
        size, place = storage.nbytes, self._places.get(storage, -1)
        # One that is kept may have a buffer, whose address somebody knows.
        if place < 0 or (is_overwritten and storage not in self._kept):
            # Only the choice goes by the sizes' values, and any would be right.
            for slot in sorted(self._free, key=lambda x: abs(value_of(self._slots[x][1] - size))):
                owner, room = self._slots[slot]
                if owner < 0 or room == size:
                    self._slots[slot][1] = most(room, size)
                    self._free.remove(slot)
                    return slot
        self._slots.append([place, size])
        return len(self._slots) - 1

    def words(self) -> list[int]:
        return [len(self._slots), *itertools.chain(*self._slots)]
