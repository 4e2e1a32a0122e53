"""Takes one call through the rules, and has it computed."""

import functools
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import native, profiling
from bridge.core.counters import counted
from bridge.core.dtypes import NDArray
from bridge.core.errors import warn_caller
from bridge.core.profiling import Note
from bridge.core.waiting import Steps, block_on
from bridge.products import outcome
from bridge.products.contraction import Malformed
from bridge.products.normal_form import Geometry
from bridge.products.plan import Plan, plan_for
from bridge.products.request import READERS, Arguments, Foreign, Keywords, Unusual
from bridge.products.stacks import snapshot
from bridge.routing import memo, rules
from bridge.routing.estimates import Estimates
from bridge.routing.execution import execute
from bridge.routing.policy import Policy
from bridge.routing.rules import Choice, Kept, Planned

_MAX_REMEMBERED = 1024


def _start_backends(
    plan: Plan, operands: tuple[NDArray, ...], policy: Policy, awaited: bool
) -> Steps[tuple[NDArray, ...]]:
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


def _regrouping_may_show(plan: Plan, operands: tuple[NDArray, ...], result: NDArray) -> bool:
    """(a + b)·∞ need not be a·∞ + b·∞, whereas a NaN spreads the same way in any grouping."""
    if len(plan.steps) == 1 or plan.dtype.kind not in "fc" or np.isfinite(result).all():
        return False
    return bool(np.isinf(result).any()) or (
        any(np.isinf(x).any() for x in operands) or not any(np.isnan(x).any() for x in operands)
    )


class Router:
    """One policy, and all that has been learnt under it.

    `has_loops` says whether a call that is left to NumPy passes through our inner loops.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy, self._estimates = policy, Estimates()
        self.tables = {has_loops: rules.table(policy, has_loops) for has_loops in (False, True)}
        self.memo: dict[bytes, Any] = {}

    def decide(self, op: str, args: Arguments, kwargs: Keywords, has_loops: bool) -> Planned | Kept:
        """All that follows from the policy and the call's shapes, strides and dtypes."""
        try:
            request = READERS[op](args, kwargs)
            # A call that may yet be refused or redone must not have written to `out`.
            regroups = op == "einsum" and len(request.operands) > 2
            plan = plan_for(request, self.policy.verify or regroups)
        except (Malformed, Foreign):
            return Kept()
        except Unusual as unusual:
            return rules.keep_unusual(str(unusual), op, args, self.policy, has_loops)
        return rules.verdict_on(request, plan, self.policy, self.tables[False])

    def take(self, op: str, args: Arguments, kwargs: Keywords, has_loops: bool) -> Any:
        """A call that a hook passes on. Gives its result, or `Kept`."""
        verdict = self.decide(op, args, kwargs, has_loops)
        key = None if kwargs else native.load().memo_key(op, *args)
        if key and key not in self.memo and all(x.dtype.isbuiltin == 1 for x in args[-2:]):
            if len(self.memo) >= _MAX_REMEMBERED:
                self.memo.clear()
            self.memo[key] = memo.entry_for(verdict, self.policy)
        return verdict if isinstance(verdict, Kept) else block_on(self.carry_out(verdict))

    def _choose(self, geometry: Geometry, awaited: bool) -> Choice:
        choice = rules.choose(geometry, self.policy, awaited)
        if not choice.priced:
            return choice
        ranked, is_retry = self._estimates.rank(choice.backends, geometry)
        return Choice(ranked, rules.RETRIED if is_retry else choice.reason, True)

    def carry_out(self, planned: Planned, awaited: bool = False) -> Steps[Any]:
        """The call's result, or `Kept` if no backend is there for it."""
        (request, plan), policy, started = planned, self.policy, perf_counter()
        operands = yield from _start_backends(plan, request.operands, policy, awaited)
        choices = [self._choose(step.geometry, awaited) for step in plan.steps]
        if not any(choice.backends for choice in choices) and operands is request.operands:
            return rules.kept_for(choices[-1].reason)
        reference = None
        if policy.verify:
            from bridge.routing.verify import Reference

            reference = Reference(request._replace(operands=operands), plan)
        for warning in plan.outcome.warnings:
            warn_caller(warning)
        out = np.asarray(request.out) if plan.writes_to_out else None
        result, ran = yield from execute(plan, operands, out, choices, policy, self._estimates)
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


# Installing again with the same choices goes on from what was learnt.
router_for = functools.lru_cache(maxsize=64)(Router)


def lister(op: str, note: Note, result: Any, seconds: float) -> Callable[..., None]:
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
