"""The two kernels that are not fused: running totals, and sorting."""

import functools
import math

from bridge.array.graph import evaluation, expression
from bridge.array.graph.elements import ELEMENTS
from bridge.array.graph.operations import formula_for
from bridge.array.graph.primitives import Launch
from bridge.core.dtypes import INT32, UINT32, DType
from bridge.gpu.shader import THREADS, Dispatch, Kernel, constants, shader
from bridge.gpu.uniforms import struct
from bridge.gpu.view import View, allocate

# How many elements one thread scans, and merges.
_RUN, _SHARE = 16, 4


def _launch(name: str, kernel: Kernel, views: list[View], threads: int, **parameters: int) -> None:
    words = struct(f"arrays/{name}").pack(threads=threads, **parameters)
    dispatch = Dispatch(kernel, tuple(words), -(-threads // THREADS))
    sizes = tuple(view.storage.nbytes for view in views[kernel.reads :])
    evaluation.add(Launch(dispatch, sizes, name), [view.storage for view in views])


@functools.cache
def _scanning_kernel(ufunc_name: str, dtype: DType) -> Kernel:
    both = formula_for(ufunc_name, dtype).template.format("x", "y")
    declared = (
        f"alias Value = {ELEMENTS[dtype].type};\n"
        f"fn combined(x: Value, y: Value) -> Value {{ return {both}; }}\n"
    )
    return Kernel(
        declared + constants(RUN=_RUN) + shader("arrays/specials") + shader("arrays/scan"), 2, 1
    )


def scanned(ufunc_name: str, view: View, axis: int) -> View:
    """Running totals of a 32-bit dtype, in a new array."""
    source, queue, shape = evaluation.contiguous(view), view.storage.queue, view.shape
    result = allocate(queue, view.dtype, shape)
    if not view.size:
        return result
    length, inner = shape[axis], math.prod(shape[axis + 1 :])
    runs = (math.prod(shape[:axis]), -(-length // _RUN), inner)

    def launch(carried: View, output: View) -> None:
        _launch(
            "scan",
            _scanning_kernel(ufunc_name, view.dtype),
            [source, carried, output],
            math.prod(runs),
            length=length,
            inner=inner,
            offset=source.offset,
            stores_totals=output is not result,
        )

    if length <= _RUN:
        launch(source, result)
    else:
        launch(source, totals := allocate(queue, view.dtype, runs))
        launch(scanned(ufunc_name, totals, 1), result)
    return result


def sorting_order(keys: View) -> View:
    """The positions that sort uint32 keys along their last axis, with equal ones left in order.

    The keys fill their buffer in C order.
    """
    queue, shape, length = keys.storage.queue, keys.shape, keys.shape[-1]
    positions = expression.Counter(INT32, shape, (*[0] * (len(shape) - 1), 1))
    entries, kernel = (
        [keys, evaluation.compute(queue, positions)],
        Kernel(shader("arrays/merge"), 2, 2),
    )
    for run in (2**power for power in range((length - 1).bit_length() if keys.size else 0)):
        merged, share = [allocate(queue, x, shape) for x in (UINT32, INT32)], min(2 * run, _SHARE)
        threads = keys.size // length * -(-length // share)
        _launch("merge", kernel, entries + merged, threads, length=length, run=run, share=share)
        entries = merged
    return entries[1]
