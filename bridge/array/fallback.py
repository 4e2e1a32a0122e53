"""Gives the right answer through the CPU where the GPU has no way to."""

from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any

import numpy as np

from bridge.array import operands, reading
from bridge.array.resident import Resident
from bridge.array.trees import leaves_of, mapped
from bridge.core import profiling
from bridge.core.dtypes import NDArray
from bridge.core.errors import FallbackWarning, warn_caller
from bridge.core.waiting import Steps
from bridge.graph import building

warned: set[str] = set()


def _bytes_of(array: NDArray) -> NDArray:
    return array.ravel("K").view(np.uint8)


class _Visit:
    """The GPUArrays among some arguments, on the heap for the length of one call."""

    def __init__(self, arguments: Any, what: str) -> None:
        self._leaves = leaves_of(arguments)
        self.arrays = [x for x in self._leaves if isinstance(x, Resident)]
        if not self.arrays:
            raise TypeError(f"{what} finds GPUArrays only in lists, tuples and dicts.")
        self._graph = operands.graph_of(self.arrays)
        self._what = what

    def download(self) -> Steps[None]:
        yield reading.will_wait(self._what)
        self.hosts = yield from reading.read_in_order([array._view() for array in self.arrays])
        self._originals = [host.copy("K") for host in self.hosts]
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
                sent = operands.send(self._graph, host, host.dtype)
                building.assign(array._target(), sent)

    def to_gpu(self, value: Any) -> Any:
        for given in self._leaves:
            if value is self.to_host(given) and isinstance(value, np.ndarray):
                return given
        is_plain = type(value) is np.ndarray or isinstance(value, np.generic)
        if not is_plain or value.dtype.kind not in "biufc":
            return value
        view = operands.send(self._graph, value, operands.narrowed(value.dtype.newbyteorder("=")))
        # NumPy's view would pass writes on. Our copy cannot, so it refuses them.
        is_view = any(np.may_share_memory(value, host) for host in self.hosts)
        is_scalar = isinstance(value, np.generic)
        return type(self.arrays[0])._of_view(
            view, is_scalar or (value.flags.writeable and not is_view), is_scalar
        )


def on_cpu(
    name: str, cause: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]
) -> Steps[Any]:
    """Call `function` on ndarrays, and put its results and its writes back on the GPU."""
    started = perf_counter()
    detail = f"{name} ran on the CPU, since {cause}."
    visit = _Visit((args, kwargs), f"{name} needs the CPU, since {cause}. That")
    yield from visit.download()
    result = function(*mapped(args, visit.to_host), **mapped(kwargs, visit.to_host))
    if name not in warned:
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


def _demands_writing(caller: FrameType | None) -> bool:
    """`np.require` would replace a read-only array by a copy, and so lose the writes."""
    is_require = caller is not None and caller.f_code is np.require.__code__
    return is_require and "W" in ((caller and caller.f_locals["requirements"]) or ())


def converted(array: Resident, dtype: Any, copy: bool | None, caller: FrameType | None) -> NDArray:
    """For `__array__`. Where NumPy would give the array's own memory, the copy is read-only."""
    if copy is not None and not copy:
        raise ValueError("A GPUArray cannot become an ndarray without a copy.")
    is_new = copy or array._is_scalar or (dtype is not None and dtype != array._dtype)
    if not is_new and array._writable and _demands_writing(caller):
        raise ValueError("An ndarray cannot write to a GPUArray. np.array(x) is a writable copy.")
    started, host = perf_counter(), reading.read_now(array._view(), in_order=True)
    if profiling.active:
        place = f" ({caller.f_code.co_filename}, line {caller.f_lineno})" if caller else ""
        note = profiling.Note("numpy", "fallback", f"NumPy downloaded a GPUArray{place}.")
        profiling.record("download", note, (host.shape,), host.dtype, perf_counter() - started)
    if is_new:
        return np.asarray(host, dtype)
    # The flag of a view cannot be set again while that of its base is off.
    view: Any = host.view()
    view.flags.writeable = view.base.flags.writeable = False
    return np.asarray(view)
