"""`js_api`: sharing, started from JavaScript."""

import functools
from typing import Any

import numpy as np

from bridge.buffers.share import share
from bridge.core import javascript


def _view(array: Any, copy: bool | None, strided: bool, writable: bool) -> Any:
    return share(array, copy=copy, strided=strided, writable=writable).js


def _empty(dtype: str, *shape: int) -> Any:
    return share(np.empty(shape, dtype)).js


@functools.cache
def js_api() -> Any:
    """The `BridgeApi` of bridge.d.ts: `view(pyArray)`, `empty(shape, dtype)` and `memory`."""
    api = javascript.module("api")
    from pyodide.ffi import create_proxy

    return api.makeApi(create_proxy(_view), create_proxy(_empty))
