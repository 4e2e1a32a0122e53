"""A call's arguments: which are inputs, and which are constants that pick a recording."""

import operator
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from bridge.array import trees
from bridge.array.gpu_array import GPUArray
from bridge.array.graph.recorder import is_under_jit

_INPUTS = (GPUArray, np.ndarray, np.number, np.bool_)
_EXACT = frozenset((int, bool, str, bytes, type(None)))


def holding(value: Any) -> Callable[[], Any]:
    """A weak reference, if the value allows one."""
    return weakref.ref(value) if type(value).__weakrefoffset__ else lambda: value


class Same:
    """A key that is equal only for the very same object, and does not keep it alive."""

    def __init__(self, value: Any) -> None:
        self.find, self._hash = holding(value), id(value)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Same) and self.find() is other.find() is not None
        return self is other or is_alike


def key_of(constant: Any) -> Hashable:
    """Values that are equal but act differently, as 1 and 1.0 do, get different keys."""
    kind: Any = type(constant)
    if kind in _EXACT:
        return kind, constant
    if isinstance(constant, float | complex | np.generic):
        return kind, repr(constant)
    if isinstance(constant, set):
        return kind, frozenset(constant)
    if kind is slice:
        return kind, key_of(constant.start), key_of(constant.stop), key_of(constant.step)
    if kind.__hash__ is object.__hash__:
        return Same(constant)
    try:
        hash(constant)
    except TypeError:
        return Same(constant)
    return kind, constant


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


class Arguments:
    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._given = args, kwargs
        self.inputs: list[Any] = []
        # The constants that may have attributes.
        self.objects: list[Any] = []
        self.key: list[Any] = []
        self.was_changed = False
        self._walk((args, kwargs) if kwargs else args)
        self.key.append(bool(kwargs))

    def _walk(self, values: Any) -> None:
        for value in values:
            if isinstance(value, _INPUTS):
                self.inputs.append(value)
                self.key.append(None)
            elif trees.is_container(value):
                self.key += type(value), len(value)
                if isinstance(value, dict):
                    self.key += map(key_of, value)
                self._walk(value.values() if isinstance(value, dict) else value)
            else:
                self.key.append(key_of(value))
                if type(value) not in _EXACT and type(value) is not float:
                    self.objects.append(value)

    def passed_to(self, function: Callable[..., Any], arrays: Sequence[GPUArray]) -> Any:
        """Call it with these as the inputs. What it does to a list or dict is passed back."""
        unused: Iterator[GPUArray] = iter(arrays)
        copies: list[tuple[Any, Any]] = []
        args, kwargs = trees.mapped(
            self._given, lambda x: next(unused) if isinstance(x, _INPUTS) else x, copies
        )
        before = [_contents(copy) for _, copy in copies]
        token = is_under_jit.set(True)
        try:
            return function(*args, **kwargs)
        finally:
            is_under_jit.reset(token)
            pairs = [*zip(self.inputs, arrays, strict=True), *copies]
            originals = {id(copy): original for original, copy in pairs}
            for (original, copy), old in zip(copies, before, strict=True):
                new = _contents(copy)
                if len(old) != len(new) or not all(map(operator.is_, old, new)):
                    self.was_changed = True
                    _refill(original, copy, originals)


def _refill(original: Any, copy: Any, originals: dict[int, Any]) -> None:
    if isinstance(original, dict):
        original.clear()
        original.update({key: originals.get(id(item), item) for key, item in copy.items()})
    else:
        original[:] = [originals.get(id(item), item) for item in copy]
