"""Finds the function pointers to swap, checking each assumed struct field against a live object."""

import ctypes
import types
from typing import Any

import numpy as np

_WORD = ctypes.sizeof(ctypes.c_void_p)
# Word offsets: PyObject's type; PyTypeObject's tp_vectorcall_offset and tp_flags;
# PyCFunctionObject's m_ml; PyMethodDescrObject's d_method; PyMethodDef's three fields.
_TYPE, _VECTORCALL_OFFSET, _TYPE_FLAGS = 1, 7, 21
_FUNCTION_DEFINITION, _METHOD_DEFINITION = 2, 5
_NAME, _ENTRY, _CONVENTION = 0, 1, 2
_HAS_VECTORCALL, _METHOD_CACHE_FLAG = 1 << 11, 1 << 19
VARARGS, KEYWORDS, FASTCALL = 0x01, 0x02, 0x80


class Unexpected(Exception):
    """This NumPy or Python is not laid out as a hook assumes."""


def _word(address: int, index: int = 0) -> int:
    return ctypes.c_size_t.from_address(address + index * _WORD).value


def _expect(holds: bool, what: str) -> None:
    if not holds:
        raise Unexpected(what)


def check_arrays() -> None:
    """The `Array` and `Descriptor` structs of bridge/native/python.h."""
    array = np.empty((3, 5), np.float32)
    at = id(array)
    _expect(_word(at, _TYPE) == id(np.ndarray), "objects have another header")
    _expect(
        (_word(at, 2), _word(at, 3), _word(at, 7)) == (array.ctypes.data, 2, id(array.dtype))
        and (_word(_word(at, 4)), _word(_word(at, 4), 1)) == array.shape,
        "ndarray has another layout",
    )
    for code, number in zip("ilfdFDe", (5, 7, 11, 12, 14, 15, 23), strict=True):
        dtype = np.dtype(code)
        _expect(_word(id(dtype), 4) == dtype.num == number, "dtype has another layout")


def vectorcall_slot(callable_object: Any) -> int:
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


def method_slot(function: Any, convention: int) -> int:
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
