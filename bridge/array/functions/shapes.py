"""Views. NumPy's own functions work them out, on an ndarray that has only a layout."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions import orders
from bridge.core import native
from bridge.core.dtypes import NDArray
from bridge.graph import building
from bridge.graph.views import View

# One byte for each element, of memory that is never touched.
_NOWHERE = as_strided(np.zeros(1, np.uint8), (2**31 - 1,), (1,))


def _lead(view: View) -> int:
    """The distance from its lowest element to its first."""
    reaches = (stride * (size - 1) for size, stride in zip(view.shape, view.strides, strict=True))
    return -sum(reach for reach in reaches if reach < 0)


def outline(array: Array) -> Any:
    """An ndarray or scalar with the array's layout, for functions that return views only."""
    view = array._view()
    if array._is_scalar:
        return _NOWHERE[0]
    shadow = np.ndarray(view.shape, np.uint8, _NOWHERE, _lead(view), view.strides)
    if not array._writable:
        shadow.flags.writeable = False
    return shadow


def following(array: Array, shadow: NDArray | np.generic) -> Array:
    """The view of `array` that `shadow` is of its outline. A scalar shares its memory with none."""
    view, is_scalar, shift = array._view(), isinstance(shadow, np.generic), 0
    if is_scalar or array._is_scalar:
        view = building.copy(view)
    elif view.shape:
        start = (native.load().address(shadow) - native.load().address(_NOWHERE)) % 2**32
        shift = start - _lead(view) if shadow.size else -view.offset
    view = view.arranged(shadow.shape, shadow.strides, shift)
    return Array._of_view(view, is_scalar or shadow.flags.writeable, is_scalar)


def _register_view(function: Callable[..., Any]) -> None:
    first_name = function.__wrapped__.__code__.co_varnames[0]  # type: ignore[attr-defined]

    @implements(function)
    def view(*args: Any, **kwargs: Any) -> Any:
        array, *rest = args or [kwargs.pop(first_name)]
        if not isinstance(array, Array) or any(isinstance(x, Array) for x in rest):
            raise NeedsCpu("an argument other than the first is on the GPU")
        result = function(outline(array), *rest, **kwargs)
        if isinstance(result, np.ndarray | np.generic):
            return following(array, result)
        return type(result)(following(array, part) for part in result)


for _name in (
    "array_split broadcast_to diagonal dsplit expand_dims flip fliplr flipud hsplit "
    "matrix_transpose moveaxis rollaxis split squeeze swapaxes transpose vsplit"
).split():
    _register_view(getattr(np, _name))


@implements(sliding_window_view)
def windows(x: Array, window_shape: Any, axis: Any = None, *, subok: Any = False) -> Any:
    """They are never writable, since they overlap."""
    return following(x, sliding_window_view(outline(x), window_shape, axis))


@implements(np.broadcast_arrays)
def broadcast_arrays(*arrays: Any, subok: Any = False) -> Any:
    parts: list[Any] = operands.as_arrays(arrays)
    operands.leave_to_numpy(operands.graph_of(parts), "its views can be written to")
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    return tuple(x if x.shape == shape else np.broadcast_to(x, shape) for x in parts)


def unstack(x: Any, /, *, axis: Any = 0) -> tuple[Any, ...]:
    if not x.ndim:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(np.moveaxis(x, axis, 0))


if hasattr(np, "unstack"):  # from NumPy 2.1
    implements(np.unstack)(unstack)


