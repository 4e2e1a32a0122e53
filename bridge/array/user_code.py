"""Marks users' WGSL within a shader, so that a compile error can point at their own line."""

import json
from collections.abc import Iterable
from typing import Any

from bridge.core.errors import caller_frame

_START, _END = "// user code from ", "// end of user code"


def require_text(source: Any) -> str:
    if not isinstance(source, str):
        raise TypeError(f"WGSL must be given as a string, not as a {type(source).__name__}.")
    return source


def read_names(names: str | Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    listed = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    for name in listed:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"{name!r} cannot be the name of a WGSL variable.")
        if listed.count(name) > 1 or name in taken:
            raise ValueError(f"The name {name!r} is already in use.")
    return listed


def origin() -> str:
    frame, _ = caller_frame()
    return "<unknown>" if frame is None else f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def marked(text: str, what: str, defined_at: str) -> str:
    return f"\n{_START}{json.dumps([what, defined_at])}\n{text}\n{_END}\n"


def explain(detail: str) -> str:
    """A message for a "shader" failure of bridge/js/kernels.js."""
    source, message, number, column = json.loads(detail)
    lines = source.split("\n")
    starts = [index for index, line in enumerate(lines) if line.startswith(_START)]
    if not starts:
        return f"A shader did not compile: {message}"
    # A missing bracket is only noticed after the user's last line.
    start = max((index for index in starts if index < number - 1), default=starts[0])
    own = lines[start + 1 : lines.index(_END, start)]
    what, defined_at = json.loads(lines[start][len(_START) :])
    line = number - 1 - start
    if not 1 <= line <= len(own):
        line = 1 if line < 1 else len("\n".join(own).rstrip().split("\n"))
        column = len(own[line - 1]) + 1
    return (
        f"Line {line} of the WGSL {what} given at {defined_at}: {message}\n"
        f"    {own[line - 1]}\n    {' ' * (column - 1)}^"
    )
