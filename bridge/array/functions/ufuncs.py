"""Elementwise functions. They only build expressions, which run when a value is needed."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import ABSENT, NeedsCpu, implements
from bridge.array.operands import Operand, dtype_of, node_of
from bridge.core.dtypes import BOOL, INT32, DType
from bridge.graph import nodes
from bridge.graph.graph import Graph
from bridge.graph.nodes import Fault, Node, Op, Value
from bridge.graph.symbols import pinned

_NEGATIVE_POWER = "Integers to negative integer powers are not allowed."
_COMPARISONS = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal
_LOGICAL = np.logical_and, np.logical_or, np.logical_xor, np.logical_not
# Whether it lets Python's scalars take the other operand's dtype, as later releases do.
_OUTER_IS_WEAK = np.add.outer(np.zeros(1, np.int8), 0).dtype == np.int8


def as_out(out: Any) -> Array | None:
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if target is not None and not isinstance(target, Array):
        raise NeedsCpu("it writes to an array that is not on the GPU")
    return target


def deliver(graph: Graph, node: Value, out: Array | None, scalar: bool = True) -> Array:
    if out is None:
        return Array._of_node(graph, node, scalar)
    operands.store(node, out)
    return out


@functools.lru_cache(maxsize=1024, typed=True)
def _loop(ufunc: np.ufunc, asked: Any, casting: Any, *dtypes: Any) -> tuple[DType, ...]:
    signature: dict[str, Any] = {} if asked is None else {"signature": (*[None] * ufunc.nin, asked)}
    return ufunc.resolve_dtypes(dtypes, casting=casting, **signature)


def loop_for(
    ufunc: np.ufunc, inputs: Sequence[Operand], out: Array | None, dtype: Any, casting: Any
) -> tuple[DType, ...]:
    """The dtypes that NumPy would compute in; it raises if `out` cannot take the result."""
    asked = None if dtype is None else np.dtype(dtype)
    loop = _loop(ufunc, asked, casting, *map(dtype_of, inputs), None if out is None else out.dtype)
    return loop if asked is not None else tuple(map(operands.narrowed, loop))


def _compare_out_of_range(ufunc: np.ufunc, inputs: Sequence[Operand], graph: Graph) -> Value:
    """Against a Python int that the dtype cannot hold, every element compares alike."""
    samples = [pinned(x) if x.__class__ is int else np.zeros((), dtype_of(x)) for x in inputs]
    shape = nodes.common_shape([operands.shape_of(x) for x in inputs])
    return nodes.spread(node_of(graph, ufunc(*samples), BOOL), shape)


def _integer_power(graph: Graph, exponent: Operand, node: Node) -> Node:
    if not isinstance(exponent, Array):
        if (np.asarray(exponent) < 0).any() and 0 not in node.shape:
            raise ValueError(_NEGATIVE_POWER)
    elif exponent.dtype.kind == "i":
        negative = nodes.compare(np.less, node.arguments[1], node_of(graph, 0, node.dtype))
        return nodes.same(node, nodes.checked(negative, Fault("value", _NEGATIVE_POWER)))
    return node


def _float_power(node: Node, is_exact: bool) -> Value:
    """These are cheaper than `power`, and NumPy too computes the first two so."""
    base, exponent = node.arguments
    if isinstance(exponent, Node) and exponent.opcode is Op.CONSTANT:
        for value, ufunc in [(-1, np.reciprocal), (2, np.square), (0.5, np.sqrt)][: 3 - is_exact]:
            if exponent.detail == nodes.scalar(np.array(value, node.dtype)).detail:
                return nodes.operate(ufunc, base)
        if not is_exact and exponent.detail == nodes.scalar(np.array(3, node.dtype)).detail:
            wide = nodes.cast(base, nodes.accumulator_for(node.dtype))
            cube = nodes.operate(np.multiply, nodes.operate(np.square, wide), wide)
            return nodes.cast(cube, node.dtype)
    return node


def _complex_power(node: Node, exponent: Any) -> Value:
    """NumPy multiplies out a small whole one."""
    if isinstance(exponent, Array) or np.ndim(exponent) or complex(exponent).imag:
        return node
    if not ((count := abs(complex(exponent).real)).is_integer() and 0 < count < 100):
        return node
    squares = [base := nodes.same(node.arguments[0])]
    for _ in range(int(count).bit_length() - 1):
        squares.append(nodes.operate(np.square, squares[-1]))
    factors: list[Value] = [x for bit, x in enumerate(squares) if int(count) >> bit & 1]
    power = functools.reduce(functools.partial(nodes.operate, np.multiply), factors)
    if complex(exponent).real > 0:
        return power
    one, zero, invalid = (nodes.scalar(np.array(x, node.dtype)) for x in (1, 0, np.nan * 1j))
    return nodes.where(
        nodes.compare(np.equal, base, zero), invalid, nodes.operate(np.divide, one, power)
    )


def _elementwise(ufunc: np.ufunc) -> Callable[..., Array]:
    def call(*args: Any, out: Any = None, dtype: Any = None, casting: Any = "same_kind") -> Array:
        target, inputs = as_out(out), [operands.as_operand(arg) for arg in args]
        graph = operands.graph_of((*inputs, target))
        *given, result = loop_for(ufunc, inputs, target, dtype, casting)
        if ufunc in _LOGICAL:
            given = [BOOL] * len(given)
        for each in given:
            operands.require_computed(graph, each)
        is_uniform = given[-1] == (INT32 if ufunc is np.ldexp else given[0])
        if not (is_uniform and graph.device.has(ufunc, given[0])):
            raise NeedsCpu(f"it has no GPU implementation for {given[-1]}")
        try:
            values = [node_of(graph, x, each) for x, each in zip(inputs, given, strict=True)]
        except OverflowError:
            if ufunc not in _COMPARISONS:
                raise
            return deliver(graph, _compare_out_of_range(ufunc, inputs, graph), target)
        node: Any = nodes.operate(ufunc, *values, dtype=result)
        if ufunc is np.power and result.kind == "i":
            node = _integer_power(graph, inputs[1], node)
        if ufunc is np.power and result.kind == "f":
            node = _float_power(node, graph.device.on_heap)
        if ufunc is np.power and result.kind == "c":
            node = _complex_power(node, inputs[1])
        return deliver(graph, node, target)

    return call


def _outer(ufunc: np.ufunc) -> Callable[..., Any]:
    def outer(a: Any, b: Any, /, **options: Any) -> Any:
        pair: Any = (
            map(operands.as_operand, (a, b)) if _OUTER_IS_WEAK else operands.as_arrays([a, b])
        )
        left, right = pair
        return ufunc(
            left[(..., *[None] * np.ndim(right))] if np.ndim(left) else left, right, **options
        )

    return outer


for _ufunc in vars(np).values():
    if isinstance(_ufunc, np.ufunc) and _ufunc.nout == 1 and not _ufunc.signature:
        implements((_ufunc, "__call__"))(_elementwise(_ufunc))
    if isinstance(_ufunc, np.ufunc) and _ufunc.nin == 2 and not _ufunc.signature:
        implements((_ufunc, "outer"))(_outer(_ufunc))


@implements((np.divmod, "__call__"))
def divmod_(x: Any, y: Any, /) -> tuple[Any, Any]:
    given = operands.as_operands([x, y])
    operands.require_computed(operands.graph_of(given), operands.result_type(given))
    return np.floor_divide(x, y), np.remainder(x, y)


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    mask, inputs = operands.as_operand(condition), operands.as_operands(choices)
    graph, dtype = operands.graph_of((mask, *inputs)), operands.result_type(inputs)
    operands.require_computed(graph, dtype)
    try:
        values = [node_of(graph, mask, BOOL), *(node_of(graph, x, dtype) for x in inputs)]
    except OverflowError:
        raise NeedsCpu(f"a scalar is out of range for {dtype}") from None
    return Array._of_node(graph, nodes.where(*values), scalar=False)


@implements(np.clip)
def clip(
    a: Any,
    a_min: Any = ABSENT,
    a_max: Any = ABSENT,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Array:
    if (a_min is not ABSENT and min is not None) or (a_max is not ABSENT and max is not None):
        raise ValueError("A bound of clip was given twice.")
    limits = {
        np.maximum: min if a_min is ABSENT else a_min,
        np.minimum: max if a_max is ABSENT else a_max,
    }
    limits = {ufunc: limit for ufunc, limit in limits.items() if limit is not None}
    target = as_out(out)
    inputs = operands.as_operands([*operands.as_arrays([a]), *limits.values()])
    graph, dtype = operands.graph_of((*inputs, target)), operands.result_type(inputs)
    operands.require_computed(graph, dtype)
    if target is not None and not np.can_cast(dtype, target.dtype, "same_kind"):
        raise NeedsCpu(f"out= cannot hold {dtype}")
    if dtype.kind in "fc" and any(map(operands.shape_of, inputs[1:])):
        operands.leave_to_numpy(graph, "the strides decide which of two zeros it picks")
    node = nodes.same(node_of(graph, inputs[0], dtype))
    try:
        for ufunc, limit in zip(limits, inputs[1:], strict=True):
            node = nodes.operate(ufunc, node, node_of(graph, limit, dtype))
    except OverflowError:
        raise NeedsCpu(f"a bound is out of range for {dtype}") from None
    return deliver(graph, node, target)
