"""Acquires a GPUDevice or adopts the page's, and has it measured."""

import contextlib
import functools
from typing import Any

from bridge.core import javascript
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import Steps, promised
from bridge.devices.webgpu import gpus
from bridge.routing import costs


class _Start:
    """Whoever waits for a start carries it on, since its first caller may be cancelled or held."""

    def __init__(self, steps: Steps[None]) -> None:
        self._steps, self.promise = steps, next(steps, None)

    def follow(self) -> Steps[None]:
        while (promise := self.promise) is not None:
            try:
                resume = functools.partial(self._steps.send, (yield promise))
            except Exception as error:
                resume = functools.partial(self._steps.throw, error)
            if promise is self.promise:
                self.promise = None
                with contextlib.suppress(StopIteration):
                    self.promise = resume()


_latest: _Start | None = None


def start(js_device: Any = None) -> Steps[None]:
    """Finding no GPU is not an error; see `gpus.absence`."""
    global _latest
    while _latest is not None and _latest.promise is not None:
        yield from _latest.follow()
    _latest = _Start(_start(js_device))
    yield from _latest.follow()


def _start(js_device: Any) -> Steps[None]:
    from bridge.devices.webgpu.calibration import calibrate

    known = gpus.current()
    if known is not None and (js_device is None or known.js.device == js_device):
        return
    try:
        devices = javascript.module("gpu/device")
    except BackendUnavailable as error:
        gpus.use(str(error))
        return
    if js_device is not None and not devices.isDevice(js_device):
        raise TypeError(f"device must be a GPUDevice, not {js_device!r}.")
    found = yield promised(devices, "open", js_device)
    if isinstance(found, str):
        gpus.use(found)
        return
    gpu = gpus.wrapping(found.device)
    if not (gpu.software or gpu.unfit) and gpu.link == costs.Link():
        yield from calibrate(gpu)
    if known is not None:
        known.js.trim()
    gpus.use(gpu)
