"""A call of a kernel that works on GPUBuffers."""

import functools
import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bridge.array import operands, reading
from bridge.array.exchange import current_gpu, on_buffer, to_gpu
from bridge.array.gpu_array import GPUArray
from bridge.buffers import viewing
from bridge.buffers.from_js import from_source
from bridge.core import javascript, native
from bridge.core.counters import totals
from bridge.core.dtypes import DType, Shape
from bridge.core.errors import CopyRequired
from bridge.graph import building, nodes
from bridge.graph.views import View
from bridge.interop.call import EXPORTERS, Call

_LOST_WRITE = nodes.Fault(
    "value",
    "A kernel wrote to an ndarray or a read-only array, which is left as it was. Pass a GPUArray, "
    "or copy=True to give it a copy of its own.",
    spoils=False,
)


def _copied(view: View) -> View:
    totals["bytes_copied"] += view.size * view.dtype.itemsize
    return building.copy(view)


def _write_back(original: View | None, before: View, after: View) -> None:
    """Only what changed, so that other writes to the original are kept."""
    new = after.as_bits()
    changed = nodes.compare(np.not_equal, before.as_bits(), new)
    if original is None:
        building.assign(new, nodes.same(new, nodes.checked(changed, _LOST_WRITE)))
    else:
        building.assign(original.as_bits(), nodes.where(changed, new, original.as_bits()))


class GpuCall(Call):
    def __init__(self, invoke: Any, copy: bool | None) -> None:
        self._invoke, self._copy, self._gpu = invoke, copy, current_gpu()
        reading.raise_known_failure(self._gpu)
        self._inputs: list[GPUArray] = []
        self._outputs: list[GPUArray] = []
        # An array that is passed twice gets one copy, so that each sees the other's writes.
        self._copies: dict[object, View] = {}
        self._write_backs: list[Callable[[], object]] = []

    def _is_array(self, value: Any) -> bool:
        return isinstance(value, EXPORTERS)

    def _stand_in(self, key: object, dense: Callable[[], View], original: View | None) -> View:
        if key not in self._copies:
            self._copies[key] = lent = dense()
            self._write_backs.append(functools.partial(_write_back, original, _copied(lent), lent))
        return self._copies[key]

    def _uploaded(self, array: Any) -> View:
        viewing.check_dtype(array.dtype)
        if self._copy is False:
            raise CopyRequired("An ndarray must be copied to the GPU, but copy=False was given.")

        def upload() -> View:
            return to_gpu(array, dtype=array.dtype)._view()

        key = native.load().address(array), array.shape, array.strides, array.dtype
        return upload() if self._copy else self._stand_in(key, upload, None)

    def _dense(self, array: GPUArray, copy: bool | None) -> View:
        view = array._view()
        viewing.check_dtype(view.dtype)
        if array._graph is not self._gpu.graph:
            raise ValueError("This GPUArray is on another device. Move it with bridge.to_gpu(x).")
        if copy:
            return _copied(view)
        if not view.size or (view.is_contiguous and not view.offset):
            return view
        if copy is False:
            raise CopyRequired(
                "A GPUArray that does not lie in C order from the start of its buffer must be "
                "copied, but copy=False was given."
            )
        original = view if array._writable else None
        return self._stand_in((view, array._writable), functools.partial(_copied, view), original)

    def _lend(self, view: View, lent: list[GPUArray]) -> Any:
        lent.append(array := GPUArray._of_view(view))
        layout = json.dumps({"shape": view.shape, "dtype": view.dtype.name})
        return javascript.module("gpu/invoke").gpuView(array.buffer, self._gpu.js.device, layout)

    def _input(self, array: Any) -> Any:
        if isinstance(array, GPUArray):
            return self._lend(self._dense(array, self._copy), self._inputs)
        return self._lend(self._uploaded(viewing.as_array(array)), self._inputs)

    def as_output(self, target: Any) -> GPUArray:
        if not isinstance(target, GPUArray):
            raise TypeError(f'With device="gpu", `out` is a GPUArray, not {type(target).__name__}.')
        return target

    def new_output(self, shape: Shape, dtype: DType) -> GPUArray:
        if min(shape, default=0) < 0:
            raise ValueError(f"A shape from `outputs` is {shape}, which no array can have.")
        zeros = self._gpu.graph.allocate(operands.storable(dtype), shape)
        bits = zeros.as_bits()
        building.assign(bits, nodes.constant(bits.dtype, 0))
        return GPUArray._of_view(zeros)

    def output(self, target: Any) -> Any:
        self.as_output(target)._target()
        return self._lend(
            self._dense(target, False if self._copy is False else None), self._outputs
        )

    def invoke(self, wants_result: bool, arguments: list[Any]) -> Any:
        queue = self._gpu.queue
        slots = [
            [queue.number_of(x._view().storage) for x in arrays]
            for arrays in (self._inputs, self._outputs)
        ]
        self._gpu.graph.flush(now=True)
        return self._invoke(queue.js, wants_result, json.dumps(slots), *arguments)

    def end(self, captured: Any, has_waited: bool) -> None:
        """Only the GPU knows, and it tells at the next read."""

    def result(self, tensor: Any) -> Any:
        if not hasattr(tensor, "buffer"):
            return from_source(tensor)
        if not isinstance(dtype := getattr(tensor, "dtype", None), str):
            raise TypeError("A result with a GPUBuffer needs a `dtype`, such as 'float32'.")
        return on_buffer(tensor.buffer, list(tensor.shape), dtype, from_library=True)

    def _releases(self) -> Iterable[Callable[[], object]]:
        return self._write_backs
