"""A JavaScript library as a routing backend."""

import json
from abc import abstractmethod
from collections.abc import Awaitable, Hashable
from contextlib import closing
from typing import Any

import numpy as np

from bridge.adapters._library import trial
from bridge.adapters._library.tensors import Library, block
from bridge.core import native
from bridge.core.backends import Backend, Declined, Reason
from bridge.core.counters import counted
from bridge.core.dtypes import FLOAT32, NDArray
from bridge.core.waiting import Steps, block_on, promised
from bridge.devices.webgpu import gpus, startup
from bridge.devices.webgpu.device import GpuDevice
from bridge.devices.webgpu.products.float_range import require_ordinary
from bridge.devices.webgpu.queue import Queue
from bridge.products.normal_form import Geometry, Product
from bridge.products.stacks import as_stacks, c_ordered
from bridge.routing import costs

# The libraries' own WASM heaps do not fail cleanly when they are full.
_MAX_BYTES = 2**30


def _bytes_out_of_order(*arrays: NDArray) -> int:
    return sum(array.nbytes for array in arrays if not array.flags.c_contiguous)


def _is_gram(a: NDArray, b: NDArray) -> bool:
    def place(x: NDArray) -> Hashable:
        steps = tuple(step * (size > 1) for step, size in zip(x.strides, x.shape, strict=True))
        return native.load().address(x), x.shape, steps, x.dtype

    return place(a) == place(b.mT)


class LibraryBackend(Backend[Geometry, Product]):
    """The library multiplies C-ordered stacks of matrices. All else is our own lowering."""

    min_useful_flops = costs.MIN_TRANSFER_FLOPS
    # Whether NaN, Inf and subnormals come out as in NumPy.
    keeps_special_values = False

    def __init__(self, library: Library) -> None:
        self.library = library
        self._trials: dict[tuple[str, GpuDevice | None], trial.Findings] = {}

    @property
    @abstractmethod
    def place(self) -> str:
        """The library's own name for where it computes now."""

    def gpu(self) -> GpuDevice | None:
        return self.library.gpu() if self.place == "webgpu" else None

    def is_emulated(self) -> bool:
        gpu = self.gpu()
        return gpu is not None and gpu.software

    def _findings(self) -> trial.Findings | None:
        key = self.place, self.gpu()
        if key not in self._trials and not self.waits:
            block_on(self._try_out())
        return self._trials.get(key)

    def _try_out(self) -> Steps[None]:
        key = self.place, self.gpu()
        self._trials[key] = yield from trial.run(self._multiply, self.dtypes, self.is_emulated())

    def prepare(self) -> Steps[None]:
        if self.place == "webgpu" and gpus.needs_start():
            yield from startup.start()
        if self._findings() is None:
            yield from self._try_out()

    def start_for(self, form: Geometry, named: bool) -> Steps[None] | None:
        lacks_device = self.place == "webgpu" and gpus.needs_start()
        return self.prepare() if lacks_device or self._findings() is None else None

    def refusal(self, form: Geometry, named: bool) -> Reason | None:
        findings, gpu, title = self._findings(), self.gpu(), self.library.title
        if gpu is not None and gpu.lost:
            return Reason("device-lost", f"The GPU device of {title} was lost: {gpu.lost}")
        if findings is None:
            return Reason("untested", f"{title} on {self.place} has yet to be probed.")
        if form.dtype in findings.faults:
            fault = findings.faults[form.dtype]
            return Reason("inaccurate", f"{title} on {self.place} failed its probe: {fault}")
        if findings.emulated and not named:
            return Reason("software-gpu", "The GPU adapter is a software one, which auto avoids.")
        sizes = [count * form.dtype.itemsize for count in form.elements]
        if max(sizes) > gpu.max_bytes if gpu is not None else sum(sizes) > _MAX_BYTES:
            return Reason("size", f"The operands are too large for {title} on {self.place}.")
        return None

    def basis(self) -> Hashable:
        findings = self._findings()
        return findings and findings.link

    def predict(self, form: Geometry) -> float:
        findings = self._findings()
        assert findings is not None
        computing = form.flops * form.dtype.itemsize / 4 / findings.float32_flops_per_second
        return findings.link.seconds(form) + computing

    def status(self) -> str:
        known = [found for (place, _), found in self._trials.items() if place == self.place]
        findings = known[-1] if known else None
        faults = findings.faults if findings else {}
        notes = [f"its {dtype} probe failed: {fault}" for dtype, fault in faults.items()]
        return "; ".join([f"{'ready' if findings else 'registered'}, on {self.place}", *notes])

    def run(self, work: Product) -> Steps[int]:
        geometry = work.geometry
        try:
            stacks = as_stacks(work, flat=True)
            a, b, out = stacks.a, stacks.b, stacks.out
            is_gram = _is_gram(a, b)
            if _bytes_out_of_order(a.mT, b.mT, out.mT) < _bytes_out_of_order(a, b, out):
                a, b, out = b.mT, a.mT, out.mT
            a, b = (c_ordered(x, geometry.dtype) for x in (a, b))
            result = out if out.flags.carray else np.empty(out.shape, out.dtype)
        except MemoryError:
            raise Declined("out-of-memory", "The heap has no room for dense copies.") from None
        if geometry.dtype == FLOAT32 and not self.keeps_special_values:
            require_ordinary([a], [b], geometry.k)
        yield from self._multiply(a, b, result)
        if is_gram:
            # Some kernels sum in an order that differs from element to element.
            np.copyto(result, result.mT, where=np.tri(geometry.m, k=-1, dtype=bool))
        if result is not out:
            out[...] = counted(result)
        stacks.deliver()
        return 0

    def _multiply(self, a: NDArray, b: NDArray, out: NDArray) -> Steps[None]:
        from pyodide.ffi import JsException

        js, gpu = self.library.js, self.gpu()
        try:
            if not self.waits:
                js.multiplyOnHeap(json.dumps([block(counted(x)) for x in (a, b, out)]))
                return
            with closing(js.scope()) as scope:
                if gpu is not None:
                    yield from self._multiply_on_gpu(gpu, scope, a, b, out)
                    return
                tensors = [scope.own(self.library.from_heap(x, x.dtype, "")) for x in (a, b)]
                product = yield promised(js, "multiply", scope, None, *tensors)
                js.toHeap(product, native.load().address(counted(out)), out.nbytes)
        except JsException as error:
            raise Declined("library-error", f"{self.library.title} failed: {error}") from None

    def _multiply_on_gpu(
        self, gpu: GpuDevice, scope: Any, a: NDArray, b: NDArray, out: NDArray
    ) -> Steps[None]:
        js = self.library.js
        with closing(Queue(gpu)) as queue:
            tensors = [scope.own(self.library.allocate(gpu, x.dtype, x.shape)) for x in (a, b)]
            for tensor, array in zip(tensors, (a, b), strict=True):
                queue.upload(array, into=js.bufferOf(tensor))
            product = promised(js, "multiply", scope, queue.js, *tensors)
            if isinstance(product, Awaitable):
                product = yield product
            storage = queue.borrow(js.bufferOf(product), from_library=True)
            yield from queue.read([(storage, 0, out)])
