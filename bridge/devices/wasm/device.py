"""The CPU as the device of a graph. It has maps and reductions, and leaves the rest to NumPy."""

from collections.abc import Collection, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import interrupts, native, profiling, protocols
from bridge.core.dtypes import FLOAT16, FLOAT32, DType
from bridge.core.errors import warn_caller
from bridge.devices.wasm import lowering, planning
from bridge.devices.wasm.steps import is_inlined
from bridge.graph.device import Program, Unsuited
from bridge.graph.graph import Graph
from bridge.graph.nodes import Node, Op, Value, parts_of
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage

DTYPES = tuple(map(np.dtype, "?bBhHiIlLqQefdFD"))
_OPCODES = Op.CONSTANT, Op.FIRST, Op.WHERE, Op.COMPLEX
_DIVISIONS = np.floor_divide, np.remainder, np.fmod
_OVERFLOW = 2


def attach_hooks() -> None:
    protocols.hooks[0]().attach()


def _is_safe_divisor(divisor: Value) -> bool:
    """0 and −1 have all their bits alike, but for the sign."""
    if not isinstance(divisor, Node) or divisor.opcode is not Op.CONSTANT:
        return False
    half = 1 << 8 * divisor.dtype.itemsize - 1
    return divisor.detail not in (0, -1, 2 * half - 1, half, -half)


def _can_compute(part: Value) -> bool:
    """What NumPy may warn of is left to it, so that the warning comes from the right line."""
    if not isinstance(part, Node):
        return part.storage is not None
    if part.opcode is Op.CAST:
        if (source := part.arguments[0].dtype).kind == "c" and part.dtype.kind not in "bc":
            return False
        return is_inlined(part) or bool(protocols.hooks[0]().cast_of(source, part.dtype))
    if part.opcode in _DIVISIONS:
        return _is_safe_divisor(part.arguments[1])
    return isinstance(part.opcode, np.ufunc) or part.opcode in _OPCODES


class _Program:
    def __init__(self, device: "WasmDevice", modules: list[Any]) -> None:
        self._device, self._modules = device, modules

    def launch(self, storages: Sequence[Storage], constants: bytes, numbers: bytes) -> None:
        interrupts.guard()
        started = perf_counter() if profiling.active else 0.0
        self._device.errors |= native.load().run_plan(numbers, storages, constants)
        if started and self._modules:
            profiling.add_loop("fused kernels", perf_counter() - started, len(self._modules))


class WasmDevice:
    on_heap, max_bytes, lost = True, 2**31 - 1, ""
    dtypes = frozenset(DTYPES)
    # NumPy's flags, of what its loops have met within kernels.
    errors = 0

    def has(self, ufunc: np.ufunc, dtype: DType) -> bool:
        is_complex_power = dtype.kind == "c" and ufunc in (np.power, np.float_power)
        return not is_complex_power and ufunc not in (np.nextafter, np.spacing, np.ldexp)

    def accumulator_for(self, dtype: DType) -> DType:
        return FLOAT32 if dtype == FLOAT16 else dtype

    def admit(self, operation: Operation) -> float:
        is_unordered = operation.targets[0].dtype.kind == "c" and operation.detail is not np.add
        is_known = operation.kind in (Kind.MAP, Kind.JOIN) or (
            operation.kind is Kind.REDUCE and not is_unordered
        )
        if not (is_known and all(map(_can_compute, parts_of(operation.values)))):
            raise Unsuited("unsupported", "NumPy does this.")
        return 0.0

    def compile(
        self, operations: Sequence[Operation], given: Sequence[Storage], kept: Collection[Storage]
    ) -> tuple[Program, list[int]]:
        native.load().charge(len(operations))
        kernels = lowering.kernels_for(operations, kept)
        slots = lowering.Slots(kernels, given, kept)
        nests = [nest for kernel in kernels for nest in planning.nests_for(kernel)]
        plans = [planning.Plan(nest, slots.of.__getitem__) for nest in nests]
        words = [*slots.words(), *(word for plan in plans for word in plan.words)]
        return _Program(self, [plan.module for plan in plans]), words

    def flush(self, now: bool = False) -> None:
        errors, self.errors = self.errors, 0
        if errors & _OVERFLOW:
            warn_caller(RuntimeWarning("overflow encountered in earlier work on float16 Arrays"))


GRAPH = Graph(WasmDevice())
