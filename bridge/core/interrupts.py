"""Puts a KeyboardInterrupt off while it would lose work, or be swallowed by a finaliser."""

import _thread
import signal
import traceback
from collections.abc import Callable
from types import CodeType, FrameType

from bridge.core.dtypes import Function

_uninterrupted: set[CodeType] = set()
# The pauses under way. An interrupt is meant for them, and not for the code that wakes them.
suspended: list[object] = []


def uninterrupted(function: Function) -> Function:
    """Only marks the function, so that calling it costs nothing more. See `guard`."""
    _uninterrupted.add(function.__code__)
    return function


def _must_finish(frame: FrameType) -> bool:
    module, code = frame.f_globals.get("__name__", ""), frame.f_code
    is_our_finaliser = code.co_name == "__del__" and module.startswith("bridge.")
    return is_our_finaliser or module in ("weakref", "_weakrefset") or code in _uninterrupted


class _Again:
    """Repeats the signal when it is dropped. Any sooner, the handler itself would get it."""

    __del__ = staticmethod(_thread.interrupt_main)


class _Handler:
    def __init__(self, users: Callable[[int, FrameType | None], object]) -> None:
        self._users = users

    def __call__(self, number: int, frame: FrameType | None) -> object:
        if suspended or (frame and any(_must_finish(x) for x, _ in traceback.walk_stack(frame))):
            return _Again()
        return self._users(number, frame)


def guard() -> None:
    """Stand before the handler of SIGINT, which a program may have replaced since the last call."""
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler) and not isinstance(handler, _Handler):
        signal.signal(signal.SIGINT, _Handler(handler))
