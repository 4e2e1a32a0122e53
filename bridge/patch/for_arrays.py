"""The hooks and their loops, for the arrays on the heap: `Hooks` of bridge/core/protocols.py."""

import ctypes
import functools

import numpy as np

from bridge.core import native
from bridge.core.dtypes import DType
from bridge.core.protocols import Loop
from bridge.patch import families, installation, sites
from bridge.routing.policy import Family

# A cast reads only its flags there, and none is set.
_CAST_CONTEXT = bytearray(64)
# They hold what the loops are given.
_capsules: list[object] = []
# The hooks whose loops kernels call. Those must be attached again after `uninstall()`.
_woken: set[tuple[str, int]] = set()


def attach() -> None:
    native.require_room()
    installation.follow_scopes((~Family.SCIPY).value)
    for name, reason in _woken:
        _wake(name, reason)


def _wake(name: str, reason: int) -> None:
    for row in families.ROWS:
        if row.name == name and row.waker and not row.waker(reason):
            raise MemoryError(f"The heap has no room for the loops of {name}.")


def _keep_awake(name: str, reason: int) -> None:
    native.load().on_heap(_wake, name, reason)
    _woken.add((name, reason))


@functools.cache
def loop_of(ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> Loop:
    _keep_awake(ufunc.__name__, -1)
    # Two type codes may stand for one size, and a loop has only one of them.
    dtypes = tuple(np.dtype(x.str) for x in dtypes)
    _, capsule = ufunc._resolve_dtypes_and_context(dtypes, signature=dtypes)  # type: ignore[attr-defined]
    ufunc._get_strided_loop(capsule)  # type: ignore[attr-defined]
    _capsules.append(capsule)
    return Loop(*(ctypes.c_size_t * 3).from_address(sites.pointer_in(capsule)))


@functools.cache
def cast_of(source: DType, target: DType) -> Loop | None:
    _keep_awake("astype", source.num)
    try:
        return Loop(sites.cast_loop(source.char, target.char), native.load().address(_CAST_CONTEXT))
    except (sites.Unexpected, AttributeError):
        return None
