"""Turns a list of operations into dispatches."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from bridge.core.dtypes import FLOAT64
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels import limits
from bridge.devices.webgpu.kernels.shading import Shading
from bridge.devices.webgpu.products import gemm, ozaki
from bridge.devices.webgpu.routines import elimination, fourier, ordered
from bridge.devices.webgpu.shader import Dispatch
from bridge.graph import fusion, rewriting
from bridge.graph.kernels import Kernel
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage, View

_ROUTINES: Any = {
    Kind.PRODUCT: gemm.passes,
    Kind.SCAN: ordered.scan,
    Kind.SORT: ordered.sort,
    Kind.FFT: fourier.passes,
    Kind.LU: elimination.lu,
    Kind.CHOLESKY: elimination.cholesky,
}


def _opaque(operation: Operation) -> Dispatch:
    """The detail is a dispatch, whose `scalars` count among the operation's own constants."""
    dispatch: Dispatch = operation.detail
    indices = [x.detail for x in operation.values if not isinstance(x, View)]
    return dispatch._replace(
        scalars=tuple((place, 2 * indices[own]) for place, own in dispatch.scalars),
        reads=[x.storage for x in operation.values if isinstance(x, View)],
        writes=[x.storage for x in operation.targets],
    )


def _lowered(gpu: Gpu, step: Kernel | Operation, **options: Dispatch) -> Iterable[Dispatch]:
    if isinstance(step, Kernel):
        fused = Shading(step, gpu).dispatch
        return _lowered(gpu, step.product, epilogue=fused) if step.product else [fused]
    if step.kind is Kind.OPAQUE:
        return [_opaque(step)]
    if step.kind is Kind.PRODUCT and step.targets[0].dtype == FLOAT64:
        return ozaki.passes(gpu, *step.values, *step.targets)  # type: ignore[arg-type]
    arguments = *step.values, *step.targets, *(step.detail or ())
    return _ROUTINES[step.kind](gpu, *arguments, **options)  # type: ignore[no-any-return]


def dispatches_for(
    gpu: Gpu, listed: Sequence[Operation], kept: Collection[Storage]
) -> list[Dispatch]:
    simpler = rewriting.with_joins_in_place(listed, kept)
    cut = [part for x in simpler for part in limits.in_parts(x, gpu.busy_threads)]
    return [x for step in fusion.fused(cut, kept, limits.fits) for x in _lowered(gpu, step)]
