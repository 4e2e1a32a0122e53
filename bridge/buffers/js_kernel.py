"""`js_kernel`: a JavaScript or WebAssembly function as a Python function on arrays."""

import array as stdlib_array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bridge.buffers import nesting, viewing
from bridge.buffers.arguments import allocate, as_shared_dtype
from bridge.buffers.from_js import from_source
from bridge.buffers.loans import loans
from bridge.buffers.share import Share, share, share_off_heap
from bridge.core import javascript, native
from bridge.core.arguments import as_integers
from bridge.core.dtypes import Array, DType, Shape
from bridge.core.errors import BridgeError, CopyRequired

Outputs = Callable[..., Sequence[tuple[int | Sequence[int], DTypeLike]]]

_EXPORTERS = (np.ndarray, memoryview, bytes, bytearray, stdlib_array.array)
# The source of each kernel whose result may have kept a view's `data`. Its later calls get copies,
# since JavaScript's collector, which frees that memory, does not run in a Python loop.
_keepers: set[str] = set()


class _Call:
    """The shares and proxies of one call."""

    def __init__(self, kind: str, copy: bool | None, keeps: bool) -> None:
        self._by_pointer, self._copy = kind == "wasm", copy
        self.off_heap = (kind == "async" or keeps) and copy is not False
        self._shares: list[Share] = []
        # Each view of the heap, and its array, which stays even if the kernel releases the view.
        self._on_heap: list[tuple[Any, Array]] = []
        self._proxies: Any = None
        self._copied_inputs: dict[object, Any] = {}
        # Of the outputs that are off the heap, each ArrayBuffer and its length.
        self._output_buffers: list[tuple[Any, int]] = []

    def _lend(self, array: Array, copy: bool | None) -> tuple[Any, Any]:
        """What the kernel is passed, and its ArrayBuffer if that is not the heap."""
        lent, buffer = (
            share_off_heap(array, copy) if self.off_heap else (share(array, copy=copy), None)
        )
        self._shares.append(lent)
        if self._by_pointer:
            return lent._address, None
        if buffer is None:
            self._on_heap.append((lent.js, loans[lent._number].array))
        return lent.js, buffer

    def _input(self, array: Array) -> Any:
        if self._copy or not (self.off_heap or viewing.why_not_viewable(array, strided=False)):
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

    def _proxy(self, value: Any) -> Any:
        """As Pyodide would pass it, but alive until this call ends."""
        from pyodide.ffi import to_js

        if self._proxies is None:
            self._proxies = to_js([])
        proxy = to_js(value, depth=0, pyproxies=self._proxies)
        if viewing.is_on_gpu(value):
            javascript.module("sharing/invoke").explainNoView(proxy, viewing.GPU_ADVICE)
        return proxy

    def argument(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, (int, float)):
            return value
        if isinstance(value, Share):
            if self._by_pointer:
                return value._address
            javascript.module("sharing/view").View.trace(value.js)
            return value.js
        if isinstance(value, _EXPORTERS):
            return self._input(viewing.as_array(value))
        if self._by_pointer:
            viewing.check_not_on_gpu(value, "An argument")
            raise TypeError(f"WebAssembly takes arrays and numbers, not a {type(value).__name__}.")
        if isinstance(value, nesting.CONTAINERS):
            return nesting.to_javascript(value, self.argument)
        return value if value is None or isinstance(value, str) else self._proxy(value)

    def output(self, target: Any) -> Any:
        array = viewing.as_array(target, "`out`")
        if not array.flags.writeable:
            raise ValueError("An output is read-only, so JavaScript may not write to it.")
        lent, buffer = self._lend(array, False if self._copy is False else None)
        if buffer is not None:
            self._output_buffers.append((buffer, array.nbytes))
        return lent

    def invoke(self, invoke: Any, wants_result: bool, arguments: list[Any]) -> Any:
        views = [view for view, _ in self._on_heap]
        return invoke(wants_result, self._copy is not False, len(views), *views, *arguments)

    def keep_memory(self, may_refuse: bool) -> None:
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

    def check_outputs(self) -> None:
        if any(buffer.byteLength != length for buffer, length in self._output_buffers):
            raise BridgeError("The kernel transferred one of its outputs, so its values are gone.")

    def release(self) -> None:
        """In the order of the arguments, so that of copies that overlap the last one wins."""
        failures = []
        for lent in self._shares:
            try:
                lent.release()
            except BaseException as error:
                failures.append(error)
        if self._proxies is not None:
            from pyodide.ffi import destroy_proxies

            destroy_proxies(self._proxies)
        if failures:
            raise failures[0]


