"""The two kernels that are not fused: running totals, and sorting."""

import functools
import itertools
import math

from bridge.array.graph import evaluation, expression
from bridge.array.graph.elements import ELEMENTS
from bridge.array.graph.operations import formula_for
from bridge.array.graph.primitives import Launch
from bridge.core.dtypes import FLOAT32, INT32, UINT32, DType
from bridge.gpu.shader import THREADS, Dispatch, Kernel, constants, shader
from bridge.gpu.uniforms import struct
from bridge.gpu.view import View, allocate

# How many elements one thread scans, and merges.
_RUN, _SHARE = 16, 4


def _launch(name: str, kernel: Kernel, views: list[View], threads: int, **parameters: int) -> None:
    words = struct(f"arrays/{name}").pack(first_group=0, threads=threads, **parameters)
    # A scan's thread loads and stores its run, and a merge's bisects as many times.
    seconds = views[0].storage.queue.gpu.scheduler.seconds_for(2 * _RUN * threads, _RUN * threads)
    dispatch = Dispatch(kernel, tuple(words), -(-threads // THREADS), seconds)
    sizes = tuple(view.storage.nbytes for view in views[kernel.reads :])
    evaluation.add(Launch(dispatch, sizes, name), [view.storage for view in views])


def _has_long_totals(ufunc_name: str, dtype: DType) -> bool:
    return (ufunc_name, dtype) == ("multiply", FLOAT32)


@functools.cache
def _scanning_kernel(ufunc_name: str, dtype: DType) -> Kernel:
    if _has_long_totals(ufunc_name, dtype):
        declared = [shader(f"arrays/{x}") for x in ("elements", "float_bits", "scan_product")]
    else:
        element = ELEMENTS[dtype]
        both = element.narrow.format(formula_for(ufunc_name, dtype).template.format("x", "y"))
        declared = [
            f"alias Total = {element.type};",
            "fn total_of(word: u32) -> Total { return bitcast<Total>(word); }",
            "fn word_of(total: Total) -> u32 { return bitcast<u32>(total); }",
            f"fn combined(x: Total, y: Total) -> Total {{ return {both}; }}",
        ]
    fixed = constants(RUN=_RUN), shader("arrays/specials"), shader("arrays/scan")
    return Kernel("\n".join([*declared, *fixed]), 1, 2)


def scanned(ufunc_name: str, view: View, axis: int) -> View:
    """Running totals of a 32-bit dtype, in a new array. See shaders/arrays/scan.wgsl."""
    source, queue, shape = evaluation.contiguous(view), view.storage.queue, view.shape
    result = allocate(queue, view.dtype, shape)
    if not view.size:
        return result
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    lengths = [shape[axis], -(-shape[axis] // _RUN)]
    while lengths[-1] > 1:
        lengths.append(-(-lengths[-1] // _RUN))
    sizes = [outer * length * inner for length in lengths[1:]]
    offsets = [source.offset, *itertools.accumulate(sizes, initial=0)]
    filling = range(len(sizes) if shape[axis] > _RUN else 0)
    room = offsets[-1] if filling else 1, 1 + _has_long_totals(ufunc_name, view.dtype)
    kernel, views = (
        _scanning_kernel(ufunc_name, view.dtype),
        [source, allocate(queue, UINT32, room), result],
    )
    for level, is_last in [*((level, False) for level in filling), (0, True)]:
        _launch(
            "scan", kernel, views, sizes[level], outer=outer, length=lengths[level], inner=inner,
            offset=offsets[level], next_offset=offsets[level + 1], level=level, is_last=is_last,
            zero=0,
        )  # fmt: skip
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
