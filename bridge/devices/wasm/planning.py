"""The order in which a kernel visits its elements, as words for bridge/native/graph/running.c."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bridge.core import protocols
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.protocols import Loop
from bridge.devices.wasm import binary, looping
from bridge.devices.wasm.looping import Lying
from bridge.devices.wasm.steps import Cutting, Operand, Source, literal
from bridge.graph import layouts
from bridge.graph.building import identity_of
from bridge.graph.kernels import Kernel
from bridge.graph.layouts import Axis
from bridge.graph.nodes import Node, Value, parts_of
from bridge.graph.operations import Kind
from bridge.graph.symbols import unpacked
from bridge.graph.views import Storage, View

# In the place of a slot.
_CONSTANTS, _SCRATCH = -1, -2
# A block of scratch has this many bytes. Several stay in the first cache together.
_BLOCK_BYTES = 4096
# A loop runs along the innermost axis of this length, if no more than the second figure lie within.
_LONG_AXIS, _MOST_WITHIN = 16, 64
# NumPy's pairwise sum halves at a multiple of this many floats.
_GRAIN = 8


class _Header(NamedTuple):
    rank: int
    step_count: int
    operand_count: int
    length: int
    block: int
    block_axis: int
    first_summed: int
    itemsize: int = 0
    grain: int = 0


class Nest(NamedTuple):
    """A value over some axes, outermost first. The strides are its views', then its target's."""

    cutting: Cutting
    target: View
    axes: list[Axis]
    # The axis that its loops run along.
    along: int
    # If that is summed over: by what, and the first of the axes that are.
    combine: np.ufunc | None = None
    first_summed: int = 0


def start_of(ufunc: np.ufunc, dtype: DType) -> NDArray:
    """Whether negative zeros add up to one depends on NumPy's release."""
    if ufunc is np.add and dtype.kind in "fc":
        return np.asarray(np.add.reduce(-np.zeros(2, dtype)))
    return identity_of(ufunc, dtype)


def _axes_of(cutting: Cutting, target: View, shape: Shape, leading: Shape) -> list[Axis]:
    """Innermost first, in the order that the `leading` strides have in memory."""
    order = sorted(range(len(shape)), key=lambda axis: -abs(leading[axis]))
    return layouts.merged_axes(shape, [x.strides for x in (*cutting.views, target)], order)


def _best_to_run_along(axes: Sequence[Axis]) -> int:
    best, within = 0, 1
    for place, (size, _) in enumerate(axes):
        if within > _MOST_WITHIN or axes[best][0] >= _LONG_AXIS:
            break
        best, within = place if size > axes[best][0] else best, within * size
    return best


def _map(value: Value, target: View, shape: Shape, leading: Shape) -> Nest:
    axes = _axes_of(cutting := Cutting(value), target, shape, leading)
    return Nest(cutting, target, axes[::-1], len(axes) - 1 - _best_to_run_along(axes))


def nests_for(kernel: Kernel) -> Iterator[Nest]:
    stage, result = kernel.stages[-1], kernel.target
    shape, (value,), ufunc = stage.shape, stage.values, stage.combine
    if kernel.root.kind is Kind.MAP:
        yield _map(value, result, shape, result.strides)
        return
    # NumPy goes by the memory order of what it reduces.
    given = [x.strides for x in parts_of(kernel.root.values) if isinstance(x, View)]
    widest = (max(map(abs, steps)) for steps in zip([0] * len(shape), *given, strict=True))
    # A kept axis that is broadcast has no place in memory, and outermost it costs no accuracy.
    leading = tuple(x or 2**40 * (axis < len(result.shape)) for axis, x in enumerate(widest))
    target = result.arranged(shape, result.strides + (0,) * (len(shape) - len(result.shape)))
    axes = _axes_of(cutting := Cutting(value), target, shape, leading)
    along = _best_to_run_along(axes)
    if axes[0][1][-1] and axes[along][1][-1]:
        # Row is added to row.
        yield _map(literal(start_of(ufunc, result.dtype)), result, result.shape, result.strides)  # type: ignore[arg-type]
        yield _map(Node(ufunc, result.dtype, (target, value)), target, shape, leading)  # type: ignore[arg-type]
        return
    kept, summed = ([x for x in axes if bool(x[1][-1]) == moves] for moves in (True, False))
    summed = summed or [(1, (0,) * len(axes[0][1]))]
    summed.insert(0, summed.pop(_best_to_run_along(summed)))
    ordered = kept[::-1] + summed[::-1]
    yield Nest(cutting, target, ordered, len(ordered) - 1, ufunc, len(kept))


