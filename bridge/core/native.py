"""Loads the compiled side module: the kernels and the trampolines."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

from bridge.core.errors import PACKAGE_FOLDER, BackendUnavailable
from bridge.core.host import NOT_PYODIDE, ON_WASM

T = TypeVar("T")


class Native:
    """One build's functions; bridge/native/module.c and trampolines.c describe them."""

    address: Callable[[object], int]
    arm: Callable[[int, int, object], tuple[int, int]]
    beats_numpy: Callable[[bytes], int]
    bind: Callable[[type, object, object], None]
    call_stock: Callable[..., Any]
    configure: Callable[..., None]
    float32_range: Callable[[int, int], tuple[int, int]]
    loop_runs: Callable[[], int]
    run: Callable[[bytes, object, object, object], int]
    set_workspace: Callable[[int], int]
    swap_loops: Callable[[object, object, bool], int]

    def __init__(self, build: str) -> None:
        self.build = build
        entry = ctypes.PyDLL(os.path.join(PACKAGE_FOLDER, "native", f"{build}.wasm"))
        entry.bridge_functions.restype = ctypes.py_object
        vars(self).update(entry.bridge_functions())
        self._workspace = bytearray(self.set_workspace(0) + 64)
        self.set_workspace((self.address(self._workspace) + 63) & ~63)


@functools.cache
def _best_build() -> Native | str:
    if not ON_WASM:
        return NOT_PYODIDE
    failure = None
    # An engine without relaxed SIMD refuses to compile that build.
    for build in ("relaxed", "plain"):
        try:
            return Native(build)
        except OSError as error:
            failure = error
    return f"the WASM kernels did not load ({failure})"


def why_missing() -> str | None:
    found = _best_build()
    return found if isinstance(found, str) else None


def load() -> Native:
    found = _best_build()
    if isinstance(found, str):
        raise BackendUnavailable(f"This needs Pyodide and its WASM heap, but {found}.")
    return found


hooked = False


def stock(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a NumPy function so that every product within runs on NumPy's own code."""
    if not hooked:
        return function(*args, **kwargs)
    result: T = load().call_stock(function, *args, **kwargs)
    return result
