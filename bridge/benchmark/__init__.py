"""Private, but for `benchmark`: the measurements that users run on their own device."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bridge.benchmark.report import Report


async def benchmark(
    *, max_bytes: int = 256 * 2**20, progress: bool | Callable[[str], object] = True
) -> "Report":
    """Measure every transfer path, and the size from which each backend pays.

    max_bytes: the largest transfer, of 1 KiB or more. The heap grows by about three times this.
    progress: print each step, or pass it to a function.
    """
    from bridge.benchmark.session import measure

    if progress and progress is not True and not callable(progress):
        raise TypeError(f"progress must be True, False or a function, not {progress!r}.")
    return await measure(max_bytes, print if progress is True else progress or (lambda _: None))
