"""New GPUArrays. Python's numbers become the dtypes in which a GPU is fast."""

from typing import Any

import numpy as np

from bridge.array.exchange import current_gpu, to_gpu
from bridge.array.gpu_array import GPUArray
from bridge.array.operands import DEVICE, check_device
from bridge.core.dtypes import FLOAT32, INT32, DType, NDArray

_DEFAULTS = {"f": FLOAT32, "c": np.dtype("c8")}
_DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
)


def _sent(host: NDArray, dtype: Any, device: Any) -> GPUArray:
    check_device(device)
    return to_gpu(host, dtype=_DEFAULTS.get(host.dtype.kind) if dtype is None else dtype)


def _like() -> Any:
    return GPUArray._of_view(current_gpu().graph.allocate(FLOAT32, (0,)))


def asarray(obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Any:
    check_device(device)
    is_kept = isinstance(obj, GPUArray) and (dtype is None or obj.dtype == dtype)
    if copy is False and not is_kept:
        raise ValueError("That cannot become such a GPUArray without a copy.")
    if isinstance(obj, GPUArray):
        return np.array(obj, dtype, copy=copy, like=obj)
    if isinstance(obj, list | tuple | int | float | complex) and not isinstance(obj, np.generic):
        return _sent(np.asarray(obj, dtype), dtype, device)
    return to_gpu(obj, dtype=dtype)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    return asarray(x if isinstance(x, GPUArray) else np.from_dlpack(x), device=device, copy=copy)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None
) -> GPUArray:
    return _sent(np.arange(start, stop, step, dtype=dtype), dtype, device)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int,
    *,
    dtype: Any = None,
    device: Any = None,
    endpoint: bool = True,
) -> GPUArray:
    return _sent(np.linspace(start, stop, num, endpoint, dtype=dtype), dtype, device)


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
) -> GPUArray:
    return _sent(np.eye(n_rows, n_cols, k, FLOAT32 if dtype is None else dtype), dtype, device)


def full(shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Any:
    own = np.result_type(fill_value)
    kind = _DEFAULTS.get(own.kind, own) if dtype is None else dtype
    return np.full_like(_like(), fill_value, kind, shape=shape, device=device)


def zeros(shape: Any, *, dtype: Any = None, device: Any = None) -> Any:
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Any, *, dtype: Any = None, device: Any = None) -> Any:
    return full(shape, 1.0, dtype=dtype, device=device)


empty = zeros


def meshgrid(*arrays: Any, indexing: Any = "xy") -> list[Any]:
    return list(np.meshgrid(*arrays, indexing=indexing))


class _Info:
    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> str:
        return DEVICE

    def devices(self) -> list[str]:
        return [DEVICE]

    def default_dtypes(self, *, device: Any = None) -> dict[str, DType]:
        check_device(device)
        floats = {"real floating": _DEFAULTS["f"], "complex floating": _DEFAULTS["c"]}
        return floats | {"integral": INT32, "indexing": INT32}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, DType]:
        check_device(device)
        named = {name: np.dtype(name) for name in _DTYPES.split()}
        return {name: x for name, x in named.items() if kind is None or np.isdtype(x, kind)}


def __array_namespace_info__() -> _Info:
    return _Info()
