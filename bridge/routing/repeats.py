"""Remembers the router's decisions for calls on two plain arrays, since deciding takes time."""

from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import profiling
from bridge.core.backends import registry
from bridge.core.dtypes import Array
from bridge.core.profiling import Note
from bridge.products import outcome
from bridge.products.request import Arguments
from bridge.routing import rules
from bridge.routing.policy import Policy
from bridge.routing.router import Planned
from bridge.routing.rules import Kept

# Gives the result, or `Kept`.
Repeat = Callable[[Array, Array], Any]

_MAX_KNOWN = 1024
# None stands for a call that must be routed each time.
known: dict[Hashable, Repeat | None] = {}


def key_of(op: str, args: Arguments, policy: Policy) -> Hashable:
    """None for any other call. Only NumPy's own dtypes are remembered, and their ids last."""
    if len(args) != (3 if op == "einsum" else 2):
        return None
    a, b, spec = args[-2], args[-1], args[0] if op == "einsum" else ""
    if type(a) is not np.ndarray or type(b) is not np.ndarray or type(spec) is not str:
        return None
    layouts = a.shape, a.strides, id(a.dtype), b.shape, b.strides, id(b.dtype)
    return policy, op, spec, layouts, *registry.values()


def _as_repeat(decision: Planned | Kept, policy: Policy) -> Repeat | None:
    if isinstance(decision, Kept):
        return lambda a, b: decision
    op, plan, step = decision.request.op, decision.plan, decision.plan.steps[0]
    is_one_step = len(plan.steps) == 1 and (step.a, step.b) == (0, 1) and not plan.casts
    if not is_one_step or plan.outcome.warnings or policy.verify:
        return None
    # With one contender that never waits, the choice is the same each time.
    contenders = rules.contenders(step.geometry, policy)
    if len(contenders) != 1 or (run := contenders[0].direct(step.geometry)) is None:
        return None
    choice = rules.choose(step.geometry, policy, awaited=False)
    if not choice.backends:
        return None
    note = Note(choice.backends[0].name, *choice.reason)
    layout, is_scalar = (step.shape, plan.dtype, None, 0, step.strides), plan.outcome.scalar

    def multiply(a: Array, b: Array) -> Any:
        started = perf_counter() if profiling.active else None
        result: Array = np.ndarray(*layout)
        flags = run(a, b, result)
        if started is not None:
            profiling.record(op, note, (a.shape, b.shape), plan.dtype, perf_counter() - started)
        if flags:
            outcome.report_rounding(op, flags)
        return result[()] if is_scalar else result

    return multiply


def remember(key: Hashable, args: Arguments, decision: Planned | Kept, policy: Policy) -> None:
    if key is None or key in known or not all(x.dtype.isbuiltin == 1 for x in args[-2:]):
        return
    if len(known) >= _MAX_KNOWN:
        known.clear()
    known[key] = _as_repeat(decision, policy)