@implements(np.ndarray.view)
def view_as(a: Array, dtype: Any = None) -> Array:
    if dtype is np.ndarray:
        operands.leave_to_numpy(a._graph, "it has the array's own memory")
        dtype = None
    if isinstance(dtype, type) and issubclass(dtype, np.ndarray):
        raise NeedsCpu("a GPUArray has no subclasses")
    view = building.copy(a._view()) if a._is_scalar else a._view()
    kind, old = view.dtype if dtype is None else np.dtype(dtype), view.dtype.itemsize
    if kind.kind not in "biufc" or not kind.isnative:
        raise NeedsCpu(f"the GPU does not store {kind}")
    if (new := kind.itemsize) != old:
        if not view.shape or (view.strides[-1] != 1 and view.shape[-1] != 1 and view.size):
            raise ValueError(
                "To change to a dtype of a different size, the last axis must be contiguous"
            )
        if view.shape[-1] * old % new:
            raise ValueError(f"The last axis must hold a whole number of {kind} elements.")
        steps = [
            step * (size > 1) for size, step in zip(view.shape[:-1], view.strides, strict=False)
        ]
        if any(distance * old % new for distance in (view.offset, *steps)):
            raise NeedsCpu(f"its elements are not aligned for {kind}")
        shape, strides = (
            (*a.shape[:-1], a.shape[-1] * old // new),
            (*(x * old // new for x in steps), 1),
        )
        view = view._replace(shape=shape, strides=strides, offset=view.offset * old // new)
    return Array._of_view(view._replace(dtype=kind), a._writable, a._is_scalar)


def _register_at_least(function: Callable[..., Any]) -> None:
    @implements(function)
    def at_least(*arrays: Any) -> Any:
        results = tuple(
            following(x, function(outline(x))) if isinstance(x, Array) else function(x)
            for x in arrays
        )
        return results[0] if len(results) == 1 else results


for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    _register_at_least(_function)


@implements(np.reshape)
def reshape(a: Array, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Any:
    sizes = _NOWHERE[: a.size].reshape(shape).shape
    if order == "F":
        return reshape(a.T, sizes[::-1], copy=copy).T
    if order not in ("C", None):
        raise NeedsCpu(f"order={order!r} is not supported on the GPU")
    view = None if copy or a._is_scalar else a._view().reshaped(sizes)
    if view is not None:
        return Array._of_view(view, a._writable)
    if copy is not None and not copy:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    copied = building.reshape(building.copy(a._view()), sizes)
    return Array._of_view(copied, scalar=a._is_scalar)


@implements(np.ravel)
def ravel(a: Array, order: Any = "C") -> Any:
    ordered = a.T if order == "F" else a
    return reshape(a, -1, order, copy=None if ordered._view().is_contiguous else True)


@implements(np.ndarray.copy)
def copy_method(a: Array, order: Any = "C") -> Array:
    view = building.compute(a._graph, a._view(), orders.like(a, order or "C"))
    return Array._of_view(view, scalar=a._is_scalar)


@implements(np.copy)
def copy(a: Array, order: Any = "K", subok: Any = False) -> Array:
    return Array._of_view(copy_method(a, order or "K")._view())


def _register_overlap(function: Callable[..., Any]) -> None:
    @implements(function)
    def overlap(a: Any, b: Any, /, *args: Any, **options: Any) -> Any:
        if not (isinstance(a, Array) and isinstance(b, Array)):
            # It may be `np.asarray(x)`, which NumPy's `permutation` must copy before it shuffles.
            is_frozen = any(isinstance(x, np.ndarray) and not x.flags.writeable for x in (a, b))
            return is_frozen and function is np.may_share_memory
        views = a._view(), b._view()
        if views[0].storage is not views[1].storage or a._is_scalar or b._is_scalar:
            return False
        unit, shadows = min(a.itemsize, b.itemsize), []
        for _, dtype, shape, strides, offset in views:
            width = dtype.itemsize // unit
            steps = [stride * width for stride in strides]
            shadows.append(np.ndarray(shape, f"V{width}", _NOWHERE, offset * width, steps))
        return function(*shadows, *args, **options)


_register_overlap(np.shares_memory)
_register_overlap(np.may_share_memory)


def _register_part(function: Callable[..., Any], index: int) -> None:
    @implements(function)
    def part(val: Array) -> Any:
        if val.dtype.kind != "c":
            if not index:
                return val
            operands.leave_to_numpy(val._graph, "it has its own order for the zeros")
            zeros = np.broadcast_to(np.zeros_like(val), val.shape)
            return zeros[()] if val._is_scalar else zeros
        return Array._of_view(val._view().part(index), val._writable, val._is_scalar)


_register_part(np.real, 0)
_register_part(np.imag, 1)


def _register_question(function: Callable[..., Any]) -> None:
    """These read only shapes and dtypes."""

    def plain(value: Any) -> Any:
        return operands.stand_in(value) if isinstance(value, Array) else value

    @implements(function)
    def ask(*args: Any, **kwargs: Any) -> Any:
        return function(*map(plain, args), **{name: plain(x) for name, x in kwargs.items()})


for _name in "can_cast einsum_path iscomplexobj isrealobj ndim result_type shape size".split():
    _register_question(getattr(np, _name))
