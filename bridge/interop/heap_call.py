"""A call of a kernel that works on the heap, through views or pointers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bridge.buffers import viewing
from bridge.buffers.arguments import allocate
from bridge.buffers.from_js import from_source
from bridge.buffers.loans import loans
from bridge.buffers.share import Share, share, share_off_heap
from bridge.core import javascript, native
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.errors import BridgeError, CopyRequired
from bridge.interop.call import EXPORTERS, Call

# The source of each kernel whose result may have kept a view's `data`. Its later calls get copies,
# since JavaScript's collector, which frees that memory, does not run in a Python loop.
_keepers: set[str] = set()
_ARRAYS = *EXPORTERS, Share


class HeapCall(Call):
    def __init__(self, invoke: Any, source: str, kind: str, copy: bool | None) -> None:
        self._invoke, self._source = invoke, source
        self._by_pointer, self._copy = kind == "wasm", copy
        self._off_heap = (kind == "async" or source in _keepers) and copy is not False
        self._shares: list[Share] = []
        # Each view of the heap, and its array, which stays even if the kernel releases the view.
        self._on_heap: list[tuple[Any, NDArray]] = []
        self._copied_inputs: dict[object, Any] = {}
        # Of the outputs that are off the heap, each ArrayBuffer and its length.
        self._output_buffers: list[tuple[Any, int]] = []

    def _is_array(self, value: Any) -> bool:
        return isinstance(value, _ARRAYS) and not viewing.is_on_gpu(value)

    def _lend(self, array: NDArray, copy: bool | None) -> tuple[Any, Any]:
        """What the kernel is passed, and its ArrayBuffer if that is not the heap."""
        lent, buffer = (
            share_off_heap(array, copy) if self._off_heap else (share(array, copy=copy), None)
        )
        self._shares.append(lent)
        if self._by_pointer:
            return lent._address, None
        if buffer is None:
            self._on_heap.append((lent.js, loans[lent._number].array))
        return lent.js, buffer

    def _input(self, array: Any) -> Any:
        if isinstance(array, Share):
            if self._by_pointer:
                return array._address
            javascript.module("sharing/view").View.trace(array.js)
            return array.js
        array = viewing.as_array(array)
        if self._copy or not (self._off_heap or viewing.why_not_viewable(array, strided=False)):
            return self._lend(array, self._copy)[0]
        # An array that is passed twice gets one copy, so that each sees the other's writes.
        key = (
            native.load().address(array),
            array.shape,
            array.strides,
            array.dtype,
            array.flags.writeable,
        )
        if key not in self._copied_inputs:
            self._copied_inputs[key] = self._lend(array, self._copy)[0]
        return self._copied_inputs[key]

    def _other(self, value: Any) -> Any:
        if self._by_pointer:
            viewing.check_not_on_gpu(value, "An argument")
            raise TypeError(f"WebAssembly takes arrays and numbers, not a {type(value).__name__}.")
        return super()._other(value)

    def as_output(self, target: Any) -> NDArray:
        return viewing.as_array(target, "`out`")

    def new_output(self, shape: Shape, dtype: DType) -> NDArray:
        return allocate(np.zeros, shape, dtype, "A shape from `outputs`")

    def output(self, target: Any) -> Any:
        array = self.as_output(target)
        if not array.flags.writeable:
            raise ValueError("An output is read-only, so JavaScript may not write to it.")
        lent, buffer = self._lend(array, False if self._copy is False else None)
        if buffer is not None:
            self._output_buffers.append((buffer, array.nbytes))
        return lent

    def invoke(self, wants_result: bool, arguments: list[Any]) -> Any:
        views = [view for view, _ in self._on_heap]
        return self._invoke(wants_result, self._copy is not False, len(views), *views, *arguments)

    def _keep_memory(self, may_refuse: bool) -> None:
        """Leave it to JavaScript's collector to free the arrays that the kernel has read."""
        from pyodide.ffi import create_proxy

        views = javascript.module("sharing/view").View
        if may_refuse and self._copy is False and any(views.isExposed(x) for x, _ in self._on_heap):
            raise CopyRequired(
                "The kernel used `data.buffer` and returned an object that may keep it, so its "
                "arrays could never be freed. It needs copies, but copy=False was given."
            )
        for view, array in self._on_heap:
            if views.wasRead(view):
                views.keep(view, create_proxy(array))

    def end(self, captured: Any, has_waited: bool) -> None:
        may_be_cut_off = has_waited and not self._off_heap and self._copy is not False
        if may_be_cut_off and captured.grew and captured.kind != "thrown":
            raise BridgeError(
                "The heap grew while the kernel waited, which may have cut it off from its "
                "arrays. It had views, not being declared `async`; from now on it gets copies."
            )
        if captured.mayKeep:
            _keepers.add(self._source)
            self._keep_memory(may_refuse=captured.kind != "thrown")
        is_whole = all(buffer.byteLength == length for buffer, length in self._output_buffers)
        if not is_whole and captured.kind != "thrown":
            raise BridgeError("The kernel transferred one of its outputs, so its values are gone.")

    def result(self, tensor: Any) -> NDArray:
        return from_source(tensor)

    def _releases(self) -> Iterable[Callable[[], object]]:
        return [lent.release for lent in self._shares]