class Plan:
    """`words` call the functions of `module`, which must be kept."""

    def __init__(self, nest: Nest, slot_of: Callable[[Storage], int]) -> None:
        self._nest, self._slot_of = nest, slot_of
        cutting, target, axes, along, combine, first_summed = nest
        steps, length = cutting.steps, axes[along][0]
        self._block = _BLOCK_BYTES // max(x.dtype.itemsize for y in steps for x in y.operands)
        operands = [x for step in steps for x in step.operands]
        if combine and len(steps) == 1 == len(steps[0].terms) and first_summed == along:
            # NumPy's loop reads the terms where they lie.
            steps, operands = [], operands[:1]
        elif not (combine or cutting.scratches) and along == len(axes) - 1:
            self._block *= 8
        rows = [self._row(x) for x in operands]
        sizes = [size for size, _ in axes]
        if combine:
            rows.append(self._row_of(target, -1))
            size = target.dtype.itemsize
            grain = _GRAIN // 2 if target.dtype.kind == "c" else _GRAIN
            facts = 0, self._block, -1, first_summed, size, grain
            start = unpacked(start_of(combine, target.dtype).tobytes().ljust(16, b"\0"))
            loop = protocols.hooks[0]().loop_of(combine, (target.dtype,) * 3)
        else:
            sizes[along] = -(-length // self._block)
            facts, start, loop = (length, self._block, along, len(axes)), [0, 0], Loop(0)  # type: ignore[assignment]
        own = [
            looping.function_for(x, [*map(self._lying, x.operands)]) for x in steps if not x.loop
        ]
        self.module = binary.linked(tuple(own)) if own else None
        addresses = iter(self.module.addresses if self.module else ())
        self.words: list[Any] = [
            *_Header(len(axes), len(steps), len(rows), *facts), *start, *loop, 0, *sizes,
            *(x for y in steps for x in (*(y.loop or Loop(next(addresses))), len(y.operands))),
            *(x for row in rows for x in row[:3]),
            *(row[3 + axis] for axis in range(len(axes)) for row in rows),
        ]  # fmt: skip

    def _place_of(self, operand: Operand) -> int | None:
        """Among the strides of an axis."""
        if operand.source is Source.TARGET:
            return None if self._nest.combine else -1
        return operand.number if operand.source is Source.VIEW else None

    def _lying(self, operand: Operand) -> Lying:
        if (place := self._place_of(operand)) is None:
            return Lying.SAME if operand.source is Source.CONSTANT else Lying.DENSE
        stride = self._nest.axes[self._nest.along][1][place]
        return Lying.DENSE if stride == 1 else Lying.STRIDED if stride or place < 0 else Lying.SAME

    def _row_of(self, view: View, place: int) -> list[int]:
        size, along = view.dtype.itemsize, self._nest.along
        strides = [size * steps[place] for _, steps in self._nest.axes]
        row = [self._slot_of(view.storage), size * view.offset, strides[along], *strides]
        row[3 + along] *= 1 if self._nest.combine else self._block
        return row

    def _row(self, operand: Operand) -> list[int]:
        """Its slot, its offset, and its strides within a block and along each axis."""
        nest, idle = self._nest, [0] * len(self._nest.axes)
        if (place := self._place_of(operand)) is not None:
            return self._row_of(nest.target if place < 0 else nest.cutting.views[place], place)
        if operand.source is Source.CONSTANT:
            return [_CONSTANTS, 8 * operand.number, 0, *idle]
        # The terms of a total come first.
        offset = 0 if operand.source is Source.TARGET else (1 + operand.number) * _BLOCK_BYTES
        return [_SCRATCH, offset, operand.dtype.itemsize, *idle]
