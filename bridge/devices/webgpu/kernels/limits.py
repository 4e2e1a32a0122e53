"""How much one kernel can do, and how its threads share the rows of a reduction."""

import math
from collections.abc import Iterator

from bridge.core.dtypes import FLOAT32, DType, Shape
from bridge.devices.webgpu.kernels.formulas import formula_for
from bridge.devices.webgpu.shader import THREADS
from bridge.graph import layouts
from bridge.graph.kernels import Kernel
from bridge.graph.layouts import Axis
from bridge.graph.nodes import Node, Op
from bridge.graph.operations import Kind, Operation
from bridge.graph.symbols import least, most, power_of_two_above
from bridge.graph.views import Storage, View

# What shaders/arrays/strided.wgsl and faults.wgsl have room for. Any device can bind seven inputs
# and an output.
MAX_INPUTS, MAX_SCALARS, _MAX_STAGES, _MAX_AXES, _MAX_FAULTS = 7, 24, 5, 128, 32
# Longer work is cut, which bounds compile times and the number of distinct shaders.
_MAX_STEPS, _MAX_COST = 48, 1200
# The most terms that one thread adds in a row; NumPy's pairwise sum has the same bound.
_MAX_RUN = 128
# A run as long as this takes no longer than one more dispatch would.
_CHEAP_RUN = 64


def _cost_of(step: Node) -> int:
    is_formula = step.arguments and step.opcode is not Op.OPAQUE
    return formula_for(step.opcode, step.arguments[0].dtype, step.dtype).steps if is_formula else 1


def fits(kernel: Kernel) -> bool:
    stages, sources, faults, constants = kernel.stages, set(), set(), dict[int, DType]()
    for stage in stages:
        sources |= stage.sources
        faults |= stage.faults
        constants |= stage.constants
    steps = [step for stage in stages for step in stage.steps]
    bindings = len(sources - {kernel.target.storage}) + bool(faults) + 2 * bool(kernel.product)
    return (
        max(bindings, *(len(stage.views) for stage in stages)) <= MAX_INPUTS
        # An epilogue also runs on the sums past a matrix's edge.
        and len(faults) <= (0 if kernel.product else _MAX_FAULTS)
        and sum(-(-dtype.itemsize // 4) for dtype in constants.values()) <= MAX_SCALARS
        and len(steps) <= _MAX_STEPS
        and (len(steps) == 1 or sum(map(_cost_of, steps)) <= _MAX_COST)
        and len(stages) <= _MAX_STAGES
        and (not kernel.product or kernel.product.targets[0].dtype == FLOAT32)
        and sum(len(stage.shape) + 2 for stage in stages) <= _MAX_AXES
        # The threads that share a sum also store its row.
        and all(math.prod(stages[0].shape) <= 4 * math.prod(x.shape) for x in stages[1:])
    )


def rows_are_adjacent(outer: list[Axis], inner: list[Axis]) -> bool:
    """Whether most of the arrays that vary both ways lie closer in memory along the inner axes."""
    pairs = [(abs(x), abs(y)) for x, y in zip(inner[0][1], outer[0][1], strict=True) if x and y]
    return 2 * sum(along <= across for along, across in pairs) >= len(pairs)


def _run_and_lanes(rows: int, terms: int, adjacent: bool, threads: int) -> tuple[int, int]:
    """To spread the work over about so many threads, if it has the terms for them."""
    run = least(most(rows * terms // threads, 4), _MAX_RUN)
    wanted = -(-terms // run)
    if adjacent:
        # Real GPUs fetch for 32 neighbouring threads at once.
        together = least(terms, min(32, threads // THREADS))
        return run, least(power_of_two_above(most(wanted, together)), THREADS)
    # Eight neighbouring rows fill what a GPU fetches at once.
    return run, least(power_of_two_above(wanted), THREADS // least(power_of_two_above(rows), 8))


def _parts_for(rows: int, terms: int, adjacent: bool, threads: int) -> int:
    """Over how many workgroups each row of a reduction is spread."""
    run, lanes = _run_and_lanes(rows, terms, adjacent, threads)
    return 1 if terms <= lanes * most(run, _CHEAP_RUN) else -(-terms // (run * lanes))


def lanes_for(rows: int, terms: int, adjacent: bool, threads: int) -> int:
    """How many threads of a workgroup share a row."""
    return most(
        _run_and_lanes(rows, terms, adjacent, threads)[1], power_of_two_above(-(-terms // _MAX_RUN))
    )


def in_parts(operation: Operation, threads: int) -> Iterator[Operation]:
    """A reduction of long rows becomes one of their parts, and another of those parts' totals."""
    while operation.kind is Kind.REDUCE:
        (target,), shape = operation.targets, operation.shape
        rank, arrays = len(target.shape), [x.strides for x in Kernel.of(operation).stages[1].views]
        outer, inner = (
            layouts.merged_axes(shape, arrays, x) for x in (range(rank), range(rank, len(shape)))
        )
        terms = math.prod(shape[rank:])
        parts = _parts_for(target.size, terms, rows_are_adjacent(outer, inner), threads)
        if parts == 1:
            break
        whole: Shape = (*target.shape, parts)
        storage = Storage(None, target.storage.nbytes * parts)
        totals = View(storage, target.dtype, whole, layouts.in_order(whole))
        yield operation._replace(
            targets=(totals.arranged(target.shape, totals.strides[:-1]),), parts=parts
        )
        operation = operation._replace(shape=whole, values=(totals,))
    yield operation
