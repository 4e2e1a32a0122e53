"""Lists and dicts of tensors, on their way to a JavaScript function and back."""

from collections.abc import Callable
from typing import Any

from bridge.core import javascript


def to_javascript(value: Any, convert: Callable[[Any], Any]) -> Any:
    """A list as an Array and a dict as an Object, of converted items. Anything else as it is."""
    if isinstance(value, list | tuple):
        return javascript.module("kernel").list(*map(convert, value))
    if isinstance(value, dict):
        pairs = ((str(key), convert(item)) for key, item in value.items())
        return javascript.module("kernel").record(*(x for pair in pairs for x in pair))
    return value


def to_python(captured: Any, convert: Callable[[Any], Any]) -> Any:
    """Undo `capture` of bridge/js/kernel.js."""
    kind = captured.kind
    if kind == "tensor":
        return convert(captured.value)
    if kind == "list":
        return [to_python(item, convert) for item in captured.value]
    if kind == "record":
        return {item.key: to_python(item, convert) for item in captured.value}
    return captured.value
