"""Makes a namespace of NumPy's into one whose functions give Arrays."""

import functools
import inspect
import operator
import pkgutil
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from bridge.array import placing, trees
from bridge.array.array import Array, on_heap
from bridge.array.caching import Manner, cached
from bridge.array.dispatch import implementations, takes_like
from bridge.array.exchange import current_gpu
from bridge.array.gpu_array import GPUArray
from bridge.core import javascript, native
from bridge.core.dtypes import FLOAT32

# The GPU fills these itself.
_FILLED = np.empty, np.full, np.ones, np.zeros
_CONVERSIONS = np.array, np.asarray, np.asanyarray, np.ascontiguousarray
# These look at their caller's frame, or give no arrays.
_LEFT_ALONE = frozenset("bmat info test show_config show_runtime".split())


def is_possible() -> bool:
    return not (native.why_missing() or javascript.why_missing())


def _has_array(args: Any) -> bool:
    return any(isinstance(x, Array) for x in trees.leaves_of(args))


def made(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's result. Its arrays follow those among the arguments, or else are on the default."""
    device = placing.chosen(asked := kwargs.get("device"))
    if asked is not None:
        kwargs["device"] = None
        args = args if device == "gpu" else trees.mapped(args, _from_gpu)
    is_new = not _has_array((args, kwargs))
    if device == "gpu" and function in _FILLED and is_new:
        like = GPUArray._of_view(current_gpu().graph.allocate(FLOAT32, (0,)))
        return function(*args, **kwargs, like=like)
    for leaf in trees.leaves_of(args[:2]) if function in takes_like and not is_new else ():
        if type(leaf) is GPUArray and (
            function in _CONVERSIONS or function is np.full or leaf is args[0]
        ):
            return function(*args, **kwargs | {"like": leaf})
    result = on_heap(function, *args, **kwargs)
    return placing.moved(result, device) if asked is not None or is_new else result


def _from_gpu(value: Any) -> Any:
    return value.numpy() if type(value) is GPUArray else value


def _apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a function that a graph may take."""
    if "device" in kwargs or not _has_array(args[:3]):
        return made(function, *args, **kwargs)
    if function not in takes_like:
        return function(*args, **kwargs)
    if isinstance(args[0], Array):
        return function(*args, **kwargs | {"like": args[0]})
    return made(function, *args, **kwargs)


_DEFERRING = cached(_apply, operator.call, Manner.MAKES)
_AT_ONCE = cached(made, operator.call, Manner.MAKES | Manner.AT_ONCE)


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

    def __reduce__(self) -> Any:
        return wrapped, self.args

    def __repr__(self) -> str:
        return repr(self.args[0])


def wrapped(function: Any) -> Any:
    is_known = isinstance(function, np.ufunc) or function in implementations
    return functools.update_wrapper(
        Function(_DEFERRING if is_known else _AT_ONCE, function), function, updated=()
    )


def namespace(source: ModuleType, names: dict[str, Any]) -> None:
    """Give a module all of the source's names that it lacks, each at its first use."""

    def find(name: str) -> Any:
        if name in ("__path__", "__file__"):
            raise AttributeError(name)
        found = getattr(source, name)
        if isinstance(found, ModuleType) and found.__name__.startswith("numpy."):
            found = pkgutil.resolve_name(f"bridge.{found.__name__}")
        elif (inspect.isroutine(found) or isinstance(found, np.ufunc)) and name not in _LEFT_ALONE:
            found = wrapped(found)
        names[name] = found
        return found

    names.update(__getattr__=find, __dir__=lambda: dir(source))
    if hasattr(source, "__all__"):
        names["__all__"] = list(source.__all__)


class Submodules:
    """Finds NumPy's other modules under `bridge.numpy`, and wraps them as they are imported."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_ours = name.startswith("bridge.numpy.") and find_spec(name.removeprefix("bridge."))
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind will do."""

    def exec_module(self, module: ModuleType) -> None:
        namespace(pkgutil.resolve_name(module.__name__.removeprefix("bridge.") + ":"), vars(module))
