"""The places that hold NumPy's function pointers. Each struct field that we assume is checked."""

import ctypes
import enum
import functools
import struct
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native

_WORD = ctypes.sizeof(ctypes.c_void_p)
# Word offsets: PyObject's type; PyTypeObject's tp_vectorcall_offset and tp_flags;
# PyCFunctionObject's m_ml; PyMethodDescrObject's d_method; PyMethodDef's three fields.
_TYPE, _VECTORCALL_OFFSET, _TYPE_FLAGS = 1, 7, 21
_FUNCTION_DEFINITION, _METHOD_DEFINITION = 2, 5
_NAME, _ENTRY, _CONVENTION = 0, 1, 2
# Those in NumPy's PyArray_ArrFuncs.
_FINDERS = {"argmax": 26, "argmin": 46}
_HAS_VECTORCALL, _METHOD_CACHE_FLAG = 1 << 11, 1 << 19
VARARGS, KEYWORDS, FASTCALL = 0x01, 0x02, 0x80


class Convention(enum.IntEnum):
    """How the function is called. bridge/native/hooks/hooks.h has the same list."""

    LOOP = 0
    VECTOR = 1
    POSITIONAL = 2
    TUPLE = 3
    FINDER = 4


_METHOD_FLAGS = {
    Convention.VECTOR: FASTCALL | KEYWORDS,
    Convention.POSITIONAL: FASTCALL,
    Convention.TUPLE: VARARGS | KEYWORDS,
}


class Site(NamedTuple):
    convention: Convention
    # Puts a pointer there and returns the one before, or raises `Unexpected`.
    swap: Callable[[int], int]


class Unexpected(Exception):
    """This NumPy or Python is not laid out as a hook assumes."""


def _word(address: int, index: int = 0) -> int:
    return ctypes.c_size_t.from_address(address + index * _WORD).value


def _expect(holds: bool, what: str) -> None:
    if not holds:
        raise Unexpected(what)


@functools.cache
def check_arrays() -> None:
    """The `Array` and `Descriptor` structs of bridge/native/python.h."""
    array = np.empty((3, 5), np.float32)
    at = id(array)
    _expect(_word(at, _TYPE) == id(np.ndarray), "objects have another header")
    _expect(
        (_word(at, 2), _word(at, 3), _word(at, 7)) == (array.ctypes.data, 2, id(array.dtype))
        and _word(at, 8) == array.flags.num
        and (_word(_word(at, 4)), _word(_word(at, 4), 1)) == array.shape,
        "ndarray has another layout",
    )
    for dtype in map(np.dtype, "?ifD"):
        _expect(_word(id(dtype), 4) == dtype.num, "dtype has another layout")


def _vectorcall_slot(callable_object: Any) -> int:
    kind = type(callable_object)
    flags = _word(id(kind), _TYPE_FLAGS)
    _expect(
        flags | _METHOD_CACHE_FLAG == kind.__flags__ | _METHOD_CACHE_FLAG,
        "type objects have another layout",
    )
    offset = _word(id(kind), _VECTORCALL_OFFSET)
    _expect(
        bool(flags & _HAS_VECTORCALL) and 2 * _WORD <= offset <= kind.__basicsize__ - _WORD,
        f"{kind.__name__} has no vectorcall",
    )
    _expect(_word(id(callable_object) + offset) != 0, "the vectorcall pointer is empty")
    return id(callable_object) + offset


def _method_slot(function: Any, convention: int) -> int:
    """The address of `PyMethodDef.ml_meth` for a built-in function or method."""
    if isinstance(function, types.BuiltinFunctionType):
        index, owner = _FUNCTION_DEFINITION, (3, id(function.__self__))
    elif isinstance(function, types.MethodDescriptorType):
        index, owner = _METHOD_DEFINITION, (2, id(function.__objclass__))
    else:
        raise Unexpected(f"it is a {type(function).__name__}, not a C function")
    _expect(_word(id(function), owner[0]) == owner[1], "C functions have another layout")
    definition = _word(id(function), index)
    name = function.__name__.encode() + b"\0"
    _expect(
        bytes((ctypes.c_char * len(name)).from_address(_word(definition, _NAME))) == name,
        "C functions have another layout",
    )
    _expect(_word(definition, _CONVENTION) == convention, "it has another calling convention")
    return definition + _ENTRY * _WORD


def core() -> Any:
    """NumPy's extension module."""
    return vars(np)["_core"]._multiarray_umath


def _swap_word(address: int, pointer: int) -> int:
    slot = ctypes.c_size_t.from_address(address)
    previous, slot.value = slot.value, pointer
    return previous


# Each of these takes a function that finds the object, since another NumPy may not have it.


def vectorcall(find: Callable[[], Any]) -> Site:
    """Every call of one object, such as a ufunc."""
    return Site(Convention.VECTOR, lambda pointer: _swap_word(_vectorcall_slot(find()), pointer))


def method(find: Callable[[], Any], convention: Convention) -> Site:
    """A built-in function or method."""
    flags = _METHOD_FLAGS[convention]
    return Site(convention, lambda pointer: _swap_word(_method_slot(find(), flags), pointer))


def _expect_numpy_2() -> None:
    _expect(np.__version__.startswith("2."), "NumPy's C API is of another release")


def loop(find: Callable[[], Any], dtypes: str, signature: str | None = None) -> Site:
    """A ufunc's inner loop, for the inputs and outputs of these type codes."""

    @functools.cache
    def checked() -> tuple[object, object, bytes]:
        ufunc = find()
        _expect_numpy_2()
        _expect(isinstance(ufunc, np.ufunc) and ufunc.nargs == len(dtypes), "it is no such ufunc")
        if signature is not None:
            _expect(ufunc.signature.replace(" ", "") == signature, "it has another signature")
        numbers = struct.pack(f"{len(dtypes)}i", *[np.dtype(code).num for code in dtypes])
        return core()._UFUNC_API, ufunc, numbers

    def swap(pointer: int) -> int:
        previous = native.load().swap_loop(*checked(), pointer)
        _expect(previous != 0, "NumPy would not replace it")
        return previous

    return Site(Convention.LOOP, swap)


def finder(name: str, dtype: str) -> Site:
    """A dtype's own argmax or argmin."""

    def swap(pointer: int) -> int:
        _expect_numpy_2()
        functions = native.load().functions_of(core()._ARRAY_API, np.dtype(dtype))
        return _swap_word(functions + _FINDERS[name] * _WORD, pointer)

    return Site(Convention.FINDER, swap)
