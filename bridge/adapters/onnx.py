"""ONNX Runtime Web: as a routing backend, as tensors, and as `InferenceSession`."""

import contextlib
from typing import Any

from bridge.adapters._library.backend import LibraryBackend
from bridge.adapters._library.tensors import as_numbers, check_destination
from bridge.adapters._onnx import runtime
from bridge.adapters._onnx.graph import ELEMENT_TYPES
from bridge.adapters._onnx.session import InferenceSession, NodeArg
from bridge.core import backends, javascript
from bridge.core.dtypes import FLOAT32, FLOAT64, INT32, NDArray
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import block_on, wait_for

__all__ = ["InferenceSession", "NodeArg", "from_tensor", "read", "to_tensor", "use"]


class _Backend(LibraryBackend):
    name = "onnx"

    def __init__(self, library: runtime.Ort, provider: str) -> None:
        super().__init__(library)
        self._provider, matmuls = provider, library.js.matmuls
        self.dtypes = tuple(x for x in (FLOAT32, FLOAT64, INT32) if matmuls.has(f"{provider} {x}"))
        self.keeps_special_values = provider == "wasm"

    @property
    def place(self) -> str:
        return self._provider

    @property
    def waits(self) -> bool:
        return True


async def _start(ort: Any) -> runtime.Ort:
    modules = javascript.module("libraries/ort")
    from pyodide.ffi import JsException, JsProxy

    age = ""
    try:
        module = await modules.load(ort) if isinstance(ort, str) else ort
        if not (isinstance(module, JsProxy) and modules.Ort.accepts(module)):
            raise TypeError(f"use takes onnxruntime-web or its URL, and {ort!r} is neither.")
        age = runtime.age_of(module)
        known = (x for x in runtime.runtimes if x.js.ort.env == module.env)
        library = next(known, None) or runtime.Ort(modules.Ort.new(module))
        await library.prepare_matmul(FLOAT32)
    except JsException as error:
        raise BackendUnavailable(f"ONNX Runtime Web did not start: {error}{age}") from None
    for dtype in (FLOAT64, INT32):
        # The /webgpu bundle is built without some kernels.
        with contextlib.suppress(JsException):
            await library.prepare_matmul(dtype)
    await library.share_device()
    return library


async def use(ort: Any | str, *, provider: str = "wasm") -> None:
    """Register ONNX Runtime Web, so that `install("onnx")`, `auto` and this module can use it.

    ort: the module, or its URL.
    provider: "wasm" or "webgpu", for routed products. Each `InferenceSession` names its own.
    """
    if provider not in ("wasm", "webgpu"):
        raise ValueError(f'provider must be "wasm" or "webgpu", not {provider!r}.')
    library = await _start(ort)
    runtime.runtimes[:] = [*(x for x in runtime.runtimes if x is not library), library]
    if provider == "webgpu" and library.gpu() is None:
        raise BackendUnavailable(f"ONNX Runtime has no GPU here. {library.gpu_absence}")
    routed = _Backend(library, provider)
    await wait_for(routed.prepare())
    backends.register(routed)


def to_tensor(x: Any) -> Any:
    """A new `ort.Tensor` with the values that `x` has now. That of a GPUArray is on the GPU."""
    library, array = runtime.current(), as_numbers(x)
    dtype = array.dtype.newbyteorder("=")
    if dtype.name not in ELEMENT_TYPES:
        raise TypeError(f"ONNX Runtime Web has no tensor of the dtype {dtype}.")
    return library.tensor_of(array, dtype)


def from_tensor(t: Any, *, device: str = "cpu") -> Any:
    """A new ndarray, or with `device="gpu"` a GPUArray. The tensor stays yours to dispose of."""
    steps = runtime.current().to_array(t, check_destination(device), False)
    return block_on(steps, "This tensor must be waited for", "Use `await onnx.read(t)`.")


async def read(t: Any) -> NDArray:
    """`from_tensor`, awaited. It needs no JSPI."""
    array: NDArray = await wait_for(runtime.current().to_array(t, "cpu", True))
    return array
