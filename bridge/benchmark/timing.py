"""Times one call, on a clock that browsers have made coarse."""

import inspect
import statistics
from collections.abc import Callable
from time import perf_counter

_SAMPLE_SECONDS = 0.008
# A call that takes this long is steady enough to be timed once.
_SLOW_SECONDS = 0.1


async def _sample(call: Callable[[], object], loops: int) -> float:
    started = perf_counter()
    for _ in range(loops):
        if inspect.iscoroutine(result := call()):
            await result
    return perf_counter() - started


async def once(call: Callable[[], object]) -> None:
    await _sample(call, 1)


async def seconds(call: Callable[[], object]) -> float:
    """The median of a few samples, after a warm-up. A coroutine that `call` gives is awaited."""
    loops = 1
    await once(call)
    while (taken := await _sample(call, loops)) < _SAMPLE_SECONDS:
        loops *= 2 if taken > _SAMPLE_SECONDS / 4 else 4
    more = [await _sample(call, loops) for _ in range(0 if taken > _SLOW_SECONDS else 2)]
    return statistics.median([taken, *more]) / loops
