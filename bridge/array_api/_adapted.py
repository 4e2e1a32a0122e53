"""The functions whose signatures differ from those of NumPy, or of its older releases."""

from typing import Any

import numpy as np

from bridge.array.functions import scans, shapes
from bridge.array.functions.shapes import unstack as unstack
from bridge.array.operands import check_device


def argsort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    if not descending:
        return np.argsort(x, axis)
    # Flipping before and after keeps equal elements in their order.
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis), axis)


def sort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    return take_along_axis(x, argsort(x, axis=axis, descending=descending), axis=axis)


def take_along_axis(x: Any, indices: Any, /, *, axis: int = -1) -> Any:
    return np.take_along_axis(x, indices, axis)


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    check_device(device)
    return x.astype(dtype, copy=copy)


def broadcast_arrays(*arrays: Any) -> list[Any]:
    return list(np.broadcast_arrays(*arrays))


def clip(x: Any, /, min: Any = None, max: Any = None) -> Any:
    return np.clip(x, min, max).astype(x.dtype, copy=False)


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Any:
    return scans.running(np.add, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Any:
    return scans.running(np.multiply, x, axis, dtype, include_initial)


def expand_dims(x: Any, /, axis: int = 0) -> Any:
    return np.expand_dims(x, axis)


def reshape(x: Any, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Any:
    return np.reshape(x, shape) if copy is None else shapes.reshape(x, shape, copy=copy)


def unique_values(x: Any, /) -> Any:
    """Sorted, which scikit-learn counts on and NumPy's own is not."""
    return np.unique(x, equal_nan=False)


class _FloatFacts:
    """NumPy's, with Python's floats."""

    def __init__(self, own: Any) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        fact = getattr(self._own, name)
        return float(fact) if isinstance(fact, np.floating) else fact

    def __repr__(self) -> str:
        return repr(self._own)


def finfo(type: Any, /) -> Any:
    return _FloatFacts(np.finfo(np.result_type(type)))


def iinfo(type: Any, /) -> Any:
    return np.iinfo(np.result_type(type))
