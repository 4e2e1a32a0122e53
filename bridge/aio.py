"""Awaitable products, which reach the GPU without JSPI. Each reads its operands when it is first
awaited.
"""

from typing import Any

from bridge.core.waiting import wait_for
from bridge.routing.explicit import call, einsum_keywords

__all__ = ["dot", "einsum", "matmul", "tensordot"]


async def dot(a: Any, b: Any, out: Any = None, *, backend: str = "auto") -> Any:
    """`bridge.dot`, awaited."""
    return await wait_for(call("dot", (a, b), {} if out is None else {"out": out}, backend, True))


async def matmul(
    a: Any, b: Any, /, out: Any = None, *, backend: str = "auto", **kwargs: Any
) -> Any:
    """`bridge.matmul`, awaited."""
    keywords = kwargs if out is None else kwargs | {"out": out}
    return await wait_for(call("matmul", (a, b), keywords, backend, True))


async def einsum(
    *operands: Any, out: Any = None, optimize: Any = False, backend: str = "auto", **kwargs: Any
) -> Any:
    """`bridge.einsum`, awaited."""
    keywords = einsum_keywords(out, optimize, kwargs)
    return await wait_for(call("einsum", operands, keywords, backend, True))


async def tensordot(a: Any, b: Any, axes: Any = 2, *, backend: str = "auto") -> Any:
    """`bridge.tensordot`, awaited."""
    return await wait_for(call("tensordot", (a, b), {"axes": axes}, backend, True))
