"""Measures a hardware GPU's rates, once, when it starts."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from bridge.core.backends import Declined
from bridge.core.waiting import wait_for
from bridge.gpu.device import Gpu, Rates
from bridge.gpu.gemm import Matrices, plan_gemm
from bridge.gpu.job import Job

_SIDE = 1024
_SHORTEST = 1e-4


async def _best_seconds(gpu: Gpu, fill: Callable[[Job], object]) -> float:
    """The first run also compiles and allocates, so the best of three counts."""
    times = []
    for _ in range(3):
        job = Job(gpu)
        fill(job)
        job.buffer(4, target=np.empty(1, np.float32))
        started = perf_counter()
        await wait_for(job.run(counted=False))
        times.append(perf_counter() - started)
    return min(times)


async def measure_rates(gpu: Gpu) -> Rates:
    data = np.zeros((_SIDE, _SIDE), np.float32)
    square = Matrices(data.shape, (_SIDE, 1))

    def multiply(job: Job) -> None:
        job.dispatch(plan_gemm(square, square, square), *(job.buffer(data.nbytes) for _ in "abc"))

    try:
        latency = await _best_seconds(gpu, lambda job: None)
        upload = await _best_seconds(gpu, lambda job: job.buffer(data.nbytes, source=data))
        download = await _best_seconds(gpu, lambda job: job.buffer(data.nbytes, target=data))
        compute = await _best_seconds(gpu, multiply)
    except Declined:
        return Rates()

    def rate(amount: float, seconds: float) -> float:
        return amount / max(seconds - latency, _SHORTEST)

    return Rates(
        latency, rate(data.nbytes, upload), rate(2 * _SIDE**3, compute), rate(data.nbytes, download)
    )
