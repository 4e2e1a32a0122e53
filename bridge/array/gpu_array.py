"""`GPUArray`: what users hold, and where NumPy hands calls over."""

import math
import operator
import sys
from collections.abc import Callable, Collection, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn, Self

import numpy as np

from bridge.array import fallback, operands, picking, reading
from bridge.array.caching import cached
from bridge.array.dispatch import NeedsCpu, implementations, takes_like
from bridge.array.operators import Operators
from bridge.array.resident import Resident
from bridge.core.counters import counted
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.errors import BackendUnavailable, BridgeError, CopyRequired
from bridge.core.pausing import can_block
from bridge.core.protocols import namespaces
from bridge.core.waiting import Steps, block_on, wait_for
from bridge.products.request import overrides_ufuncs

# These methods are NumPy's functions of the same name, with the array as the first argument.
_FUNCTION_METHODS = frozenset(
    "all any argmax argmin argpartition argsort clip cumprod cumsum diagonal dot "
    "max mean min nonzero prod ravel repeat round searchsorted squeeze std sum swapaxes take trace "
    "var".split()
)
_SCALAR_METHODS = frozenset(("as_integer_ratio", "bit_count", "hex", "is_integer"))
# These would show or change a temporary copy's memory.
_WITHHELD = frozenset("base ctypes data flags flat resize setflags strides".split())

_DLPACK_CPU, _DLPACK_WEBGPU = (1, 0), (15, 0)
_OPERATOR_NAMES = {operator.getitem: "indexing", operator.setitem: "assignment"}


