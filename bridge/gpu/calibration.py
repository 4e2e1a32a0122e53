"""Measures a hardware GPU's rates, once, when it starts."""

from collections.abc import Callable
from contextlib import closing
from time import perf_counter

import numpy as np

from bridge.core.backends import Declined
from bridge.core.dtypes import FLOAT32, Array
from bridge.core.waiting import wait_for
from bridge.gpu import gemm
from bridge.gpu.device import Gpu, Rates
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.view import allocate, upload

_SIDE = 1024
_SHORTEST = 1e-4


async def _best_seconds(queue: Queue, work: Callable[[], Storage], target: Array) -> float:
    """The first run also compiles and allocates, so the best of three counts."""
    times = []
    for _ in range(3):
        started = perf_counter()
        await wait_for(queue.read([(work(), 0, target)]))
        times.append(perf_counter() - started)
    return min(times)


async def measure_rates(gpu: Gpu) -> Rates:
    data, word = np.zeros((_SIDE, _SIDE), FLOAT32), np.empty(1, FLOAT32)
    with closing(Queue(gpu, counted=False)) as queue:
        square, result = upload(queue, data), allocate(queue, FLOAT32, data.shape)

        def multiply() -> Storage:
            gemm.multiply(square, square, result)
            return result.storage

        try:
            latency = await _best_seconds(queue, lambda: square.storage, word)
            sending = await _best_seconds(queue, lambda: queue.upload(data), word)
            fetching = await _best_seconds(queue, lambda: square.storage, data)
            computing = await _best_seconds(queue, multiply, word)
        except Declined:
            return Rates()

    def rate(amount: float, seconds: float) -> float:
        return amount / max(seconds - latency, _SHORTEST)

    moved = data.nbytes
    return Rates(
        latency, rate(moved, sending), rate(2 * _SIDE**3, computing), rate(moved, fetching)
    )
