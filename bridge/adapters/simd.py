"""The `simd` backend: the C kernels, in place on the heap."""

import functools
from collections.abc import Callable
from time import perf_counter

import numpy as np

from bridge.core import native
from bridge.core.backends import Backend, Reason, register
from bridge.core.dtypes import FLOAT32, NDArray
from bridge.core.waiting import Steps
from bridge.products.descriptor import RESULT_TYPES, describe, fits
from bridge.products.normal_form import Geometry, Product
from bridge.routing import costs


def _best_seconds(m: int, k: int, n: int) -> float:
    a, b, out = np.ones((m, k), FLOAT32), np.ones((k, n), FLOAT32), np.empty((m, n), FLOAT32)
    strides = ({0: 4 * k, 1: 4}, {1: 4 * n, 2: 4}, {0: 4 * n, 2: 4})
    descriptor = describe(Geometry((FLOAT32,) * 3, strides, {0: m, 1: k, 2: n}))
    best = float("inf")
    for _ in range(4):
        # Long enough for a browser's coarse clock.
        started, runs = perf_counter(), 0
        while (elapsed := perf_counter() - started) < 2e-3:
            native.load().run(descriptor, a, b, out)
            runs += 1
        best = min(best, elapsed / max(runs, 1))
    return best


@functools.cache
def rates() -> tuple[float, float]:
    """float32 FLOP/s, and bytes read a second, on this device."""
    return 2 * 192**3 / _best_seconds(192, 192, 192), 4 * 1024**2 / _best_seconds(1, 1024, 1024)


class Simd(Backend[Geometry, Product]):
    name = "simd"
    dtypes = RESULT_TYPES

    def absence(self) -> Reason | None:
        why = native.why_missing()
        return None if why is None else Reason("no-simd", f"There are no SIMD kernels here: {why}.")

    def direct(self, form: Geometry) -> Callable[[NDArray, NDArray, NDArray], int] | None:
        return functools.partial(native.load().run, describe(form)) if fits(form) else None

    def refusal(self, form: Geometry, named: bool) -> Reason | None:
        if not fits(form):
            return Reason("size", "The SIMD kernels take sizes below 2³¹.")
        return None

    def predict(self, form: Geometry) -> float:
        flops_rate, byte_rate = rates()
        moved = sum(n * dtype.itemsize for n, dtype in zip(form.elements, form.dtypes, strict=True))
        return form.flops * costs.SIMD_WORK[form.dtype.str[1:]] / flops_rate + moved / byte_rate

    def run(self, work: Product) -> Steps[int]:
        prepared = work.geometry.prepared
        descriptor = prepared.get("simd") or prepared.setdefault("simd", describe(work.geometry))
        yield from ()
        return native.load().run(descriptor, work.a, work.b, work.out)

    def status(self) -> str:
        why = native.why_missing()
        return f"unavailable: {why}" if why else f"ready, with {native.load().build} SIMD"


backend = Simd()
register(backend)
