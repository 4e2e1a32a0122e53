"""Makes a call on arrays by its implementation, or else through the CPU."""

import operator
from typing import Any

from bridge.array import fallback, masking
from bridge.array.dispatch import NeedsCpu, implementations
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import Steps, block_on

_OPERATOR_NAMES = {operator.getitem: "indexing", operator.setitem: "assignment"}


def _name_of(key: Any) -> str:
    if isinstance(key, tuple):
        ufunc, method = key
        return str(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")
    module = getattr(key, "__module__", None) or "numpy"
    return _OPERATOR_NAMES.get(key) or f"{module}.{key.__name__}".removeprefix("numpy.")


def steps(key: Any, args: Any, kwargs: Any, only_gpu: bool) -> Steps[Any]:
    """`key` is a function, or a ufunc with a method's name."""
    implementation = implementations.get(key)
    try:
        if implementation is None:
            raise NeedsCpu("it has no GPU implementation")
        return implementation(args, kwargs)
    except NeedsCpu as needed:
        cause = str(needed)
    if only_gpu:
        raise BackendUnavailable(f"'webgpu' cannot take this {_name_of(key)}, since {cause}.")
    function = getattr(*key) if isinstance(key, tuple) else key
    return (yield from fallback.on_cpu(_name_of(key), cause, function, args, kwargs))


def call(key: Any, args: Any, kwargs: Any) -> Any:
    if masking.pending and (result := masking.attempt(key, args, kwargs)) is not NotImplemented:
        return result
    return block_on(steps(key, args, kwargs, masking.on_the_whole.get()))
