"""Which NumPy functions have a GPU implementation, and what happens when one passes."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from bridge.core.dtypes import Function

# The default of an argument for which None means something.
ABSENT: Any = object()


class NeedsCpu(Exception):
    """Raised, before anything is written, by an implementation that cannot take a call.

    The argument says why, as a clause.
    """


class Implementation(NamedTuple):
    function: Callable[..., Any]
    positional: float
    keywords: frozenset[str] | None

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(args) > self.positional:
            raise NeedsCpu("its later arguments are not supported on the GPU")
        if kwargs.get("out", ABSENT) is None:
            kwargs = {name: value for name, value in kwargs.items() if name != "out"}
        if kwargs and self.keywords is not None and (unknown := kwargs.keys() - self.keywords):
            raise NeedsCpu(f"{min(unknown)}= is not supported on the GPU")
        return self.function(*args, **kwargs)


implementations: dict[Any, Implementation] = {}
# NumPy hands these over for their `like=`, which it then leaves out of the arguments.
takes_like: set[Any] = set()


def implements(*keys: Any) -> Callable[[Function], Function]:
    """A key is a NumPy function, or a ufunc with a method's name. Arguments that the
    implementation does not list send the call to the CPU."""

    def register(function: Function) -> Function:
        code = function.__code__
        names = code.co_varnames[
            code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount
        ]
        implementation = Implementation(
            function,
            float("inf") if code.co_flags & inspect.CO_VARARGS else code.co_argcount,
            None if code.co_flags & inspect.CO_VARKEYWORDS else frozenset(names),
        )
        implementations.update(dict.fromkeys(keys, implementation))
        return function

    return register
