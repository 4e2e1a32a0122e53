"""Finds SciPy's OpenBLAS, and the slots of WASM's table of functions through which it is called.

A call with the wrong types traps, so no function is called or replaced before its own are checked.
"""

import ctypes
import functools
import importlib.machinery
import os
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from pyodide.ffi import JsException
from pyodide_js import _module as emscripten

from bridge.core import javascript, native
from bridge.devices.wasm import binary
from bridge.patch.sites import Convention, Site, Unexpected

# Those of Pyodide 0.29 to 314, with 32-bit integers and no threads.
_KNOWN = r"OpenBLAS 0\.3\.(2[6-9]|3[01])\b(?!.*USE64BITINT).* SINGLE_THREADED"
_TYPES = {"i": binary.I32, "f": binary.F32, "d": binary.F64}
_PYTHON_API_VERSION = 1013


@functools.cache
def _library() -> Any:
    if why := javascript.why_missing():
        raise Unexpected(why)
    return javascript.module("wasm/table").Library.new(emscripten, "openblas_get_config")


@functools.cache
def _method(name: str) -> Any:
    """Looking it up takes longer than calling it."""
    return getattr(_library(), name)


@functools.cache
def _checker(signature: str) -> str:
    parameters, results = ([_TYPES[x] for x in part] for part in signature.split(">"))
    return binary.importing(parameters, results).decode("latin-1")


@functools.cache
def _checked(slot: int, signature: str, name: str) -> int:
    """A signature is such as "iid>i"."""
    if not slot:
        raise Unexpected(f"it has no {name} that can be reached")
    if not _method("fits")(slot, _checker(signature)):
        raise Unexpected(f"its {name} has another signature")
    return slot


@functools.cache
def slot_of(name: str) -> int:
    return int(_method("slotOf")(name))


class Function(NamedTuple):
    name: str
    signature: str
    find: Callable[[str], int] = slot_of

    def _slot(self) -> int:
        return _checked(self.find(self.name), self.signature, self.name)

    def __call__(self, *numbers: int) -> int:
        return int(_method("call")(self._slot(), *numbers))

    def site(self) -> Site:
        return Site(
            lambda: Convention.DRIVER, lambda pointer: _method("swap")(self._slot(), pointer)
        )


def require() -> None:
    if not slot_of("openblas_get_config"):
        raise Unexpected("its BLAS is not a shared OpenBLAS")
    found = ctypes.string_at(Function("openblas_get_config", ">i")()).decode()
    if not re.fullmatch(_KNOWN, found):
        raise Unexpected(f"its BLAS is an unknown one: {found}")


@functools.cache
def twin_of(module: ModuleType, names: tuple[str, ...]) -> ModuleType:
    """A second instance of an extension module, which calls what is now in these functions' slots.

    The first one keeps each function that it has once called, where nothing can reach it.
    """
    path, start = str(module.__file__), f"PyInit_{module.__name__.rpartition('.')[2]}"
    try:
        # Its file is far larger than its data.
        native.require_room(os.path.getsize(path))
        slot = _library().loadAgain(path, start, *names)
    except (JsException, OSError) as error:
        raise Unexpected(f"its module did not load again ({error})") from None
    definition = Function(start, ">i", lambda _: slot)()
    if type(ctypes.cast(definition, ctypes.py_object).value).__name__ != "moduledef":
        raise Unexpected("its module cannot have a second instance")
    create = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_int)
    spec = importlib.machinery.ModuleSpec(module.__name__, None)
    twin: ModuleType = create(("PyModule_FromDefAndSpec2", ctypes.pythonapi))(
        definition, spec, _PYTHON_API_VERSION
    )
    execute = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
    execute(("PyModule_ExecDef", ctypes.pythonapi))(twin, definition)
    return twin
