"""What a GPUDevice can do, and the shaders that it has compiled."""

import json
from typing import Any
from weakref import WeakSet

from bridge.core.errors import BackendUnavailable
from bridge.devices.webgpu.products.schedule import UNMEASURED, Scheduler
from bridge.devices.webgpu.shader import THREADS, Shader
from bridge.routing import costs

# What our own shaders need. Every device has it, except one in WebGPU's compatibility mode.
_LEAST_LIMITS = {
    "maxComputeInvocationsPerWorkgroup": THREADS,
    "maxComputeWorkgroupSizeX": THREADS,
    "maxStorageBuffersPerShaderStage": 8,
}


def _why_unfit(limits: dict[str, int]) -> str:
    short = {name: least for name, least in _LEAST_LIMITS.items() if limits[name] < least}
    if not short:
        return ""
    found = " and ".join(f"{name} is {limits[name]}" for name in short)
    return f"The device cannot run our shaders: {found}. Request it with requiredLimits: {short}."


class Gpu:
    """A device, with the `Gpu` of bridge/js/gpu/device.js as `js`."""

    def __init__(self, js: Any) -> None:
        from pyodide.ffi import create_once_callable

        self.js = js
        facts = json.loads(js.describe())
        self.adapter: dict[str, str] = facts["adapter"]
        self.software: bool = facts["software"]
        self.limits: dict[str, int] = facts["limits"]
        self.max_bytes = min(
            self.limits["maxStorageBufferBindingSize"], self.limits["maxBufferSize"]
        )
        # About how many threads keep it busy.
        self.busy_threads = 2**9 if self.software else 2**17
        self.unfit = _why_unfit(self.limits)
        # Why measuring it failed, if it did.
        self.unmeasured = ""
        self.link = costs.Link()
        self.scheduler = Scheduler(UNMEASURED)
        self._shaders: dict[Shader, int] = {}
        self._sources: dict[str, int] = {}
        # Those whose buffers `stats()` counts.
        self.queues: WeakSet[Any] = WeakSet()
        # Why it was lost, or "". Every operation asks, so JavaScript tells us.
        self.lost = str(js.lost)
        js.lossListeners.push(create_once_callable(self._lose))

    def _lose(self, why: str) -> None:
        self.lost = why

    def number_of(self, shader: Shader) -> int:
        """The shader's number in JavaScript. Asking for it starts the compiler."""
        if shader not in self._shaders:
            if self.unfit and not shader.is_users:
                raise BackendUnavailable(self.unfit)
            if shader.source not in self._sources:
                self._sources[shader.source] = self.js.pipelines.define(*shader[:3])
            self._shaders[shader] = self._sources[shader.source]
            for companion in shader.companions:
                self.number_of(companion)
        return self._shaders[shader]
