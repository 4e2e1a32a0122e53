"""`js_api`: sharing, started from JavaScript."""

import functools
from typing import Any

import numpy as np

from bridge.buffers.arguments import allocate, as_shared_dtype
from bridge.buffers.share import share
from bridge.core import javascript
from bridge.core.arguments import as_integers


def _view(array: Any, copy: bool | None, strided: bool, writable: bool) -> Any:
    from pyodide.ffi import JsProxy

    if array is None or isinstance(array, JsProxy):
        found = "undefined" if array is None else "a JavaScript object"
        raise TypeError(f"view's `pyArray` must be the PyProxy of a Python array, not {found}.")
    return share(array, copy=copy, strided=strided, writable=writable).js


def _empty(shape: Any, dtype: Any) -> Any:
    what = "empty's `shape`"
    array = allocate(
        np.empty, as_integers(shape, what), as_shared_dtype(dtype, "empty's `dtype`"), what
    )
    return share(array).js


def _device() -> Any:
    # A page that only shares memory is spared this import.
    from bridge.array.exchange import gpu_device

    return gpu_device()


@functools.cache
def js_api() -> Any:
    """The `BridgeApi` of bridge.d.ts: `view`, `empty`, `device` and `memory`."""
    api = javascript.module("sharing/api")
    from pyodide.ffi import create_proxy

    return api.makeApi(*map(create_proxy, (_view, _empty, _device)))
