"""What code in the playground can show on the page, besides what it prints."""

import contextlib
import io
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import _page

_MAX_LINES, _MAX_LABEL = 30, 200
_is_muted = False
_lines: set[str] = set()


def draw(image: Any) -> None:
    """Show an `ImageData`, or what is on an `OffscreenCanvas` now."""
    if not _is_muted:
        _page.draw(image)


async def camera(seconds: float) -> AsyncIterator[Any]:
    """The camera's `VideoFrame`s for so long. Each is closed when the next is asked for."""
    end = None
    while end is None or time.monotonic() < end:
        frame = await _page.nextFrame()
        end = end or time.monotonic() + seconds
        try:
            yield frame
        finally:
            frame.close()


def plot(name: str, x: float, y: float) -> None:
    """Add a point to the line of this name."""
    if _is_muted:
        return
    name = str(name)[:_MAX_LABEL]
    if name not in _lines and len(_lines) == _MAX_LINES:
        raise ValueError(f"A plot holds {_MAX_LINES} lines, and {name!r} would be one more.")
    _lines.add(name)
    _page.plot(name, float(x), float(y))


def progress(status: str) -> None:
    _page.progress(str(status)[:_MAX_LABEL])


def start_job() -> None:
    _lines.clear()


@contextlib.contextmanager
def muted() -> Iterator[None]:
    global _is_muted
    _is_muted = True
    try:
        with (
            io.TextIOWrapper(io.BytesIO(), "utf-8") as sink,
            contextlib.redirect_stdout(sink),
            contextlib.redirect_stderr(sink),
        ):
            yield
    finally:
        _is_muted = False
