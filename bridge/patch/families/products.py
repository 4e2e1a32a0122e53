"""The hooks for products, and the Python that they pass the larger calls to."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.core.dtypes import NDArray
from bridge.patch import hooks, sites
from bridge.patch.hooks import Row
from bridge.patch.sites import Site, core
from bridge.products.descriptor import ELEMENT_TYPES
from bridge.routing import scopes
from bridge.routing.policy import Family
from bridge.routing.rules import LOOP_DTYPES, Kept


def has_loops() -> bool:
    return hooks.status.get("matmul loops") == hooks.LIVE


def _handler(op: str) -> Callable[..., Any]:
    def handle(*args: Any, **kwargs: Any) -> Any:
        """The result, or `Kept`."""
        router = scopes.acting_router()
        return Kept() if router is None else router.take(op, args, kwargs, has_loops())

    return handle


def _probe(product: Callable[[NDArray, NDArray], Any], dtype: str = "f") -> Any:
    matrix = np.array([[1, 2], [3, 4]], dtype)
    return product(matrix, matrix)


def _entry(name: str, op: str, site: Site, product: Callable[[NDArray, NDArray], Any]) -> Row:
    probe = functools.partial(_probe, product)
    return Row(name, Family.PRODUCTS, site, name, probe, op=op, handler=_handler(op))


def _ufunc(name: str, signature: str, dimensions: tuple[int, int]) -> list[Row]:
    """Its entry says what its loops may do."""

    def product(a: NDArray, b: NDArray) -> Any:
        return getattr(core(), name)(a[(0,) * (2 - dimensions[0])], b[(0,) * (2 - dimensions[1])])

    def loop(dtype: str) -> Row:
        return Row(
            f"{name} loops",
            Family.PRODUCTS,
            sites.loop(lambda: getattr(core(), name), 3 * dtype, signature),
            f"{name} loop",
            functools.partial(_probe, product, dtype),
            ELEMENT_TYPES.index(np.dtype(dtype)),
            needs=name,
        )

    site = sites.vectorcall(lambda: getattr(core(), name))
    return [_entry(name, name, site, product), *map(loop, LOOP_DTYPES)]


ROWS = [
    *_ufunc("matmul", "(n?,k),(k,m?)->(n?,m?)", (2, 2)),
    _entry("dot", "dot", sites.method(lambda: core().dot), np.dot),
    _entry(
        "ndarray.dot",
        "dot",
        sites.method(lambda: np.ndarray.dot),
        np.ndarray.dot,
    ),
    _entry("inner", "inner", sites.method(lambda: core().inner), np.inner),
    _entry(
        "einsum",
        "einsum",
        sites.method(lambda: core().c_einsum),
        lambda a, b: core().c_einsum("ij,jk", a, b),
    ),
    *_ufunc("vecdot", "(n),(n)->()", (2, 1)),
    _entry("vdot", "vdot", sites.method(lambda: core().vdot), np.vdot),
]
if hasattr(np, "matvec"):  # from NumPy 2.2
    ROWS += _ufunc("matvec", "(m,n),(n)->(m)", (2, 1)) + _ufunc("vecmat", "(n),(n,m)->(m)", (1, 2))
