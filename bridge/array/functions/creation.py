"""New arrays: `zeros_like` and its kin, and the functions that take `like=`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.dispatch import NeedsCpu, implements, takes_like
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import evaluation, expression
from bridge.core.arguments import as_shape
from bridge.core.dtypes import INT32
from bridge.gpu.queue import Queue


def counting(queue: Queue, count: int) -> GPUArray:
    """`np.arange(count)`, which fuses into its readers."""
    return GPUArray._of_node(queue, expression.Counter(INT32, (count,), (1,)))


@implements(np.full_like)
def full_like(
    a: GPUArray, fill_value: Any, dtype: Any = None, *, shape: Any = None, device: Any = None
) -> GPUArray:
    operands.check_device(device)
    kind = operands.narrowed(a.dtype) if dtype is None else np.dtype(dtype)
    if kind.kind not in "biufc" or not kind.isnative:
        raise NeedsCpu(f"the GPU does not store {kind}")
    sizes = a.shape if shape is None else as_shape(shape)
    node = operands.node_of(a._queue, operands.as_operand(fill_value), kind)
    if expression.common_shape([node.shape, sizes]) != sizes:
        raise ValueError(f"could not broadcast input array from shape {node.shape} into {sizes}")
    return GPUArray._of_view(evaluation.compute(a._queue, expression.spread(node, sizes)))


@implements(np.zeros_like, np.empty_like)
def zeros_like(
    a: GPUArray, dtype: Any = None, *, shape: Any = None, device: Any = None
) -> GPUArray:
    return full_like(a, False, dtype, shape=shape, device=device)


@implements(np.ones_like)
def ones_like(a: GPUArray, dtype: Any = None, *, shape: Any = None, device: Any = None) -> GPUArray:
    return full_like(a, True, dtype, shape=shape, device=device)


@implements(np.full)
def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "C",
    *,
    device: Any = None,
    like: GPUArray,
) -> GPUArray:
    (value,) = operands.as_arrays([fill_value])
    kind = operands.narrowed(operands.dtype_of(value)) if dtype is None else dtype
    return full_like(like, fill_value, kind, shape=as_shape(shape), device=device)


@implements(np.zeros, np.empty)
def zeros(shape: Any, dtype: Any = None, order: Any = "C", **place: Any) -> GPUArray:
    return full(shape, 0.0, dtype, **place)


@implements(np.ones)
def ones(shape: Any, dtype: Any = None, order: Any = "C", **place: Any) -> GPUArray:
    return full(shape, 1.0, dtype, **place)


def _register_upload(function: Callable[..., Any]) -> None:
    @implements(function)
    def made_on_the_heap(*args: Any, like: GPUArray, **kwargs: Any) -> Any:
        operands.check_device(kwargs.pop("device", None))
        if args and isinstance(args[0], GPUArray) and function in _CONVERSIONS:
            return _converted(function is np.array, *args, **kwargs)
        host = np.asarray(function(*args, **kwargs))
        dtype, given = operands.storable(host.dtype), [*args[1:], kwargs.get("dtype")]
        is_named = any(isinstance(x, type | str | np.dtype) for x in given)
        view = operands.send(like._queue, host, dtype if is_named else operands.narrowed(dtype))
        return GPUArray._of_view(evaluation.contiguous(view))


def _converted(copies: bool, a: GPUArray, dtype: Any = None, *args: Any, **options: Any) -> Any:
    copy = options.pop("copy", copies or None)
    if args or options or (copy is False and dtype not in (None, a.dtype)):
        raise NeedsCpu("these options are not supported on the GPU")
    array = a[...] if a._is_scalar else a
    return array.astype(a.dtype if dtype is None else dtype, copy=bool(copy))


_CONVERSIONS = (np.array, np.asarray, np.asanyarray)
takes_like.update((np.full, np.zeros, np.empty, np.ones))
for _name in (
    "arange array asanyarray asarray ascontiguousarray asfortranarray eye frombuffer fromfile "
    "fromfunction fromiter fromstring genfromtxt identity loadtxt require tri"
).split():
    takes_like.add(getattr(np, _name))
    _register_upload(getattr(np, _name))
