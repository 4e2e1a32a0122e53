"""The passes of a Fourier transform. See shaders/routines/fourier.wgsl."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from bridge.core.dtypes import FLOAT64, DType, real_of
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels import doubles
from bridge.devices.webgpu.kernels.complex_maths import Complex
from bridge.devices.webgpu.routines.assembling import (
    assembled,
    dispatch,
    of_python,
    of_ufuncs,
    steps_of,
)  # fmt: skip
from bridge.devices.webgpu.shader import Dispatch, Shader
from bridge.graph.operations import MAX_RADIX
from bridge.graph.views import Storage, View


def _turned(z: Complex, unit: Complex) -> Complex:
    """Times i or −i."""
    is_left = unit.im > 0
    return Complex(np.where(is_left, -z.im, z.im), np.where(is_left, z.re, -z.re))


@functools.cache
def _pass(dtype: DType, name: str) -> Shader:
    declared = of_ufuncs(dtype, plus=np.add, minus=np.subtract, times=np.multiply)
    declared += of_python("turned", _turned, [dtype] * 2, dtype)
    return assembled(declared, ["fourier", f"fourier_{name}"], 2, 1)


@functools.cache
def _finding_roots(dtype: DType) -> Shader:
    def of_parts(*parts: Any) -> Complex:
        return Complex(*(x.astype(real_of(dtype)) for x in parts))

    declared = [*doubles.formula_for("sin").helpers, *of_ufuncs(dtype)]
    return assembled(
        declared + of_python("of_parts", of_parts, [FLOAT64] * 2, dtype), ["roots"], 0, 1
    )


def _radices(length: int) -> Iterator[int]:
    for radix in (4, *range(2, MAX_RADIX + 1)):
        while length % radix == 0:
            yield radix
            length //= radix


def passes(gpu: Gpu, source: View, result: View, is_inverse: bool) -> Iterator[Dispatch]:
    (_, length, inner), dtype, done = source.shape, source.dtype, 1
    roots = Storage(None, dtype.itemsize * length)
    seconds = gpu.scheduler.seconds_for(1, 2 * doubles.formula_for("sin").steps)
    yield dispatch(
        "roots", _finding_roots(dtype), [roots], length, seconds, dtype,
        threads=length, is_inverse=is_inverse, zero=0,
    )  # fmt: skip
    for radix in _radices(length):
        is_last, threads = done * radix == length, source.size // (4 if radix == 4 else 1)
        target = (
            result if is_last else result._replace(storage=Storage(None, result.storage.nbytes))
        )
        seconds = gpu.scheduler.seconds_for(3 * radix, radix * steps_of(dtype, np.multiply, np.add))
        yield dispatch(
            "fourier", _pass(dtype, "four" if radix == 4 else "any"),
            [source.storage, roots, target.storage], threads, seconds, dtype,
            threads=threads, length=length, inner=inner, radix=radix, done=done, zero=0,
            source=(*source.strides, source.offset),
        )  # fmt: skip
        source, done = target, done * radix
