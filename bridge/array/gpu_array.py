"""`GPUArray`: an Array whose values must be waited for, and whose memory NumPy cannot view."""

import functools
import math
import operator
import sys
from types import ModuleType
from typing import Any, NoReturn, Self

import numpy as np

from bridge.array import calling, fallback, masking, operands, picking, reading, shuffling
from bridge.array.array import Array
from bridge.array.caching import cached
from bridge.core import native
from bridge.core.counters import counted
from bridge.core.dtypes import NDArray
from bridge.core.errors import BridgeError, CopyRequired
from bridge.core.pausing import can_block
from bridge.core.protocols import namespaces
from bridge.core.waiting import Steps, wait_for

_SCALAR_METHODS = frozenset(("as_integer_ratio", "bit_count", "hex", "is_integer"))
# These would show or change a temporary copy's memory.
_WITHHELD = frozenset("base ctypes data flags flat resize setflags strides".split())

_DLPACK_CPU, _DLPACK_WEBGPU = (1, 0), (15, 0)


@cached
def _cached_call(key: Any, /, *args: Any, **kwargs: Any) -> Any:
    return calling.call(key, args, kwargs)


class GPUArray(Array):
    """An array in GPU memory that NumPy's functions and operators accept. `to_gpu` makes one."""

    __slots__ = ()
    _backend, _on_heap = "webgpu", False
    __buffer__ = None  # type: ignore[assignment]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        raise TypeError("Make a GPUArray with bridge.to_gpu or bridge.from_gpu_buffer.")

    def _ndarray(self) -> NoReturn:
        raise AttributeError("A GPUArray's memory cannot be viewed.")

    @property
    def device(self) -> str:
        return operands.DEVICE

    @property
    def buffer(self) -> Any:
        """The GPUBuffer, with the elements in C order from its start and all work submitted.

        It is lent for as long as the array lives, and may be longer than the array.
        """
        view = self._view()
        if view.size and (view.offset or not view.is_contiguous):
            raise CopyRequired(
                "This GPUArray is a view that does not lie in C order from the start of its "
                "buffer. Take the buffer of a copy(), and keep that copy alive."
            )
        if not view.size:
            self._storage = self._graph.upload(np.zeros(1, "u4")).storage
        return view.storage.graph.device.lend(self._storage)

    def release(self) -> None:
        """Let go of the memory now. Views and results that need it keep it for themselves."""
        masking.settle(self, is_wanted=False)
        self._storage = self._origin = None

    # ---- Waiting for the GPU ----

    async def read(self) -> NDArray:
        """A new ndarray with the values. Needs no JSPI."""
        parts = masking.parts_of(self) or [self]
        values, *masks = await wait_for(reading.read([x._view() for x in parts]))
        return values[masks[0]] if masks else values

    def numpy(self) -> NDArray:
        """A new ndarray with the values."""
        return reading.read_now(self._view())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return fallback.converted(self, dtype, copy, sys._getframe().f_back)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(
                f"bridge.array_api follows the standard of 2024.12, not {api_version!r}."
            )
        return namespaces["array_api"]()

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_WEBGPU

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        """DLPack cannot name a browser's buffer, so this is always a copy on the CPU."""
        if dl_device not in (None, _DLPACK_CPU) or (copy is not None and not copy):
            raise BufferError("A GPUArray can be exported only as a copy on the CPU.")
        host = np.array(self)
        if max_version is None:
            return host.__dlpack__(stream=stream)
        # NumPy flags a capsule as copied only if it has made the copy itself.
        return counted(host).__dlpack__(stream=stream, max_version=max_version, copy=True)

    def _for_scalar(self) -> NDArray:
        """Spares the download where NumPy is going to refuse anyway."""
        return self.numpy() if self.size == 1 else operands.stand_in(self)

    def item(self, *index: Any) -> Any:
        return (self.numpy() if index else self._for_scalar()).item(*index)

    def __bool__(self) -> bool:
        return bool(self._for_scalar())

    def __int__(self) -> int:
        return int(self._for_scalar())

    def __float__(self) -> float:
        return float(self._for_scalar())

    def __complex__(self) -> complex:
        return complex(self._for_scalar())

    def __index__(self) -> int:
        is_index = not self._shape and self._dtype.kind in "iu"
        return operator.index(self.numpy() if is_index else operands.stand_in(self))

    def _as_numpy_has_it(self) -> Any:
        return self.numpy()[()] if self._is_scalar else operands.stand_in(self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._as_numpy_has_it(), ndigits)

    def __trunc__(self) -> Any:
        return math.trunc(self._as_numpy_has_it())

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("unhashable type: 'GPUArray'")
        return hash(self._as_numpy_has_it())

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else str(self)

    def __str__(self) -> str:
        return str(self.numpy()) if can_block() and self._storage is not None else repr(self)

    def __repr__(self) -> str:
        if masking.parts_of(self) and not can_block():
            return f"GPUArray(dtype={self._dtype}, of a length that is yet to be read)"
        facts = f"shape={self._shape}, dtype={self._dtype}"
        if self._storage is None or self._graph.device.lost:
            return f"GPUArray({facts}, {'released' if self._storage is None else 'lost'})"
        if not can_block():
            return f"GPUArray({facts})"
        try:
            values = np.array2string(self.numpy(), separator=", ", prefix="GPUArray(")
        except (BridgeError, MemoryError, LookupError, ValueError) as error:
            values = f"<{type(error).__name__}: {error}>"
        return f"GPUArray({values}, {facts})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A GPUArray cannot be pickled. Pickle its numpy() instead.")

    # ---- Calls ----

    @staticmethod
    def _product(function: Any, args: Any, kwargs: Any, on_device_only: bool) -> Steps[Any]:
        key = (function, "__call__") if isinstance(function, np.ufunc) else function
        return calling.steps(key, args, kwargs, on_device_only)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is GPUArray and (result := masking.select(self, key)) is not None:
            return result
        result = _cached_call(operator.getitem, self, key)
        if not result._writable:
            picking.note(result, self, key)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is int and isinstance(value, Array) and value._storage is self._storage:
            shuffling.check(1)
        if picking.origin_of(self):
            picking.write_back(self, lambda copy: operator.setitem(copy, key, value))
        elif not (type(key) is GPUArray and masking.assign(self, key, value)):
            _cached_call(operator.setitem, self, key, value)

    def __getattr__(self, name: str) -> Any:
        if name in masking.UNKNOWN and masking.settle(self):
            return getattr(self, name)
        if name in _SCALAR_METHODS and self._is_scalar and hasattr(self._dtype.type, name):
            return lambda: getattr(self._as_numpy_has_it(), name)()
        if name.startswith("_") or name in _WITHHELD or not callable(getattr(np.ndarray, name, 0)):
            raise AttributeError(f"'GPUArray' object has no attribute {name!r}")
        method = getattr(np.ndarray, name)
        return functools.partial(_cached_call, method, self)


def _withheld(self: GPUArray) -> NoReturn:
    raise AttributeError


for _name in _WITHHELD | {"tobytes"}:
    setattr(GPUArray, _name, property(_withheld))
if not native.why_missing():
    native.load().drop_buffer(GPUArray)
