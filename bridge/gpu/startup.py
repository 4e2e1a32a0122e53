"""Acquires a GPUDevice or adopts the page's, and has it measured."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from bridge.core import javascript
from bridge.core.errors import BackendUnavailable
from bridge.gpu import device
from bridge.routing import costs, estimates

if TYPE_CHECKING:
    import asyncio

_starting: "asyncio.Future[None] | None" = None


def start(js_device: Any = None) -> Awaitable[None]:
    """Finding no GPU is not an error; see `device.absence`."""
    import asyncio

    global _starting
    if js_device is not None or _starting is None or _starting.done():
        _starting = asyncio.ensure_future(_start(js_device, _starting))
    # Others may be waiting for the same start, so one caller's cancellation must not end it.
    return asyncio.shield(_starting)


async def _start(js_device: Any, earlier: "asyncio.Future[None] | None") -> None:
    import asyncio

    from bridge.gpu.calibration import calibrate

    if earlier is not None and not earlier.done():
        await asyncio.wait([earlier])
    known = device.current()
    if known is not None and (js_device is None or known.js.device == js_device):
        return
    try:
        devices = javascript.module("gpu/device")
    except BackendUnavailable as error:
        device.use(str(error))
        return
    if js_device is not None and not devices.isDevice(js_device):
        raise TypeError(f"device must be a GPUDevice, not {js_device!r}.")
    found = await devices.open(js_device)
    if isinstance(found, str):
        device.use(found)
        return
    gpu = device.wrapping(found.device)
    if not (gpu.software or gpu.unfit) and gpu.link == costs.Link():
        await calibrate(gpu)
    if known is not None:
        known.js.trim()
    estimates.forget("webgpu")
    device.use(gpu)
