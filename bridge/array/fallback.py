"""Gives the right answer through the CPU where the GPU has no way to."""

import dis
from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any

import numpy as np

from bridge.array import operands, reading
from bridge.array.graph import evaluation, recorder
from bridge.array.resident import Resident
from bridge.array.trees import mapped
from bridge.core import profiling
from bridge.core.dtypes import Array
from bridge.core.errors import FallbackWarning, warn_caller
from bridge.core.waiting import Steps

warned: set[str] = set()


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


class _Visit:
    """The GPUArrays among some arguments, on the heap for the length of one call."""

    def __init__(self, arguments: Any, what: str) -> None:
        self._leaves: list[Any] = []
        mapped(arguments, self._leaves.append)
        self.arrays = list({id(x): x for x in self._leaves if isinstance(x, Resident)}.values())
        if not self.arrays:
            raise TypeError(f"{what} finds GPUArrays only in lists, tuples and dicts.")
        self._queue = operands.queue_of(self.arrays)
        self._what = what

    def download(self) -> Steps[None]:
        yield reading.will_wait(self._what)
        self.hosts = yield from reading.read([array._view() for array in self.arrays])
        self._originals = [host.copy() for host in self.hosts]
        self._host_of = {}
        for array, host in zip(self.arrays, self.hosts, strict=True):
            host.flags.writeable = array._writable
            self._host_of[id(array)] = host

    def to_host(self, value: Any) -> Any:
        return self._host_of.get(id(value), value)

    def write_back(self) -> None:
        """Any function may write to any argument, so what changed is found by looking."""
        for array, host, original in zip(self.arrays, self.hosts, self._originals, strict=True):
            if not np.array_equal(_bytes_of(host), _bytes_of(original)):
                sent = operands.send(self._queue, host, host.dtype)
                evaluation.assign(array._target(), sent)

    def to_gpu(self, value: Any) -> Any:
        for given in self._leaves:
            if value is self.to_host(given) and isinstance(value, np.ndarray):
                return given
        is_plain = type(value) is np.ndarray or isinstance(value, np.generic)
        if not is_plain or value.dtype.kind not in "biufc":
            return value
        view = operands.send(self._queue, value, operands.narrowed(value.dtype.newbyteorder("=")))
        # NumPy's view would pass writes on. Our copy cannot, so it refuses them.
        is_view = any(np.may_share_memory(value, host) for host in self.hosts)
        return type(self.arrays[0])._of_view(
            evaluation.contiguous(view), not is_view, isinstance(value, np.generic)
        )


def on_cpu(
    name: str, cause: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]
) -> Steps[Any]:
    """Call `function` on ndarrays, and put its results and its writes back on the GPU."""
    started = perf_counter()
    detail = f"{name} ran on the CPU, since {cause}."
    recorder.refuse(f"{name} needs the CPU: {cause}")
    visit = _Visit((args, kwargs), f"{name} needs the CPU, since {cause}. That")
    yield from visit.download()
    result = function(*mapped(args, visit.to_host), **mapped(kwargs, visit.to_host))
    # A function under `jit` gets one warning, for the whole of it.
    if name not in warned and not recorder.is_under_jit.get():
        warn_caller(FallbackWarning(detail))
        warned.add(name)
    visit.write_back()
    returned = mapped(result, visit.to_gpu)
    if profiling.active:
        shapes = tuple(host.shape for host in visit.hosts)
        dtype = getattr(result, "dtype", visit.hosts[0].dtype)
        seconds = perf_counter() - started
        profiling.record(name, profiling.Note("numpy", "fallback", detail), shapes, dtype, seconds)
    return returned


def _asks_for_an_ndarray(frame: FrameType) -> bool:
    """Whether the frame, outside NumPy, is calling `asarray` or its like by name."""
    if frame.f_globals.get("__name__", "").startswith("numpy."):
        return False
    *earlier, call = (x for x in dis.get_instructions(frame.f_code) if x.offset <= frame.f_lasti)
    if not (call.opname.startswith("CALL") and (whole := call.positions)):
        return False
    # The expression that gives the function starts where the call does.
    names = [
        x.argval
        for x in earlier
        if isinstance(x.argval, str) and x.positions and x.positions.col_offset == whole.col_offset
    ]
    return any(name in ("array", "asarray", "asanyarray") for name in names[-1:])


def list_if_unasked(caller: FrameType | None, array: Array, seconds: float) -> None:
    if caller is not None and not _asks_for_an_ndarray(caller):
        place = f"{caller.f_code.co_filename}, line {caller.f_lineno}"
        detail = f"NumPy downloaded a GPUArray for a call that it does not hand over ({place})."
        note = profiling.Note("numpy", "fallback", detail)
        profiling.record("download", note, (array.shape,), array.dtype, seconds)
