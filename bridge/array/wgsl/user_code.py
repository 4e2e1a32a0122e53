"""Marks users' WGSL within a shader, so that a compile error can point at their own line."""

import json
import re
from collections.abc import Iterable
from typing import Any

from bridge.core.errors import caller_frame

_START, _END = "// user code from ", "// end of user code"
_COMMENT_MARKS = re.compile(r"/\*|\*/|//|[\n\v\f\r\x85\u2028\u2029]")
# All threads of a workgroup, or of a subgroup, must reach these together.
_COLLECTIVE = re.compile(
    r"(workgroup|storage|texture)Barrier|workgroupUniformLoad|subgroup[A-Z]\w*"
    r"|quad(Broadcast|Swap(X|Y|Diagonal))"
)


def require_text(source: Any, name: str) -> str:
    if not isinstance(source, str):
        raise TypeError(f"{name} must be a string of WGSL, not {source!r}.")
    return source


def without_comments(source: str) -> str:
    """WGSL's block comments nest."""
    kept, start, depth, in_line = [], 0, 0, False
    for mark in _COMMENT_MARKS.finditer(source):
        was_code = not (depth or in_line)
        if in_line:
            in_line = len(mark[0]) > 1
        elif mark[0] == "//":
            in_line = not depth
        else:
            depth = max(depth + (mark[0] == "/*") - (mark[0] == "*/"), 0)
        if was_code:
            kept.append(source[start : mark.start() if depth or in_line else mark.end()])
        start = mark.end()
    return " ".join([*kept, "" if depth or in_line else source[start:]])


def _calls(code: str) -> set[str]:
    return set(re.findall(r"\b(\w+)\s*\(", code))


def calls_collective(body: str, header: str) -> bool:
    """Whether the body reaches a barrier or its like, itself or through the header's functions."""
    _, *parts = re.split(r"\bfn\s+(\w+)", without_comments(header))
    functions = dict(zip(parts[::2], parts[1::2], strict=True))
    unseen, seen = _calls(without_comments(body)), set()
    while unseen:
        seen.add(name := unseen.pop())
        unseen |= _calls(functions.get(name, "")) - seen
    return any(map(_COLLECTIVE.fullmatch, seen - functions.keys()))


def used_as_arrays(body: str) -> set[str]:
    """The names that are indexed, or whose address or size is taken."""
    found = re.findall(r"(\w+)[\s)]*\[|[(=,]\s*&\s*(\w+)|(\w+)_size\b", without_comments(body))
    return {name for names in found for name in names}


def read_names(names: Any, argument: str, taken: Iterable[str] = ()) -> list[str]:
    if not isinstance(names, Iterable):
        raise TypeError(f"{argument} must be names, in a string or a list, not {names!r}.")
    listed = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    for name in listed:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"{name!r}, in {argument}, cannot be the name of a WGSL variable.")
        if listed.count(name) > 1 or name in taken:
            raise ValueError(f"The name {name!r} is already in use.")
    return listed


def origin() -> str:
    frame, _ = caller_frame()
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else "an unknown line"


def marked(text: str, what: str, defined_at: str) -> str:
    return f"\n{_START}{json.dumps([what, defined_at])}\n{text}\n{_END}\n"


def explain(detail: str) -> str:
    """A message for a "shader" failure of bridge/js/gpu/pipelines.js."""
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
