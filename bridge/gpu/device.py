"""The one GPUDevice that we use, and why there is none."""

import functools
import json
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from bridge.core import javascript
from bridge.core.backends import Reason
from bridge.core.errors import BackendUnavailable
from bridge.gpu.products.schedule import UNMEASURED, Scheduler
from bridge.gpu.shader import THREADS, Kernel
from bridge.routing import costs

if TYPE_CHECKING:
    from bridge.gpu.queue import Queue

NOT_STARTED = Reason(
    "gpu-not-started", "The GPU starts once there is enough work, or on `await bridge.ready()`."
)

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
        self._kernels: dict[Kernel, int] = {}
        self._sources: dict[str, int] = {}
        _known.add(self)
        # Every operation asks, and asking JavaScript would show in its time.
        self._losses = [str(js.lost)]
        js.lossListeners.push(create_once_callable(self._losses.append))

    @property
    def lost(self) -> str:
        """Why the device was lost, or "" while it works."""
        return self._losses[-1]

    @functools.cached_property
    def resident(self) -> "Queue":
        """The queue of this device's GPUArrays."""
        from bridge.gpu.queue import Queue

        return Queue(self)

    def number_of(self, kernel: Kernel) -> int:
        """The kernel's number in JavaScript. Asking for it starts the compiler."""
        if kernel not in self._kernels:
            if self.unfit and not kernel.is_users:
                raise BackendUnavailable(self.unfit)
            if kernel.source not in self._sources:
                self._sources[kernel.source] = self.js.pipelines.define(*kernel[:3])
            self._kernels[kernel] = self._sources[kernel.source]
            for companion in kernel.companions:
                self.number_of(companion)
        return self._kernels[kernel]


# Arrays stay usable on an earlier device after another has been adopted.
_known: WeakSet[Gpu] = WeakSet()
_gpu: Gpu | None = None
# Set once a start has found that this host has no GPU.
_why_none = ""


def current() -> Gpu | None:
    return None if _gpu is None or _gpu.lost else _gpu


def use(found: Gpu | str) -> None:
    """Take a start's outcome: a device, or why there is none."""
    global _gpu, _why_none
    _gpu, _why_none = (current(), found) if isinstance(found, str) else (found, "")


def wrapping(js_device: Any) -> Gpu:
    """Any GPUDevice, whether or not it is the one in use."""
    found = javascript.module("gpu/device").gpuFor(js_device)
    return next((gpu for gpu in _known if gpu.js == found), None) or Gpu(found)


def flushed() -> list[Gpu]:
    """Every working device, with the buffers of dropped arrays back in its pool."""
    working = [gpu for gpu in _known if not gpu.lost]
    for gpu in working:
        gpu.resident.flush(now=True)
    return working


def lack() -> Reason | None:
    """Why no start would find a GPU."""
    why = _why_none or javascript.why_missing()
    return Reason("no-gpu", why) if why and current() is None else None


def absence() -> Reason:
    """Why `current()` is None."""
    if _gpu is None:
        return lack() or NOT_STARTED
    return Reason("device-lost", f"The GPU device was lost: {_gpu.lost}")


def require() -> Gpu:
    gpu = current()
    if gpu is None:
        raise BackendUnavailable(f"There is no GPU. {absence().detail}")
    return gpu


def needs_start() -> bool:
    return current() is None and lack() is None
