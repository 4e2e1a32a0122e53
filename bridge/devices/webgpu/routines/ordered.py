"""Running totals, and sorting."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from bridge.core.dtypes import FLOAT32, FLOAT64, DType, real_of
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels.elements import ELEMENTS, extended
from bridge.devices.webgpu.routines.assembling import assembled, dispatch, of_ufuncs, steps_of
from bridge.devices.webgpu.shader import Dispatch, Shader, constants, shader
from bridge.graph.views import Storage, View

# How many elements one thread scans, and merges.
_RUN, _SHARE = 16, 4


def _has_long_totals(ufunc: np.ufunc, dtype: DType) -> bool:
    return ufunc is np.multiply and dtype.kind == "f"


@functools.cache
def _scanning(ufunc: np.ufunc, dtype: DType) -> Shader:
    declared, names = (
        [constants(RUN=_RUN, IS_LONG=real_of(dtype) == FLOAT64), *of_ufuncs(dtype)],
        ["scan"],
    )
    if not _has_long_totals(ufunc, dtype):
        declared += of_ufuncs(dtype, combined=ufunc)
        names.append("scan_plain")
    elif dtype == FLOAT32:
        declared.append(shader("arrays/float_bits"))
        names.append("scan_product")
    else:
        declared += extended()
        names.append("scan_product_float64")
    return assembled(declared, names, 1, 2)


def scan(gpu: Gpu, source: View, result: View, ufunc: np.ufunc, axis: int) -> Iterator[Dispatch]:
    """Of a dtype of 32 bits or more. See shaders/routines/scan.wgsl."""
    shape, code = source.shape, _scanning(ufunc, source.dtype)
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    lengths = [shape[axis], -(-shape[axis] // _RUN)]
    while lengths[-1] > 1:
        lengths.append(-(-lengths[-1] // _RUN))
    sizes = [outer * length * inner for length in lengths[1:]]
    offsets = [source.offset, *itertools.accumulate(sizes, initial=0)]
    filling = range(len(sizes) if shape[axis] > _RUN else 0)
    totals = (offsets[-1] if filling else 1) * (1 + _has_long_totals(ufunc, source.dtype))
    storages = [source.storage, Storage(None, source.dtype.itemsize * totals), result.storage]
    steps = len(sizes) * _RUN * steps_of(source.dtype, ufunc)
    seconds = gpu.scheduler.seconds_for(2 * _RUN, steps)
    for level, is_last in [*((level, False) for level in filling), (0, True)]:
        yield dispatch(
            "scan", code, storages, sizes[level], seconds, source.dtype,
            threads=sizes[level], outer=outer, length=lengths[level],
            inner=inner, offset=offsets[level], next_offset=offsets[level + 1], level=level,
            is_last=is_last, zero=0,
        )  # fmt: skip


@functools.cache
def _merging(dtype: DType) -> Shader:
    return Shader(f"alias Key = {ELEMENTS[dtype].type};\n{shader('routines/merge')}", 2, 2)


def sort(gpu: Gpu, keys: View, result: View) -> Iterator[Dispatch]:
    # The first pass does not read the origins.
    length, run, entries = keys.shape[-1], 1, [keys.storage, keys.storage]
    # A thread bisects about so many times.
    seconds = gpu.scheduler.seconds_for(2 * _RUN, _RUN)
    while entries[1] is not result.storage:
        origins = Storage(None, result.storage.nbytes) if 2 * run < length else result.storage
        merged, share = [Storage(None, keys.storage.nbytes), origins], min(2 * run, _SHARE)
        threads = math.prod(keys.shape[:-1]) * -(-length // share)
        yield dispatch(
            "merge", _merging(keys.dtype), entries + merged, threads, seconds, keys.dtype,
            threads=threads, length=length, run=run, share=share,
        )  # fmt: skip
        run, entries = 2 * run, merged
