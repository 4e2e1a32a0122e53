"""Whose choices hold when `with install():` blocks overlap.

Each open block is a scope, and one more stands for all that is outside any. A task follows the
innermost open block that it is in, and other code follows the scope that was set last.
"""

import itertools
from contextvars import ContextVar
from typing import NamedTuple

from bridge.core import native
from bridge.routing.policy import Policy
from bridge.routing.router import Router, router_for


class Setting(NamedTuple):
    router: Router | None
    serial: int


class Scope:
    setting = Setting(None, 0)

    def set(self, router: Router | None) -> None:
        self.setting = Setting(router, next(_serials))


_serials = itertools.count(1)
_OUTSIDE = Scope()
_open = {_OUTSIDE}
entered = ContextVar[tuple[Scope, ...]]("bridge_scopes", default=())


def _around_caller() -> list[Scope]:
    """From the outermost to the innermost."""
    return [_OUTSIDE, *(scope for scope in entered.get() if scope in _open)]


def own() -> Scope:
    return _around_caller()[-1]


def router() -> Router | None:
    """The caller's, or None if it is not installed."""
    scope = own()
    if scope is _OUTSIDE:
        scope = max(_open, key=lambda each: each.setting.serial)
    return scope.setting.router


def acting_router() -> Router | None:
    """A call on `bridge.Array`s is accelerated without `install()` too."""
    return router() or (router_for(Policy("simd")) if native.load().array_calls() else None)


def routers() -> set[Router | None]:
    """Those that some task may be following."""
    newest = max(_open, key=lambda each: each.setting.serial)
    return {scope.setting.router for scope in _open if scope is newest or scope is not _OUTSIDE}


def enter(setting: Setting) -> Scope:
    scope = Scope()
    scope.setting = setting
    entered.set((*_around_caller()[1:], scope))
    _open.add(scope)
    return scope


def leave(scope: Scope) -> None:
    _open.discard(scope)


def clear() -> None:
    """End every choice but those that come back when the caller leaves its blocks."""
    for scope in _open.difference(_around_caller()[:-1]):
        scope.set(None)
