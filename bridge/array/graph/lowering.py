"""Turns a list of operations into a program."""

import itertools
import math
from collections.abc import Iterator, Sequence

from bridge.array.graph import fusion, rewriting
from bridge.array.graph.group import Group
from bridge.array.graph.primitives import Launch, Map, Product, Reduce, Use
from bridge.array.graph.shading import Shading
from bridge.gpu.device import Gpu
from bridge.gpu.products import gemm
from bridge.gpu.products.gemm import Role
from bridge.gpu.program import Program, Release, Run, Write


def _product_runs(
    gpu: Gpu, product: Product, slots: Sequence[int], result: Write, epilogue: Shading | None
) -> Iterator[Run]:
    """`slots` has a buffer for each `Role`."""
    after = epilogue.dispatch if epilogue else None
    passes, scratch_bytes = gemm.passes(gpu, product.stacks, epilogue=after)
    for dispatch, roles, written in passes:
        reads = [slots[role] for role in roles]
        if written == Role.PARTS:
            yield Run(dispatch, reads, [Write(slots[written], scratch_bytes)], "matmul")
        elif epilogue:
            yield Run(dispatch, reads + epilogue.reads, [result], epilogue.label)
        else:
            yield Run(dispatch, reads, [result], "matmul")


def _runs(gpu: Gpu, kernel: Group | Use, scratch: int) -> Iterator[Run]:
    if isinstance(kernel, Group):
        shading, root = Shading(kernel, gpu), kernel.root.operation
        fills = root.fills if isinstance(root, Map) else isinstance(root, Reduce)
        result = Write(kernel.slot, kernel.target.nbytes, fills and not shading.reads_its_target)
        if kernel.product and isinstance(product := kernel.product.operation, Product):
            operands = [kernel.slot_of[source] for source in kernel.product.sources]
            yield from _product_runs(
                gpu, product, [*operands, kernel.slot, scratch], result, shading
            )
        else:
            yield Run(shading.dispatch, shading.reads, [result], shading.label)
    elif isinstance(operation := kernel.operation, Product):
        result = Write(kernel.slots[-1], 4 * math.prod(operation.stacks[Role.C].shape))
        yield from _product_runs(gpu, operation, [*kernel.slots, scratch], result, None)
    elif isinstance(operation, Launch):
        scalars = [(place, kernel.first_word + word) for place, word in operation.dispatch.scalars]
        writes = [Write(*pair) for pair in zip(kernel.written, operation.sizes, strict=True)]
        dispatch = operation.dispatch._replace(scalars=tuple(scalars))
        yield Run(dispatch, kernel.slots[: -len(writes)], writes, operation.label)


def lowered(
    gpu: Gpu, uses: Sequence[Use], are_dropped: Sequence[bool]
) -> tuple[Program, list[int]]:
    """The first slots are given, and `are_dropped` says of each whether it dies with the program.

    Also returns those of them that a launch must pass on, in its order.
    """
    given, count = len(are_dropped), 1 + max(max(use.slots) for use in uses)
    dead = {*itertools.compress(range(given), are_dropped), *range(given, count)}
    uses = rewriting.without_idle_copies(rewriting.with_joins_in_place(uses, dead), dead)
    kernels = enumerate(fusion.fused(uses, dead), max(count, given))
    runs = [run for scratch, kernel in kernels for run in _runs(gpu, kernel, scratch)]
    last_run = {x: run for run in runs for x in (*run.reads, *(y.slot for y in run.writes))}
    order = sorted(last_run, key=lambda slot: slot >= given)
    renamed = {slot: place for place, slot in enumerate(order)}
    steps: list[Run | Release] = []
    for run in runs:
        writes = [Write(renamed[x.slot], x.nbytes, x.replaces) for x in run.writes]
        steps.append(Run(run.dispatch, [renamed[slot] for slot in run.reads], writes, run.label))
        for slot in dict.fromkeys([*run.reads, *(write.slot for write in run.writes)]):
            if last_run[slot] is run and (slot >= given or slot in dead):
                steps.append(Release(renamed[slot]))
    passed = [slot for slot in order if slot < given]
    return Program(steps, len(passed)), passed
