"""The one GPUDevice that we use, and why there is none."""

from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from bridge.core import javascript
from bridge.core.backends import Reason
from bridge.core.counters import gauges
from bridge.core.errors import BackendUnavailable

if TYPE_CHECKING:
    from bridge.devices.webgpu.device import GpuDevice

NOT_STARTED = Reason(
    "gpu-not-started", "The GPU starts once there is enough work, or on `await bridge.ready()`."
)

# Arrays stay usable on an earlier device after another has been adopted.
_known: WeakSet["GpuDevice"] = WeakSet()
_gpu: "GpuDevice | None" = None
# Set once a start has found that this host has no GPU.
_why_none = ""
gauges["gpu_bytes_live"] = lambda: sum(gpu.bytes_live() for gpu in _known if not gpu.lost)


def current() -> "GpuDevice | None":
    return None if _gpu is None or _gpu.lost else _gpu


def use(found: "GpuDevice | str") -> None:
    """Take a start's outcome: a device, or why there is none."""
    global _gpu, _why_none
    _gpu, _why_none = (current(), found) if isinstance(found, str) else (found, "")


def wrapping(js_device: Any) -> "GpuDevice":
    """Any GPUDevice, whether or not it is the one in use."""
    # A program that never starts a GPU is spared this import.
    from bridge.devices.webgpu.device import GpuDevice

    found = javascript.module("gpu/device").gpuFor(js_device)
    _known.add(gpu := next((x for x in _known if x.js == found), None) or GpuDevice(found))
    return gpu


def flushed() -> list["GpuDevice"]:
    """Every working device, with the buffers of dropped arrays back in its pool."""
    working = [gpu for gpu in _known if not gpu.lost]
    for gpu in working:
        gpu.graph.flush(now=True)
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


def require() -> "GpuDevice":
    gpu = current()
    if gpu is None:
        raise BackendUnavailable(f"There is no GPU. {absence().detail}")
    return gpu


def needs_start() -> bool:
    return current() is None and lack() is None
