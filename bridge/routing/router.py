"""Takes one call through the rules, and has it computed."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from bridge.core import profiling
from bridge.core.counters import counted
from bridge.core.dtypes import Array
from bridge.core.errors import warn_caller
from bridge.core.profiling import Note
from bridge.core.waiting import Steps
from bridge.products import outcome
from bridge.products.contraction import Malformed
from bridge.products.plan import Plan, plan_for
from bridge.products.request import READERS, Arguments, Foreign, Keywords, Request, Unusual
from bridge.products.stacks import snapshot
from bridge.routing import rules
from bridge.routing.execution import execute
from bridge.routing.policy import Policy
from bridge.routing.rules import Kept


class Planned(NamedTuple):
    request: Request
    plan: Plan


def decide(
    op: str, args: Arguments, kwargs: Keywords, policy: Policy, has_loops: bool
) -> Planned | Kept:
    """All that follows from the policy and the call's shapes, strides and dtypes."""
    try:
        request = READERS[op](args, kwargs)
        # A call that may yet be refused or redone must not have written to `out`.
        regroups = op == "einsum" and len(request.operands) > 2
        plan = plan_for(request, policy.verify or regroups)
    except (Malformed, Foreign):
        return Kept()
    except Unusual as unusual:
        return rules.keep_unusual(str(unusual), op, args, policy, has_loops)
    return rules.keep_planned(request, plan, policy) or Planned(request, plan)


def _start_backends(
    plan: Plan, operands: tuple[Array, ...], policy: Policy, awaited: bool
) -> Steps[tuple[Array, ...]]:
    """Wait for backends that have yet to start. Returns operands that cannot have changed."""
    unchanged = None
    for step in plan.steps:
        for backend in rules.contenders(step.geometry, policy):
            named = backend.name == policy.backend
            if not backend.waits or not (named or policy.backend == "auto"):
                continue
            if rules.why_not_wait(policy, awaited):
                continue
            if (starting := backend.start_for(step.geometry, named)) is not None:
                unchanged = unchanged or tuple(map(snapshot, operands))
                yield from starting
    return unchanged or operands


def _regrouping_may_show(plan: Plan, operands: tuple[Array, ...], result: Array) -> bool:
    """(a + b)·∞ need not be a·∞ + b·∞, whereas a NaN spreads the same way in any grouping."""
    if len(plan.steps) == 1 or plan.dtype.kind not in "fc" or np.isfinite(result).all():
        return False
    return bool(np.isinf(result).any()) or (
        any(np.isinf(x).any() for x in operands) or not any(np.isnan(x).any() for x in operands)
    )


def carry_out(planned: Planned, policy: Policy, awaited: bool = False) -> Steps[Any]:
    """The call's result, or `Kept` if no backend is there for it."""
    (request, plan), started = planned, perf_counter()
    operands = yield from _start_backends(plan, request.operands, policy, awaited)
    choices = [rules.choose(step.geometry, policy, awaited) for step in plan.steps]
    if not any(choice.backends for choice in choices) and operands is request.operands:
        return rules.kept_for(choices[-1].reason)
    reference = None
    if policy.verify:
        from bridge.routing.verify import Reference

        reference = Reference(request._replace(operands=operands), plan)
    for warning in plan.outcome.warnings:
        warn_caller(warning)
    out = np.asarray(request.out) if plan.writes_to_out else None
    result, ran = yield from execute(plan, operands, out, choices, policy)
    if _regrouping_may_show(plan, operands, result):
        policy.refuse_if_strict(rules.REGROUPED)
        return rules.kept_for(rules.REGROUPED)
    if reference is not None:
        reference.check(result, ran.backend)
    if request.out is not None and out is None:
        np.copyto(np.asarray(request.out), counted(result), casting="unsafe")
    if profiling.active:
        note, shapes = Note(ran.backend, *ran.reason), tuple(x.shape for x in operands)
        profiling.record(request.op, note, shapes, plan.dtype, perf_counter() - started)
    if ran.rounding_flags:
        outcome.report_rounding(request.op, ran.rounding_flags)
    return outcome.present(request, plan.outcome, result)


def recorder(op: str, note: Note, result: Any, seconds: float) -> Callable[..., None]:
    """Given the arguments of a call that NumPy made, it lists that, if it was a product."""

    def record(*args: Any, **kwargs: Any) -> None:
        listed = note
        try:
            shapes = tuple(x.shape for x in READERS[op](args, kwargs).operands)
        except (Malformed, Foreign):
            return
        except Unusual as unusual:
            listed = rules.explained(note, str(unusual))
            operands = args if op == "einsum" else args[:2]
            shapes = tuple(tuple(x.shape) for x in operands if hasattr(x, "shape"))
        dtype = getattr(result, "dtype", np.dtype(object))
        if getattr(dtype, "metadata", None):  # A profile should not keep the user's objects alive.
            dtype = np.dtype(dtype.str)
        profiling.record(op, listed, shapes, dtype, seconds)

    return record
