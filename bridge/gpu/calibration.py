"""Measures a hardware GPU once, when it starts: its transfers, and each tile of the GEMM."""

from collections.abc import Callable
from contextlib import closing, suppress
from time import perf_counter

import numpy as np

from bridge.core.backends import Declined
from bridge.core.dtypes import FLOAT32, Array
from bridge.core.waiting import wait_for
from bridge.gpu import gemm
from bridge.gpu.device import Gpu, Rates
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.schedule import SMALL_TILE, TILES, Scheduler, Speed, Tile
from bridge.gpu.view import View, allocate, upload

_SIDE = 1024
# Browsers' clocks tick every 0.1 ms or more, so a sample of computing should last about this long.
_SAMPLE_SECONDS = 3e-3
_SHALLOW = 32


class _Timer:
    def __init__(self, queue: Queue) -> None:
        self.queue, self.latency = queue, 0.0
        self.word = np.empty(1, FLOAT32)

    async def best(self, work: Callable[[], Storage], target: Array, tries: int) -> float:
        """The first run may also compile and allocate."""
        times = []
        for _ in range(tries):
            started = perf_counter()
            await wait_for(self.queue.read([(work(), 0, target)]))
            times.append(perf_counter() - started)
        return max(min(times) - self.latency, 1e-4)

    async def product(self, tile: Tile, source: View, sizes: tuple[int, int, int, int]) -> float:
        """Seconds for one workgroup's share. Every matrix of the batch lies in the same place."""
        count, m, k, n = sizes
        a = source.arranged((count, m, k), (0, _SIDE // 4, 1))
        b = source.arranged((count, k, n), (0, _SIDE // 4, 1))
        c = allocate(self.queue, FLOAT32, (count, m, n))
        repeats = 1

        def work() -> Storage:
            gemm.multiply_on(tile, a, b, c, repeats)
            return c.storage

        await self.best(work, self.word, 1)
        while (seconds := await self.best(work, self.word, 1)) < _SAMPLE_SECONDS / 2:
            repeats = int(repeats * min(_SAMPLE_SECONDS / seconds, 16))
        seconds = min(seconds, await self.best(work, self.word, 1))
        return seconds / repeats / (count * (m // tile.rows) * (n // tile.cols))


async def _speed(timer: _Timer, tile: Tile, source: View, count: int) -> Speed:
    deep = await timer.product(tile, source, (count, _SIDE, _SIDE // 2, _SIDE))
    shallow = await timer.product(tile, source, (count, _SIDE, _SHALLOW, _SIDE))
    alone = await timer.product(tile, source, (1, tile.rows, 3 * _SIDE, tile.cols))
    busy = max(deep - shallow, deep / 2) / (_SIDE // 2 - _SHALLOW)
    return Speed(max(shallow - busy * _SHALLOW, 0.0), busy, alone / (3 * _SIDE))


async def _measure(gpu: Gpu, queue: Queue) -> None:
    timer, data = _Timer(queue), np.full((_SIDE, _SIDE), 1 / 3, FLOAT32)
    square = upload(queue, data)
    timer.latency = await timer.best(lambda: square.storage, timer.word, 3)
    sending = await timer.best(lambda: queue.upload(data), timer.word, 3)
    fetching = await timer.best(lambda: square.storage, data, 3)
    rough = await timer.product(SMALL_TILE, square, (1, _SIDE, _SIDE // 2, _SIDE))
    # Enough tiles to fill a large GPU many times over, but not to stall a small one.
    count = int(np.clip(5e-4 / (rough * 256), 1, 16))
    speeds = {tile: await _speed(timer, tile, square, count) for tile in TILES}
    compute = max(2 * tile.rows * tile.cols / speed.busy for tile, speed in speeds.items())
    gpu.scheduler = Scheduler(speeds)
    gpu.rates = Rates(timer.latency, data.nbytes / sending, compute, data.nbytes / fetching)


async def calibrate(gpu: Gpu) -> None:
    """A device that fails here keeps its cautious defaults, and its products will say why."""
    with closing(Queue(gpu, counted=False)) as queue, suppress(Declined):
        await _measure(gpu, queue)
