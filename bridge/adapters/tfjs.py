"""TensorFlow.js: as a routing backend, as tensors, and as Python functions."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from bridge.adapters._library.backend import LibraryBackend
from bridge.adapters._library.tensors import (
    Input,
    Library,
    as_numbers,
    check_destination,
    converted,
    destination_for,
    not_registered,
)
from bridge.array.array import Array
from bridge.buffers import nesting
from bridge.core import backends, javascript
from bridge.core.dtypes import BOOL, FLOAT32, INT32, DType, NDArray
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import Steps, block_on, wait_for
from bridge.devices.webgpu import gpus, startup
from bridge.devices.webgpu.device import GpuDevice

__all__ = ["from_tensor", "read", "to_tensor", "use", "wrap"]

_DTYPES = {"b": BOOL, "i": INT32, "u": INT32, "f": FLOAT32, "c": np.dtype(np.complex64)}
# TF.js keeps smaller tensors on the CPU, where its operations read shapes and axes from them.
_MIN_UPLOADED = 1000


class _Tfjs(Library):
    title = "TF.js"
    on_gpu = {FLOAT32: FLOAT32, INT32: INT32, BOOL: INT32}  # noqa: RUF012
    _gpu: GpuDevice | None = None

    def gpu(self) -> GpuDevice | None:
        if self.js.place() != "webgpu":
            return None
        if (ours := gpus.current()) is not None:
            self.js.moveTo(ours.js.device)
        self._gpu = gpus.wrapping(self.js.device())
        return self._gpu

    def from_heap(self, array: NDArray, dtype: DType, what: str) -> Any:
        if dtype.kind == "c":
            with closing(self.js.scope()) as scope:
                parts = (self.from_heap(x, FLOAT32, what) for x in (array.real, array.imag))
                return self.js.tf.complex(*map(scope.own, parts))
        if array.size < _MIN_UPLOADED or dtype == BOOL or (gpu := self.gpu()) is None:
            return super().from_heap(array, dtype, what)
        dense = converted(array, dtype, what)
        tensor = self.allocate(gpu, dtype, dense.shape)
        gpu.queue.upload(dense, into=self.js.bufferOf(tensor))
        return tensor


def _input(value: Any) -> Input:
    array = as_numbers(value)
    return array, _DTYPES[array.dtype.kind], "A TF.js tensor"


class _Backend(LibraryBackend):
    name = "tfjs"
    # Its integer product passes through float32.
    dtypes = (FLOAT32,)

    @property
    def place(self) -> str:
        return str(self.library.js.place())

    @property
    def waits(self) -> bool:
        return self.place == "webgpu"

    def is_emulated(self) -> bool:
        return bool(self.library.js.emulatesGl()) or super().is_emulated()


_registered: _Tfjs | None = None


def _library() -> _Tfjs:
    if _registered is None:
        raise not_registered("tfjs")
    return _registered


async def _import(tf: Any) -> Any:
    urls = [tf] if isinstance(tf, str) else tf
    if not isinstance(urls, list | tuple):
        return tf
    from pyodide.ffi import JsException

    try:
        return await javascript.module("libraries/tfjs").load(*urls)
    except JsException as error:
        raise BackendUnavailable(f"TF.js could not be imported from {urls}: {error}") from None


async def use(tf: Any | str | Sequence[str], *, backend: str | None = None) -> None:
    """Register TF.js, so that `install("tfjs")`, `auto` and this module can use it.

    tf: the module, or its URL, or a list of that URL and those of further backends.
    backend: "cpu", "wasm", "webgl" or "webgpu". By default TF.js keeps or makes its own choice.
    """
    global _registered
    adapter = javascript.module("libraries/tfjs").Tfjs
    from pyodide.ffi import JsProxy

    module = await _import(tf)
    if not (isinstance(module, JsProxy) and adapter.accepts(module)):
        raise TypeError(f"use takes the TF.js module or its URL, and {tf!r} is neither.")
    js = adapter.new(module)
    had_device = js.device() is not None
    if not await js.start(backend):
        raise BackendUnavailable(
            f"TF.js has no {backend!r} backend that starts here. Is its package imported?"
        )
    if js.place() == "webgpu":
        is_first = had_device and (js.holdsTensors() or gpus.current() is None)
        is_first = is_first and not gpus.wrapping(js.device()).lost
        await wait_for(startup.start(js.device() if is_first else None))
    library = _Tfjs(js)
    routed = _Backend(library)
    await wait_for(routed.prepare())
    _registered = library
    backends.register(routed)


def to_tensor(x: Any) -> Any:
    """A new `tf.Tensor` with the values that `x` has now. Dispose of it as usual.

    A dtype that TF.js lacks becomes float32, int32 or complex64. If that would change a value,
    this raises `ValueError`.
    """
    return _library().tensor_of(*_input(x))


def from_tensor(t: Any, *, device: str = "cpu") -> Any:
    """A new ndarray, or with `device="gpu"` a GPUArray. The tensor stays yours to dispose of."""
    steps = _library().to_array(t, check_destination(device), False)
    return block_on(steps, "This tensor must be waited for", "Use `await tfjs.read(t)`.")


async def read(t: Any) -> NDArray:
    """`from_tensor`, awaited. It needs no JSPI."""
    array: NDArray = await wait_for(_library().to_array(t, "cpu", True))
    return array


class Wrapped:
    """What `wrap` returns. Call it, or await `acall`, which needs no JSPI."""

    def __init__(self, library: _Tfjs, callee: Any, destination: str | None) -> None:
        self._library, self._callee, self._destination = library, callee, destination

    def _steps(self, args: tuple[Any, ...], kwargs: dict[str, Any], awaited: bool) -> Steps[Any]:
        library = self._library
        leaves, plan = nesting.flatten([*args, kwargs] if kwargs else args)
        leaves = [leaf.item() if isinstance(leaf, np.generic) else leaf for leaf in leaves]
        places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, (np.ndarray, Array))]
        inputs = [_input(leaves[at]) for at in places]
        destination = destination_for(self._destination, inputs)
        with closing(library.js.scope()) as scope:
            tensors = yield from library.tensors_of(scope, inputs)
            for at, tensor in zip(places, tensors, strict=True):
                leaves[at] = tensor
            arguments, gpu = nesting.assemble(leaves, plan), library.gpu()
            captured = library.js.call(scope, gpu and gpu.queue.js, self._callee, *arguments)
            if captured.kind == "promise":
                captured = yield captured.value
            returned: list[Any] = []
            nesting.to_python(captured, returned.append)
            results = iter((yield from library.to_arrays(returned, destination, awaited)))
            return nesting.to_python(captured, lambda _: next(results))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        steps = self._steps(args, kwargs, False)
        return block_on(steps, "This call must be waited for", "Use `await f.acall(...)`.")

    async def acall(self, *args: Any, **kwargs: Any) -> Any:
        return await wait_for(self._steps(args, kwargs, True))


def wrap(function_or_model: Any, *, device: str | None = None) -> Wrapped:
    """A TF.js function, its source, or a loaded model, as a function on arrays.

    Arrays go in as tensors, also within lists and dicts, and keywords as a last object. Tensors
    come back as ndarrays, or as GPUArrays if one went in; `device` overrides that. Every tensor
    that the call made is disposed of. Source can use the name `tf`.
    """
    library, callee = _library(), function_or_model
    from pyodide.ffi import JsProxy

    if isinstance(callee, str):
        callee = javascript.evaluate(f"(tf) => ({callee.strip().rstrip(';')}\n)")(library.js.tf)
    if not (isinstance(callee, JsProxy) and (callable(callee) or hasattr(callee, "predict"))):
        raise TypeError(f"wrap takes a JavaScript function or a TF.js model, not {callee!r}.")
    return Wrapped(library, callee, device and check_destination(device))
