"""The `webgpu` backend: upload, multiply and download."""

from collections.abc import Awaitable
from typing import Any

from bridge.core import native
from bridge.core.backends import Backend, Reason, register
from bridge.core.dtypes import FLOAT32
from bridge.core.waiting import Steps
from bridge.gpu import device
from bridge.products.normal_form import Geometry, Product

# Starting the GPU takes about as long as this much work on the CPU, so `auto` starts it only once
# it has seen as much.
_FLOPS_WORTH_A_START = 4e9


class WebGpu(Backend[Geometry, Product]):
    name = "webgpu"
    dtypes = (FLOAT32,)
    min_useful_flops = 2.0**24

    def __init__(self) -> None:
        self._flops_seen = 0.0

    @property
    def waits(self) -> bool:
        return True

    def start_for(self, flops: float, named: bool) -> Awaitable[Any] | None:
        if not device.needs_start():
            return None
        self._flops_seen += flops
        if not named and self._flops_seen < _FLOPS_WORTH_A_START:
            return None
        self._flops_seen = 0.0
        return device.start()

    def refusal(self, form: Geometry, named: bool) -> Reason | None:
        gpu = device.current()
        if gpu is None:
            return device.absence()
        if (why := native.why_missing()) is not None:
            return Reason("no-gpu", f"The GPU cannot reach the heap: {why}.")
        if gpu.software and not named:
            return Reason("software-gpu", "The GPU adapter is a software one, which auto avoids.")
        return None

    def predict(self, form: Geometry) -> float:
        a, b, c = form.elements
        gpu = device.require()
        # Tiles are padded, so a thin matrix costs as much as one of a tile's width.
        flops = 2.0 * form.count * max(form.m, 64) * max(form.n, 64) * form.k
        return gpu.rates.seconds(4 * (a + b), flops, 4 * c)

    def run(self, work: Product) -> Steps[int]:
        from bridge.gpu.heap_product import multiply

        yield from multiply(work)
        return 0

    def status(self) -> str:
        gpu = device.current()
        if gpu is None:
            return f"unavailable: {device.absence().detail}"
        return "ready, but in software, so only by name" if gpu.software else "ready"


register(WebGpu())
