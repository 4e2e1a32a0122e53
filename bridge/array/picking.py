"""`x[i]` for a scalar `i` on the GPU. NumPy gives a view, but finding its place would need a wait.

So it is a read-only copy, and assignments and in-place operators are written back to its origin.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from bridge.array.resident import Resident


class Origin(NamedTuple):
    array: Any
    key: Any


def origin_of(array: Any) -> Origin | None:
    return None if array._writable else getattr(array, "_origin", None)


def note(result: Resident, array: Resident, key: Any) -> None:
    """For a read-only `array[key]`."""
    if array._writable or origin_of(array):
        result._origin = Origin(array, key)


def _as_it_is_now(array: Any) -> Any:
    origin = origin_of(array)
    return array if origin is None else _as_it_is_now(origin.array)[origin.key]


def write_back(picked: Resident, write: Callable[[Any], object]) -> None:
    write(changed := _as_it_is_now(picked).copy())
    array, key = picked._origin
    array[key] = changed
    picked._become(changed._view(), writable=False, scalar=False)
