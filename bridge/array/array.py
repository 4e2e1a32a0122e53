"""`Array`: what users hold, and where NumPy hands calls over.

On the heap, all that is not deferred is done by ndarray's own methods, on a view.
"""

import functools
import math
import operator
import sys
from collections.abc import Callable, Collection, Iterator
from types import GenericAlias, ModuleType
from typing import Any, Self

import numpy as np

from bridge.array import caching, operands, shuffling
from bridge.array.caching import Manner, cached
from bridge.array.calling import call
from bridge.array.dispatch import implementations, takes_like
from bridge.array.operators import Operators
from bridge.array.resident import Resident
from bridge.core import native
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.protocols import namespaces
from bridge.products.request import overrides_ufuncs

# These methods are NumPy's functions of the same name, with the array as the first argument.
_FUNCTION_METHODS = frozenset(
    "all any argmax argmin argpartition argsort clip cumprod cumsum diagonal dot "
    "max mean min nonzero prod ravel repeat round searchsorted squeeze std sum swapaxes take trace "
    "var".split()
)
_PLAIN_RESULTS = """__bool__ __complex__ __float__ __index__ __int__ __format__ __str__ __dlpack__
    __dlpack_device__ item tolist tobytes""".split()
# Libraries ask these of every operand.
_ANSWERS: dict[Any, Callable[[Any], Any]] = {
    np.shape: lambda x: x._shape,
    np.ndim: lambda x: len(x._shape),
    np.result_type: lambda x: x._dtype,
    np.iscomplexobj: lambda x: x._dtype.kind == "c",
}


