"""What a function reaches by name: closure variables, globals, and the attributes of its `self`."""

import dis
import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from bridge.array.graph.recorder import Line
from bridge.array.jit.arguments import holding, key_of

_UNSET = object()
_NUMBERS_AND_TEXT = (int, float, complex, str, bytes)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@functools.lru_cache(maxsize=256)
def _global_names(code: CodeType) -> list[str]:
    return sorted({x.argval for x in _instructions(code) if x.opname.endswith("_GLOBAL")})


@functools.lru_cache(maxsize=256)
def _slot_names(kind: type) -> list[str]:
    members = (
        item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items()
    )
    return [name for name, member in members if isinstance(member, MemberDescriptorType)]


def _attributes(owner: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(owner, ModuleType):
        return ()
    kind: Any = type(owner)
    slots = [(name, getattr(owner, name, _UNSET)) for name in _slot_names(kind)]
    return [*getattr(owner, "__dict__", {}).items(), *slots]


def _closure(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:
            continue
        if name == "self":
            yield from _attributes(cell.cell_contents)


def _reached_by(owner: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(owner, FunctionType):
        yield from _closure(owner)
        names = _global_names(owner.__code__)
        yield from ((name, owner.__globals__.get(name, _UNSET)) for name in names)
    elif isinstance(owner, MethodType):
        yield from _reached_by(owner.__func__)
        yield from _attributes(owner.__self__)
        return
    elif isinstance(owner, functools.partial):
        for part in (owner.func, *owner.args, *owner.keywords.values()):
            yield from _reached_by(part)
    elif not isinstance(owner, type) and "__wrapped__" not in getattr(owner, "__dict__", ()):
        yield from _attributes(owner)
        if isinstance(
            method := inspect.getattr_static(type(owner), "__call__", None), FunctionType
        ):
            yield from _reached_by(method)
    if (wrapped := getattr(owner, "__dict__", {}).get("__wrapped__")) is not None:
        yield from _reached_by(wrapped)


def _is_same(old: Any, new: Any) -> bool:
    return old is new or (isinstance(old, _NUMBERS_AND_TEXT) and key_of(old) == key_of(new))


class Bindings:
    """As they are now, for a function and the objects among its arguments."""

    def __init__(self, owners: Iterable[Any]) -> None:
        self._seen = [(holding(owner), list(_reached_by(owner))) for owner in owners]

    def rebound(self) -> str | None:
        """A name that has another value by now."""
        for find, old in self._seen:
            new = old if (owner := find()) is None else list(_reached_by(owner))
            for (name, before), (other, now) in zip(old, new, strict=False):
                if name != other or not _is_same(before, now):
                    return other
            if len(old) != len(new):
                return max(old, new, key=len)[min(len(old), len(new))][0]
        return None

    def random_states(self) -> list[object]:
        """Those of the generators that are within reach. Asking imports nothing."""
        states: list[object] = []
        values = [
            x for find, seen in self._seen for x in (find(), *map(operator.itemgetter(1), seen))
        ]
        if (numpys := sys.modules.get("numpy.random")) is not None:
            legacy = [numpys, *(x for x in values if isinstance(x, numpys.RandomState))]
            states += [repr(x.get_state(legacy=False)) for x in legacy]
            states += [
                repr(x.bit_generator.state) for x in values if isinstance(x, numpys.Generator)
            ]
        if (pythons := sys.modules.get("random")) is not None:
            own = [x for x in values if type(x) is pythons.Random]
            states += [x.getstate() for x in (pythons, *own)]
        return states


def line_in(function: Callable[..., Any], stored: str = "") -> Line:
    """Where the function assigns to this name, or else where it starts."""
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None)
    if not isinstance(code, CodeType):
        return Line.of_caller()
    stores = (x for x in _instructions(code) if x.opname.startswith("STORE") and x.argval == stored)
    lines = (x.positions.lineno for x in stores if x.positions and x.positions.lineno)
    return Line(code.co_filename, next(lines, code.co_firstlineno))
