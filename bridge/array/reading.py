"""Brings arrays back to the heap, and raises what the GPU found wrong with them."""

from collections.abc import Sequence

import numpy as np

from bridge.array.wgsl import user_code
from bridge.core.backends import Declined, Reason
from bridge.core.dtypes import NDArray
from bridge.core.errors import BridgeError, DeviceLost
from bridge.core.waiting import Steps, WillWait, block_on, require_blocking
from bridge.devices.webgpu.device import GpuDevice
from bridge.graph import building
from bridge.graph.views import View

_EXCEPTIONS: dict[str, type[Exception]] = {
    "device-lost": DeviceLost,
    "gpu-out-of-memory": MemoryError,
    "foreign-buffer": ValueError,
    "index": IndexError,
    "value": ValueError,
    "zero": ZeroDivisionError,
    "linalg": np.linalg.LinAlgError,
}


def exception_for(failure: Reason) -> Exception:
    if failure.code == "shader":
        return BridgeError(user_code.explain(failure.detail))
    return _EXCEPTIONS.get(failure.code, BridgeError)(failure.detail)


def raise_known_failure(device: GpuDevice) -> None:
    """For work that may never be followed by a read."""
    if failure := device.take_failure():
        raise exception_for(failure)


def _downloadable(view: View) -> View:
    aligned = view.offset * view.dtype.itemsize % 4 == 0
    return view if aligned and view.is_contiguous else building.copy(view)


def read(views: Sequence[View]) -> Steps[list[NDArray]]:
    """C-ordered copies of arrays on one device, all as they are at the same moment."""
    arrays = [np.empty(view.shape, view.dtype) for view in views]
    sources = [(_downloadable(x), array) for x, array in zip(views, arrays, strict=True) if x.size]
    parts = [(x.storage, x.offset * x.dtype.itemsize, array) for x, array in sources]
    (graph := views[0].storage.graph).send()
    try:
        yield from graph.device.read(parts)
    except Declined as declined:
        raise exception_for(declined.reason) from None
    return arrays


def read_in_order(views: Sequence[View]) -> Steps[list[NDArray]]:
    """The same with their axes ordered in memory as they are on the GPU."""
    orders = [building.order_kept(view) for view in views]
    arrays = yield from read([x.permuted(order) for x, order in zip(views, orders, strict=True)])
    return [
        x if order == tuple(sorted(order)) else x.transpose(np.argsort(order))
        for x, order in zip(arrays, orders, strict=True)
    ]


def will_wait(what: str) -> WillWait:
    return WillWait(f"{what} must wait for the GPU", "Get the ndarray with `await x.read()`.")


def read_now(view: View, in_order: bool = False) -> NDArray:
    require_blocking(*will_wait("Reading a GPUArray"))
    return block_on((read_in_order if in_order else read)([view]))[0]
