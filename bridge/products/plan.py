"""Lowers a request to a cached sequence of products in the normal form."""

import math
import sys
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from bridge.core.dtypes import DType, NDArray, Shape, accumulator_of
from bridge.products import contraction as contractions
from bridge.products import ordering, subscripts
from bridge.products.contraction import Contraction, Labels, Malformed
from bridge.products.normal_form import Geometry
from bridge.products.outcome import Outcome, find_outcome
from bridge.products.request import Request, Unusual

# As a step's second operand: the scalar 1, which makes a product of a plain sum.
ONE = -1


class Step(NamedTuple):
    """One product. Values are numbered: the operands first, then each step's result."""

    a: int
    b: int
    geometry: Geometry
    shape: Shape
    strides: tuple[int, ...]


class Term(NamedTuple):
    number: int
    dtype: DType
    strides: dict[int, int]


def dense_strides(shape: Shape, itemsize: int, order: Sequence[int] | None = None) -> Shape:
    strides = [0] * len(shape)
    for axis in reversed(order or range(len(shape))):
        strides[axis] = itemsize
        itemsize *= shape[axis]
    return tuple(strides)


def labelled(labels: Labels, shape: Shape, strides: Shape) -> dict[int, int]:
    """Strides by label. A repeated label walks the diagonal, and an axis of size 1 is dropped."""
    result: dict[int, int] = {}
    for label, size, stride in zip(labels, shape, strides, strict=True):
        if size != 1:
            result[label] = result.get(label, 0) + stride
    return result


class Planner:
    """Turns a contraction path into steps. It knows layouts only, so it serves any array type."""

    def __init__(self, contraction: Contraction, values: list[Term]) -> None:
        self._contraction = contraction
        self._live = values
        self._next_number = len(values)
        self.steps: list[Step] = []

    def _emit(self, a: Term, b: Term, labels: Labels, dtype: DType, strides: Shape | None) -> Term:
        sizes = self._contraction.sizes
        shape = tuple(sizes[label] for label in labels)
        strides = dense_strides(shape, dtype.itemsize) if strides is None else strides
        result = Term(self._next_number, dtype, labelled(labels, shape, strides))
        self._next_number += 1
        geometry = Geometry(
            (a.dtype, b.dtype, dtype), (a.strides, b.strides, result.strides), sizes
        )
        self.steps.append(Step(a.number, b.number, geometry, shape, strides))
        return result

    def _summed_alone(self, value: Term, needed: set[int], dtype: DType) -> Term:
        if value.strides.keys() <= needed:
            return value
        kept = tuple(label for label in value.strides if label in needed)
        return self._emit(value, Term(ONE, dtype, {}), kept, dtype, None)

    def _pair(
        self, a: Term, b: Term, others: list[Term], dtype: DType, final: Shape | None
    ) -> Term:
        output = self._contraction.output
        needed = set(output).union(*(other.strides for other in others))
        a = self._summed_alone(a, needed | b.strides.keys(), accumulator_of(dtype))
        b = self._summed_alone(b, needed | a.strides.keys(), accumulator_of(dtype))
        if final is not None:
            return self._emit(a, b, output, dtype, final)
        kept = [label for label in a.strides | b.strides if label in needed]
        kept.sort(key=lambda label: label not in a.strides or label not in b.strides)
        return self._emit(a, b, tuple(kept), dtype, None)

    def take(self, positions: tuple[int, ...], dtype: DType, final: Shape | None) -> None:
        """Contract the values at `positions`. `final` holds the result's strides at the end."""
        first, *rest = (self._live[position] for position in positions)
        self._live = [value for i, value in enumerate(self._live) if i not in positions]
        rest = rest or [Term(ONE, dtype, {})]
        while rest:
            second = rest.pop(0)
            step_dtype = accumulator_of(dtype) if rest else dtype
            first = self._pair(
                first, second, rest + self._live, step_dtype, None if rest else final
            )
        self._live.append(first)

    def follow(self, path: ordering.Path, dtype: DType, strides: Shape, promote: bool) -> None:
        """With `promote` each step has its own operands' dtype, as under NumPy's `optimize`."""
        for positions in path[:-1]:
            own = np.result_type(*(self._live[position].dtype for position in positions))
            self.take(positions, own if promote else accumulator_of(dtype), None)
        self.take(path[-1], dtype, strides)


