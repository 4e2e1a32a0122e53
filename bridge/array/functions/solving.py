"""The functions of `np.linalg` that rest on LU or Cholesky."""

import math
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import counting, provided
from bridge.core.dtypes import FLOAT64, INT32, DType, Shape, real_of
from bridge.core.pausing import can_block
from bridge.graph import building, nodes
from bridge.graph.graph import Graph
from bridge.graph.operations import Kind, Operation

_SlogdetResult = type(np.linalg.slogdet(np.empty((0, 0))))


def _planned(*given: Any) -> tuple[Graph, DType, DType]:
    """The dtype to work in, and that of the result. NumPy too works out float32 in float64."""
    operands.leave_to_numpy(graph := operands.graph_of(given), "it has the linalg of `install()`")
    # NumPy is asked, so that it also raises for a bad dtype, or a matrix that is not square.
    shape = given[0].shape
    if len(shape) < 2 or shape[-1] != shape[-2]:
        np.linalg.inv(operands.stand_in(given[0]))
    result = np.linalg.solve(*(np.empty((0, 0), x.dtype) for x in (given[0], given[-1]))).dtype
    result = operands.narrowed(result)
    is_narrow = operands.narrowed(FLOAT64) != FLOAT64
    return graph, result if is_narrow else np.result_type(result, FLOAT64), result


def _factored(
    graph: Graph, kind: Kind, dtype: DType, batch: Shape, *blocks: Any
) -> tuple[Any, Any]:
    """The blocks side by side, after the routine; and its pivots."""
    order, count, start = blocks[0].shape[-1], math.prod(batch), 0
    columns = sum(block.shape[-1] for block in blocks)
    # A thread takes a row, so columns lie together.
    stack = graph.allocate(dtype, (*batch, columns, order)).transposed()
    for block in blocks:
        place = stack.along(len(batch) + 1, start, start := start + block.shape[-1])
        building.assign(place, operands.node_of(graph, block, dtype))
    pivots = graph.allocate(INT32, (count, order))
    if stack.size:
        flat = building.reshape(stack, (count, order, columns))
        graph.add(Operation(kind, flat.shape, (flat,), (flat, pivots)))
    return Array._of_view(stack), Array._of_view(building.reshape(pivots, (*batch, order)))


def _unless(is_wrong: Any, message: str, result: Any, dtype: DType) -> Array:
    """Programs catch this error, so it is raised at once wherever Python can wait for it."""
    operands.require_own_call(result._graph)
    returned: Array = result.astype(dtype, "C")
    if not can_block():
        return provided(~is_wrong, message, returned, "linalg")  # type: ignore[no-any-return]
    if is_wrong.any():
        raise np.linalg.LinAlgError(message)
    return returned


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = operands.as_arrays([a, b])
    graph, dtype, result = _planned(a, b)
    right, order = b[:, None] if b.ndim == 1 else b, a.shape[-1]
    if right.ndim < 2 or right.shape[-2] != order:
        raise ValueError(f"solve: a has the shape {a.shape}, which does not fit b's {b.shape}.")
    batch = nodes.common_shape([a.shape[:-2], right.shape[:-2]])
    stack, _ = _factored(graph, Kind.LU, dtype, batch, a, right)
    solution = stack[..., order] if b.ndim == 1 else stack[..., order:]
    return _unless(np.diagonal(stack, 0, -2, -1) == 0, "Singular matrix", solution, result)


@implements(np.linalg.inv)
def inv(a: Array) -> Any:
    graph, _, result = _planned(a)
    places = counting(graph, a.shape[-1])
    return solve(a, (places[:, None] == places).astype(result))


def _signed_logarithms(a: Array) -> tuple[Any, Any, DType]:
    graph, dtype, result = _planned(a)
    stack, pivots = _factored(graph, Kind.LU, dtype, a.shape[:-2], a)
    diagonal = np.diagonal(stack, 0, -2, -1)
    signs = np.sign(np.where(pivots == counting(graph, a.shape[-1]), diagonal, -diagonal))
    if dtype.kind != "c":
        signs = np.where(np.isnan(signs), 1, signs)
    is_singular = (diagonal == 0).any(-1)
    logarithm = np.where(is_singular, -np.inf, np.log(abs(diagonal)).sum(-1))
    return np.where(is_singular, 0, signs.prod(-1))[()], logarithm[()], result


@implements(np.linalg.slogdet)
def slogdet(a: Array) -> Any:
    sign, logarithm, result = _signed_logarithms(a)
    return _SlogdetResult(sign.astype(result), logarithm.astype(real_of(result)))


@implements(np.linalg.det)
def det(a: Array) -> Any:
    sign, logarithm, result = _signed_logarithms(a)
    return (sign * np.exp(logarithm)).astype(result)


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    if not isinstance(a, Array):
        raise NeedsCpu("its operand is not on the GPU")
    graph, dtype, result = _planned(a)
    rows = (cols := counting(graph, a.shape[-1]))[:, None]
    # Only one triangle is read.
    given, mirrored = (a, a.mT.conj()) if upper else (a.mT.conj(), a)
    whole = np.where(rows == cols, a.real, np.where(rows < cols, given, mirrored))
    stack, _ = _factored(graph, Kind.CHOLESKY, dtype, a.shape[:-2], whole)
    roots = np.sqrt(np.diagonal(stack, 0, -2, -1).real)[..., None]
    factor = np.where(rows == cols, roots, np.where(rows < cols, stack / roots, 0))
    factor = factor if upper else factor.mT.conj()
    return _unless(~(roots > 0), "Matrix is not positive definite", factor, result)
