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
# PyTypeObject's tp_as_mapping, and the function in a slot's wrapper.
_MAPPING, _WRAPPED = 14, 6
# The method in a bound one of NumPy's, and in that its name and its loop for dense arrays.
_METHOD, _METHOD_NAME, _DENSE_LOOP = 3, 2, 13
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
    BARE_TUPLE = 5
    GETTER = 6
    SETTER = 7
    CAST = 8
    DRIVER = 9


_CONVENTIONS = {
    FASTCALL | KEYWORDS: Convention.VECTOR,
    FASTCALL: Convention.POSITIONAL,
    VARARGS | KEYWORDS: Convention.TUPLE,
    VARARGS: Convention.BARE_TUPLE,
}


class Site(NamedTuple):
    convention: Callable[[], Convention]
    # Puts a pointer there and returns the one before, or raises `Unexpected`.
    swap: Callable[[int], int]


class Unexpected(Exception):
    """This NumPy, SciPy or Python is not laid out as a hook assumes."""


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


def _has_text(address: int, text: str) -> bool:
    encoded = text.encode() + b"\0"
    return bytes((ctypes.c_char * len(encoded)).from_address(address)) == encoded


def _definition_of(function: Any) -> int:
    """The address of the `PyMethodDef` of a built-in function or method, or of one of Cython's."""
    if isinstance(function, types.BuiltinFunctionType):
        index, owner = _FUNCTION_DEFINITION, (3, id(function.__self__))
    elif isinstance(function, types.MethodDescriptorType):
        index, owner = _METHOD_DEFINITION, (2, id(function.__objclass__))
    elif type(function).__name__ == "cython_function_or_method":
        index, owner = _FUNCTION_DEFINITION, (4, id(function.__module__))
    else:
        raise Unexpected(f"it is a {type(function).__name__}, not a C function")
    _expect(_word(id(function), owner[0]) == owner[1], "C functions have another layout")
    definition = _word(id(function), index)
    _expect(
        _has_text(_word(definition, _NAME), function.__name__), "C functions have another layout"
    )
    return definition


def core() -> Any:
    """NumPy's extension module."""
    return vars(np)["_core"]._multiarray_umath


def pointer_in(capsule: object) -> int:
    # Other code may set the types of the functions that `pythonapi` keeps.
    name = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_size_t)
    return int(pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name(capsule)))


def _swap_word(address: int, pointer: int) -> int:
    slot = ctypes.c_size_t.from_address(address)
    previous, slot.value = slot.value, pointer
    return previous


# Each of these takes a function that finds the object, since another NumPy may not have it.


def vectorcall(find: Callable[[], Any]) -> Site:
    """Every call of one object, such as a ufunc."""
    slot = functools.cache(lambda: _vectorcall_slot(find()))
    return Site(lambda: Convention.VECTOR, lambda pointer: _swap_word(slot(), pointer))


def method(find: Callable[[], Any]) -> Site:
    """A built-in function or method."""
    definition = functools.cache(lambda: _definition_of(find()))

    def convention() -> Convention:
        flags = _word(definition(), _CONVENTION)
        _expect(flags in _CONVENTIONS, "it has another calling convention")
        return _CONVENTIONS[flags]

    return Site(convention, lambda pointer: _swap_word(definition() + _ENTRY * _WORD, pointer))


def subscript(convention: Convention) -> Site:
    """ndarray's `x[key]`, or the assignment to it."""
    index, name = (1, "__getitem__") if convention is Convention.GETTER else (2, "__setitem__")

    @functools.cache
    def slot() -> int:
        functions, own = (
            _word(id(np.ndarray), _MAPPING),
            _word(id(vars(np.ndarray)[name]), _WRAPPED),
        )
        _expect(_word(functions, index) == own, "ndarray's type has another layout")
        return functions + index * _WORD

    return Site(lambda: convention, lambda pointer: _swap_word(slot(), pointer))


@functools.cache
def _cast_slot(source: str, target: str) -> int:
    bound = core()._get_castingimpl(type(np.dtype(source)), type(np.dtype(target)))
    found = _word(id(bound), _METHOD)
    words = (ctypes.c_size_t * (_DENSE_LOOP + 4)).from_address(found)
    # One input and one output; no initial value; four loops, and none for indices.
    is_alike = words[3:5] == [1, 1] and [*map(bool, words[11:])] == [0, 1, 1, 1, 1, 0]
    _expect(is_alike and _has_text(words[_METHOD_NAME], "numeric_cast"), "it has another layout")
    return found + _DENSE_LOOP * _WORD


def cast(source: str, target: str) -> Site:
    """The loop that converts dense arrays between these type codes. It has no public handle."""
    return Site(
        lambda: Convention.CAST, lambda pointer: _swap_word(_cast_slot(source, target), pointer)
    )


def cast_loop(source: str, target: str) -> int:
    return _word(_cast_slot(source, target))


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

    return Site(lambda: Convention.LOOP, swap)


def finder(name: str, dtype: str) -> Site:
    """A dtype's own argmax or argmin."""

    def swap(pointer: int) -> int:
        _expect_numpy_2()
        functions = native.load().functions_of(core()._ARRAY_API, np.dtype(dtype))
        return _swap_word(functions + _FINDERS[name] * _WORD, pointer)

    return Site(lambda: Convention.FINDER, swap)
