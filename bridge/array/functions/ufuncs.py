"""Elementwise functions. They only build expressions, which run when a value is needed."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.gpu_array import GPUArray
from bridge.array.graph import expression
from bridge.array.graph.elements import ELEMENTS, kind_of
from bridge.array.graph.expression import Computed, Node, Number
from bridge.array.graph.operations import OPERATIONS, SIMPLE_POWERS
from bridge.array.operands import Operand, dtype_of, node_of
from bridge.core.dtypes import BOOL, INT32, DType
from bridge.gpu.queue import Queue
from bridge.gpu.shader import Fault

_NEGATIVE_POWER = "Integers to negative integer powers are not allowed."
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def as_out(out: Any) -> GPUArray | None:
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if target is not None and not isinstance(target, GPUArray):
        raise NeedsCpu("it writes to an array that is not on the GPU")
    return target


def deliver(queue: Queue, node: Node, out: GPUArray | None, scalar: bool = True) -> GPUArray:
    if out is None:
        return GPUArray._of_node(queue, node, scalar)
    operands.store(node, out)
    return out


@functools.lru_cache(maxsize=1024, typed=True)
def _loop(ufunc: np.ufunc, asked: Any, casting: Any, *dtypes: Any) -> tuple[DType, ...]:
    signature: dict[str, Any] = {} if asked is None else {"signature": (*[None] * ufunc.nin, asked)}
    return ufunc.resolve_dtypes(dtypes, casting=casting, **signature)


def loop_for(
    ufunc: np.ufunc, inputs: Sequence[Operand], out: GPUArray | None, dtype: Any, casting: Any
) -> tuple[DType, ...]:
    """The dtypes that NumPy would compute in; it raises if `out` cannot take the result."""
    asked = None if dtype is None else np.dtype(dtype)
    loop = _loop(ufunc, asked, casting, *map(dtype_of, inputs), None if out is None else out.dtype)
    return loop if asked is not None else tuple(map(operands.narrowed, loop))


def _compare_out_of_range(ufunc: np.ufunc, inputs: Sequence[Operand], queue: Queue) -> Node:
    """Against a Python int that the dtype cannot hold, every element compares alike."""
    samples = [x if type(x) is int else np.zeros((), dtype_of(x)) for x in inputs]
    shape = expression.common_shape([operands.shape_of(x) for x in inputs])
    return expression.spread(node_of(queue, ufunc(*samples), BOOL), shape)


def _integer_power(queue: Queue, exponent: Operand, node: Computed) -> Computed:
    if not isinstance(exponent, GPUArray):
        if (np.asarray(exponent) < 0).any() and 0 not in node.shape:
            raise ValueError(_NEGATIVE_POWER)
    elif exponent.dtype.kind == "i":
        negative = expression.compare("less", node.args[1], node_of(queue, 0, node.dtype))
        return expression.same(node, expression.checked(negative, Fault("value", _NEGATIVE_POWER)))
    return node


def _float_power(node: Computed) -> Computed:
    base, exponent = node.args
    if not isinstance(exponent, Number):
        return node
    value = np.array(exponent.word, f"u{node.dtype.itemsize}").view(node.dtype).item()
    simple = SIMPLE_POWERS.get(value)
    return node if simple is None else expression.apply(simple, node.dtype, base)


def _elementwise(ufunc: np.ufunc) -> Callable[..., GPUArray]:
    name = ufunc.__name__

    def call(
        *args: Any, out: Any = None, dtype: Any = None, casting: Any = "same_kind"
    ) -> GPUArray:
        target, inputs = as_out(out), [operands.as_operand(arg) for arg in args]
        queue = operands.queue_of((*inputs, target))
        *given, result = loop_for(ufunc, inputs, target, dtype, casting)
        if name.startswith("logical_"):
            given = [BOOL] * len(given)
        for each in given:
            operands.require_computed(each, inputs)
        is_uniform = given[-1] == (INT32 if name == "ldexp" else given[0])
        if (name, kind_of(given[0])) not in OPERATIONS or not is_uniform:
            raise NeedsCpu(f"it has no GPU implementation for {given[-1]}")
        try:
            nodes = [node_of(queue, x, each) for x, each in zip(inputs, given, strict=True)]
        except OverflowError:
            if name not in _COMPARISONS:
                raise
            return deliver(queue, _compare_out_of_range(ufunc, inputs, queue), target)
        node = expression.operate(name, *nodes, dtype=result)
        if name == "power" and result.kind == "i":
            node = _integer_power(queue, inputs[1], node)
        if name == "power" and result.kind == "f":
            node = _float_power(node)
        return deliver(queue, node, target)

    return call


for _name in {name for name, _ in OPERATIONS}:
    implements((getattr(np, _name), "__call__"))(_elementwise(getattr(np, _name)))


@implements((np.divmod, "__call__"))
def divmod_(x: Any, y: Any, /) -> tuple[Any, Any]:
    operands.require_computed(operands.result_type(given := operands.as_operands([x, y])), given)
    return np.floor_divide(x, y), np.remainder(x, y)


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    mask, inputs = operands.as_operand(condition), operands.as_operands(choices)
    queue, dtype = operands.queue_of((mask, *inputs)), operands.result_type(inputs)
    # Choosing only moves bits, but a promotion to float64 is better warned of at once.
    if dtype not in ELEMENTS or not any(
        isinstance(x, GPUArray) and x.dtype == dtype for x in inputs
    ):
        operands.require_computed(dtype, inputs)
    try:
        nodes = [node_of(queue, mask, BOOL), *(node_of(queue, x, dtype) for x in inputs)]
    except OverflowError:
        raise NeedsCpu(f"a scalar is out of range for {dtype}") from None
    return GPUArray._of_node(queue, expression.where(*nodes), scalar=False)


_ABSENT: Any = object()


@implements(np.clip)
def clip(
    a: Any,
    a_min: Any = _ABSENT,
    a_max: Any = _ABSENT,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> GPUArray:
    if (a_min is not _ABSENT and min is not None) or (a_max is not _ABSENT and max is not None):
        raise ValueError("A bound of clip was given twice.")
    limits = {
        "maximum": min if a_min is _ABSENT else a_min,
        "minimum": max if a_max is _ABSENT else a_max,
    }
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    target = as_out(out)
    inputs = operands.as_operands([*operands.as_arrays([a]), *limits.values()])
    queue, dtype = operands.queue_of((*inputs, target)), operands.result_type(inputs)
    operands.require_computed(dtype, inputs)
    if target is not None and not np.can_cast(dtype, target.dtype, "same_kind"):
        raise NeedsCpu(f"out= cannot hold {dtype}")
    node = expression.same(node_of(queue, inputs[0], dtype))
    try:
        for name, limit in zip(limits, inputs[1:], strict=True):
            node = expression.operate(name, node, node_of(queue, limit, dtype))
    except OverflowError:
        raise NeedsCpu(f"a bound is out of range for {dtype}") from None
    return deliver(queue, node, target)
