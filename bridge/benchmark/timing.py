"""Times calls, on a clock that browsers have made coarse."""

import inspect
import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from time import perf_counter

_SAMPLE_SECONDS = 0.008
# A call that takes this long is steady enough to be timed once.
_SLOW_SECONDS = 0.1
_WARMING_TURNS, _LEAST_TURNS, _MOST_TURNS = 1, 3, 9
_TURN_SECONDS, _TURNS_SECONDS = 0.05, 8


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
    loops, samples = 1, list[float]()
    is_slow = await _sample(call, 1) > _SLOW_SECONDS
    while len(samples) < (1 if is_slow else 3):
        if (taken := await _sample(call, loops)) >= _SAMPLE_SECONDS:
            samples.append(taken / loops)
        else:
            # Any earlier sample was long enough only through a stall.
            loops, samples = loops * (2 if taken > _SAMPLE_SECONDS / 4 else 4), []
            is_slow = False
    return statistics.median(samples)


async def in_turns(
    call: Callable[[], object], settings: Mapping[str, Callable[[], AbstractContextManager[object]]]
) -> dict[str, list[float]]:
    """Samples of the call's seconds in each setting, which is entered outside the clock.

    An engine optimises a function only between its calls, so stock NumPy's first runs are slow
    and are not counted. Taking turns lets a slow moment of the machine hit every side.
    """
    samples: dict[str, list[float]] = {name: [] for name in settings}
    started = perf_counter()
    for turn in range(-_WARMING_TURNS, _MOST_TURNS):
        if turn >= _LEAST_TURNS and perf_counter() - started > _TURNS_SECONDS:
            break
        for name, setting in settings.items():
            taken, runs, end = 0.0, 0, perf_counter() + _TURN_SECONDS
            while not taken or perf_counter() < end:
                with setting():
                    taken, runs = taken + await _sample(call, 1), runs + 1
            if turn >= 0:
                samples[name].append(taken / runs)
    return samples


def speed_up(stock: Sequence[float], ours: Sequence[float]) -> float:
    return statistics.median(stock) / statistics.median(ours)
