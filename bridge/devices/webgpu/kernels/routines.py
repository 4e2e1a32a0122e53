"""The kernels that are not fused: running totals, and sorting."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from bridge.core.dtypes import FLOAT32, DType
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels.elements import ELEMENTS
from bridge.devices.webgpu.kernels.formulas import formula_for
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, constants, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph.views import Storage, View

# How many elements one thread scans, and merges.
_RUN, _SHARE = 16, 4


def _run(
    gpu: Gpu, name: str, code: Shader, storages: list[Storage], threads: int, **parameters: int
) -> Dispatch:
    words = struct(f"arrays/{name}").pack(first_group=0, threads=threads, **parameters)
    # A scan's thread loads and stores its run, and a merge's bisects as many times.
    seconds = gpu.scheduler.seconds_for(2 * _RUN, _RUN)
    bound = storages[: code.reads], storages[code.reads :]
    return Dispatch(code, words, -(-threads // THREADS), seconds, *bound, name, units=threads)


def _has_long_totals(ufunc: np.ufunc, dtype: DType) -> bool:
    return (ufunc, dtype) == (np.multiply, FLOAT32)


@functools.cache
def _scanning(ufunc: np.ufunc, dtype: DType) -> Shader:
    if _has_long_totals(ufunc, dtype):
        declared = [shader(f"arrays/{x}") for x in ("elements", "float_bits", "scan_product")]
    else:
        element = ELEMENTS[dtype]
        both = element.narrow.format(formula_for(ufunc, dtype, dtype).template.format("x", "y"))
        declared = [
            f"alias Total = {element.type};",
            "fn total_of(word: u32) -> Total { return bitcast<Total>(word); }",
            "fn word_of(total: Total) -> u32 { return bitcast<u32>(total); }",
            f"fn combined(x: Total, y: Total) -> Total {{ return {both}; }}",
        ]
    fixed = constants(RUN=_RUN), shader("arrays/specials"), shader("arrays/scan")
    return Shader("\n".join([*declared, *fixed]), 1, 2)


def scan(gpu: Gpu, source: View, result: View, ufunc: np.ufunc, axis: int) -> Iterator[Dispatch]:
    """Of a 32-bit dtype. See shaders/arrays/scan.wgsl."""
    shape, code = source.shape, _scanning(ufunc, source.dtype)
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    lengths = [shape[axis], -(-shape[axis] // _RUN)]
    while lengths[-1] > 1:
        lengths.append(-(-lengths[-1] // _RUN))
    sizes = [outer * length * inner for length in lengths[1:]]
    offsets = [source.offset, *itertools.accumulate(sizes, initial=0)]
    filling = range(len(sizes) if shape[axis] > _RUN else 0)
    words = (offsets[-1] if filling else 1) * (1 + _has_long_totals(ufunc, source.dtype))
    storages = [source.storage, Storage(None, 4 * words), result.storage]
    for level, is_last in [*((level, False) for level in filling), (0, True)]:
        yield _run(
            gpu, "scan", code, storages, sizes[level], outer=outer, length=lengths[level],
            inner=inner, offset=offsets[level], next_offset=offsets[level + 1], level=level,
            is_last=is_last, zero=0,
        )  # fmt: skip


@functools.cache
def _merging(dtype: DType) -> Shader:
    return Shader(f"alias Key = {ELEMENTS[dtype].type};\n{shader('arrays/merge')}", 2, 2)


def sort(gpu: Gpu, keys: View, result: View) -> Iterator[Dispatch]:
    # The first pass does not read the origins.
    length, run, entries = keys.shape[-1], 1, [keys.storage, keys.storage]
    while entries[1] is not result.storage:
        origins = Storage(None, result.storage.nbytes) if 2 * run < length else result.storage
        merged, share = [Storage(None, keys.storage.nbytes), origins], min(2 * run, _SHARE)
        threads = math.prod(keys.shape[:-1]) * -(-length // share)
        yield _run(
            gpu, "merge", _merging(keys.dtype), entries + merged, threads,
            length=length, run=run, share=share,
        )  # fmt: skip
        run, entries = 2 * run, merged
