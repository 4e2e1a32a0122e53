"""One run of `benchmark`."""

import asyncio
import itertools
from collections.abc import Callable

import numpy as np

from bridge.benchmark import products, transfers
from bridge.benchmark.report import Report, size_label
from bridge.core import backends, javascript, native
from bridge.core.arguments import as_integer
from bridge.devices.webgpu import gpus
from bridge.devices.webgpu.pool import gpu_pool
from bridge.patch.info import ready


def _sizes(max_bytes: int) -> list[int]:
    if as_integer(max_bytes, "max_bytes") < 1024:
        raise ValueError(f"max_bytes must be 1024 or more, not {max_bytes}.")
    steps = (1024 * 8**power for power in itertools.count())
    return [*itertools.takewhile(lambda size: size < max_bytes, steps), max_bytes]


async def _hardware() -> dict[str, str]:
    import pyodide

    info = await ready()
    describe = javascript.evaluate("(key) => String(globalThis.navigator?.[key] ?? '')")
    return {
        "browser": describe("userAgent") or "none",
        "platform": describe("platform"),
        "cores": describe("hardwareConcurrency"),
        "gpu": " ".join(filter(None, (info.adapter or {"": "none"}).values())) or "unnamed",
        "simd": native.load().build,
        "pyodide": pyodide.__version__,
        "numpy": np.__version__,
    }


async def measure(max_bytes: int, progress: Callable[[str], object]) -> Report:
    sizes = _sizes(max_bytes)
    native.load()
    steps, done = len(sizes) + len(backends.registry) + 1, itertools.count(1)
    hardware, found, notes = await _hardware(), [], []

    def announce(step: str) -> None:
        progress(f"[{next(done)}/{steps}] {step}")

    for size in sizes:
        announce(f"transfers of {size_label(size)}")
        # A page can show the progress only while we wait.
        await asyncio.sleep(0)
        try:
            found += await transfers.measure(size)
        except MemoryError:
            notes.append(f"There was no memory for transfers of {size_label(size)}.")
    times, break_even = await products.measure(announce)
    if (gpu := gpus.current()) is None:
        notes.append(f"There is no GPU. {gpus.absence().detail}")
    else:
        gpu_pool.clear()
        if gpu.software:
            notes.append(
                "The GPU adapter is a software one, so its times say nothing of real GPUs."
            )
    return Report(hardware, found, times, break_even, notes)
