"""Runs a plan's steps on their chosen backends."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from bridge.core import native
from bridge.core.backends import Declined, Reason
from bridge.core.counters import counted
from bridge.core.dtypes import NDArray
from bridge.core.waiting import Steps
from bridge.products.normal_form import Product
from bridge.products.plan import ONE, Plan, Step
from bridge.products.stacks import as_stacks, snapshot
from bridge.routing.estimates import Estimates
from bridge.routing.policy import Policy
from bridge.routing.rules import Choice


class Ran(NamedTuple):
    backend: str
    reason: Reason
    rounding_flags: int


def _allocate(step: Step) -> NDArray:
    return np.ndarray(step.shape, step.geometry.dtype, strides=step.strides)


def _run_product(
    product: Product, choice: Choice, policy: Policy, estimates: Estimates
) -> Steps[Ran]:
    reason = choice.reason
    for backend in choice.backends:
        started = perf_counter() if choice.priced else 0.0
        try:
            flags = yield from backend.run(product)
        except Declined as declined:
            reason = declined.reason
            if declined.operands is not None:
                product = Product(product.geometry, *declined.operands, product.out)
        else:
            if choice.priced:
                estimates.learn(backend, product.geometry, perf_counter() - started)
            return Ran(backend.name, reason, flags)
        policy.refuse_if_strict(reason)
    stacks = as_stacks(product)
    native.stock(np.matmul, stacks.a, stacks.b, out=stacks.out, dtype=stacks.out.dtype)
    stacks.deliver()
    return Ran("numpy", reason, 0)


def execute(
    plan: Plan,
    operands: tuple[NDArray, ...],
    out: NDArray | None,
    choices: list[Choice],
    policy: Policy,
    estimates: Estimates,
) -> Steps[tuple[NDArray, Ran]]:
    """Compute the result, into `out` if given. Also says how the largest step ran."""
    values = dict(enumerate(operands))
    for number, dtype in plan.casts.items():
        values[number] = counted(values[number].astype(dtype, order="C"))
    borrowed = values.keys() - plan.casts.keys()
    largest, report, flags = -1.0, Ran("numpy", choices[0].reason, 0), 0
    for number, (step, choice) in enumerate(zip(plan.steps, choices, strict=True), len(operands)):
        a = values.pop(step.a)
        b = np.ones((), step.geometry.dtypes[1]) if step.b == ONE else values.pop(step.b)
        if values and any(backend.waits for backend in choice.backends):
            # Other tasks run during the wait, and may write to operands that later steps read.
            values |= {later: snapshot(values[later]) for later in borrowed & values.keys()}
            borrowed = set()
        result = out if out is not None and step is plan.steps[-1] else _allocate(step)
        ran = yield from _run_product(
            Product(step.geometry, a, b, result), choice, policy, estimates
        )
        values[number] = result
        flags |= ran.rounding_flags
        if step.geometry.flops > largest:
            largest, report = step.geometry.flops, ran
    return result, report._replace(rounding_flags=flags) if flags else report
