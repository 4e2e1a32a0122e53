"""Turns a list of operations into runs of shaders."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels import limits, routines
from bridge.devices.webgpu.kernels.shading import Shading
from bridge.devices.webgpu.products import gemm
from bridge.devices.webgpu.products.gemm import Role
from bridge.devices.webgpu.program import Run
from bridge.graph import fusion, rewriting
from bridge.graph.kernels import Kernel
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage, View


def _product_runs(gpu: Gpu, product: Operation, epilogue: Run | None = None) -> Iterator[Run]:
    views: Any = *product.values, *product.targets
    after = epilogue and epilogue.dispatch
    passes, scratch_bytes = gemm.passes(gpu, gemm.Stack.each_of(*views), epilogue=after)
    storages = *(view.storage for view in views), Storage(None, scratch_bytes)
    for dispatch, roles, written in passes:
        reads = [storages[role] for role in roles]
        if epilogue and written == Role.C:
            yield epilogue._replace(dispatch=dispatch, reads=[*reads, *epilogue.reads])
        else:
            yield Run(dispatch, reads, [storages[written]], "matmul")


def _opaque_run(operation: Operation) -> Run:
    """The detail is a `Dispatch`, whose `scalars` count among the operation's own constants."""
    reads = [x.storage for x in operation.values if isinstance(x, View)]
    indices = [x.detail for x in operation.values if not isinstance(x, View)]
    scalars = tuple((place, 2 * indices[own]) for place, own in operation.detail.scalars)
    writes = [x.storage for x in operation.targets]
    return Run(operation.detail._replace(scalars=scalars), reads, writes, "wgsl_kernel")


def _runs(gpu: Gpu, step: Kernel | Operation) -> Iterator[Run]:
    if isinstance(step, Kernel):
        shading, target = Shading(step, gpu), step.target.storage
        replaces = step.root.fills and target not in step.stages[0].sources
        run = Run(shading.dispatch, shading.reads, [target], shading.label, replaces)
        yield from _product_runs(gpu, step.product, run) if step.product else [run]
    elif step.kind is Kind.PRODUCT:
        yield from _product_runs(gpu, step)
    elif step.kind is Kind.OPAQUE:
        yield _opaque_run(step)
    else:
        routine: Any = routines.scan if step.kind is Kind.SCAN else routines.sort
        yield from routine(gpu, *step.values, *step.targets, *step.detail or ())


def runs_for(gpu: Gpu, operations: Sequence[Operation], kept: Collection[Storage]) -> list[Run]:
    simpler = rewriting.simplified(operations, kept)
    cut = [part for x in simpler for part in limits.in_parts(x, gpu.busy_threads)]
    return [run for step in fusion.fused(cut, kept, limits.fits) for run in _runs(gpu, step)]
