"""From which size of square float32 matrices each backend is the faster one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bridge.aio import matmul
from bridge.benchmark import timing
from bridge.core import backends
from bridge.core.dtypes import FLOAT32
from bridge.core.errors import BackendUnavailable
from bridge.patch.installation import install

_SIDES = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
# Once a backend takes this long, it is not tried on larger matrices.
_GIVE_UP_SECONDS = 0.06


class BreakEven(NamedTuple):
    """The least side from which `backend` stayed ahead, or None if it never did."""

    backend: str
    beats_numpy_from: int | None
    beats_simd_from: int | None


async def _times(name: str) -> dict[int, float]:
    times = {}
    for side in _SIDES:
        a = np.ones((side, side), FLOAT32)
        try:
            if name != "numpy" and backends.registry[name].waits:
                times[side] = await timing.seconds(partial(matmul, a, a, backend=name))
            else:
                with install(name, min_flops=0, strict=True):
                    times[side] = await timing.seconds(partial(np.matmul, a, a))
        except BackendUnavailable:
            break
        if times[side] > _GIVE_UP_SECONDS:
            break
    return times


def _ahead_from(ours: dict[int, float], theirs: dict[int, float]) -> int | None:
    least = None
    for side in sorted(ours.keys() | theirs.keys(), reverse=True):
        if ours.get(side, np.inf) >= theirs.get(side, np.inf):
            break
        least = side
    return least


async def measure(
    progress: Callable[[str], object],
) -> tuple[dict[str, dict[int, float]], list[BreakEven]]:
    """Seconds by backend and side, transfers included, and where each backend pulls ahead."""
    times = {}
    for name in ["numpy", *backends.registry]:
        progress(f"products on {name}")
        if found := await _times(name):
            times[name] = found
    rivals = times["numpy"], times.get("simd", {})
    others = [name for name in times if name != "numpy"]
    return times, [BreakEven(x, *(_ahead_from(times[x], y) for y in rivals)) for x in others]
