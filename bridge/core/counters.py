"""Running totals of what was copied, and of what is alive."""

from collections.abc import Callable

from bridge.core.dtypes import NDArray

totals = {
    "live_shares": 0,
    "gpu_bytes_live": 0,
    "bytes_uploaded": 0,
    "bytes_downloaded": 0,
    "bytes_copied": 0,
}
# Figures that are kept elsewhere, such as in JavaScript, and added on demand.
gauges: dict[str, Callable[[], int]] = {}


def counted(copy: NDArray) -> NDArray:
    """Count `copy` as bytes copied on the CPU, and return it."""
    totals["bytes_copied"] += copy.nbytes
    return copy


def stats() -> dict[str, int]:
    """What is alive now, and the bytes moved since import.

    The keys are `live_shares`, `gpu_bytes_live`, `bytes_uploaded`, `bytes_downloaded` and
    `bytes_copied`, which counts copies within CPU memory, and on the GPU to or from a library.
    """
    return totals | {name: totals[name] + read() for name, read in gauges.items()}
