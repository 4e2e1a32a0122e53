"""The one GPUDevice that we use: acquiring it, adopting it and noticing its loss."""

import functools
import json
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from bridge.core import counters, javascript
from bridge.core.backends import Reason
from bridge.core.errors import BackendUnavailable
from bridge.gpu.products.schedule import THREADS, UNMEASURED, Scheduler
from bridge.gpu.shader import Kernel
from bridge.routing import costs

if TYPE_CHECKING:
    import asyncio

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
                self._sources[kernel.source] = self.js.pipelines.define(kernel.source)
            self._kernels[kernel] = self._sources[kernel.source]
            for companion in kernel.companions:
                self.number_of(companion)
        return self._kernels[kernel]


# Arrays stay usable on an earlier device after another has been adopted.
_known: WeakSet[Gpu] = WeakSet()
_gpu: Gpu | None = None
_absence = NOT_STARTED
_starting: "asyncio.Future[None] | None" = None


def current() -> Gpu | None:
    global _gpu, _absence
    if _gpu is not None and _gpu.lost:
        _absence = Reason("device-lost", f"The GPU device was lost: {_gpu.lost}")
        _gpu = None
    return _gpu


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


def absence() -> Reason:
    """Why `current()` is None."""
    if _absence is NOT_STARTED and (why := javascript.why_missing()):
        return Reason("no-gpu", why)
    return _absence


def require() -> Gpu:
    gpu = current()
    if gpu is None:
        raise BackendUnavailable(f"There is no GPU. {absence().detail}")
    return gpu


def needs_start() -> bool:
    return current() is None and absence().code != "no-gpu"


def start(device: Any = None) -> Awaitable[None]:
    """Acquire a device, or adopt `device`. Finding no GPU is not an error; see `absence`."""
    import asyncio

    global _starting
    if device is not None or _starting is None or _starting.done():
        _starting = asyncio.ensure_future(_start(device, _starting))
    # Others may be waiting for the same start, so one caller's cancellation must not end it.
    return asyncio.shield(_starting)


async def _start(device: Any, earlier: "asyncio.Future[None] | None") -> None:
    import asyncio

    from bridge.gpu.calibration import calibrate

    global _gpu, _absence
    if earlier is not None and not earlier.done():
        await asyncio.wait([earlier])
    known = current()
    if known is not None and (device is None or known.js.device == device):
        return
    try:
        devices = javascript.module("gpu/device")
    except BackendUnavailable as error:
        _absence = Reason("no-gpu", str(error))
        return
    if device is not None and not devices.isDevice(device):
        raise TypeError(f"device must be a GPUDevice, not {device!r}.")
    found = await devices.open(device)
    if isinstance(found, str):
        _absence = Reason("no-gpu", found)
        return
    gpu = wrapping(found.device)
    if not (gpu.software or gpu.unfit) and gpu.link == costs.Link():
        await calibrate(gpu)
    if known is not None:
        known.js.trim()
    costs.forget("webgpu")
    counters.gauges["gpu_bytes_live"] = lambda: sum(int(x.js.pool.liveBytes) for x in flushed())
    _gpu = gpu