def on_heap(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call it with ndarrays in the place of Arrays, and the reverse for its result."""
    return native.load().on_heap(function, *args, **kwargs)


def _like_ndarrays(function: Callable[..., Any]) -> Any:
    return cached(function, getattr(np.ndarray, function.__name__))


def _ufunc_of_views(view: NDArray, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
    return getattr(ufunc, method)(*args, **kwargs)


def _function_of_views(view: NDArray, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if len(types) > 1 and not all(kind is Array or issubclass(kind, np.ndarray) for kind in types):
        return NotImplemented
    # Handing the call over again would never end, for an Array in a container that we cannot open.
    return getattr(function, "_implementation", function)(*args, **kwargs)


def _ufunc(self: Any, ufunc: np.ufunc, method: str, /, *args: Any, **kwargs: Any) -> Any:
    for value in (*args, *kwargs.get("out", ())):
        if not isinstance(value, Array) and overrides_ufuncs(value):
            return NotImplemented
    return call((ufunc, method), operands.weakened(args) if method == "__call__" else args, kwargs)


def _function(self: Any, function: Any, types: Collection[type], args: Any, kwargs: Any) -> Any:
    if len(types) > 1 and not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    if function in _ANSWERS and len(args) == 1 and args[0] is self and not kwargs:
        return _ANSWERS[function](self)
    if function in takes_like:
        kwargs = kwargs | {"like": self}
    return call(function, args, kwargs)


def _restored(host: NDArray) -> Any:
    return on_heap(lambda: host)


class _Flags:
    """ndarray's, of which `writeable` can be set."""

    def __init__(self, array: "Array") -> None:
        vars(self).update(_array=array, _flags=array._ndarray().flags)

    def __getattr__(self, name: str) -> Any:
        return self._array.base is None if name == "owndata" else getattr(self._flags, name)

    def __getitem__(self, name: str) -> Any:
        return self.owndata if name in ("O", "OWNDATA") else self._flags[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name.upper() not in ("W", "WRITEABLE"):
            raise ValueError(f"Only an Array's flag writeable can be set, not {name}.")
        self._array.setflags(write=bool(value))
        self._flags.writeable = value

    __setattr__ = __setitem__

    def __repr__(self) -> str:
        return repr(self._flags)


class Array(Resident, Operators):
    """An array whose work is collected and fused. The functions of `bridge.numpy` make them."""

    __slots__ = ()
    __module__ = "bridge"
    _backend, _on_heap = "simd", True

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return on_heap(np.ndarray, *args, **kwargs)

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def _ndarray(self) -> NDArray:
        view: NDArray = native.load().ndarray_of(self)
        return view

    def _take(self, view: NDArray) -> None:
        """Become the array on that memory."""
        other = on_heap(lambda own: view, self)
        for name in ("_storage", "_dtype", "_shape", "_strides", "_offset"):
            setattr(self, name, getattr(other, name))

    @property
    def shape(self) -> Shape:
        return self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        view = self._ndarray()
        view.shape = shape
        self._take(view)

    @property
    def dtype(self) -> DType:
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        view: Any = self._ndarray()
        view.dtype = dtype
        self._take(view)

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def device(self) -> str:
        return "wasm"

    @property
    def base(self) -> Any:
        if self._view().storage.is_exposed:
            return self._view().storage.buffer.base
        return getattr(self, "_base", None)

    @property
    def flags(self) -> Any:
        return _Flags(self)

    @property
    def flat(self) -> Any:
        return self._ndarray().flat

    @flat.setter
    def flat(self, values: Any) -> None:
        self._ndarray().flat = values  # type: ignore[misc]

    def setflags(self, write: Any = None) -> None:
        if write and isinstance(self.base, Array) and not self.base._writable:
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        if write is not None:
            self._ndarray().setflags(write=write)
            self._writable = bool(write)

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        if refcheck and self.base is not None:
            raise ValueError("cannot resize this array: it does not own its data")
        own = self._ndarray().copy("A")
        # Beside this array or its storage, only the call of `getrefcount` may hold them.
        is_viewed = sys.getrefcount(self._storage) + sys.getrefcount(self._view()[0].buffer) > 4
        if refcheck and is_viewed:
            raise ValueError("cannot resize an array that is referenced by another array.")
        own.resize(*shape, refcheck=False)
        self._take(own)

    # ---- Getting the values ----

    async def read(self) -> NDArray:
        """A new ndarray with the values. Needs no JSPI."""
        return self.numpy()

    def numpy(self) -> NDArray:
        """A new ndarray with the values."""
        return self._ndarray().copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self._ndarray(), dtype, copy=copy)

    def _exported(self, error: type[Exception]) -> NDArray:
        # NumPy would take these forms before `__array__`, and they cannot say every dtype.
        if self._dtype.kind not in "biufcSU" or self._dtype.metadata:
            raise error(f"An Array of {self._dtype} is exported only by numpy.asarray(x).")
        return self._ndarray()

    def __buffer__(self, flags: int) -> memoryview:
        return self._exported(BufferError).data

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._exported(AttributeError).__array_interface__

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        np.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]
        return namespaces["numpy"]()

    def to_device(self, device: str, /, *, stream: None = None) -> Any:
        """For its own device, this array. Else a copy, which for "cpu" is an ndarray."""
        if device not in movers or stream is not None:
            raise ValueError(
                f'to_device takes "wasm", "gpu" or "cpu" and no stream, not {device!r}.'
            )
        return self if device == self.device else movers[device](self)

    def __repr__(self) -> str:
        return repr(self._ndarray()).replace("array", "Array", 1)

    def __reduce__(self) -> Any:
        return _restored, (self._ndarray(),)

    # ---- NumPy's protocols ----

    __array_ufunc__ = cached(_ufunc, _ufunc_of_views)
    __array_function__ = cached(_function, _function_of_views)
    __getitem__ = cached(
        lambda *args: call(operator.getitem, args, {}), operator.getitem, Manner.INDEXES
    )
    __setitem__ = cached(
        lambda *args: call(operator.setitem, args, {}), operator.setitem, Manner.INDEXES
    )
    __hash__: Any = None
    __array_priority__ = 0.0

    def __len__(self) -> int:
        if not (shape := self._shape):
            raise TypeError("len() of unsized object")
        if len(shape) > 1:
            shuffling.note_length()
        return shape[0]

    def __iter__(self) -> Iterator[Any]:
        if self._on_heap and self.ndim < 2:
            return iter(self._ndarray())
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    # ---- ndarray's methods ----

    T = property(cached(lambda self: np.transpose(self), operator.attrgetter("T"), Manner.INDEXES))
    mT = property(
        cached(lambda self: np.matrix_transpose(self), operator.attrgetter("mT"), Manner.INDEXES)
    )

    @property
    def real(self) -> Any:
        return np.real(self)

    @real.setter
    def real(self, values: Any) -> None:
        self.real[...] = values

    @property
    def imag(self) -> Any:
        return np.imag(self)

    @imag.setter
    def imag(self, values: Any) -> None:
        self.imag[...] = values

    @_like_ndarrays
    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    @_like_ndarrays
    def transpose(self, *axes: Any) -> Any:
        is_one_argument = len(axes) == 1 and not isinstance(axes[0], int | np.integer)
        return np.transpose(self, axes[0] if is_one_argument else axes or None)

    @_like_ndarrays
    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    @_like_ndarrays
    def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        return call(np.ndarray.astype, (self, dtype, *args), kwargs)

    @_like_ndarrays
    def fill(self, value: Any) -> None:
        if operands.shape_of(operands.as_operand(value)):
            raise ValueError("fill takes one value.")
        self[...] = value

    @_like_ndarrays
    def conjugate(self, *out: Any) -> Any:
        return np.conjugate(self, *out) if out or self._dtype.kind == "c" else self

    conj = conjugate

    @_like_ndarrays
    def copy(self, order: Any = "C") -> Self:
        copied: Self = call(np.ndarray.copy, (self, order), {})
        return copied

    def __copy__(self) -> Self:
        return self.copy("K")  # type: ignore[no-any-return]

    def __deepcopy__(self, memo: Any) -> Any:
        return (
            on_heap(np.ndarray.__deepcopy__, self, memo) if self.dtype.hasobject else self.copy("K")
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'Array' object has no attribute {name!r}")
        if not callable(method := getattr(np.ndarray, name)):
            return getattr(self._ndarray(), name)
        return functools.partial(
            cached_call if method in implementations else on_heap, method, self
        )


def _with_key(key: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(key, args, kwargs)


cached_call = cached(_with_key, operator.call)
# By the name of a device, what copies an array there.
movers: dict[str, Callable[[Any], Any]] = {
    "cpu": operator.methodcaller("numpy"),
    "wasm": lambda array: on_heap(array.numpy),
}


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Array, /, *args: Any, **kwargs: Any) -> Any:
        return function(self, *args, **kwargs)

    return method


def _looked_up(name: str) -> Callable[..., Any]:
    """So that the class has the method too."""
    return lambda self, /, *args, **kwargs: self.__getattr__(name)(*args, **kwargs)


def _of_view(method: Callable[..., Any]) -> Callable[..., Any]:
    def of_view(self: Array, /, *args: Any, **kwargs: Any) -> Any:
        return method(self._ndarray(), *args, **kwargs)

    return of_view


for _name in _FUNCTION_METHODS:
    setattr(Array, _name, cached(_as_method(getattr(np, _name)), getattr(np.ndarray, _name)))
for _name in _PLAIN_RESULTS:
    setattr(Array, _name, _of_view(getattr(np.ndarray, _name)))
for _name, _own in vars(np.ndarray).items():
    if callable(_own) and not _name.startswith("_") and not hasattr(Array, _name):
        setattr(Array, _name, _looked_up(_name))
caching.bind(array=Array)
