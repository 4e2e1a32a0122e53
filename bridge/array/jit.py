"""`jit`: a function's arrays go to the GPU, and its work follows in one piece."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from bridge.array import operands, trees
from bridge.array.array import Array
from bridge.array.exchange import current_gpu
from bridge.array.gpu_array import GPUArray
from bridge.core.errors import BackendUnavailable
from bridge.graph.device import Program
from bridge.graph.graph import Graph


def _is_for_upload(value: Any) -> bool:
    is_plain = type(value) in (np.ndarray, Array) or isinstance(value, np.generic)
    return is_plain and value.dtype.kind in "biufc"


def _uploaded(graph: Graph, value: Any) -> GPUArray:
    view = operands.send(graph, value, operands.narrowed(operands.storable(value.dtype)))
    return GPUArray._of_view(view, writable=False, scalar=isinstance(value, np.generic))


def _graph_for(leaves: list[Any]) -> Graph | None:
    for leaf in leaves:
        if isinstance(leaf, GPUArray) and leaf._storage is not None:
            return leaf._graph
    with contextlib.suppress(BackendUnavailable):
        return current_gpu().graph
    return None


class Jitted:
    """What `jit` returns. Printing it shows the programs of its latest call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._programs: list[Program] = []

    def clear(self) -> None:
        """Forget those programs."""
        self._programs = []

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __str__(self) -> str:
        name = getattr(self._function, "__name__", repr(self._function))
        return "\n\n".join([f"jit({name})", *map(str, self._programs)])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        leaves = trees.leaves_of(given := [args, kwargs])
        if (graph := _graph_for(leaves)) is None:
            return self._function(*args, **kwargs)
        uploads = {id(x): _uploaded(graph, x) for x in leaves if _is_for_upload(x)}
        with trees.swapped(given, uploads), graph.batch() as self._programs:
            return self._function(*given[0], **kwargs)


def jit(function: Callable[..., Any]) -> Jitted:
    """Call a function with its arrays on the GPU, and send the work of each call together.

    ndarrays and NumPy scalars among the arguments reach it as read-only GPUArrays. All else is as
    without `jit`. With no GPU, the function is simply called.
    """
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise TypeError(f"jit takes a function that is not async, not {function!r}.")
    return Jitted(function)
