"""What code in the playground can show on the page, besides what it prints."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import _page

_is_muted = False


def draw(image: Any) -> None:
    """Show an `ImageData`."""
    if not _is_muted:
        _page.draw(image)


def plot(name: str, x: float, y: float) -> None:
    """Add a point to the line of this name."""
    if not _is_muted:
        _page.plot(str(name), float(x), float(y))


def progress(status: str) -> None:
    _page.tell("progress", status)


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
