"""The `threads` backend: the SIMD kernels in a pool of workers, which share no memory."""

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

from bridge.adapters import simd
from bridge.core import javascript, native
from bridge.core.backends import Backend, Reason, register
from bridge.core.waiting import Steps, next_task
from bridge.products.descriptor import RESULT_TYPES, describe
from bridge.products.normal_form import Geometry, Product
from bridge.routing import costs, scopes

if TYPE_CHECKING:
    from bridge.adapters._threads.cutting import Cut

# Beyond this, the one thread that hands out the tiles cannot keep the workers fed.
_MAX_BY_DEFAULT = 16


@functools.cache
def _cores() -> int:
    """0 where there are no workers."""
    return int(javascript.module("threads/host").cores())


@functools.cache
def _pool() -> Any:
    from pyodide.ffi import to_js

    return javascript.module("threads/pool").Pool.new(to_js(native.read_for_workers()))


class _Route(NamedTuple):
    plan: "Cut"
    workers: int
    seconds: float


def _find_route(form: Geometry, most: int) -> _Route | None:
    from bridge.adapters._threads.cutting import Sizes, cut

    # The other kernels wait for memory, and how they sum depends on the whole product's shape.
    if most == 1 or not native.load().is_packed(describe(form)):
        return None
    plan = cut(Sizes(form.count, form.m, form.n), form.k, form.dtypes, most)
    own_copy = sum(n * x.itemsize for n, x in zip(form.elements[:2], form.dtypes, strict=False))
    seconds = (
        costs.WORKERS_TRIP_SECONDS
        + costs.WORKERS_TILE_SECONDS * math.prod(plan.across(plan.tile))
        + costs.WORKERS_BYTE_COST * (own_copy + plan.bytes_moved) / simd.rates()[1]
        + simd.backend.predict(form) * math.prod(plan.share) / math.prod(plan.whole)
    )
    return _Route(plan, math.prod(plan.across(plan.share)), seconds)


class Threads(Backend[Geometry, Product]):
    name = "threads"
    dtypes = RESULT_TYPES
    min_useful_flops = costs.MIN_THREADED_FLOPS

    def __init__(self) -> None:
        self._seconds_missed = 0.0
        self._has_pool = False

    @property
    def waits(self) -> bool:
        return True

    def _most_workers(self) -> int:
        router = scopes.router()
        return min((router and router.policy.threads) or _MAX_BY_DEFAULT, _cores())

    def _route(self, form: Geometry) -> _Route | None:
        """None for a product that stays on the calling thread."""
        routes: dict[int, _Route | None] = form.prepared.setdefault(self.name, {})
        if (most := self._most_workers()) not in routes:
            routes[most] = _find_route(form, most)
        return routes[most]

    def _started_pool(self) -> Any:
        self._has_pool = True
        return _pool()

    def _is_running(self) -> bool:
        return self._has_pool and bool(_pool().running)

    def start_for(self, form: Geometry, named: bool) -> Steps[None] | None:
        if named or self._is_running() or self.absence() or self.refusal(form, named):
            return None
        route = self._route(form)
        if route is None or (gain := simd.backend.predict(form) - route.seconds) <= 0:
            return None
        self._seconds_missed += gain
        if self._seconds_missed >= costs.WORKERS_START_SECONDS:
            self._seconds_missed = 0.0
            self._started_pool().start(route.workers)
        if not (self._has_pool and _pool().size):
            return None
        # A worker needs a few turns of the event loop to start, and `simd` would allow none.
        return next_task()

    def absence(self) -> Reason | None:
        if (why := native.why_missing()) is not None:
            return Reason("no-threads", f"There are no kernels for workers to run: {why}.")
        if javascript.why_missing() or not _cores():
            return Reason("no-threads", javascript.why_missing() or "This host has no workers.")
        return None

    def refusal(self, form: Geometry, named: bool) -> Reason | None:
        if self._has_pool and not named and (why := _pool().whyUnstartable):
            return Reason("no-threads", why)
        return simd.backend.refusal(form, named)

    def predict(self, form: Geometry) -> float:
        if (route := self._route(form)) is None:
            return math.inf
        return route.seconds + (0 if self._is_running() else costs.WORKERS_START_SECONDS)

    def run(self, work: Product) -> Steps[int]:
        from bridge.adapters._threads.product import multiply

        if (route := self._route(work.geometry)) is None:
            return (yield from simd.backend.run(work))
        return (yield from multiply(self._started_pool(), work, route.plan, self._most_workers()))

    def status(self) -> str:
        if (why := self.absence()) is not None:
            return f"unavailable: {why.detail}"
        if self._has_pool and _pool().whyUnstartable:
            return f"unavailable: {_pool().whyUnstartable}"
        if (most := self._most_workers()) == 1:
            return "ready, but on the calling thread alone"
        return f"ready, with {_pool().size if self._has_pool else 0} of {most} workers started"


backend = Threads()
register(backend)
