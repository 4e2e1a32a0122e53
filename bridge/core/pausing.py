"""Pauses Python through JSPI. No other Python starts meanwhile: see bridge/js/waiting/gate.js."""

from collections.abc import Callable
from typing import Any, NoReturn

from bridge.core import interrupts, javascript
from bridge.core.host import is_pyodide


def has_jspi() -> bool:
    if not is_pyodide():
        return False
    import pyodide_js

    return bool(getattr(pyodide_js._module, "jspiSupported", False))


can_block: Callable[[], bool] = bool
# Elsewhere, JavaScript is likely to call Python in ways that cannot be held back.
is_in_worker = False

if has_jspi():
    import pyodide_js
    from pyodide.ffi import can_run_sync, create_once_callable, run_sync

    can_block = can_run_sync
    # From the start, so that the program's own listeners and suspended stacks are covered.
    if javascript.why_missing() is None:
        is_in_worker = javascript.module("waiting/gate").guard(pyodide_js._module)


class _Pause:
    """As much of a future as `run_sync` needs. A real one ends through the event loop."""

    _asyncio_future_blocking = False
    outcome: Callable[[], Any]

    def __init__(self, promise: Any) -> None:
        self._on_end = javascript.module("waiting/gate").pause(promise)

    def __await__(self) -> NoReturn:
        raise TypeError("Only run_sync can wait for a pause.")

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        def wake(outcome: Callable[[], Any]) -> None:
            self.outcome = outcome
            callback(self)

        self._on_end(create_once_callable(wake))

    def result(self) -> None:
        """The value is left to `outcome`, so that it is converted once."""


@interrupts.uninterrupted
def pause_for(promise: Any) -> Any:
    """The promise's value. JavaScript must be able to settle it with no help from Python."""
    interrupts.guard()
    interrupts.suspended.append(pause := _Pause(promise))
    try:
        run_sync(pause)
    finally:
        interrupts.suspended.remove(pause)
    return pause.outcome()
