"""Makes a repeated call of a NumPy function cheap, by replaying what it did the first time."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.graph import recorder
from bridge.array.recording import Recording
from bridge.array.resident import Resident

_MAX_KNOWN, _MAX_LENGTH = 4096, 256
_SIMPLE = frozenset((int, bool, str, type, type(None), type(...)))

# From the new arrays and those among the arguments, what the call returns.
Returning = Callable[[list[Any], list[Any]], Any]


def _describe(values: Iterable[Any], key: list[Any], arrays: list[Any]) -> bool:
    """Add all that can matter about the values to `key`, or return False if that cannot be done."""
    for value in values:
        kind = type(value)
        if isinstance(value, Resident):
            if value._storage is None:
                return False
            key.append(value._form)
            arrays.append(value)
        elif kind is float:
            # Both zeros are equal.
            key += kind, value or str(value)
        elif kind in _SIMPLE or isinstance(value, np.dtype):
            key += kind, value
        elif kind is tuple or kind is list or kind is slice:
            items = (value.start, value.stop, value.step) if kind is slice else value
            key += kind, len(items)
            if len(items) > _MAX_LENGTH or not _describe(items, key, arrays):
                return False
        elif isinstance(value, np.number | np.bool_):
            key += value.dtype, value.tobytes()
        else:
            return False
    return True


def _returning(result: Any, arrays: list[Any]) -> tuple[list[Resident], Returning] | None:
    kind, places = type(result), {id(array): place for place, array in enumerate(arrays)}
    if result is None:
        return [], lambda new, given: None
    if id(result) in places:
        place = places[id(result)]
        return [], lambda new, given: given[place]
    if isinstance(result, Resident):
        return [result], lambda new, given: new[0]
    if kind in (tuple, list) and all(
        isinstance(x, Resident) and id(x) not in places for x in result
    ):
        return list(result), lambda new, given: kind(new)
    return None


_storage_of = operator.attrgetter("_storage")
_number_of = operator.attrgetter("_storage.number")


def call(
    array: Resident, work: Callable[[Any, Any, Any], Any], what: Any, args: Any, kwargs: Any
) -> Any:
    """`work(what, args, kwargs)`, where `array` is among the arguments."""
    key: list[Any] = [what, operands.keeping_float32.get(), *kwargs]
    arrays: list[Any] = []
    graph = array._form.graph
    is_known = _describe((*args, *kwargs.values()) if kwargs else args, key, arrays)
    if not is_known or graph.queue.gpu.lost or recorder.current() is not None:
        return work(what, args, kwargs)
    if len(arrays) > 1:
        numbers = list(map(_number_of, arrays))
        key += map(numbers.index, numbers)
    storages = list(map(_storage_of, arrays))
    if (known := graph.calls_seen.get(tuple(key))) is not None:
        return known[1](known[0].replay(storages), arrays)
    with recorder.Recorder(graph.queue) as heard:
        result = work(what, args, kwargs)
    if heard.refusal is None and (found := _returning(result, arrays)) is not None:
        if len(graph.calls_seen) == _MAX_KNOWN:
            graph.calls_seen.clear()
        graph.calls_seen[tuple(key)] = Recording(heard, storages, found[0]), found[1]
    return result
