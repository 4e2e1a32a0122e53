"""Measures a hardware GPU once, when it starts: its transfers, and each tile of the GEMM."""

from collections.abc import Callable
from contextlib import closing
from time import perf_counter

import numpy as np

from bridge.core import javascript
from bridge.core.backends import Declined
from bridge.core.dtypes import FLOAT32, NDArray
from bridge.core.waiting import Steps, promised
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.products import gemm
from bridge.devices.webgpu.products.schedule import SMALL_TILE, TILES, Scheduler, Speed, Tile
from bridge.devices.webgpu.queue import Queue
from bridge.graph.views import Storage, View
from bridge.routing.costs import Link

_SIDE = 1024
_DEEP, _SHALLOW, _ALONE = 512, 32, 2048
_MAX_REPEATS, _MAX_RUNS = 128, 6
# How long a run should be, by timestamps and by the wall clock. The latter includes the browser's
# polling, which takes up to the third figure.
_STAMPED_SECONDS, _WALL_SECONDS, _POLLING_SECONDS = 2e-3, 12e-3, 4e-3
# Browsers round both clocks to about this.
_TICK = 1e-4


def _believed(wall: float, stamped: float) -> tuple[float, float]:
    """A run's seconds, and those that it should have taken to be measured well.

    Timestamps may be zero, coarse or negative. They count only where the wall clock bears them out.
    """
    if max(wall - _POLLING_SECONDS, _STAMPED_SECONDS / 2) <= stamped <= wall + 2 * _TICK:
        return stamped, _STAMPED_SECONDS
    return max(wall, _TICK), _WALL_SECONDS


def _round_trip(queue: Queue, work: Callable[[], Storage], target: NDArray) -> Steps[float]:
    """The first runs also allocate."""
    times = []
    for _ in range(5):
        started = perf_counter()
        yield from queue.read([(work(), 0, target)])
        times.append(perf_counter() - started)
    return min(times)


class _Products:
    """Times products whose matrices all lie, overlapping, in one buffer."""

    def __init__(self, queue: Queue, source: View) -> None:
        self._source, self._queue = source, queue
        self._stopwatch = javascript.module("gpu/stopwatch")

    def queue(self, tile: Tile, sizes: tuple[int, int, int, int], repeats: int) -> View:
        count, m, k, n = sizes
        a, b = (self._source.arranged((count, *x), (0, _SIDE // 4, 1)) for x in ((m, k), (k, n)))
        c = self._queue.allocate(FLOAT32, (count, m, n))
        self._queue.run(*[gemm.on_tile(self._queue.gpu, tile, a, b, c)] * repeats)
        return c

    def seconds(self, tile: Tile, sizes: tuple[int, int, int, int]) -> Steps[float]:
        """For each tile of the result."""
        times: list[float] = []
        repeats, good_runs = 1, 0
        while good_runs < 2 and len(times) < _MAX_RUNS:
            result = self.queue(tile, sizes, repeats)
            clocks = yield promised(self._stopwatch, "time", self._queue.js, self._queue.take())
            taken, wanted = _believed(*clocks)
            times.append(taken / repeats)
            good_runs += taken >= wanted / 2 or repeats == _MAX_REPEATS
            repeats = int(np.clip(wanted / times[-1], 1, _MAX_REPEATS))
        return min(times) * tile.rows * tile.cols / result.size

    def speed(self, tile: Tile, count: int) -> Steps[Speed]:
        deep = yield from self.seconds(tile, (count, _SIDE, _DEEP, _SIDE))
        shallow = yield from self.seconds(tile, (count, _SIDE, _SHALLOW, _SIDE))
        alone = yield from self.seconds(tile, (1, tile.rows, _ALONE, tile.cols))
        busy = max(deep - shallow, deep / 2) / (_DEEP - _SHALLOW)
        return Speed(max(shallow - busy * _SHALLOW, 0.0), busy, alone / _ALONE)


def _measure(gpu: Gpu, queue: Queue) -> Steps[None]:
    data, word = np.full((_SIDE, _SIDE), 1 / 3, FLOAT32), np.empty(1, FLOAT32)
    square = View.lying_like(queue.upload(data), data)
    products = _Products(queue, square)
    # Reading these waits for the compiler.
    samples = [products.queue(tile, (1, 128, 16, 128), 1) for tile in TILES]
    yield from queue.read([(sample.storage, 0, word) for sample in samples])
    rough = yield from products.seconds(SMALL_TILE, (1, _SIDE, _DEEP, _SIDE))
    # Enough tiles to fill a large GPU many times over, but not to stall a small one.
    count = int(np.clip(1e-3 / (rough * 256), 1, 16))
    speeds = {}
    for tile in TILES:
        speeds[tile] = yield from products.speed(tile, count)

    latency = yield from _round_trip(queue, lambda: square.storage, word)
    sending = yield from _round_trip(queue, lambda: queue.upload(data), word)
    fetching = yield from _round_trip(queue, lambda: square.storage, data)
    up, down = (
        data.nbytes / max(taken - latency, taken / 4, 1e-4) for taken in (sending, fetching)
    )
    gpu.scheduler, gpu.link = Scheduler(speeds), Link(latency, up, down)


def calibrate(gpu: Gpu) -> Steps[None]:
    """A device that fails here keeps its cautious defaults, and `info()` says why."""
    with closing(Queue(gpu, counted=False)) as queue:
        try:
            yield from _measure(gpu, queue)
        except Declined as declined:
            gpu.unmeasured = declined.reason.detail
