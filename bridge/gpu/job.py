"""A round trip from the heap to the GPU and back, made in one call into JavaScript."""

import json
from typing import Any

from bridge.core import javascript, native
from bridge.core.backends import Declined
from bridge.core.counters import totals
from bridge.core.dtypes import Array
from bridge.core.waiting import Steps
from bridge.gpu.device import Gpu
from bridge.gpu.kernels import Dispatch


class Job:
    """Collects buffers and dispatches; `runJob` in bridge/js/job.js carries them out."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._buffers: list[dict[str, int]] = []
        self._dispatches: list[dict[str, Any]] = []
        # JavaScript holds only their addresses.
        self._arrays: list[Array] = []

    def buffer(self, nbytes: int, source: Array | None = None, target: Array | None = None) -> int:
        """A buffer that is filled from dense `source` first, and read into dense `target` last."""
        spec = {"bytes": nbytes}
        for role, array in (("source", source), ("target", target)):
            if array is not None:
                spec[role] = native.load().address(array)
                self._arrays.append(array)
        self._buffers.append(spec)
        return len(self._buffers) - 1

    def dispatch(self, dispatch: Dispatch, *buffers: int) -> None:
        self._dispatches.append(
            {
                "kernel": dispatch.kernel.define_on(self._gpu),
                "buffers": buffers,
                "parameters": dispatch.parameters,
                "grid": dispatch.grid(self._gpu),
            }
        )

    def _bytes_with(self, role: str) -> int:
        return sum(spec["bytes"] for spec in self._buffers if role in spec)

    def run(self, counted: bool = True) -> Steps[None]:
        """Every source has been read by the first yield. A failure raises `Declined`."""
        spec = json.dumps({"buffers": self._buffers, "dispatches": self._dispatches})
        running = javascript.module("job").runJob(self._gpu.js, spec)
        totals["bytes_uploaded"] += counted and self._bytes_with("source")
        try:
            failure = yield running.finished
        finally:
            # After a cancellation the targets may be freed, so nothing more may be written.
            running.abandon()
        if failure:
            raise Declined(*json.loads(failure))
        totals["bytes_downloaded"] += counted and self._bytes_with("target")
