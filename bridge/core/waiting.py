"""Code that may wait is written once, as a generator of awaitables, and driven either way."""

from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar, cast

from bridge.core.errors import BackendUnavailable
from bridge.core.host import is_pyodide

T = TypeVar("T")


class WillWait(NamedTuple):
    """Yielded ahead of work that will wait, so that `block_on` can refuse before it starts."""

    what: str
    instead: str


Steps = Generator[Awaitable[Any] | WillWait, Any, T]


def _find_jspi() -> tuple[Callable[[], bool], Callable[[Awaitable[Any]], Any] | None]:
    if is_pyodide():
        from pyodide import ffi

        if hasattr(ffi, "can_run_sync"):
            return ffi.can_run_sync, ffi.run_sync
    return bool, None


can_block, _run_sync = _find_jspi()


def has_jspi() -> bool:
    if _run_sync is None:
        return False
    import pyodide_js

    return bool(getattr(pyodide_js._module, "jspiSupported", False))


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
    return cast(Callable[[Awaitable[Any]], Any], _run_sync)(pending)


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