def _specs(declared: Any) -> list[tuple[Shape, DType]]:
    try:
        pairs = [(shape, dtype) for shape, dtype in declared]
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"outputs must return a list of (shape, dtype), but gave {declared!r}."
        ) from error
    return [
        (
            as_integers(shape, "A shape from `outputs`"),
            as_shared_dtype(dtype, "A dtype from `outputs`"),
        )
        for shape, dtype in pairs
    ]


class JsKernel:
    """What `js_kernel` returns. Call it as `f(*args, out=None)`; await it if it is async."""

    def __init__(
        self, function: Any, kind: str, outputs: Outputs | None, copy: bool | None
    ) -> None:
        self._function, self._kind, self._outputs, self._copy = function, kind, outputs, copy
        self._source: str = javascript.module("sharing/invoke").sourceOf(function)
        self._invoke = javascript.module("sharing/invoke").invoke.bind(None, function)

    def _targets(self, args: tuple[Any, ...], out: Any) -> list[Any]:
        given = [] if out is None else list(out) if isinstance(out, tuple | list) else [out]
        if self._outputs is None:
            return given
        specs = _specs(self._outputs(*args))
        if out is None:
            return [allocate(np.zeros, *spec, "A shape from `outputs`") for spec in specs]
        found = [(x.shape, x.dtype) for x in (viewing.as_array(x, "`out`") for x in given)]
        if found != specs:
            raise ValueError(f"The kernel declares the outputs {specs}, but out= has {found}.")
        return given

    def __call__(self, *args: Any, out: Any = None) -> Any:
        targets = self._targets(args, out)
        call = _Call(self._kind, self._copy, self._source in _keepers)
        pending = False
        try:
            lent = [*map(call.argument, args), *map(call.output, targets)]
            if self._kind == "wasm" and len(lent) != self._function.length:
                raise TypeError(
                    f"The WebAssembly function takes {self._function.length} arguments, outputs "
                    f"included, but would get {len(lent)}."
                )
            captured = call.invoke(self._invoke, not targets, lent)
            if captured.kind != "promise":
                return self._finish(call, targets, captured)
            import asyncio

            self._kind, pending = "async", True
            # The kernel runs on after a cancellation, so its arrays must stay until it ends.
            return asyncio.shield(self._finish_later(call, targets, captured.value))
        finally:
            if not pending:
                call.release()

    async def _finish_later(self, call: _Call, targets: list[Any], promise: Any) -> Any:
        try:
            captured = await promise
            is_cut_off = captured.grew and not call.off_heap and self._copy is not False
            if is_cut_off and captured.kind != "thrown":
                raise BridgeError(
                    "The heap grew while the kernel waited, which may have cut it off from its "
                    "arrays. It had views, not being declared `async`; from now on it gets copies."
                )
            return self._finish(call, targets, captured)
        finally:
            call.release()

    def _finish(self, call: _Call, targets: list[Any], captured: Any) -> Any:
        has_thrown = captured.kind == "thrown"
        if captured.mayKeep:
            _keepers.add(self._source)
            call.keep_memory(may_refuse=not has_thrown)
        if has_thrown:
            javascript.module("sharing/invoke").rethrow(captured)
        if not targets:
            return nesting.to_python(captured, from_source)
        call.check_outputs()
        return targets[0] if len(targets) == 1 else tuple(targets)


def js_kernel(
    function_or_source: Any, *, outputs: Outputs | None = None, copy: bool | None = None
) -> JsKernel:
    """Wrap a JavaScript function, its source, or a WebAssembly export on Pyodide's memory.

    Arrays go in as views (pointers, for WebAssembly), and are released when the call ends.
    outputs: `outputs(*args)` lists a `(shape, dtype)` for each array to allocate. Those are passed
        after the arguments, and returned. Without it, the function's own result is returned, with
        its TypedArrays as ndarrays.
    copy: as for `share`. An async function gets copies, which outlast `await`, unless False.
    """
    kernels = javascript.module("sharing/invoke")
    function = function_or_source
    if isinstance(function, str):
        function = javascript.evaluate(f"({function.strip().rstrip(';')}\n)")
    from pyodide.ffi import JsProxy

    kind = kernels.kindOf(function) if isinstance(function, JsProxy) else "none"
    if kind == "none":
        raise TypeError(f"js_kernel needs a JavaScript function or its source, not {function!r}.")
    if outputs is not None and not callable(outputs):
        raise TypeError("outputs must be a function that returns a list of (shape, dtype).")
    return JsKernel(function, kind, outputs, copy)
