"""`js_kernel`: a JavaScript or WebAssembly function as a Python function on arrays."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from bridge.buffers import nesting
from bridge.buffers.arguments import as_shared_dtype
from bridge.core import javascript
from bridge.core.arguments import as_integers
from bridge.core.dtypes import DType, Shape
from bridge.interop.call import Call
from bridge.interop.heap_call import HeapCall

Outputs = Callable[..., Sequence[tuple[int | Sequence[int], DTypeLike]]]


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
        self, function: Any, kind: str, outputs: Outputs | None, copy: bool | None, device: str
    ) -> None:
        self._function, self._kind, self._outputs, self._copy = function, kind, outputs, copy
        self._is_on_gpu = device == "gpu"
        self._source: str = javascript.module("sharing/invoke").sourceOf(function)
        invoking = javascript.module("gpu/invoke" if self._is_on_gpu else "sharing/invoke")
        self._invoke = invoking.invoke.bind(None, function)

    def _new_call(self) -> Call:
        if not self._is_on_gpu:
            return HeapCall(self._invoke, self._source, self._kind, self._copy)
        # A program that only shares memory is spared this import.
        from bridge.interop.gpu_call import GpuCall

        return GpuCall(self._invoke, self._copy)

    def _targets(self, call: Call, args: tuple[Any, ...], out: Any) -> list[Any]:
        given = [] if out is None else list(out) if isinstance(out, tuple | list) else [out]
        if self._outputs is None:
            return given
        specs = _specs(self._outputs(*args))
        if out is None:
            return [call.new_output(*spec) for spec in specs]
        found = [(x.shape, x.dtype) for x in map(call.as_output, given)]
        if found != specs:
            raise ValueError(f"The kernel declares the outputs {specs}, but out= has {found}.")
        return given

    def __call__(self, *args: Any, out: Any = None) -> Any:
        call = self._new_call()
        targets = self._targets(call, args, out)
        pending = False
        try:
            lent = [*map(call.argument, args), *map(call.output, targets)]
            if self._kind == "wasm" and len(lent) != self._function.length:
                raise TypeError(
                    f"The WebAssembly function takes {self._function.length} arguments, outputs "
                    f"included, but would get {len(lent)}."
                )
            captured = call.invoke(not targets, lent)
            if captured.kind != "promise":
                return _finish(call, targets, captured, has_waited=False)
            import asyncio

            self._kind, pending = "async", True
            # The kernel runs on after a cancellation, so its arrays must stay until it ends.
            return asyncio.shield(_finish_later(call, targets, captured.value))
        finally:
            if not pending:
                call.release()


async def _finish_later(call: Call, targets: list[Any], promise: Any) -> Any:
    try:
        return _finish(call, targets, await promise, has_waited=True)
    finally:
        call.release()


def _finish(call: Call, targets: list[Any], captured: Any, has_waited: bool) -> Any:
    call.end(captured, has_waited)
    if captured.kind == "thrown":
        javascript.module("sharing/invoke").rethrow(captured)
    if not targets:
        return nesting.to_python(captured, call.result)
    return targets[0] if len(targets) == 1 else tuple(targets)


def js_kernel(
    function_or_source: Any,
    *,
    outputs: Outputs | None = None,
    copy: bool | None = None,
    device: str = "cpu",
) -> JsKernel:
    """Wrap a JavaScript function, its source, or a WebAssembly export on Pyodide's memory.

    Arrays go in as views (pointers, for WebAssembly), and are released when the call ends.
    outputs: `outputs(*args)` lists a `(shape, dtype)` for each array to allocate. Those are passed
        after the arguments, and returned. Without it, the function's own result is returned, with
        its TypedArrays as ndarrays.
    copy: as for `share`. An async function gets copies, which outlast `await`, unless False.
    device: with "gpu", each array goes in as `{buffer, device, shape, dtype}`, after all work on
        it. Outputs, and results of that form, are GPUArrays.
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
    if device not in ("cpu", "gpu"):
        raise ValueError(f'device must be "cpu" or "gpu", not {device!r}.')
    if device == "gpu" and kind == "wasm":
        raise TypeError('WebAssembly cannot reach a GPUBuffer, so it takes no device="gpu".')
    return JsKernel(function, kind, outputs, copy, device)
