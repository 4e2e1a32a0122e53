"""Loads the compiled side module: the kernels and the hooks."""

import ctypes
import enum
import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

from bridge.core.errors import PACKAGE_FOLDER, BackendUnavailable
from bridge.core.host import NOT_PYODIDE, ON_WASM

T = TypeVar("T")


class Watching(enum.IntEnum):
    """What the hooks take note of."""

    NOTHING = 0
    PROFILING = 1
    PROBING = 2


def _path(name: str) -> str:
    return os.path.join(PACKAGE_FOLDER, "native", f"{name}.wasm")


def _open(name: str) -> ctypes.PyDLL:
    return ctypes.PyDLL(_path(name))


class Native:
    """One build's functions, which bridge/native/module.c and hooks/ describe."""

    address: Callable[[object], int]
    beats_numpy: Callable[[bytes, object], int]
    bind: Callable[[object], None]
    call_stock: Callable[..., Any]
    float32_range: Callable[[int, int], tuple[int, int]]
    follow: Callable[[Callable[[], object], object], None]
    functions_of: Callable[[object, object], int]
    is_packed: Callable[[bytes], int]
    new_hook: Callable[[object], tuple[int, int]]
    repeat_key: Callable[..., bytes | None]
    run: Callable[[bytes, object, object, object], int]
    set_saved: Callable[[int, int], None]
    set_workspace: Callable[[int], int]
    swap_loop: Callable[[object, object, bytes, int], int]
    tallies: Callable[[], list[tuple[str, int, int, float]]]
    was_offered: Callable[[int], int]
    watch: Callable[[Watching], None]

    def __init__(self, build: str) -> None:
        self.build = build
        entry = _open(build)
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


def load_linalg() -> int:
    """The address of the entry to LAPACK's module."""
    entry = _open("linalg").bridge_linalg
    entry.restype = ctypes.c_size_t
    return int(entry())


def read_for_workers() -> bytes:
    """The product kernels of the build in use, as a module that needs no Python."""
    with open(_path(f"{load().build}_worker"), "rb") as module:
        return module.read()


hooked = False


def stock(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a NumPy function so that all within it runs on NumPy's own code."""
    if not hooked:
        return function(*args, **kwargs)
    result: T = load().call_stock(function, *args, **kwargs)
    return result
