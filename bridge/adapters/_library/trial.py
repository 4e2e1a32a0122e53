"""Finds out whether a library's products are right, and how fast they are."""

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from bridge.core import native
from bridge.core.backends import Declined
from bridge.core.dtypes import FLOAT32, DType, NDArray
from bridge.core.waiting import Steps
from bridge.routing.costs import Link

Multiply = Callable[[NDArray, NDArray, NDArray], Steps[None]]

# Count, rows, depth and columns: the libraries have other kernels for batches and for vectors.
_PROBES = ((1, 37, 41, 43), (3, 5, 19, 7), (1, 1, 67, 3))
_LONG_ENOUGH = 5e-3


class Findings(NamedTuple):
    faults: dict[DType, str]
    emulated: bool
    link: Link
    float32_flops_per_second: float


def _scrambled(shape: tuple[int, ...], dtype: DType) -> NDArray:
    """Values that use every bit, and that float16 could not hold."""
    waves = np.sin(np.arange(1, np.prod(shape) + 1) ** 2.0).reshape(shape)
    return np.array(waves * 2.0**30, dtype)


def _fault(multiply: Multiply, dtype: DType) -> Steps[str | None]:
    for count, m, k, n in _PROBES:
        a, b = _scrambled((count, m, k), dtype), _scrambled((count, k, n), dtype)
        result = np.empty((count, m, n), dtype)
        try:
            yield from multiply(a, b, result)
        except Declined as declined:
            return declined.reason.detail
        expected = native.stock(np.matmul, a, b)
        allowed = 0
        if dtype.kind == "f":
            allowed = 2 * (k + 3) * np.finfo(dtype).eps * native.stock(np.matmul, abs(a), abs(b))
        with np.errstate(all="ignore"):
            wrong = ~(abs(result.astype(float) - expected) <= allowed)
        if wrong.any():
            return f"it gave {result[wrong][0]} where NumPy gives {expected[wrong][0]}."
    return None


def _seconds(multiply: Multiply, m: int, k: int, n: int) -> Steps[float]:
    a, b, out = (np.ones((1, *shape), FLOAT32) for shape in ((m, k), (k, n), (m, n)))
    times = []
    for _ in range(3):
        started = perf_counter()
        yield from multiply(a, b, out)
        times.append(perf_counter() - started)
    return max(min(times), 1e-4)


def _rates(multiply: Multiply) -> Steps[tuple[Link, float]]:
    latency = yield from _seconds(multiply, 4, 4, 4)
    thin = yield from _seconds(multiply, 1, 1024, 1024)
    moving = 4 * 1024**2 / max(thin - latency, thin / 4)
    side = 128
    while (square := (yield from _seconds(multiply, side, side, side))) < _LONG_ENOUGH:
        if side == 1024:
            break
        side *= 2
    computing = max(square - latency - 12 * side**2 / moving, square / 4)
    return Link(latency, moving, moving), 2 * side**3 / computing


def run(multiply: Multiply, dtypes: Iterable[DType], emulated: bool) -> Steps[Findings]:
    faults = {}
    for dtype in dtypes:
        if (fault := (yield from _fault(multiply, dtype))) is not None:
            faults[dtype] = fault
    rates = Link(), 1e9
    if not emulated and FLOAT32 not in faults:
        try:
            rates = yield from _rates(multiply)
        except Declined as declined:
            faults[FLOAT32] = declined.reason.detail
    return Findings(faults, emulated, *rates)
