"""Loads the compiled side module: the kernels and the hooks."""

import ctypes
import enum
import functools
import os
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

from bridge.core.errors import PACKAGE_FOLDER, BackendUnavailable
from bridge.core.host import NOT_PYODIDE, ON_WASM

T = TypeVar("T")

# For the small allocations that go with loading a module, and with attaching its hooks.
_SPARE_BYTES = 2**19
# An engine without relaxed SIMD refuses to compile the first. These modules have both builds too.
_BUILDS, _IN_BOTH_BUILDS = ("relaxed", "plain"), ("maths", "fft")


class Watching(enum.IntEnum):
    """What the hooks take note of."""

    NOTHING = 0
    PROFILING = 1
    PROBING = 2


def _path(name: str) -> str:
    return os.path.join(PACKAGE_FOLDER, "native", f"{name}.wasm")


def _static_bytes(module: BinaryIO) -> int:
    """What a side module's data takes on the heap: the first figure of its dylink.0 section."""

    def number() -> int:
        byte = int.from_bytes(module.read(1))
        return byte if byte < 0x80 else byte - 0x80 + (number() << 7)

    module.seek(module.read(32).find(b"dylink.0\x01") + 9)
    number()
    return number()


def require_room(size: int = 0) -> None:
    """Raise MemoryError now, rather than part of the way through what cannot be undone."""
    try:
        bytearray(size + _SPARE_BYTES)
    except MemoryError:
        raise MemoryError(f"bridge needs {size + _SPARE_BYTES} free bytes on the heap.") from None


@functools.cache
def _library(name: str) -> ctypes.PyDLL | str:
    """Or why it did not load. Asked for such a module again, Emscripten gives an empty one."""
    try:
        # On a full heap, Emscripten's loader would write the module over address 0.
        with open(_path(name), "rb") as module:
            require_room(os.path.getsize(_path(name)) + _static_bytes(module))
        # The modules that load later import from the first.
        return ctypes.PyDLL(_path(name), ctypes.RTLD_GLOBAL if name in _BUILDS else 0)
    except OSError as error:
        return str(error)


def _open(name: str) -> ctypes.PyDLL:
    if isinstance(found := _library(name), str):
        raise OSError(found)
    return found


class Native:
    """One build's functions, which bridge/native/module.c, hooks/ and graph/ describe."""

    add_columns: Callable[[object, object], None]
    address: Callable[[object], int]
    array_calls: Callable[[], int]
    beats_numpy: Callable[[bytes, object], int]
    bind: Callable[[object], None]
    bind_calls: Callable[[object], None]
    cached: Callable[[Any, Any, int], Any]
    call_stock: Callable[..., Any]
    charge: Callable[[int], None]
    decline: Callable[..., object]
    drop_buffer: Callable[[type], None]
    find: Callable[[object, bytes, bytes], tuple[Any, bytes] | None]
    float32_range: Callable[[int, int], tuple[int, int]]
    follow: Callable[[Callable[[], object], object], None]
    functions_of: Callable[[object, object], int]
    holds: Callable[[bytearray, bytes], bool]
    is_packed: Callable[[bytes], int]
    kernels_in: Callable[[int], dict[str, int]]
    lull: Callable[[], None]
    new_hook: Callable[[object, int, int], tuple[int, int]]
    memo_key: Callable[..., bytes | None]
    ndarray_of: Callable[[object], Any]
    on_heap: Callable[..., Any]
    run_plan: Callable[[bytes, object, bytes], int]
    run: Callable[[bytes, object, object, object], int]
    set_saved: Callable[[int, int], None]
    set_workspace: Callable[[int], int]
    summarise: Callable[[object], tuple[bytes, bytes, bytes, Any, Any, bytes]]
    swap_loop: Callable[[object, object, bytes, int], int]
    tallies: Callable[[], list[tuple[str, int, int, float]]]
    was_offered: Callable[[int], int]
    watch: Callable[[Watching], None]

    def __init__(self, build: str) -> None:
        self.build = build
        entry = _open(build)
        entry.bridge_functions.restype = ctypes.py_object
        vars(self).update(entry.bridge_functions())
        require_room(size := self.set_workspace(0) + 64)
        self._workspace = bytearray(size)
        self.set_workspace((self.address(self._workspace) + 63) & ~63)


@functools.cache
def _best_build() -> Native | str:
    """A MemoryError is not remembered, so the next call tries again."""
    if not ON_WASM:
        return NOT_PYODIDE
    failure = None
    for build in _BUILDS:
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


def open_module(name: str) -> ctypes.PyDLL:
    """One of those that load at first use."""
    return _open(f"{load().build}_{name}" if name in _IN_BOTH_BUILDS else name)


def _call(module: str, function: str, result: Any) -> Any:
    entry = getattr(open_module(module), function)
    entry.restype = result
    return entry()


@functools.cache
def kernels_of(module: str) -> dict[str, int]:
    """The address of each, by name. The first module has no name."""
    return load().kernels_in(_call(module, "bridge_kernels", ctypes.c_size_t) if module else 0)


@functools.cache
def function_of(module: str) -> Callable[..., Any]:
    """The one that this module has for Python."""
    return _call(module, "bridge_function", ctypes.py_object)  # type: ignore[no-any-return]


def load_linalg() -> int:
    """The address of the entry to LAPACK's module."""
    return int(_call("linalg", "bridge_linalg", ctypes.c_size_t))


def read_for_workers() -> bytes:
    """The product kernels of the build in use, as a module that needs no Python."""
    with open(_path(f"{load().build}_worker"), "rb") as module:
        return module.read()


# By name, the state of each hook that is wanted. bridge/patch/hooks.py keeps it up.
hook_status: dict[str, str] = {}


def stock(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a NumPy function so that all within it runs on NumPy's own code."""
    if not hook_status:
        return function(*args, **kwargs)
    result: T = load().call_stock(function, *args, **kwargs)
    return result
