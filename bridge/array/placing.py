"""The device on which `bridge.numpy` makes its arrays."""

from typing import Any, Self

import numpy as np

from bridge.array import operands, trees
from bridge.array.array import Array, on_heap
from bridge.array.deferring import DEVICE
from bridge.array.exchange import current_gpu
from bridge.array.gpu_array import GPUArray
from bridge.core.errors import BackendUnavailable
from bridge.core.pausing import can_block

_NAMES = "wasm", "gpu", "auto"


class DefaultDevice:
    """What `default_device()` returns. As a `with` block, it holds until that ends."""

    def __init__(self, name: str) -> None:
        self._name, self._choice = name, DEVICE.get()
        self._earlier, self._choice[0] = self._choice[0], name

    def __enter__(self) -> Self:
        self._choice[0], self._token = self._earlier, DEVICE.set([self._name])
        return self

    def __exit__(self, *exception: object) -> None:
        DEVICE.reset(self._token)

    def __repr__(self) -> str:
        return f"<bridge: new arrays are made on {self._name}>"


def default_device(device: str) -> DefaultDevice:
    """Choose where `bridge.numpy` makes its arrays: on "wasm", as at first, or on the "gpu".

    "auto" is a hardware GPU where Python can wait for one, and else "wasm".
    """
    if not isinstance(device, str) or device not in _NAMES:
        raise ValueError(f'The device is "wasm", "gpu" or "auto", not {device!r}.')
    return DefaultDevice(device)


def _has_hardware() -> bool:
    try:
        return can_block() and not current_gpu().software
    except BackendUnavailable:
        return False


def chosen(device: Any = None) -> str:
    """For a constructor's `device=`. There "cpu" asks for an ndarray."""
    name = DEVICE.get()[0] if device is None else device
    if name == "auto":
        return "gpu" if _has_hardware() else "wasm"
    if name not in ("wasm", "gpu", "cpu"):
        raise ValueError(f'The device is "wasm", "gpu", "auto" or "cpu", not {name!r}.')
    return name


def _on_gpu(value: Any) -> Any:
    if type(value) not in (np.ndarray, Array) or value.dtype.kind not in "biufc":
        return value
    dtype = operands.storable(value.dtype)
    return GPUArray._of_view(
        operands.send(current_gpu().graph, value, dtype), value.flags.writeable
    )


def moved(result: Any, device: str) -> Any:
    """With its arrays on that device. What is not made of numbers stays on the heap."""
    if device == "gpu":
        return trees.mapped(result, _on_gpu)

    def down(value: Any) -> Any:
        host = value.numpy() if type(value) is GPUArray else value
        host = host._ndarray() if type(host) is Array and device == "cpu" else host
        return on_heap(lambda: host) if type(host) is np.ndarray and device == "wasm" else host

    return trees.mapped(result, down)
