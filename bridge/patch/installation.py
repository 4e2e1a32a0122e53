"""`install()` and `uninstall()`, and what the trampolines call."""

import functools
import math
import numbers
from time import perf_counter
from typing import Any, Self

import bridge.adapters  # noqa: F401  (registers the backends)
from bridge.core import backends, native, profiling
from bridge.core.errors import warn_caller
from bridge.core.host import ON_WASM
from bridge.core.waiting import block_on
from bridge.patch import hooks, scopes
from bridge.products import request
from bridge.routing import repeats as shortcuts
from bridge.routing.policy import MIN_LOOP_FLOPS, MIN_PLANNED_FLOPS, Policy
from bridge.routing.router import Kept, route

_READERS = {
    "matmul": request.read_matmul,
    "dot": request.read_dot,
    "inner": request.read_inner,
    "einsum": request.read_einsum,
}
# Under this size no other backend beats SIMD, and planning in Python would show in the time.
_MAX_LOOP_FLOPS = 2.0**24


def policy() -> Policy | None:
    """The caller's, or None if it is not installed."""
    return scopes.policy() if native.hooked else None


@functools.cache
def _handler_for(op: str) -> hooks.Handler:
    read = _READERS[op]

    def handler(*args: Any, **kwargs: Any) -> Any:
        """The result, or the pair with which `call_handler` in trampolines.c goes on to NumPy."""
        if (chosen := policy()) is None:
            return math.inf, None
        key = None if kwargs or profiling.active else shortcuts.key_of(op, args, chosen)
        if (shortcut := shortcuts.known.get(key)) is not None:
            return shortcut(args[-2], args[-1])
        if key is not None and (shortcut := shortcuts.make(key, read, args, chosen)) is not None:
            return shortcut(args[-2], args[-1])
        verdict = block_on(route(op, read, args, kwargs, chosen))
        if type(verdict) is not Kept:
            return verdict
        if not profiling.active:
            return verdict.loop_min_flops, None
        return verdict.loop_min_flops, functools.partial(verdict.record, op, perf_counter())

    return handler


def _configure() -> None:
    if not native.hooked:
        return
    policy, *others = scopes.policies()
    # Only Python can tell whose call it is.
    watched = bool(profiling.active or others)
    policy = policy or Policy("numpy")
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


def _follow_scopes() -> None:
    wanted = any(scopes.policies())
    if wanted and not native.hooked:
        hooks.attach(_handler_for)
    elif native.hooked and not wanted:
        hooks.detach()
    _configure()


class Installation:
    """What `install()` returns. As a `with` block, it holds until that ends, and no longer."""

    def __init__(self) -> None:
        self._scope = scopes.own()
        self._earlier = self._scope.setting
        self._blocks: list[scopes.Scope] = []

    def __enter__(self) -> Self:
        self._blocks.append(scopes.enter(self._scope.setting))
        self._scope.setting = self._earlier
        _follow_scopes()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._blocks:
            scopes.leave(self._blocks.pop())
        else:
            self._scope.setting = self._earlier
        _follow_scopes()

    def __repr__(self) -> str:
        chosen = policy()
        return f"<bridge: {'not installed' if chosen is None else f'routing to {chosen.backend}'}>"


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
    installation = Installation()
    if (why := native.why_missing()) is None:
        scopes.own().set(Policy(backend, *thresholds, bool(strict), bool(verify), bool(suspend)))
        _follow_scopes()
    elif ON_WASM:
        warn_caller(RuntimeWarning(f"bridge.install() changed nothing: {why}."))
    return installation


def uninstall() -> None:
    """Give NumPy its own functions back, however often `install()` was called."""
    scopes.clear()
    if native.hooked:
        hooks.detach()


def is_installed() -> bool:
    return policy() is not None
