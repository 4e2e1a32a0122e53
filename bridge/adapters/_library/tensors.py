"""Arrays to and from a JavaScript library's tensors."""

import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from bridge.array import reading
from bridge.array.exchange import to_gpu
from bridge.array.gpu_array import GPUArray
from bridge.buffers.from_js import with_own_dtypes
from bridge.core import backends, native
from bridge.core.counters import counted, totals
from bridge.core.dtypes import DType, NDArray
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import Steps, promised
from bridge.devices.webgpu import gpus, startup
from bridge.devices.webgpu.device import GpuDevice
from bridge.graph import building, nodes
from bridge.graph.views import View, check_fits
from bridge.products.stacks import c_ordered

# An array, the dtype that it must become, and what to call it in an error.
Input = tuple[NDArray | GPUArray, DType, str]


def not_registered(name: str) -> BackendUnavailable:
    return BackendUnavailable(f"The {name!r} adapter is {backends.how_to_register(name)}.")


def check_destination(destination: str) -> str:
    if destination not in ("cpu", "gpu"):
        raise ValueError(f'device must be "cpu" or "gpu", not {destination!r}.')
    return destination


def destination_for(asked: str | None, inputs: list[Input]) -> str:
    any_resident = any(isinstance(array, GPUArray) for array, *_ in inputs)
    return check_destination(asked or ("gpu" if any_resident else "cpu"))


def as_numbers(value: Any, what: str = "A tensor") -> NDArray | GPUArray:
    if isinstance(value, GPUArray):
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{what} has no mask. Pass array.filled() instead.")
    try:
        array = np.asarray(with_own_dtypes(value))
    except ValueError as error:
        raise ValueError(f"{what} must be an array: {error}") from None
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{what} is made of numbers or bools, not of the dtype {array.dtype}.")
    return array


def converted(array: NDArray, dtype: DType, what: str) -> NDArray:
    """C-ordered, aligned and of `dtype`, with every value as it was."""
    if array.dtype.newbyteorder("=") == dtype:
        return c_ordered(array, dtype)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = c_ordered(array, dtype)
        # Either comparison alone can be fooled: by wrapping, or by rounding in the promotion.
        kept = (result == array) & (result.astype(array.dtype) == array) | (
            (array != array) & (result != result)
        )
    if not kept.all():
        raise ValueError(
            f"{what} must be {dtype}, which cannot hold its {array.dtype} value "
            f"{array[~kept][0]}. Use astype() if that loss is fine."
        )
    return result


def block(array: NDArray) -> tuple[int, str, tuple[int, ...]]:
    """A `Block` of bridge/js/libraries/library.js."""
    return native.load().address(array), array.dtype.name, array.shape


