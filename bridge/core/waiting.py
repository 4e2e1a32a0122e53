"""Code that may wait is written once, as a generator of promises, and driven either way.

The promises are JavaScript's own, since the event loop stands still during a pause.
"""

import functools
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar, cast

from bridge.core import javascript
from bridge.core.errors import BackendUnavailable
from bridge.core.interrupts import uninterrupted
from bridge.core.pausing import can_block, has_jspi, pause_for

T = TypeVar("T")


class WillWait(NamedTuple):
    """Yielded ahead of work that will wait, so that `block_on` can refuse before it starts."""

    what: str
    instead: str


Steps = Generator[Awaitable[Any] | WillWait, Any, T]


def promised(owner: Any, method: str, *args: Any) -> Any:
    """Call a JavaScript method. A plain call would turn its promise into an asyncio future."""
    return javascript.module("waiting/tasks").call(owner, method, *args).result


def next_task() -> Steps[None]:
    """Let JavaScript's event loop turn once."""
    yield javascript.module("waiting/tasks").nextTask().result


class WhenIdle:
    is_due = False

    @uninterrupted
    def call(self, work: Callable[[], object]) -> None:
        """Once Python is idle, unless such a call is due already."""
        if not self.is_due:
            from pyodide.ffi import create_once_callable

            callback = create_once_callable(functools.partial(self._now, work))
            javascript.module("waiting/tasks").inNextTask(callback)
            self.is_due = True

    @uninterrupted
    def _now(self, work: Callable[[], object]) -> None:
        self.is_due = False
        work()


def why_not_block() -> str:
    if has_jspi():
        return "Python was entered synchronously, by runPython or a plain call from JavaScript"
    return "this runtime has no JSPI"


def require_blocking(what: str, instead: str) -> None:
    if not can_block():
        raise BackendUnavailable(f"{what}, but {why_not_block()}. {instead}")


def _block(pending: Awaitable[Any] | WillWait, what: str, instead: str) -> Any:
    if isinstance(pending, WillWait):
        require_blocking(*pending)
        return None
    require_blocking(what, instead)
    return pause_for(pending)


def block_on(steps: Steps[T], what: str = "This must wait", instead: str = "") -> T:
    """Drive `steps` through JSPI. Steps that yield nothing need no JSPI."""
    try:
        pending = next(steps)
        while True:
            try:
                value = _block(pending, what, instead)
            except BaseException as error:
                pending = steps.throw(error)
            else:
                pending = steps.send(value)
    except StopIteration as finished:
        return cast(T, finished.value)


async def wait_for(steps: Steps[T]) -> T:
    """Drive `steps` with `await`."""
    try:
        pending = next(steps)
        while True:
            try:
                value = None if isinstance(pending, WillWait) else await pending
            except BaseException as error:
                pending = steps.throw(error)
            else:
                pending = steps.send(value)
    except StopIteration as finished:
        return cast(T, finished.value)
