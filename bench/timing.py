"""Times contenders in turns, so that a slow moment on the machine hits them all."""

import statistics
from collections.abc import Callable, Mapping
from time import perf_counter

# Browsers coarsen their clocks, so a sample repeats its call for at least this long.
SAMPLE_SECONDS = 0.05


def sample(call: Callable[[], object]) -> float:
    repeats = 1
    while True:
        started = perf_counter()
        for _ in range(repeats):
            call()
        if (elapsed := perf_counter() - started) >= SAMPLE_SECONDS:
            return elapsed / repeats
        repeats *= 4


def compare(samplers: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """Median seconds for each. The first round only warms up."""
    times = [{name: sampler() for name, sampler in samplers.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(row[name] for row in times[1:]) for name in samplers}
