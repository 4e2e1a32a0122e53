"""Shortcuts for repeated calls on two plain arrays, which may take less time than routing."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from bridge.core import native
from bridge.core.backends import registry
from bridge.core.dtypes import Array
from bridge.products import outcome
from bridge.products.contraction import Malformed
from bridge.products.descriptor import describe
from bridge.products.plan import Plan, plan_for
from bridge.products.request import Arguments, Foreign, Reader, Unusual
from bridge.routing.choice import contenders
from bridge.routing.policy import Policy
from bridge.routing.router import why_keep

Shortcut = Callable[[Array, Array], Any]

_MAX_KNOWN = 1024
# None stands for a call that must be routed each time.
known: dict[Hashable, Shortcut | None] = {}


def key_of(op: str, args: Arguments, policy: Policy) -> Hashable:
    """None for any other call. Only NumPy's own dtypes get shortcuts, and their ids last."""
    if len(args) != (3 if op == "einsum" else 2):
        return None
    a, b, spec = args[-2], args[-1], args[0] if op == "einsum" else ""
    if type(a) is not np.ndarray or type(b) is not np.ndarray or type(spec) is not str:
        return None
    return policy, op, spec, a.shape, a.strides, id(a.dtype), b.shape, b.strides, id(b.dtype)


def _to_numpy(a: Array, b: Array) -> tuple[float, None]:
    return math.inf, None


def _on_simd(op: str, plan: Plan) -> Shortcut:
    (step,) = plan.steps
    descriptor, run = describe(step.geometry), native.load().run
    layout = step.shape, plan.dtype, None, 0, step.strides
    is_scalar = plan.outcome.scalar

    def multiply(a: Array, b: Array) -> Any:
        result: Array = np.ndarray(*layout)
        if flags := run(descriptor, a, b, result):
            outcome.report_rounding(op, flags)
        return result[()] if is_scalar else result

    return multiply


def _find(read: Reader, args: Arguments, policy: Policy) -> Shortcut | None:
    try:
        request = read(args, {})
        plan = plan_for(request, False)
    except (Malformed, Foreign, Unusual):
        return None
    if why_keep(request, plan, policy):
        return _to_numpy
    step, simd = plan.steps[0], registry["simd"]
    is_direct = len(plan.steps) == 1 and (step.a, step.b) == (0, 1) and not plan.casts
    if not is_direct or plan.outcome.warnings or policy.backend not in ("auto", "simd"):
        return None
    if contenders(step.geometry, policy) != [simd] or simd.refusal(step.geometry, False):
        return None
    return _on_simd(request.op, plan)


def make(key: Hashable, read: Reader, args: Arguments, policy: Policy) -> Shortcut | None:
    """For a key that `known` has no shortcut for."""
    if key in known or policy.verify or not all(x.dtype.isbuiltin == 1 for x in args[-2:]):
        return None
    if len(known) >= _MAX_KNOWN:
        known.clear()
    known[key] = _find(read, args, policy)
    return known[key]
