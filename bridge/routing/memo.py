"""What a router remembers of a call on two plain arrays, since deciding takes time.

bridge/native/hooks/memo.c looks it up.
"""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import profiling
from bridge.core.dtypes import NDArray
from bridge.core.profiling import Note
from bridge.products import outcome
from bridge.routing import costs, rules
from bridge.routing.policy import Policy
from bridge.routing.rules import Kept, Planned


def entry_for(decision: Planned | Kept, policy: Policy) -> Kept | Callable[..., Any] | None:
    """None for a call that must be routed each time."""
    if isinstance(decision, Kept):
        return decision
    op, plan, step = decision.request.op, decision.plan, decision.plan.steps[0]
    # A backend that is registered later contends only for large products, or by name.
    is_large = any(x.geometry.flops >= costs.MIN_TRANSFER_FLOPS for x in plan.steps)
    if is_large or policy.backend not in ("auto", "simd"):
        return None
    contenders = [x for each in plan.steps for x in rules.contenders(each.geometry, policy)]
    if not contenders:
        return rules.kept_for(rules.choose(plan.steps[-1].geometry, policy, awaited=False).reason)
    is_one_step = len(plan.steps) == 1 and (step.a, step.b) == (0, 1) and not plan.casts
    if not is_one_step or plan.outcome.warnings or policy.verify:
        return None
    # With one contender that never waits, the choice is the same each time.
    if len(contenders) != 1 or (run := contenders[0].direct(step.geometry)) is None:
        return None
    choice = rules.choose(step.geometry, policy, awaited=False)
    if not choice.backends:
        return None
    note = Note(choice.backends[0].name, *choice.reason)
    layout, is_scalar = (step.shape, plan.dtype, None, 0, step.strides), plan.outcome.scalar

    def multiply(a: NDArray, b: NDArray) -> Any:
        started = perf_counter() if profiling.active else None
        result: NDArray = np.ndarray(*layout)
        flags = run(a, b, result)
        if started is not None:
            profiling.record(op, note, (a.shape, b.shape), plan.dtype, perf_counter() - started)
        if flags:
            outcome.report_rounding(op, flags)
        return result[()] if is_scalar else result

    return multiply
