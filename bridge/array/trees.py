"""Arrays within tuples, lists and dicts."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

_PLAIN = frozenset((tuple, list, dict, OrderedDict))


def is_container(value: Any) -> bool:
    return type(value) in _PLAIN or (isinstance(value, tuple) and hasattr(value, "_make"))


def mapped(
    value: Any, change: Callable[[Any], Any], copies: list[tuple[Any, Any]] | None = None
) -> Any:
    """New containers of the changed leaves. `copies` receives each list or dict, and its copy."""
    if not is_container(value):
        return change(value)
    if isinstance(value, dict):
        copy = type(value)({key: mapped(item, change, copies) for key, item in value.items()})
    else:
        items = [mapped(item, change, copies) for item in value]
        copy = getattr(value, "_make", type(value))(items)
    if copies is not None and not isinstance(value, tuple):
        copies.append((value, copy))
    return copy
