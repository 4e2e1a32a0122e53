"""Products and einsum of Arrays, through the same lowering as those of ndarrays."""

import functools
import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.shapes import following, outline
from bridge.array.functions.ufuncs import as_out, deliver, loop_for
from bridge.core import native
from bridge.core.dtypes import FLOAT64, DType, Shape, accumulator_of, real_of
from bridge.graph import building, nodes
from bridge.graph.graph import Graph
from bridge.graph.nodes import Op
from bridge.graph.operations import Kind, Listing, Operation
from bridge.graph.symbols import pinned
from bridge.graph.views import View
from bridge.products import ordering, request, subscripts
from bridge.products.contraction import Contraction, Malformed
from bridge.products.normal_form import A, B, C, Geometry, Group
from bridge.products.plan import ONE, Planner, Step, Term, contraction_of, dense_strides, labelled


class _Layout(NamedTuple):
    shape: Shape
    strides: Shape


@functools.lru_cache(maxsize=1024)
def _contraction(op: str, spec: Hashable, shapes: tuple[Shape, ...]) -> Contraction:
    return contraction_of(op, spec, shapes)


@functools.lru_cache(maxsize=1024)
def _steps(op: str, spec: Hashable, dtype: DType, layouts: tuple[_Layout, ...]) -> list[Step]:
    contraction = _contraction(op, spec, tuple(layout.shape for layout in layouts))
    values = [
        Term(number, dtype, labelled(labels, shape, tuple(dtype.itemsize * s for s in strides)))
        for number, (labels, (shape, strides)) in enumerate(
            zip(contraction.inputs, layouts, strict=True)
        )
    ]
    planner = Planner(contraction, values)
    path: ordering.Path = ordering.own_path(contraction) if len(values) > 1 else [(0,)]
    planner.follow(path, dtype, dense_strides(contraction.shape, dtype.itemsize), promote=False)
    return planner.steps


