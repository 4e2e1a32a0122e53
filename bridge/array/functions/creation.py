"""New arrays: `zeros_like` and its kin, `astype`, and the functions that take `like=`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements, takes_like
from bridge.array.functions import orders
from bridge.core.arguments import as_shape
from bridge.core.dtypes import INT32
from bridge.graph import building, nodes
from bridge.graph.graph import Graph
from bridge.graph.nodes import Fault


def counting(graph: Graph, count: int) -> Array:
    """`np.arange(count)`, which fuses into its readers."""
    return Array._of_node(graph, nodes.positions(INT32, (count,), (1,)))


def beside(*values: Any) -> list[Any]:
    """Each as an Array, on the device of those that are."""
    arrays: list[Any] = operands.as_arrays(values)
    graph = operands.graph_of(arrays)
    return [
        x
        if isinstance(x, Array)
        else Array._of_view(
            operands.view_of(graph, x, operands.narrowed(operands.storable(x.dtype)))
        )
        for x in arrays
    ]


def provided(holds: Any, message: str, array: Any, code: str = "value") -> Any:
    """A copy of the array. Unless all of `holds` is true, reading it raises."""
    check = nodes.checked((~holds).any()._view(), Fault(code, message))
    return Array._of_node(array._graph, nodes.same(array._view(), check), array._is_scalar)


@implements(np.full_like)
def full_like(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    *,
    shape: Any = None,
    device: Any = None,
) -> Array:
    operands.check_device(device, a._graph)
    kind = operands.narrowed(a.dtype) if dtype is None else np.dtype(dtype)
    if kind.kind not in "biufc" or not kind.isnative:
        raise NeedsCpu(f"the GPU does not store {kind}")
    sizes = a.shape if shape is None else as_shape(shape)
    node = operands.node_of(a._graph, operands.as_operand(fill_value), kind)
    if nodes.common_shape([node.shape, sizes]) != sizes:
        raise ValueError(f"could not broadcast input array from shape {node.shape} into {sizes}")
    axes = orders.like(a, order, sizes)
    return Array._of_view(building.compute(a._graph, nodes.spread(node, sizes), axes))


def _register_like(value: bool, function: Callable[..., Any]) -> None:
    @implements(function)
    def filled(
        a: Array, dtype: Any = None, order: Any = "K", *, shape: Any = None, device: Any = None
    ) -> Array:
        if function is np.empty_like:
            operands.leave_to_numpy(a._graph, "it fills nothing")
        return full_like(a, value, dtype, order, shape=shape, device=device)


_register_like(False, np.zeros_like)
_register_like(False, np.empty_like)
_register_like(True, np.ones_like)


@implements(np.full)
def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "C",
    *,
    device: Any = None,
    like: Array,
) -> Array:
    (value,) = operands.as_arrays([fill_value])
    kind = operands.narrowed(operands.dtype_of(value)) if dtype is None else dtype
    return full_like(like, fill_value, kind, order or "C", shape=as_shape(shape), device=device)


@implements(np.zeros, np.empty)
def zeros(shape: Any, dtype: Any = None, order: Any = "C", **place: Any) -> Array:
    return full(shape, 0.0, dtype, order, **place)


@implements(np.ones)
def ones(shape: Any, dtype: Any = None, order: Any = "C", **place: Any) -> Array:
    return full(shape, 1.0, dtype, order, **place)


@implements(np.ndarray.astype)
def astype(
    a: Array,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Array:
    target = np.dtype(dtype)
    if target == a.dtype:
        return a.copy(order or "K") if copy or not orders.is_kept(a, order) else a
    if casting == "same_value" or target not in a._graph.device.dtypes:
        raise NeedsCpu(f"the GPU does not convert {a.dtype} to {target}")
    if not np.can_cast(a.dtype, target, casting):
        np.empty(0, a.dtype).astype(target, casting=casting)
    node = operands.node_of(a._graph, a, target)
    view = building.compute(a._graph, node, orders.like(a, order))
    return Array._of_view(view, scalar=a._is_scalar)


@implements(np.astype)
def astype_function(x: Array, dtype: Any, /, *, copy: Any = True, device: Any = None) -> Array:
    operands.check_device(device, x._graph)
    return astype(x, dtype, copy=copy)


def _has_array(nested: Any) -> bool:
    return (
        any(map(_has_array, nested)) if type(nested) in (list, tuple) else isinstance(nested, Array)
    )


def _stacked(nested: Any, dtype: Any) -> Any:
    if isinstance(nested, Array):
        return nested if dtype is None else nested.astype(dtype, copy=False)
    if not _has_array(nested):
        return np.array(nested, dtype)
    with operands.as_named():
        return np.stack([_stacked(part, dtype) for part in nested])


def _register_upload(function: Callable[..., Any]) -> None:
    @implements(function)
    def made_on_the_heap(*args: Any, like: Array, **kwargs: Any) -> Any:
        operands.check_device(kwargs.pop("device", None))
        if args and isinstance(args[0], Array) and function in _CONVERSIONS:
            return _CONVERSIONS[function](*args, **kwargs)
        if args and function in _CONVERSIONS and _has_array(args[0]):
            whole = _stacked(args[0], args[1] if args[1:] else kwargs.get("dtype"))
            if isinstance(whole, Array):
                return _CONVERSIONS[function](whole, *args[1:], **kwargs)
        # A function among the arguments must not be called twice.
        operands.require_own_call(like._graph)
        host = np.asarray(function(*args, **kwargs))
        dtype, given = operands.storable(host.dtype), [*args[1:], kwargs.get("dtype")]
        is_named = any(isinstance(x, type | str | np.dtype) for x in given)
        view = operands.send(like._graph, host, dtype if is_named else operands.narrowed(dtype))
        return Array._of_view(view, host.flags.writeable)


def _converted(
    a: Array,
    dtype: Any = None,
    order: Any = None,
    *,
    copy: Any = None,
    subok: Any = False,
    ndmin: Any = 0,
) -> Any:
    array = a[...] if a._is_scalar else a
    # Unlike `astype`, these take any layout for "A".
    order = "K" if not order or (order in ("A", "a") and not copy) else order
    result = array.astype(a.dtype if dtype is None else dtype, order, copy=bool(copy))
    if copy is False and result is not a:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return result[(None,) * (ndmin - a.ndim)] if ndmin > a.ndim else result


def _required(a: Array, dtype: Any = None, requirements: Any = None) -> Any:
    np.require(np.empty(0), dtype, requirements)
    flags = {name[0].upper() for name in requirements or ()}
    lacks = ("W" in flags and not a._writable) or (
        "O" in flags and a.nbytes < a._view().storage.nbytes
    )
    return _converted(a, dtype, min(flags & {"C", "F"}, default=None), copy=lacks or None)


_CONVERSIONS: dict[Any, Callable[..., Any]] = {
    np.array: functools.partial(_converted, copy=True),
    np.asarray: _converted,
    np.asanyarray: _converted,
    np.ascontiguousarray: functools.partial(_converted, order="C", ndmin=1),
    np.asfortranarray: functools.partial(_converted, order="F", ndmin=1),
    np.require: _required,
}
takes_like.update((np.full, np.zeros, np.empty, np.ones))
for _name in (
    "arange array asanyarray asarray ascontiguousarray asfortranarray eye frombuffer fromfile "
    "fromfunction fromiter fromstring genfromtxt identity loadtxt require tri"
).split():
    takes_like.add(getattr(np, _name))
    _register_upload(getattr(np, _name))
