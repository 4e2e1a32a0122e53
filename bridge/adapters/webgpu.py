"""The `webgpu` backend: upload, multiply and download."""

from collections.abc import Hashable

from bridge.core import native
from bridge.core.backends import Backend, Reason, register
from bridge.core.dtypes import FLOAT32, FLOAT64
from bridge.core.waiting import Steps
from bridge.devices.webgpu import gpus, startup
from bridge.devices.webgpu.products.schedule import DISPATCH_SECONDS, FLOAT64_PRODUCTS
from bridge.products.normal_form import Geometry, Product
from bridge.routing import costs


class WebGpu(Backend[Geometry, Product]):
    name = "webgpu"
    dtypes = (FLOAT32, FLOAT64)
    min_useful_flops = costs.MIN_TRANSFER_FLOPS

    def __init__(self) -> None:
        self._flops_seen = 0.0

    @property
    def waits(self) -> bool:
        return True

    def start_for(self, form: Geometry, named: bool) -> Steps[None] | None:
        if not gpus.needs_start():
            return None
        self._flops_seen += form.flops
        if not named and self._flops_seen < costs.FLOPS_WORTH_A_GPU_START:
            return None
        self._flops_seen = 0.0
        return startup.start()

    def absence(self) -> Reason | None:
        gpu = gpus.current()
        if gpu is None:
            return gpus.lack()
        if gpu.unfit:
            return Reason("no-gpu", gpu.unfit)
        if (why := native.why_missing()) is not None:
            return Reason("no-gpu", f"The GPU cannot reach the heap: {why}.")
        return None

    def refusal(self, form: Geometry, named: bool) -> Reason | None:
        gpu = gpus.current()
        if gpu is None:
            return gpus.absence()
        if gpu.software and not named:
            return Reason("software-gpu", "The GPU adapter is a software one, which auto avoids.")
        return None

    def basis(self) -> Hashable:
        return gpus.require().scheduler

    def predict(self, form: Geometry) -> float:
        gpu = gpus.require()
        rows, cols = sorted((form.m, form.n))
        seconds = gpu.scheduler.choose((form.count, rows, form.k, cols)).seconds
        if form.dtype == FLOAT64:
            seconds = FLOAT64_PRODUCTS * (seconds + DISPATCH_SECONDS)
        return costs.GPU_PLANNING_SECONDS + gpu.link.seconds(form) + seconds

    def run(self, work: Product) -> Steps[int]:
        from bridge.devices.webgpu.products.heap_product import multiply

        yield from multiply(work)
        return 0

    def status(self) -> str:
        gpu = gpus.current()
        if gpu is None:
            why = gpus.absence()
            return f"{'not started' if why is gpus.NOT_STARTED else 'unavailable'}: {why.detail}"
        if gpu.unfit:
            return f"unavailable: {gpu.unfit}"
        if gpu.unmeasured:
            return f"ready, but measuring it failed, so it may be slow. {gpu.unmeasured}"
        return "ready, but in software, so only by name" if gpu.software else "ready"


register(WebGpu())
