"""`install()` and `uninstall()`."""

import numbers
from collections.abc import Iterable
from typing import Any, Self

from bridge.core import backends, native
from bridge.core.arguments import as_integer
from bridge.core.errors import warn_caller
from bridge.core.host import ON_WASM
from bridge.patch import families, hooks
from bridge.routing import costs, rules, scopes
from bridge.routing.policy import Family, Policy
from bridge.routing.router import router_for


def _callers_rules() -> tuple[rules.Table, dict[bytes, Any]]:
    if (router := scopes.acting_router()) is None:
        return rules.Table(), {}
    return router.tables[families.products.has_loops()], router.memo


def follow_scopes(wanted: int = 0) -> None:
    """`wanted` has the bits of families that are needed besides."""
    if native.why_missing():
        return
    routers = scopes.routers()
    for each in filter(None, routers):
        wanted |= each.tables[False].families.value
    hooks.follow(_callers_rules, scopes.entered if len(routers) > 1 else None)
    hooks.keep_attached(
        [row for row in families.ROWS if row.family.value & wanted],
        [awaited for awaited in families.AWAITED if awaited.family.value & wanted],
    )


class Installation:
    """What `install()` returns. As a `with` block, it holds until that ends, and no longer."""

    def __init__(self) -> None:
        self._scope = scopes.own()
        self._earlier = self._scope.setting
        self._blocks: list[scopes.Scope] = []

    def __enter__(self) -> Self:
        self._blocks.append(scopes.enter(self._scope.setting))
        self._scope.setting = self._earlier
        follow_scopes()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._blocks:
            scopes.leave(self._blocks.pop())
        else:
            self._scope.setting = self._earlier
        follow_scopes()

    def __repr__(self) -> str:
        router = scopes.router()
        return f"<bridge: {f'routing to {router.policy.backend}' if router else 'not installed'}>"


def _families_named(only: Iterable[str] | None) -> Family:
    by_name = {name.lower(): family for name, family in Family.__members__.items()}
    if not isinstance(only, Iterable | None):
        raise TypeError(f"only must be a list of names or None, not {only!r}.")
    chosen = Family(0)
    for name in by_name if only is None else [only] if isinstance(only, str) else only:
        if not isinstance(name, str) or name not in by_name:
            raise ValueError(f"only has {name!r}. The names are {', '.join(map(repr, by_name))}.")
        chosen |= by_name[name]
    return chosen


def install(
    backend: str = "auto",
    *,
    min_flops: float | None = None,
    strict: bool = False,
    verify: bool = False,
    suspend: bool | None = None,
    only: Iterable[str] | None = None,
    threads: int | None = None,
) -> Installation:
    """Make NumPy fast. Outside Pyodide this changes nothing.

    backend: where matrix products run. All else runs on SIMD, unless this is "numpy".
    min_flops: NumPy keeps smaller products. 0 routes everything that a backend can take.
    strict: raise `BackendUnavailable` when the backend declines, instead of using the next best.
    verify: check each routed result against stock NumPy, and raise `BridgeError` if it is off.
    suspend: let a product pause Python, to wait for the GPU or for workers. None allows that in a
        worker or for a named backend. A plain call from JavaScript can run during a pause.
    only: some of "products", "linalg", "elementwise", "reductions", "sort", "convolve", "fft",
        "indexing", "random" and "scipy".
    threads: the most workers to use. None follows the hardware, and 1 starts none.
    """
    backends.check_name(backend)
    thresholds = costs.MIN_LOOP_FLOPS, costs.MIN_PLANNED_FLOPS
    if min_flops is not None:
        if not isinstance(min_flops, numbers.Real):
            raise TypeError(f"min_flops must be a number or None, not {min_flops!r}.")
        if not min_flops >= 0:
            raise ValueError(f"min_flops must be 0 or more, not {min_flops!r}.")
        thresholds = float(min_flops), float(min_flops)
    if threads is not None and (threads := as_integer(threads, "threads")) < 1:
        raise ValueError(f"threads must be 1 or more, or None, not {threads}.")
    suspend, chosen = None if suspend is None else bool(suspend), _families_named(only)
    policy = Policy(backend, *thresholds, bool(strict), bool(verify), suspend, chosen, threads)
    installation = Installation()
    if (why := native.why_missing()) is None:
        native.require_room()
        scopes.own().set(router_for(policy))
        follow_scopes()
    elif ON_WASM:
        warn_caller(RuntimeWarning(f"bridge.install() changed nothing: {why}."))
    return installation


def uninstall() -> None:
    """Give NumPy its own functions back, however often `install()` was called."""
    scopes.clear()
    if hooks.status:
        follow_scopes()


def is_installed() -> bool:
    return scopes.router() is not None