class Library(ABC):
    """`js` is a `Tfjs` of bridge/js/libraries/tfjs.js or an `Ort` of bridge/js/libraries/ort.js."""

    title: str
    # The dtypes that it keeps in GPUBuffers, and how each is stored there.
    on_gpu: Mapping[DType, DType]

    def __init__(self, js: Any) -> None:
        self.js = js

    @abstractmethod
    def gpu(self) -> GpuDevice | None:
        """The WebGPU device that it computes on now."""

    def from_heap(self, array: NDArray, dtype: DType, what: str) -> Any:
        dense = converted(array, dtype, what)
        return self.js.fromHeap(json.dumps(block(counted(dense))))

    def tensor_of(self, array: NDArray | GPUArray, dtype: DType, what: str = "The tensor") -> Any:
        if isinstance(array, GPUArray) and self._takes_on_gpu(array, dtype):
            return self._from_gpu(array, dtype)
        return self.from_heap(np.asarray(array), dtype, what)

    def tensors_of(self, scope: Any, inputs: list[Input], on_gpu: bool = True) -> Steps[list[Any]]:
        """Tensors that `scope` owns, of the values that all the arrays have at the start."""
        tensors, detours = {}, {}
        for number, (array, dtype, what) in enumerate(inputs):
            if isinstance(array, GPUArray) and not (on_gpu and self._takes_on_gpu(array, dtype)):
                detours[number] = array._view()
            else:
                tensors[number] = scope.own(self.tensor_of(array, dtype, what))
        hosts = (yield from reading.read(list(detours.values()))) if detours else []
        for number, host in zip(detours, hosts, strict=True):
            tensors[number] = scope.own(self.from_heap(host, *inputs[number][1:]))
        return [tensors[number] for number in range(len(inputs))]

    def allocate(self, gpu: GpuDevice, dtype: DType, shape: tuple[int, ...]) -> Any:
        check_fits(gpu.max_bytes, self.on_gpu[dtype], shape)
        return self.js.allocate(json.dumps([dtype.name, shape]))

    def _takes_on_gpu(self, array: GPUArray, dtype: DType) -> bool:
        """Whether `_from_gpu` works. If not, the array must go through the CPU."""
        widens = array._graph.device.dtypes >= {array.dtype, dtype} and np.can_cast(
            array.dtype, dtype
        )
        suits = dtype in self.on_gpu and (array.dtype == dtype or widens)
        return suits and array.size > 0 and self.gpu() is not None

    def _from_gpu(self, array: GPUArray, dtype: DType) -> Any:
        node, gpu = array._view(), self.gpu()
        if gpu is None or gpu.graph is not array._graph:
            raise ValueError(
                f"This GPUArray is on another device than {self.title}. Move it with "
                "bridge.to_gpu(x), or call `use` before making arrays, models and tensors."
            )
        tensor, stored = self.allocate(gpu, dtype, array.shape), self.on_gpu[dtype]
        target = View.dense(gpu.borrow(self.js.bufferOf(tensor)), stored, array.shape)
        building.assign(target, nodes.cast(node, stored))
        totals["bytes_copied"] += target.size * stored.itemsize
        return tensor

    def _inspect(self, tensor: Any) -> dict[str, Any]:
        from pyodide.ffi import JsProxy

        facts: dict[str, Any] = {"problem": "type"}
        if isinstance(tensor, JsProxy):
            facts = json.loads(self.js.inspect(tensor))
        if facts.get("problem") == "type":
            raise TypeError(f"This takes a tensor of {self.title}, not {tensor!r}.")
        if "problem" in facts:
            raise ValueError("The tensor was disposed.")
        if facts["dtype"] in ("int4", "uint4", "bfloat16"):
            raise TypeError(f"NumPy has no dtype for the tensor's type {facts['dtype']}.")
        return facts

    def to_array(self, tensor: Any, destination: str, awaited: bool) -> Steps[Any]:
        """A new ndarray or GPUArray. The tensor is left as it is."""
        facts = self._inspect(tensor)
        shape = tuple(facts["shape"])
        if facts["dtype"] == "string":
            return np.array(json.loads(self.js.strings(tensor)), object).reshape(shape)
        dtype = np.dtype(facts["dtype"])
        if facts["resident"]:
            return (yield from self._from_buffer(tensor, dtype, shape, destination))
        if destination == "gpu" and gpus.needs_start():
            yield from startup.start()
        if (pending := promised(self.js, "fetch", tensor, awaited)) is not None:
            yield pending
        array = np.empty(shape, dtype)
        self.js.toHeap(tensor, native.load().address(counted(array)), array.nbytes)
        return array if destination == "cpu" else to_gpu(array)

    def to_arrays(self, tensors: Any, destination: str, awaited: bool) -> Steps[list[Any]]:
        arrays = []
        for tensor in tensors:
            arrays.append((yield from self.to_array(tensor, destination, awaited)))
        return arrays

    def _from_buffer(
        self, tensor: Any, dtype: DType, shape: tuple[int, ...], destination: str
    ) -> Steps[Any]:
        js_device = self.js.deviceOf(tensor)
        gpu = gpus.require() if js_device is None else gpus.wrapping(js_device)
        storage = gpu.borrow(self.js.bufferOf(tensor), from_library=True)
        view = View.dense(storage, self.on_gpu.get(dtype, dtype), shape)
        if view.size * view.dtype.itemsize > storage.nbytes:
            raise ValueError(f"The tensor's GPUBuffer is too short for the shape {shape}.")
        if destination == "gpu" or view.dtype != dtype:
            view = building.compute(gpu.graph, nodes.cast(view, dtype))
            totals["bytes_copied"] += view.storage.nbytes
        if destination == "gpu":
            return GPUArray._of_view(view)
        return (yield from reading.read([view]))[0]
