"""Decides who computes a call, and has it computed."""

import math
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from bridge.core import profiling
from bridge.core.backends import Reason
from bridge.core.counters import counted
from bridge.core.dtypes import Array
from bridge.core.errors import warn_caller
from bridge.core.waiting import Steps
from bridge.products import outcome
from bridge.products.contraction import Malformed
from bridge.products.plan import Plan, plan_for
from bridge.products.request import Arguments, Foreign, Keywords, Reader, Request, Unusual
from bridge.products.stacks import snapshot
from bridge.routing.choice import REQUESTED, choose, contenders, refuse_if_strict, why_not_wait
from bridge.routing.execution import execute
from bridge.routing.policy import Policy

_SMALL = Reason("small", "The product is under min_flops, so NumPy kept it.")
_EMPTY = Reason("empty", "An axis is empty, so there is nothing to multiply.")
_ELEMENTWISE = Reason("elementwise", "The einsum sums so little that NumPy's own loop is faster.")
_THIN = Reason("thin", "The matrices are so thin that NumPy's own loop is as fast.")
_REGROUPED = Reason(
    "non-finite", "Regrouping this einsum's sums could change where it has NaN and Inf."
)
_LOOP_DTYPES = "ilfdFD"


class Kept(NamedTuple):
    """The verdict that NumPy makes this call itself."""

    # None when there is no product to list: the call is malformed, or is someone else's.
    reason: Reason | None = None
    # matmul's inner loop is still ours from this size up.
    loop_min_flops: float = math.inf
    operands: tuple[Any, ...] = ()

    def record(self, op: str, started: float, result: Any, loop_ran: bool = False) -> None:
        if self.reason is None:
            return
        backend, reason = "numpy", self.reason
        if loop_ran:
            detail = f"{reason.detail} Its inner loop ran on SIMD."
            backend, reason = "simd", Reason("inner-loop", detail)
        shapes = tuple(tuple(getattr(x, "shape", ())) for x in self.operands)
        dtype = getattr(result, "dtype", np.dtype(object))
        if dtype.metadata:  # A profile should not keep the user's objects alive.
            dtype = np.dtype(dtype.str)
        profiling.record(
            profiling.Call(op, backend, *reason, shapes, dtype, perf_counter() - started)
        )


def _min_flops(request: Request, policy: Policy) -> float:
    """The threshold that trampolines.c applies to the same call."""
    a, b = request.given[:2]
    suits_loop = (
        type(a) is type(b) is np.ndarray
        and a.dtype.char == b.dtype.char
        and a.dtype.char in _LOOP_DTYPES
        and (request.op == "matmul" or (request.op == "dot" and max(a.ndim, b.ndim) <= 2))
        and request.out is None
        and not request.options
    )
    return policy.min_loop_flops if suits_loop else policy.min_planned_flops


def _keep_unusual(what: str, read_as_matmul: bool, args: Arguments, policy: Policy) -> Kept:
    reason = Reason("unusual", f"NumPy arranged the call, since {what}.")
    arrays = tuple(x for x in args if hasattr(x, "shape"))
    if policy.backend == "numpy":
        return Kept(REQUESTED, operands=arrays)
    if math.prod(math.prod(x.shape) for x in arrays) * 2 < policy.min_planned_flops:
        return Kept(_SMALL, operands=arrays)
    loop_suits = read_as_matmul and not policy.verify
    if loop_suits and policy.backend in ("auto", "simd") and _promote_to_loop_dtype(arrays[:2]):
        return Kept(reason, policy.min_loop_flops, arrays[:2])
    refuse_if_strict(policy, reason)
    return Kept(reason, policy.min_loop_flops if loop_suits else math.inf, arrays)


def _promote_to_loop_dtype(arrays: tuple[Any, ...]) -> bool:
    dtypes = [getattr(x, "dtype", None) for x in arrays]
    numeric = [x for x in dtypes if isinstance(x, np.dtype) and x.kind in "biufc"]
    return 0 < len(numeric) == len(arrays) and np.result_type(*numeric).char in _LOOP_DTYPES


def _start_backends(
    plan: Plan, operands: tuple[Array, ...], policy: Policy, awaited: bool
) -> Steps[tuple[Array, ...]]:
    """Wait for backends that have yet to start. Returns operands that cannot have changed."""
    unchanged = None
    for step in plan.steps:
        for backend in contenders(step.geometry, policy):
            named = backend.name == policy.backend
            if not backend.waits or not (named or policy.backend == "auto"):
                continue
            if why_not_wait(policy, awaited):
                continue
            if (pending := backend.start_for(step.geometry.flops, named)) is not None:
                unchanged = unchanged or tuple(map(snapshot, operands))
                yield pending
    return unchanged or operands


def _regrouping_may_show(plan: Plan, operands: tuple[Array, ...], result: Array) -> bool:
    """(a + b)·∞ need not be a·∞ + b·∞, whereas a NaN spreads the same way in any grouping."""
    if len(plan.steps) == 1 or plan.dtype.kind not in "fc" or np.isfinite(result).all():
        return False
    return bool(np.isinf(result).any()) or (
        any(np.isinf(x).any() for x in operands) or not any(np.isnan(x).any() for x in operands)
    )


def why_keep(request: Request, plan: Plan, policy: Policy) -> Reason | None:
    if policy.backend == "numpy":
        return REQUESTED
    if not plan.flops:
        return _EMPTY
    if plan.flops < policy.min_planned_flops and plan.flops < _min_flops(request, policy):
        return _SMALL
    if policy.is_choosy and not plan.worthwhile:
        return _ELEMENTWISE if request.op == "einsum" else _THIN
    return None


def route(
    op: str, read: Reader, args: Arguments, kwargs: Keywords, policy: Policy, awaited: bool = False
) -> Steps[Any]:
    """The call's result, or `Kept`."""
    started = perf_counter() if profiling.active else 0.0
    try:
        request = read(args, kwargs)
        # A call that may yet be refused or redone must not have written to `out`.
        regroups = op == "einsum" and len(request.operands) > 2
        plan = plan_for(request, policy.verify or regroups)
    except (Malformed, Foreign):
        return Kept()
    except Unusual as unusual:
        return _keep_unusual(str(unusual), op == "matmul", args, policy)
    if reason := why_keep(request, plan, policy):
        return Kept(reason, operands=request.operands)

    operands = yield from _start_backends(plan, request.operands, policy, awaited)
    choices = [choose(step.geometry, policy, awaited) for step in plan.steps]
    if not any(choice.backends for choice in choices) and operands is request.operands:
        return Kept(choices[-1].reason, operands=operands)
    reference = None
    if policy.verify:
        from bridge.routing.verify import Reference

        reference = Reference(request._replace(operands=operands), plan)
    for warning in plan.outcome.warnings:
        warn_caller(warning)
    out = np.asarray(request.out) if plan.writes_to_out else None
    result, ran = yield from execute(plan, operands, out, choices, policy)
    if _regrouping_may_show(plan, operands, result):
        refuse_if_strict(policy, _REGROUPED)
        return Kept(_REGROUPED, operands=operands)
    if reference is not None:
        reference.check(result, ran.backend)
    if request.out is not None and out is None:
        np.copyto(np.asarray(request.out), counted(result), casting="unsafe")
    if profiling.active:
        shapes = tuple(operand.shape for operand in operands)
        seconds = perf_counter() - started if started else 0.0
        profiling.record(profiling.Call(op, ran.backend, *ran.reason, shapes, plan.dtype, seconds))
    if ran.rounding_flags:
        outcome.report_rounding(op, ran.rounding_flags)
    return outcome.present(request, plan.outcome, result)
