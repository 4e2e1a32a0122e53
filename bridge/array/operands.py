"""Brings the operands of a call to one device and one dtype, by NumPy's rules of promotion."""

import contextlib
import enum
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from bridge.array.dispatch import NeedsCpu
from bridge.array.resident import Resident
from bridge.buffers.viewing import as_array
from bridge.core.arguments import as_dtype
from bridge.core.dtypes import (
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    DType,
    NDArray,
    Shape,
    real_of,
)
from bridge.core.errors import warn_caller
from bridge.graph import building, nodes
from bridge.graph.graph import Graph, NotRecordable, Trial
from bridge.graph.nodes import Value
from bridge.graph.symbols import Symbol, bits_of, pinned, value_of
from bridge.graph.views import View, check_fits
from bridge.products.stacks import densified

# Python's own scalars are weak: they take the dtype of the arrays beside them.
Operand = Resident | NDArray | int | float | complex
WEAK = (int, float, complex)
DEVICE = "gpu"
_NARROWED: dict[Any, DType] = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}


class Keeping(enum.IntEnum):
    """What is kept from making a result float64."""

    NOTHING = 0
    SCALARS = 1
    ARRAYS = 2


keeping_float32 = ContextVar("bridge_keep_float32", default=Keeping.NOTHING)


@contextlib.contextmanager
def keep_float32(*, arrays: bool = False) -> Iterator[None]:
    """Within this block, NumPy scalars do not promote a float32 or float16 GPUArray.

    NumPy 2 makes `x / np.sqrt(64)` float64, in which a GPU is many times slower.

    arrays: whatever would be float64 on the GPU is float32 instead, unless a `dtype` asks for it.
        Likewise complex128 is complex64.
    """
    wanted = Keeping.ARRAYS if arrays else Keeping.SCALARS
    token = keeping_float32.set(max(wanted, keeping_float32.get()))
    try:
        yield
    finally:
        keeping_float32.reset(token)


@contextlib.contextmanager
def as_named() -> Iterator[None]:
    """For work in a dtype that was asked for by name, or that must leave values as they are."""
    token = keeping_float32.set(Keeping.NOTHING)
    try:
        yield
    finally:
        keeping_float32.reset(token)


def narrowed(dtype: DType) -> DType:
    """For a dtype that nobody has asked for by name."""
    return _NARROWED.get(dtype, dtype) if keeping_float32.get() == Keeping.ARRAYS else dtype


def dtype_of(operand: Any) -> Any:
    """A dtype, or the type of a weak scalar."""
    if isinstance(operand, Resident):
        return operand._dtype
    return operand.__class__ if operand.__class__ in WEAK else operand.dtype


def shape_of(operand: Any) -> Shape:
    return operand._shape if isinstance(operand, Resident) else getattr(operand, "shape", ())


def _is_narrow_float(value: Any) -> bool:
    return isinstance(value, Resident) and value._dtype.char in "efF"


def _is_wide_scalar(value: Any) -> bool:
    if not (isinstance(value, Resident | np.generic) or type(value) is np.ndarray):
        return False
    return (value.dtype in _NARROWED or value.dtype.kind in "iu") and not value.shape  # type: ignore[union-attr]


def weakened(values: Sequence[Any]) -> Sequence[Any]:
    """Under `keep_float32`, with Python's scalars in the place of those that would promote."""
    if not keeping_float32.get() or not any(map(_is_narrow_float, values)):
        return values
    narrow = np.result_type(*(x._dtype for x in values if _is_narrow_float(x)))

    def weak(value: Any) -> Any:
        kind = np.result_type(narrow, 1j) if value.dtype.kind == "c" else narrow
        return value.astype(kind) if isinstance(value, Resident) else value.item()  # type: ignore[attr-defined]

    return [weak(value) if _is_wide_scalar(value) else value for value in values]


def storable(dtype: Any) -> DType:
    kind = as_dtype(dtype)
    if kind.kind not in "biufc":
        raise TypeError(f"A GPUArray holds numbers and bools, not the dtype {kind}.")
    return kind.newbyteorder("=")


def leave_to_numpy(graph: Graph, why: str) -> None:
    """On the heap, where that costs no copy."""
    if graph.device.on_heap:
        raise NeedsCpu(why)


def warn(graph: Graph, warning: Warning) -> None:
    require_own_call(graph)
    warn_caller(warning)


def require_own_call(graph: Graph) -> None:
    """For what a recording would not repeat."""
    if isinstance(graph, Trial):
        raise NotRecordable


def check_device(device: Any, graph: Graph | None = None) -> None:
    if device is not None and graph:
        leave_to_numpy(graph, "it names a device")
    if device not in (None, DEVICE):
        raise ValueError(f'A GPUArray is on the device "gpu", not {device!r}. See to_device().')