def contraction_of(op: str, spec: Hashable, shapes: Sequence[Shape]) -> Contraction:
    if op == "einsum":
        return subscripts.of_einsum(str(spec), shapes)
    if isinstance(spec, tuple):
        return contractions.of_tensordot(shapes[0], shapes[1], *spec)
    read = {"dot": contractions.of_dot, "inner": contractions.of_inner}
    return read.get(op, contractions.of_matmul)(*shapes)


def _overlaps_itself(array: NDArray) -> bool:
    """Whether two indices may name the same memory."""
    reach = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += stride * (size - 1)
    return False


def _is_too_big(shape: Shape, dtype: DType) -> bool:
    return math.prod(shape) * dtype.itemsize > sys.maxsize


def _widens_a_lone_sum(step: Step) -> bool:
    summed, _, result = step.geometry.dtypes
    return step.b == ONE and summed.kind in "biu" and summed != result


class Plan:
    """How to compute every request that has these shapes, strides, dtypes and options."""

    def __init__(self, request: Request, out_is_free: bool) -> None:
        shapes = [operand.shape for operand in request.operands]
        options, out = dict(request.options), request.out
        self.contraction = contraction = contraction_of(request.op, request.spec, shapes)
        optimize = options.get("optimize", False)
        path = None if optimize is False else ordering.numpy_path(request.spec, shapes, optimize)
        self.outcome: Outcome = find_outcome(request, contraction, path and ("einsum_path", *path))
        self.dtype = dtype = self.outcome.dtype
        self.flops = 2.0 * math.prod(contraction.sizes.values())
        self.writes_to_out = (
            out is not None and out_is_free and out.dtype == dtype and not _overlaps_itself(out)
        )
        # Kernels convert while they read, but only to a dtype that holds every value.
        self.casts = {
            number: dtype if not np.can_cast(x.dtype, dtype) else x.dtype.newbyteorder("=")
            for number, x in enumerate(request.operands)
            if not (x.dtype.isnative and np.can_cast(x.dtype, dtype))
        }
        if out is None and _is_too_big(contraction.shape, dtype):
            raise Malformed
        if any(_is_too_big(shapes[number], kind) for number, kind in self.casts.items()):
            raise Unusual("a converted operand would be too big for an array")
        self.steps: list[Step] = []
        if self.flops:
            promote = path is not None and not options.get("dtype")
            self.steps = self._lower(request, path or ordering.own_path(contraction), promote)

    def _lower(self, request: Request, path: ordering.Path, promote: bool) -> list[Step]:
        values = []
        for number, x in enumerate(request.operands):
            dtype = self.casts.get(number, x.dtype)
            strides = dense_strides(x.shape, dtype.itemsize) if number in self.casts else x.strides
            labels = self.contraction.inputs[number]
            values.append(Term(number, dtype, labelled(labels, x.shape, strides)))
        strides = dense_strides(
            self.contraction.shape, self.dtype.itemsize, self.outcome.axis_order
        )
        planner = Planner(self.contraction, values)
        planner.follow(
            path, self.dtype, request.out.strides if self.writes_to_out else strides, promote
        )
        limit = ordering.element_limit(self.contraction)
        for step in planner.steps:
            if math.prod(step.shape) > limit or _is_too_big(step.shape, step.geometry.dtype):
                raise Unusual("contracting pair by pair would need too much memory")
        if promote and any(map(_widens_a_lone_sum, planner.steps)):
            raise Unusual("whether optimize= lets a sum of one operand wrap depends on the release")
        return planner.steps


_MAX_PLANS = 1024
_plans: dict[Hashable, Plan] = {}


def plan_for(request: Request, keep_out_intact: bool) -> Plan:
    out, operands = request.out, request.operands
    layouts = [(x.shape, x.strides, x.dtype, x.dtype.num, not x.dtype.metadata) for x in operands]
    out_is_free = False
    out_key = None
    if out is not None:
        plain = np.asarray(out)
        out_is_free = not (keep_out_intact or any(np.may_share_memory(plain, x) for x in operands))
        out_key = (out.shape, out.strides, out.dtype, out.flags.aligned, out_is_free)
    key = (request.op, request.spec, request.options, out_key, *layouts)
    plan = _plans.get(key)
    if plan is None:
        if len(_plans) >= _MAX_PLANS:
            del _plans[next(iter(_plans))]
        plan = _plans[key] = Plan(request, out_is_free)
    return plan
