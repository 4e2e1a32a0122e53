"""`install()` and `uninstall()`, and what the trampolines call."""

import functools
import math
import numbers
from time import perf_counter
from typing import Any, Self

import bridge.adapters  # noqa: F401  (registers the backends)
from bridge.core import backends, native, profiling
from bridge.core.errors import warn_caller
from bridge.core.waiting import IN_PYODIDE, block_on
from bridge.patch import hooks, shortcuts
from bridge.products import request
from bridge.products.policy import MIN_LOOP_FLOPS, MIN_PLANNED_FLOPS, Policy
from bridge.products.router import Kept, route

_READERS = {
    "matmul": request.read_matmul,
    "dot": request.read_dot,
    "inner": request.read_inner,
    "einsum": request.read_einsum,
}
# Under this size no other backend beats SIMD, and planning in Python would show in the time.
_MAX_LOOP_FLOPS = 2.0**24

policy: Policy | None = None


@functools.cache
def _handler_for(op: str) -> hooks.Handler:
    read = _READERS[op]

    def handler(*args: Any, **kwargs: Any) -> Any:
        """The result, or the pair with which `call_handler` in trampolines.c goes on to NumPy."""
        key = None if kwargs or profiling.active else shortcuts.key_of(op, args)
        if (shortcut := shortcuts.known.get(key)) is not None:
            return shortcut(args[-2], args[-1])
        if policy is None:
            return math.inf, None
        if key is not None and (shortcut := shortcuts.make(key, read, args, policy)) is not None:
            return shortcut(args[-2], args[-1])
        verdict = block_on(route(op, read, args, kwargs, policy))
        if type(verdict) is not Kept:
            return verdict
        if not profiling.active:
            return verdict.loop_min_flops, None
        return verdict.loop_min_flops, functools.partial(verdict.record, op, perf_counter())

    return handler


def _configure() -> None:
    if policy is None:
        return
    watched = bool(profiling.active)
    if policy.backend == "numpy":
        native.load().configure(math.inf, math.inf, 0, watched, watched)
        return
    loops_suffice = policy.backend in ("auto", "simd") and not policy.verify
    native.load().configure(
        policy.min_loop_flops,
        policy.min_planned_flops,
        _MAX_LOOP_FLOPS if loops_suffice else 0,
        watched,
        watched or policy.strict,
        policy.is_choosy,
    )


profiling.watchers.append(_configure)


def _switch_to(new: Policy | None) -> None:
    global policy
    if new is not None and policy is None:
        hooks.attach(_handler_for)
    elif new is None and policy is not None:
        hooks.detach()
    policy = new
    shortcuts.known.clear()
    _configure()


class Installation:
    """What `install()` returns. Leaving it as a `with` block restores the earlier state."""

    def __init__(self, earlier: Policy | None) -> None:
        self._earlier = earlier

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        _switch_to(self._earlier)

    def __repr__(self) -> str:
        return f"<bridge: {'not installed' if policy is None else f'routing to {policy.backend}'}>"


def install(
    backend: str = "auto",
    *,
    min_flops: float | None = None,
    strict: bool = False,
    verify: bool = False,
    suspend: bool = True,
) -> Installation:
    """Route NumPy's matrix products to `backend`. Outside Pyodide this changes nothing.

    min_flops: NumPy keeps smaller products. 0 routes everything that a backend can take.
    strict: raise `BackendUnavailable` when the backend declines, instead of using the next best.
    verify: check each routed result against stock NumPy, and raise `BridgeError` if it is off.
    suspend: let a product wait for the GPU, during which other asyncio tasks run.
    """
    backends.check_name(backend)
    thresholds = MIN_LOOP_FLOPS, MIN_PLANNED_FLOPS
    if min_flops is not None:
        if not isinstance(min_flops, numbers.Real):
            raise TypeError(f"min_flops must be a number or None, not {min_flops!r}.")
        if not min_flops >= 0:
            raise ValueError(f"min_flops must be 0 or more, not {min_flops!r}.")
        thresholds = float(min_flops), float(min_flops)
    installation = Installation(policy)
    if (why := native.why_missing()) is None:
        _switch_to(Policy(backend, *thresholds, bool(strict), bool(verify), bool(suspend)))
    elif IN_PYODIDE:
        warn_caller(RuntimeWarning(f"bridge.install() changed nothing: {why}."))
    return installation


def uninstall() -> None:
    """Give NumPy its own functions back, however often `install()` was called."""
    _switch_to(None)


def is_installed() -> bool:
    return policy is not None
