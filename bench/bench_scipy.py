"""SciPy and scikit-learn against stock, with native ones beside them. It needs build/scipy."""

import itertools
from functools import partial

import numpy as np
import pytest
from racing import Contender, host_figures, installed, worst_ratio
from scientific import SCIENTIFIC
from scipy import fft, linalg, ndimage, signal

from tests import blas_calls
from tests.blas_calls import numbers
from tests.structured import PATTERNS, structured


@pytest.mark.parametrize("name", SCIENTIFIC)
def test_large(race, target, name):
    make, least = SCIENTIFIC[name]
    call = make()
    times = race({"bridge": installed("simd", call), "stock": Contender(call)}, rounds=5)
    target("ms", 1e3 * times["bridge"])
    target("speed over stock", times["stock"] / times["bridge"], least)
    if native := host_figures("native-scipy"):
        target("time over native", times["bridge"] / native[name])


def _sampled(calls, label):
    """Each routine's first and last choice of options, and one between them."""
    for name, group in itertools.groupby(calls, lambda case: case[0]):
        variants = [call for _, call in group]
        for place in sorted({0, len(variants) // 3, len(variants) - 1}):
            yield f"{name} {label} #{place}", variants[place]


def blas_cases(dtype):
    for sizes in [(2, 2, 1), (64, 64, 8), (32, 70, 64), (200, 200, 64), (2000, 16, 1)]:
        yield from _sampled(blas_calls.on_vectors(dtype, *sizes), sizes)
    for sizes in [
        (2, 2, 2),
        (16, 16, 16),
        (32, 32, 32),
        (100, 100, 4),
        (16, 130, 16),
        (520, 8, 8),
        (2, 130, 128),
        (1, 260, 128),
        (5, 5, 1400),
        (2, 2, 9000),
    ]:
        yield from _sampled(blas_calls.on_matrices(dtype, *sizes), sizes)
    for sizes in [(3, 3), (16, 128), (48, 48), (64, 8), (96, 96), (128, 2), (128, 4), (190, 1)]:
        yield from _sampled(blas_calls.factoring(dtype, *sizes), sizes)


def structured_cases():
    for pattern, (side, dtype) in itertools.product(PATTERNS, [(60, "f"), (200, "d"), (90, "D")]):
        a = structured(pattern, side, dtype)
        for name in "inv det lu_factor qr svd expm cholesky eigh".split():
            given = a + a.T.conj() if name in ("cholesky", "eigh") else a / side
            yield f"{name} {pattern} {dtype}", partial(getattr(linalg, name), given)
        yield f"solve {pattern} {dtype}", partial(linalg.solve, a, np.eye(side, dtype=dtype)[0])


def filter_cases():
    shapes = [
        (4, 4),
        (180, 180),
        (256, 256),
        (2**16,),
        (2**15, 2),
        (2, 2**15),
        (2050, 32),
        (41, 41, 41),
        (17,) * 4,
        (7300, 3, 3),
    ]
    for shape, dtype in itertools.product(shapes, "Bfd"):
        image = abs(numbers(shape, "d") * 50).astype(dtype, "C")
        calls = {"sobel": ndimage.sobel, "uniform": ndimage.uniform_filter}
        calls["gaussian"] = partial(ndimage.gaussian_filter, sigma=1)
        for side in (2, 3):
            weights = np.ones((side,) * len(shape), dtype)
            calls[f"correlate {side}"] = partial(ndimage.correlate, weights=weights)
            calls[f"direct {side}"] = partial(signal.correlate, in2=weights, method="direct")
        if len(shape) == 2:
            calls["convolve2d"] = partial(signal.convolve2d, in2=weights)
            calls["convolve2d, valid"] = partial(signal.convolve2d, in2=image[1:], mode="valid")
        for name, call in calls.items():
            yield f"{name} {shape} {dtype}", partial(call, image)


def transform_cases():
    shapes = [
        (8,),
        (2**15,),
        (32_771,),
        (2**18,),
        (182, 182),
        (2**14, 2),
        (2, 2**14),
        (512, 512),
        (32, 32, 32),
    ]
    for shape, dtype in itertools.product(shapes, "fdFD"):
        x = np.ascontiguousarray(numbers(shape, dtype))
        for name in (
            ("fft", "fftn", "rfft", "rfftn", "dct")
            if dtype in "fd"
            else ("fft", "ifftn", "irfft", "irfftn")
        ):
            yield f"{name} {shape} {dtype}", partial(getattr(fft, name), x)


@pytest.mark.parametrize("dtype", "fdFD")
def test_no_routine_is_slower(race, target, dtype):
    target(*worst_ratio(race, target, blas_cases(dtype)), most=1.1)


@pytest.mark.parametrize("cases", [structured_cases, filter_cases, transform_cases])
def test_no_size_is_slower(race, target, cases):
    target(*worst_ratio(race, target, cases()), most=1.1)