def _name_of(key: Any) -> str:
    if isinstance(key, tuple):
        ufunc, method = key
        return str(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")
    module = getattr(key, "__module__", None) or "numpy"
    return _OPERATOR_NAMES.get(key) or f"{module}.{key.__name__}".removeprefix("numpy.")


def _steps(key: Any, args: Any, kwargs: Any, only_gpu: bool) -> Steps[Any]:
    """`key` is a function, or a ufunc with a method's name."""
    implementation = implementations.get(key)
    try:
        if implementation is None:
            raise NeedsCpu("it has no GPU implementation")
        result = implementation(args, kwargs)
        return (yield from result) if implementation.may_wait else result
    except NeedsCpu as needed:
        cause = str(needed)
    if only_gpu:
        raise BackendUnavailable(f"'webgpu' cannot take this {_name_of(key)}, since {cause}.")
    function = getattr(*key) if isinstance(key, tuple) else key
    return (yield from fallback.on_cpu(_name_of(key), cause, function, args, kwargs))


def _call(key: Any, args: Any, kwargs: Any) -> Any:
    return block_on(_steps(key, args, kwargs, False))


@cached
def _cached_call(key: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _call(key, args, kwargs)


def _place_of(frame: FrameType | None) -> tuple[CodeType, int] | None:
    return frame and (frame.f_code, frame.f_lasti)


# The instruction that last took the length of an array with rows.
_measured_at: list[object] = [None]


def _refuse_shuffle(array: Resident, value: Any, caller: FrameType | None) -> None:
    """NumPy's swaps views of the rows, and so would duplicate them. Only a compiled function can
    take an array's length and then assign to it, within one instruction of its caller."""
    is_own_row = isinstance(value, Resident) and value._storage is array._storage
    if is_own_row and _place_of(caller) == _measured_at[0]:
        raise TypeError(
            "NumPy's shuffle cannot swap the rows of a GPUArray. Use "
            "bridge.random.default_rng().shuffle(x), or x[...] = x[rng.permutation(len(x))]."
        )


class GPUArray(Resident, Operators):
    """An array in GPU memory that NumPy's functions and operators accept. `to_gpu` makes one."""

    __slots__ = ()
    _backend = "webgpu"

    def __init__(self) -> None:
        raise TypeError("Make a GPUArray with bridge.to_gpu or bridge.from_gpu_buffer.")

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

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
        return operands.DEVICE

    @property
    def buffer(self) -> Any:
        """The GPUBuffer, with the elements in C order from its start and all work submitted.

        It is lent for as long as the array lives, and may be longer than the array.
        """
        view = self._view()
        if view.size and (view.offset or not view.is_contiguous):
            raise CopyRequired(
                "This GPUArray is a view that does not lie in C order from the start of its "
                "buffer. Take the buffer of a copy(), and keep that copy alive."
            )
        if not view.size:
            self._storage = self._graph.upload(np.zeros(1, "u4")).storage
        return view.storage.graph.device.lend(self._storage)

    def release(self) -> None:
        """Let go of the memory now. Views and results that need it keep it for themselves."""
        self._storage = self._origin = None

    # ---- Waiting for the GPU ----

    async def read(self) -> NDArray:
        """A new ndarray with the values. Needs no JSPI."""
        return (await wait_for(reading.read([self._view()])))[0]

    def numpy(self) -> NDArray:
        """A new ndarray with the values."""
        return reading.read_now(self._view())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return fallback.converted(self, dtype, copy, sys._getframe().f_back)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(
                f"bridge.array_api follows the standard of 2024.12, not {api_version!r}."
            )
        return namespaces["array_api"]()

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_WEBGPU

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        """DLPack cannot name a browser's buffer, so this is always a copy on the CPU."""
        if dl_device not in (None, _DLPACK_CPU) or (copy is not None and not copy):
            raise BufferError("A GPUArray can be exported only as a copy on the CPU.")
        host = np.array(self)
        if max_version is None:
            return host.__dlpack__(stream=stream)
        # NumPy flags a capsule as copied only if it has made the copy itself.
        return counted(host).__dlpack__(stream=stream, max_version=max_version, copy=True)

    def _for_scalar(self) -> NDArray:
        """Spares the download where NumPy is going to refuse anyway."""
        return self.numpy() if self.size == 1 else operands.stand_in(self)

    def item(self, *index: Any) -> Any:
        return (self.numpy() if index else self._for_scalar()).item(*index)

    def __bool__(self) -> bool:
        return bool(self._for_scalar())

    def __int__(self) -> int:
        return int(self._for_scalar())

    def __float__(self) -> float:
        return float(self._for_scalar())

    def __complex__(self) -> complex:
        return complex(self._for_scalar())

    def __index__(self) -> int:
        is_index = not self._shape and self._dtype.kind in "iu"
        return operator.index(self.numpy() if is_index else operands.stand_in(self))

    def _as_numpy_has_it(self) -> Any:
        return self.numpy()[()] if self._is_scalar else operands.stand_in(self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._as_numpy_has_it(), ndigits)

    def __trunc__(self) -> Any:
        return math.trunc(self._as_numpy_has_it())

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("unhashable type: 'GPUArray'")
        return hash(self._as_numpy_has_it())

    def to_device(self, device: str, /, *, stream: None = None) -> Any:
        """For "cpu", a new ndarray with the values; for "gpu", this array."""
        if device not in ("cpu", "gpu") or stream is not None:
            raise ValueError(f'to_device takes "cpu" or "gpu" and no stream, not {device!r}.')
        return self.numpy() if device == "cpu" else self

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else str(self)

    def __str__(self) -> str:
        return str(self.numpy()) if can_block() and self._storage is not None else repr(self)

    def __repr__(self) -> str:
        facts = f"shape={self._shape}, dtype={self._dtype}"
        if self._storage is None or self._graph.device.lost:
            return f"GPUArray({facts}, {'released' if self._storage is None else 'lost'})"
        if not can_block():
            return f"GPUArray({facts})"
        try:
            values = np.array2string(self.numpy(), separator=", ", prefix="GPUArray(")
        except (BridgeError, MemoryError, LookupError, ValueError) as error:
            values = f"<{type(error).__name__}: {error}>"
        return f"GPUArray({values}, {facts})"

    # ---- NumPy's protocols ----

    @cached
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *args: Any, **kwargs: Any) -> Any:
        for value in (*args, *kwargs.get("out", ())):
            if not isinstance(value, GPUArray) and overrides_ufuncs(value):
                return NotImplemented
        return _call(
            (ufunc, method), operands.weakened(args) if method == "__call__" else args, kwargs
        )

    @cached
    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
    ) -> Any:
        if len(types) > 1 and not all(issubclass(kind, GPUArray | np.ndarray) for kind in types):
            return NotImplemented
        if function in takes_like:
            kwargs = kwargs | {"like": self}
        return _call(function, args, kwargs)

    @staticmethod
    def _product(function: Any, args: Any, kwargs: Any, on_device_only: bool) -> Steps[Any]:
        key = (function, "__call__") if isinstance(function, np.ufunc) else function
        return _steps(key, args, kwargs, on_device_only)

    def __getitem__(self, key: Any) -> Any:
        result = _cached_call(operator.getitem, self, key)
        if not result._writable:
            picking.note(result, self, key)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is int:
            _refuse_shuffle(self, value, sys._getframe().f_back)
        if picking.origin_of(self):
            picking.write_back(self, lambda copy: operator.setitem(copy, key, value))
        else:
            _cached_call(operator.setitem, self, key, value)

    def __len__(self) -> int:
        if not (shape := self._shape):
            raise TypeError("len() of unsized object")
        if len(shape) > 1:
            _measured_at[0] = _place_of(sys._getframe().f_back)
        return shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    # ---- ndarray's methods ----

    @property
    @cached
    def T(self) -> Any:
        return np.transpose(self)

    @property
    @cached
    def mT(self) -> Any:
        return np.matrix_transpose(self)

    @property
    def real(self) -> Any:
        return np.real(self)

    @property
    def imag(self) -> Any:
        return np.imag(self)

    @cached
    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    @cached
    def transpose(self, *axes: Any) -> Any:
        is_one_argument = len(axes) == 1 and not isinstance(axes[0], int | np.integer)
        return np.transpose(self, axes[0] if is_one_argument else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    @cached
    def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        return _call(np.ndarray.astype, (self, dtype, *args), kwargs)

    def fill(self, value: Any) -> None:
        if operands.shape_of(operands.as_operand(value)):
            raise ValueError("fill takes one value.")
        self[...] = value

    def conjugate(self, *out: Any) -> Any:
        return np.conjugate(self, *out) if out or self._dtype.kind == "c" else self

    conj = conjugate

    @cached
    def copy(self, order: Any = "C") -> Self:
        copied: Self = _call(np.ndarray.copy, (self, order), {})
        return copied

    def __copy__(self) -> Self:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy("K")

    def __reduce__(self) -> NoReturn:
        raise TypeError("A GPUArray cannot be pickled. Pickle its numpy() instead.")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _SCALAR_METHODS and self._is_scalar and hasattr(self._dtype.type, name):
            return lambda: getattr(self._as_numpy_has_it(), name)()
        if name.startswith("_") or name in _WITHHELD or not callable(getattr(np.ndarray, name, 0)):
            raise AttributeError(f"'GPUArray' object has no attribute {name!r}")
        method = getattr(np.ndarray, name)
        return lambda *args, **kwargs: _cached_call(method, self, *args, **kwargs)


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: GPUArray, /, *args: Any, **kwargs: Any) -> Any:
        return function(self, *args, **kwargs)

    return method


for _name in _FUNCTION_METHODS:
    setattr(GPUArray, _name, cached(_as_method(getattr(np, _name))))