def as_operand(value: Any) -> Operand:
    if isinstance(value, Resident | Symbol) or value.__class__ in WEAK:
        return value  # type: ignore[return-value]
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
        raise NeedsCpu(f"an operand is a {type(value).__name__}")
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise NeedsCpu(f"an operand has the dtype {array.dtype}")
    return array


def as_arrays(values: Iterable[Any]) -> list[Resident | NDArray]:
    """Operands of a function that gives Python's scalars their default dtype."""
    operands = map(as_operand, values)
    return [x if isinstance(x, Resident) else np.asarray(x) for x in operands]


def as_operands(values: Sequence[Any]) -> list[Operand]:
    return [as_operand(value) for value in weakened(values)]


def result_type(operands: Iterable[Operand]) -> DType:
    kinds: list[Any] = [value_of(x) if x.__class__ in WEAK else dtype_of(x) for x in operands]
    return narrowed(np.result_type(*kinds))


def graph_of(values: Iterable[Any]) -> Graph:
    graphs = {value._graph for value in values if isinstance(value, Resident)}
    if len(graphs) == 1:
        return graphs.pop()
    if not graphs:
        raise NeedsCpu("none of its operands is on the GPU")
    for value in values:
        if isinstance(value, Resident):
            value._view()
    raise ValueError("These GPUArrays are on different devices. Move one with bridge.to_gpu(x).")


def require_computed(graph: Graph, dtype: DType) -> None:
    if dtype not in graph.device.dtypes:
        raise NeedsCpu(f"the GPU stores {dtype} but does not compute in it")


def send(graph: Graph, exporter: Any, dtype: DType) -> View:
    """Upload an array at the strides that cost least; a broadcast axis travels once."""
    array = as_array(exporter)
    check_fits(
        graph.device.max_bytes,
        dtype,
        tuple(n for n, step in zip(array.shape, array.strides, strict=True) if step),
    )
    if not array.size:
        return graph.allocate(dtype, array.shape)
    distinct = array[(*(slice(None if step else 1) for step in array.strides), ...)]
    return graph.upload(densified(distinct, dtype)).broadcast_to(array.shape)


def converted(graph: Graph, value: Value, dtype: DType) -> Value:
    if value.dtype != dtype and not graph.device.dtypes >= {value.dtype, dtype}:
        raise NeedsCpu(f"the GPU does not convert {value.dtype} to {dtype}")
    if value.dtype.kind == "c" and dtype.kind not in "bc":
        message = "Casting complex values to real discards the imaginary part"
        warn(graph, np.exceptions.ComplexWarning(message))
    return nodes.cast(value, dtype)


def node_of(graph: Graph, operand: Operand, dtype: DType) -> Value:
    """The operand as it is now, converted to `dtype`."""
    if isinstance(operand, Resident):
        return converted(graph, operand._view(), dtype)
    if (bits := bits_of(operand, dtype)) is not None:
        return nodes.constant(dtype, bits)
    part = real_of(dtype)
    if dtype.kind == "c" and (bits := bits_of(operand, part)) is not None:
        parts = nodes.constant(part, bits), nodes.constant(part, 0)
        return nodes.operate(nodes.Op.COMPLEX, *parts, dtype=dtype)
    operand = as_operand(pinned(operand))
    if isinstance(operand, np.ndarray) and operand.ndim:
        return send(graph, operand, dtype)
    value = operand.astype(dtype) if isinstance(operand, np.ndarray) else np.array(operand, dtype)
    return nodes.scalar(value) if dtype in graph.device.dtypes else graph.upload(value)


def view_of(graph: Graph, operand: Operand, dtype: DType) -> View:
    if isinstance(operand, Resident) and operand._dtype == dtype:
        return operand._view()
    return building.materialise(graph, node_of(graph, operand, dtype))


def store(node: Value, out: Resident) -> None:
    """Write a result into `out=`, whose shape it must broadcast to."""
    if nodes.common_shape([node.shape, out._shape]) != out._shape:
        raise ValueError(
            f"non-broadcastable output operand with shape {out._shape} doesn't match the "
            f"broadcast shape {node.shape}"
        )
    value = converted(out._graph, node, out._dtype)
    building.assign(out._target(), value)


def stand_in(operand: Any) -> NDArray:
    """An ndarray of the operand's shape and dtype, with no memory, to ask NumPy about."""
    if not isinstance(operand, Resident):
        return np.asarray(operand)
    return np.ndarray(
        operand._shape, operand._dtype, bytes(operand._dtype.itemsize), 0, [0] * len(operand._shape)
    )
