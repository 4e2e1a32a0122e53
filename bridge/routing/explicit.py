"""`bridge.dot` and its siblings: one routed product, with or without `install()`."""

from time import perf_counter
from typing import Any

import numpy as np

from bridge.core import backends, native, profiling
from bridge.core.errors import BackendUnavailable
from bridge.core.protocols import DeviceArray
from bridge.core.waiting import Steps, block_on
from bridge.products import request
from bridge.products.request import Arguments, Keywords
from bridge.routing import scopes
from bridge.routing.policy import Policy
from bridge.routing.router import lister, router_for
from bridge.routing.rules import Kept


def _policy_for(backend: str) -> Policy:
    if backend != "auto":
        return Policy(backend, 0, 0, strict=True)
    installed = scopes.router()
    return Policy(suspend=None if installed is None else installed.policy.suspend)


def _as_array(value: Any) -> Any:
    """Convert array-likes whose type leaves no mark on NumPy's result."""
    if isinstance(value, np.ndarray | np.generic | str | bytes) or hasattr(value, "__array_wrap__"):
        return value
    is_array_like = hasattr(value, "__array__") or hasattr(value, "__buffer__")
    return np.asanyarray(value) if is_array_like else value


def _outputs(kwargs: Keywords) -> tuple[Any, ...]:
    out = kwargs.get("out")
    return out if type(out) is tuple else (out,)


def _hand_over(
    owners: list[Any], function: Any, args: Arguments, kwargs: Keywords, backend: str
) -> Steps[Any]:
    """NumPy passes the call to these types, so a named backend must be where they compute."""
    for owner in owners:
        if backend not in ("auto", "numpy", issubclass(owner, DeviceArray) and owner._backend):
            raise BackendUnavailable(
                f"{backend!r} cannot take this call, since a {owner.__name__} computes its own "
                "products. Pass ndarrays, or leave out backend=."
            )
    if not all(issubclass(owner, DeviceArray) for owner in owners):
        return function(*args, **kwargs)
    is_named = backend not in ("auto", "numpy")
    return (yield from owners[0]._product(function, args, kwargs, is_named))


def call(op: str, args: Arguments, kwargs: Keywords, backend: str, awaited: bool) -> Steps[Any]:
    backends.check_name(backend)
    function = getattr(np, op)
    overrides = request.overrides_ufuncs if op == "matmul" else request.overrides_functions
    owners = [type(x) for x in (*args, *_outputs(kwargs)) if overrides(x)]
    if any(issubclass(x, DeviceArray) and x._on_heap for x in owners):
        # It lends views only at the start of a call, and makes Arrays only at the end of one.
        on_heap = native.load().on_heap
        steps = on_heap(call, op, args, kwargs, backend, awaited)
        result, out = (yield from steps), _outputs(kwargs)[0]
        return on_heap(lambda: result) if out is None else out
    if owners:
        return (yield from _hand_over(owners, function, args, kwargs, backend))
    router = router_for(_policy_for(backend))
    started, args_read = perf_counter(), tuple(map(_as_array, args))
    verdict = router.decide(op, args_read, kwargs, has_loops=False)
    if not isinstance(verdict, Kept):
        verdict = yield from router.carry_out(verdict, awaited)
    if not isinstance(verdict, Kept):
        return verdict
    result = native.stock(function, *args, **kwargs)
    if profiling.active and verdict.note is not None:
        lister(op, verdict.note, result, perf_counter() - started)(*args_read, **kwargs)
    return result


def einsum_keywords(out: Any, optimize: Any, kwargs: Keywords) -> Keywords:
    return kwargs | {"out": out} | ({} if optimize is False else {"optimize": optimize})


def dot(a: Any, b: Any, out: Any = None, *, backend: str = "auto") -> Any:
    """`numpy.dot`. A named backend that cannot take the call raises `BackendUnavailable`."""
    return block_on(call("dot", (a, b), {} if out is None else {"out": out}, backend, False))


def matmul(a: Any, b: Any, /, out: Any = None, *, backend: str = "auto", **kwargs: Any) -> Any:
    """`numpy.matmul`. A named backend that cannot take the call raises `BackendUnavailable`."""
    keywords = kwargs if out is None else kwargs | {"out": out}
    return block_on(call("matmul", (a, b), keywords, backend, False))


def einsum(
    *operands: Any, out: Any = None, optimize: Any = False, backend: str = "auto", **kwargs: Any
) -> Any:
    """`numpy.einsum`. A named backend that cannot take the call raises `BackendUnavailable`."""
    keywords = einsum_keywords(out, optimize, kwargs)
    return block_on(call("einsum", operands, keywords, backend, False))


def tensordot(a: Any, b: Any, axes: Any = 2, *, backend: str = "auto") -> Any:
    """`numpy.tensordot`. A named backend that cannot take the call raises `BackendUnavailable`."""
    return block_on(call("tensordot", (a, b), {"axes": axes}, backend, False))
