"""Ranks the backends for one product."""

from typing import Any, NamedTuple

from bridge.core.backends import Backend, Reason, registry
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import can_block, why_not_block
from bridge.products.normal_form import Geometry
from bridge.routing import costs
from bridge.routing.policy import Policy

AnyBackend = Backend[Any, Any]

REQUESTED = Reason("requested", "This backend was asked for by name.")
FASTEST = Reason("fastest", "This backend had the lowest predicted time.")


class Choice(NamedTuple):
    """Who can take the product, best first; if nobody, NumPy does."""

    backends: list[AnyBackend]
    reason: Reason
    # Whether predictions decided the order, and so should be corrected.
    priced: bool


def refuse_if_strict(policy: Policy, reason: Reason) -> None:
    if policy.strict:
        who = "No backend can" if policy.backend == "auto" else f"{policy.backend!r} cannot"
        raise BackendUnavailable(f"{who} take this call ({reason.code}). {reason.detail}")


def why_not_wait(policy: Policy, awaited: bool) -> Reason | None:
    if awaited or (policy.suspend and can_block()):
        return None
    cause = why_not_block() if policy.suspend else "suspend=False was given"
    return Reason(
        "cannot-wait", f"The call cannot be suspended: {cause}. bridge.aio reaches every backend."
    )


def contenders(geometry: Geometry, policy: Policy) -> list[AnyBackend]:
    return [
        backend
        for backend in registry.values()
        if geometry.dtype in backend.dtypes
        and (geometry.flops >= backend.min_useful_flops or backend.name == policy.backend)
    ]


def choose(geometry: Geometry, policy: Policy, awaited: bool) -> Choice:
    named = registry.get(policy.backend)
    able: list[AnyBackend] = []
    reason: Reason | None = None
    if named is not None and geometry.dtype not in named.dtypes:
        reason = Reason("dtype", f"The {named.name} backend has no {geometry.dtype} product.")
    for backend in contenders(geometry, policy):
        refusal = backend.refusal(geometry, backend is named)
        if backend.waits and (refusal is None or refusal.code != "no-gpu"):
            refusal = why_not_wait(policy, awaited) or refusal
        if refusal is None:
            able.append(backend)
        elif backend is named or (named is None and reason is None):
            reason = refusal
    if named in able:
        return Choice(
            [named, *(x for x in able if x is not named and not x.waits)], REQUESTED, False
        )
    if not able:
        reason = reason or Reason("dtype", f"No backend has a {geometry.dtype} product.")
    if reason is not None and (named is not None or not able):
        refuse_if_strict(policy, reason)
    if len(able) > 1:
        able.sort(key=lambda backend: costs.estimate(backend, geometry))
    return Choice(able, reason or FASTEST, len(able) > 1)