def _spread(view: View, operand: int, geometry: Geometry, *groups: Group) -> View:
    axes = [axis for group in groups for axis in group]
    strides = tuple(axis.strides[operand] // geometry.dtype.itemsize for axis in axes)
    return view.arranged(tuple(axis.size for axis in axes), strides)


def _multiply_stacks(a: View, b: View, out: View) -> None:
    graph = out.storage.graph
    if out.dtype.kind != "c":
        graph.add(Operation(Kind.PRODUCT, out.shape, (a, b), (out,)))
        return
    parts = [graph.allocate(out.part(0).dtype, out.shape) for _ in range(4)]
    for number, target in enumerate(parts):
        _multiply_stacks(a.part(number // 2), b.part(number % 2), target)
    real, imaginary = nodes.operate(np.subtract, *parts[::3]), nodes.operate(np.add, *parts[1:3])
    building.assign(out, nodes.operate(Op.COMPLEX, real, imaginary, dtype=out.dtype))


def _multiply_matrices(geometry: Geometry, a: View, b: View, out: View) -> None:
    batch, rows, cols, depth = geometry.batch, geometry.rows, geometry.cols, geometry.depth
    sizes, m, n, k = tuple(axis.size for axis in batch), geometry.m, geometry.n, geometry.k
    if real_of(out.dtype) == FLOAT64 or len(sizes) > out.storage.graph.device.max_batch_axes:
        sizes = (geometry.count,)
    left = building.reshape(_spread(a, A, geometry, batch, rows, depth), (*sizes, m, k))
    right = building.reshape(_spread(b, B, geometry, batch, depth, cols), (*sizes, k, n))
    target = _spread(out, C, geometry, batch, rows, cols)
    if (stack := target.reshaped((*sizes, m, n))) is not None:
        _multiply_stacks(left, right, stack)
        return
    stack = out.storage.graph.allocate(out.dtype, (*sizes, m, n))
    _multiply_stacks(left, right, stack)
    building.assign(target, building.reshape(stack, target.shape))


def _needs_gemm(graph: Graph, step: Step) -> bool:
    """The other steps are reductions, which read any dtype as it lies and fuse with more."""
    geometry = step.geometry
    sizes = geometry.count, geometry.m, geometry.k, geometry.n
    # Sliding windows become a matrix by a copy, which may be more than a buffer holds.
    fits = geometry.dtype.itemsize * max(geometry.elements) <= graph.device.max_bytes
    return step.b != ONE and fits and graph.device.has_product(real_of(geometry.dtype), *sizes)


def _sum_terms(graph: Graph, step: Step, a: View, b: View | None) -> View:
    geometry = step.geometry
    kept = sorted((*geometry.batch, *geometry.rows, *geometry.cols), key=lambda x: -x.strides[C])
    groups = tuple(kept), geometry.depth
    terms = nodes.cast(_spread(a, A, geometry, *groups), geometry.dtype)
    if b is not None:
        factors = nodes.cast(_spread(b, B, geometry, *groups), geometry.dtype)
        terms = nodes.operate(np.multiply, terms, factors)
    summed = tuple(range(len(kept), len(terms.shape)))
    return building.materialise(graph, building.reduce(graph, np.add, terms, summed, step.shape))


def _run(graph: Graph, step: Step, a: View, b: View | None) -> View:
    if b is None or not _needs_gemm(graph, step):
        return _sum_terms(graph, step, a, b)
    out = graph.allocate(step.geometry.dtype, step.shape)
    _multiply_matrices(step.geometry, a, b, out)
    return out


def _operand(graph: Graph, x: Any, dtype: DType) -> View:
    """As it lies, unless `dtype=` must round it first."""
    if not np.can_cast(x.dtype, dtype):
        return operands.view_of(graph, x, dtype)
    return x._view() if isinstance(x, Array) else operands.view_of(graph, x, accumulator_of(dtype))


def _contract(
    op: str, spec: Hashable, inputs: Sequence[Any], dtype: DType, graph: Graph
) -> nodes.Value:
    contraction = _contraction(op, spec, tuple(x.shape for x in inputs))
    if not math.prod(contraction.sizes.values()):
        return nodes.spread(operands.node_of(graph, np.zeros(()), dtype), contraction.shape)
    views = [_operand(graph, x, dtype) for x in inputs]

    def planned() -> list[Step]:
        layouts = tuple(_Layout(x.shape, x.strides) for x in views)
        return _steps(op, spec, accumulator_of(dtype), layouts)

    if any(_needs_gemm(graph, step) for step in planned()):
        casts = [nodes.cast(x, accumulator_of(dtype)) for x in views]
        views = [building.materialise(graph, node) for node in casts]
    steps, values, views = planned(), dict(enumerate(views)), []
    for number, step in enumerate(steps, len(inputs)):
        a, b = values.pop(step.a), None if step.b == ONE else values.pop(step.b)
        values[number] = _run(graph, step, a, b)
    return nodes.cast(values[number], dtype)


def _product(op: str, spec: Any, inputs: Sequence[Any], dtype: DType, out: Array | None) -> Array:
    started, shapes = perf_counter(), tuple(tuple(map(pinned, x.shape)) for x in inputs)
    try:
        shape = _contraction(op, spec, shapes).shape
        if out is not None and out.shape != shape:
            raise NeedsCpu("out= does not have the product's shape")
        graph = operands.graph_of([*inputs, out])
        operands.leave_to_numpy(graph, "it has the products of `install()`")
        operands.require_computed(graph, dtype)
        node = _contract(op, spec, inputs, dtype, graph)
        result = deliver(graph, node, out, scalar=op != "tensordot")
    except Malformed:
        stand_ins = list(map(operands.stand_in, inputs))
        arguments = (
            [spec, *stand_ins] if op == "einsum" else stand_ins + [spec] * (spec is not None)
        )
        native.stock(getattr(np, op), *arguments)
        raise NeedsCpu("its arguments are unusual") from None
    except request.Unusual as unusual:
        raise NeedsCpu(str(unusual)) from None
    graph.list_product(Listing(op, shapes, dtype), perf_counter() - started)
    return result


@implements((np.matmul, "__call__"))
def matmul(
    a: Any, b: Any, /, out: Any = None, dtype: Any = None, casting: Any = "same_kind"
) -> Array:
    inputs, target = operands.as_arrays([a, b]), as_out(out)
    kind = loop_for(np.matmul, inputs, target, dtype, casting)[-1]
    return _product("matmul", None, inputs, kind, target)


def _plain_product(op: str, spec: Any, a: Any, b: Any, out: Any = None) -> Array:
    inputs, target = operands.as_arrays([a, b]), as_out(out)
    dtype = operands.result_type(inputs)
    if target is not None and target.dtype != dtype:
        raise NeedsCpu("out= has another dtype than the product")
    return _product(op, spec, inputs, dtype, target)


@implements(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Array:
    return _plain_product("dot", None, a, b, out)


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Array:
    return _plain_product("inner", None, a, b)


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    try:
        pairs = request.read_axes(axes)
    except Malformed:
        raise NeedsCpu("axes= is unusual") from None
    return _plain_product("tensordot", pairs, a, b)


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Array:
    parts: list[Any] = operands.as_arrays(arrays)
    if not 2 <= len(parts) < len(subscripts.LETTERS) or any(x.ndim != 2 for x in parts):
        raise NeedsCpu("its operands are not all matrices")
    if any(left.shape[1] != right.shape[0] for left, right in pairwise(parts)):
        raise ValueError(f"shapes {[part.shape for part in parts]} not aligned")
    chain = (y for i, x in enumerate(parts) for y in (x, [i, i + 1]))
    return einsum(*chain, [0, len(parts)])


@implements(np.einsum)
def einsum(
    *args: Any, out: Any = None, dtype: Any = None, casting: Any = "safe", optimize: Any = False
) -> Array:
    """The order of contraction is always our own, so `optimize` changes nothing."""
    try:
        spec, given = subscripts.split_arguments(args)
    except (Malformed, request.Unusual):
        raise NeedsCpu("its arguments are unusual") from None
    inputs, target = operands.as_arrays(given), as_out(out)
    if len(inputs) == 1 and target is None and isinstance(only := inputs[0], Array):
        # NumPy is asked whether it would give a view, on one element.
        corner = np.zeros([min(size, 1) for size in only.shape], np.uint8)
        if np.shares_memory(np.einsum(spec, corner), corner) and dtype is None:
            return following(only, np.einsum(spec, outline(only)))
    present = [x for x in (*inputs, target) if x is not None]
    kind = operands.result_type(present) if dtype is None else np.dtype(dtype)
    own = [operands.dtype_of(x) for x in inputs]
    castable = dtype is None and casting == "safe"
    castable = castable or all(np.can_cast(x, kind, casting) for x in own)
    if not castable or (target is not None and not np.can_cast(kind, target.dtype, casting)):
        raise TypeError(f"einsum cannot compute in {kind} under the casting rule {casting!r}.")
    result = _product("einsum", spec, inputs, kind, target)
    if optimize is not False and result._is_scalar:
        # Whether that is a scalar depends on NumPy's release and on its last step.
        corners = [np.zeros([min(size, 2) for size in operands.shape_of(x)]) for x in inputs]
        sample = native.stock(np.einsum, spec, *corners, optimize=bool(optimize))
        return Array._of_view(result._view(), scalar=isinstance(sample, np.generic))
    return result
