"""Lists and dicts of tensors, on their way to a JavaScript function and back.

They cross flat, as leaves and a plan, so that neither length nor depth uses up a stack.
"""

import json
from collections.abc import Callable
from typing import Any

from bridge.core import javascript

CONTAINERS = (list, tuple, dict)
# Each container, after those within it: how many leaves come before its end, its length, and a
# dict's keys.
Plan = list[tuple[int, int, list[str] | None]]


def flatten(container: Any) -> tuple[list[Any], Plan]:
    leaves: list[Any] = []
    plan: Plan = []
    path: list[tuple[Any, Any, list[str] | None, int]] = []
    entered: set[int] = set()

    def enter(inner: Any) -> None:
        if id(inner) in entered:
            raise ValueError(f"An argument is a {type(inner).__name__} that contains itself.")
        entered.add(id(inner))
        keys = list(map(str, inner)) if isinstance(inner, dict) else None
        items = list(inner if keys is None else inner.values())
        path.append((inner, iter(items), keys, len(items)))

    enter(container)
    while path:
        for item in path[-1][1]:
            if isinstance(item, CONTAINERS):
                enter(item)
                break
            leaves.append(item)
        else:
            finished, _, keys, length = path.pop()
            entered.remove(id(finished))
            plan.append((len(leaves), length, keys))
    return leaves, plan


def assemble(leaves: list[Any], plan: Plan) -> Any:
    """Undo `flatten` in JavaScript, with a list as an Array and a dict as an Object."""
    from pyodide.ffi import to_js

    return javascript.module("sharing/nesting").assemble(to_js(leaves, depth=1), json.dumps(plan))


def to_javascript(value: Any, convert: Callable[[Any], Any]) -> Any:
    """A list as an Array and a dict as an Object, of converted leaves. Anything else as it is."""
    if not isinstance(value, CONTAINERS):
        return value
    leaves, plan = flatten(value)
    return assemble([convert(leaf) for leaf in leaves], plan)


def to_python(captured: Any, convert: Callable[[Any], Any]) -> Any:
    """Undo `capture` of bridge/js/sharing/nesting.js."""
    kind = captured.kind
    if kind != "nested":
        return convert(captured.value) if kind == "tensor" else captured.value
    leaves = list(captured.value)
    tensors, plan = json.loads(captured.plan)
    for place in tensors:
        leaves[place] = convert(leaves[place])
    built: list[Any] = []
    taken = 0
    for end, length, keys in plan:
        built += leaves[taken:end]
        taken, first = end, len(built) - length
        items = built[first:]
        built[first:] = [items if keys is None else dict(zip(keys, items, strict=True))]
    return built[0]
