"""Arrays within tuples, lists and dicts."""

import contextlib
import operator
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

_PLAIN = frozenset((tuple, list, dict, OrderedDict))


def _is_container(value: Any) -> bool:
    return type(value) in _PLAIN or (isinstance(value, tuple) and hasattr(value, "_make"))


def _like(container: Any, items: list[Any]) -> Any:
    return getattr(container, "_make", type(container))(items)


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """New containers of the changed leaves."""
    if not _is_container(value):
        return change(value)
    if isinstance(value, dict):
        return type(value)({key: mapped(item, change) for key, item in value.items()})
    return _like(value, [mapped(item, change) for item in value])


def _parts_of(value: Any) -> list[Any]:
    """Each container and leaf, once."""
    seen = {}
    for part in (pending := [value]):
        if id(part) not in seen:
            seen[id(part)] = part
            if _is_container(part):
                pending += part.values() if isinstance(part, dict) else part
    return list(seen.values())


def leaves_of(value: Any) -> list[Any]:
    return [part for part in _parts_of(value) if not _is_container(part)]


def _replaced(value: Any, new: dict[int, Any], old: dict[int, tuple[Any, Any]]) -> Any:
    """A tuple is made anew if it must be. `old` receives each replacement with its original."""
    if id(value) not in new and isinstance(value, tuple) and _is_container(value):
        items = [_replaced(item, new, old) for item in value]
        if not all(map(operator.is_, items, value)):
            new[id(value)] = _like(value, items)
    if (replacement := new.get(id(value), value)) is not value:
        old[id(replacement)] = replacement, value
    return replacement


def _change_items(containers: list[Any], change: Callable[[Any], Any]) -> None:
    for container in containers:
        for key in list(container) if isinstance(container, dict) else range(len(container)):
            container[key] = change(container[key])


@contextlib.contextmanager
def swapped(tree: list[Any], new: dict[int, Any]) -> Iterator[None]:
    """With these, by id, in the place of some leaves. Lists and dicts stay themselves."""
    mutable = [x for x in _parts_of(tree) if type(x) in _PLAIN - {tuple}] if new else []
    old: dict[int, tuple[Any, Any]] = {}
    try:
        _change_items(mutable, lambda item: _replaced(item, new, old))
        yield
    finally:
        _change_items(mutable, lambda item: old[id(item)][1] if id(item) in old else item)
