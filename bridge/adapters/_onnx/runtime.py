"""The registered ONNX Runtime Web: starting it, and sharing the GPU with it."""

import json
from typing import Any

import numpy as np

from bridge.adapters._library.tensors import Library, not_registered
from bridge.adapters._onnx import graph
from bridge.core import javascript, native
from bridge.core.counters import counted
from bridge.core.dtypes import DType, NDArray
from bridge.core.waiting import wait_for
from bridge.devices.webgpu import gpus, startup
from bridge.devices.webgpu.device import GpuDevice

GPU_TYPES = ("float32", "float16", "int32", "int64", "uint32", "uint8", "bool")
# The first with `inputMetadata`.
OLDEST = (1, 22)


def age_of(module: Any) -> str:
    """A sentence to end an error with, if this ONNX Runtime Web is too old."""
    version = str(getattr(getattr(module.env, "versions", None), "web", ""))
    if not version or tuple(map(int, version.split(".")[:2])) >= OLDEST:
        return ""
    return f" This is onnxruntime-web {version}; use {OLDEST[0]}.{OLDEST[1]} or later."


def off_heap(data: Any) -> Any:
    array = counted(np.frombuffer(data, np.uint8))
    return javascript.module("libraries/ort").offHeap(native.load().address(array), array.nbytes)


class Ort(Library):
    title = "ONNX Runtime"
    on_gpu = {np.dtype(name): np.dtype(name) for name in GPU_TYPES}  # noqa: RUF012
    _gpu: GpuDevice | None = None
    # Why `gpu()` is None.
    gpu_absence = ""

    def gpu(self) -> GpuDevice | None:
        return self._gpu

    def from_heap(self, array: NDArray, dtype: DType, what: str) -> Any:
        if dtype.kind == "O":
            return self.js.fromStrings(json.dumps([array.ravel().tolist(), array.shape]))
        return super().from_heap(array, dtype, what)

    async def prepare_matmul(self, dtype: DType) -> None:
        if not self.js.matmuls.has(f"wasm {dtype}"):
            options = json.dumps({"executionProviders": ["wasm"]})
            session = await self.js.create(off_heap(graph.matmul(dtype.name)), options)
            self.js.matmuls.set(f"wasm {dtype}", session)

    async def share_device(self) -> None:
        """Give ORT our device, or adopt the one that it has: it cannot change devices."""
        from pyodide.ffi import JsException

        if self.js.ort.env.wasm.proxy:
            self.gpu_absence = "ort.env.wasm.proxy keeps its device in another thread."
            return
        if self._gpu is None:
            await wait_for(startup.start(await self.js.runningDevice()))
            if (ours := gpus.current()) is None:
                self.gpu_absence = gpus.absence().detail
                return
            try:
                await self.js.join(off_heap(graph.matmul("float32")), ours.js.device)
            except JsException as error:
                self.gpu_absence = f"Its webgpu provider did not start: {error}"
                self.gpu_absence += age_of(self.js.ort)
                return
            self._gpu = gpus.wrapping(self.js.device())
        if not self._gpu.lost:
            await wait_for(startup.start(self._gpu.js.device))


# Every runtime that was ever registered keeps its sessions; the last is the one in use.
runtimes: list[Ort] = []


def current() -> Ort:
    if not runtimes:
        raise not_registered("onnx")
    return runtimes[-1]
