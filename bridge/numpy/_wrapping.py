"""Makes a namespace of NumPy's into one whose functions give Arrays."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from bridge.array import placing, trees
from bridge.array.array import Array, on_heap
from bridge.array.caching import cached
from bridge.array.dispatch import implementations, takes_like
from bridge.array.exchange import current_gpu
from bridge.array.gpu_array import GPUArray
from bridge.core import javascript, native
from bridge.core.dtypes import FLOAT32

# The GPU fills these itself.
_FILLED = np.empty, np.full, np.ones, np.zeros
# These look at their caller's frame, or give no arrays.
_LEFT_ALONE = frozenset("bmat info test show_config show_runtime".split())


def is_possible() -> bool:
    return not (native.why_missing() or javascript.why_missing())


def _has_array(args: Any, kind: type = Array) -> bool:
    return any(isinstance(x, kind) for x in trees.leaves_of(args))


def made(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's result. Its arrays follow those among the arguments, or else are on the default."""
    device = placing.chosen(asked := kwargs.get("device"))
    if asked is not None:
        kwargs["device"] = None
    if device == "gpu" and function in _FILLED and not _has_array((args, kwargs)):
        like = GPUArray._of_view(current_gpu().graph.allocate(FLOAT32, (0,)))
        return function(*args, **kwargs, like=like)
    result = on_heap(function, *args, **kwargs)
    if asked is None and (device == "wasm" or _has_array((args, kwargs))):
        return result
    return placing.moved(result, device)


def _apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a function that a graph may take. On the heap this is only tried, on stand-ins."""
    if args and isinstance(args[0], Array) and function in takes_like:
        return function(*args, **kwargs | {"like": args[0]})
    # NumPy hands a call over for an array in a list too, as in `concatenate`.
    items = [*args[:3], *(args[0][:1] if args and type(args[0]) in (list, tuple) else ())]
    if any(isinstance(x, Array) for x in items) and function not in takes_like:
        return function(*args, **kwargs)
    return made(function, *args, **kwargs)


def _of_views(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if "device" in kwargs:
        return made(function, *args, **kwargs)
    return function(*args, **kwargs)


_cached_apply = cached(_apply, _of_views)


class Function(functools.partial[Any]):
    """It passes for NumPy's function or ufunc."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ufunc if isinstance(self.args[0], np.ufunc) else Function

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.args[0], name)
        return wrapped(found) if inspect.isbuiltin(found) else found

    def __eq__(self, other: object) -> bool:
        return self is other or bool(self.args[0] == other)

    def __hash__(self) -> int:
        return hash(self.args[0])

    def __repr__(self) -> str:
        return repr(self.args[0])


def wrapped(function: Any) -> Any:
    is_known = isinstance(function, np.ufunc) or function in implementations
    return functools.update_wrapper(
        Function(_cached_apply if is_known else made, function), function, updated=()
    )


def namespace(source: ModuleType, names: dict[str, Any]) -> None:
    """Give a module all of the source's names that it lacks, each at its first use."""

    def find(name: str) -> Any:
        if name in ("__path__", "__file__"):
            raise AttributeError(name)
        found = getattr(source, name)
        if callable(found) and not isinstance(found, type) and name not in _LEFT_ALONE:
            found = wrapped(found)
        names[name] = found
        return found

    names.update(__getattr__=find, __dir__=lambda: dir(source), __all__=list(source.__all__))
