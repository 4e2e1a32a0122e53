"""`x[mask]` on the GPU, before its length is known.

Such an array holds all of `x`, and the mask. Elementwise work, sums, and assignment through the
same mask go on with those. Any other use reads the count, and makes it an array like all others.
"""

import collections
import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from bridge.array import operands
from bridge.array.resident import Resident
from bridge.core.dtypes import BOOL
from bridge.core.errors import BackendUnavailable
from bridge.core.pausing import can_block

# What such an array lacks, until it is settled.
UNKNOWN = frozenset(("_storage", "_shape", "_strides", "_offset"))
# Each takes as much memory as `x`, so the older ones are settled.
_MAX_PENDING = 8
_ELEMENTWISE = np.clip, np.round, np.angle, np.isclose
_REDUCTIONS = np.sum, np.prod, np.mean, np.var, np.std, np.any, np.all

pending: weakref.WeakValueDictionary[int, Resident] = weakref.WeakValueDictionary()
_latest: collections.deque[weakref.ref[Resident]] = collections.deque()
# While it is set, a call raises rather than fall back: the CPU would see what the mask leaves out.
on_the_whole = ContextVar("bridge_on_the_whole", default=False)


class _Mask:
    """One object serves for as long as the array is unchanged."""

    def __init__(self, array: Any) -> None:
        self.layout, self.values = array._view()[1:], array.copy()

    def over(self, whole: Any) -> Any:
        return self.values[(..., *[None] * (whole.ndim - self.values.ndim))]


class _Masked(NamedTuple):
    whole: Any
    mask: _Mask

    @property
    def later_axes(self) -> int:
        return self.whole.ndim - self.mask.values.ndim  # type: ignore[no-any-return]


def _masked(value: Any) -> _Masked | None:
    return value._origin if id(value) in pending else None


def _new(whole: Any, mask: _Mask) -> Any:
    array = object.__new__(type(whole))
    array._dtype, array._writable, array._is_scalar = whole._dtype, True, False
    array._origin, pending[id(array)] = _Masked(whole, mask), array
    _latest.append(weakref.ref(array))
    if len(_latest) > _MAX_PENDING:
        waiting = [x for x in _latest if id(x()) in pending]
        _latest.clear()
        _latest.extend(waiting)
    if len(_latest) > _MAX_PENDING and can_block():
        settle(_latest.popleft()())
    return array


def settle(array: Any, is_wanted: bool = True) -> bool:
    """Whether there was anything to do."""
    if (own := _masked(array)) is not None:
        chosen = own.whole[own.mask.values,] if is_wanted else own.whole
        array._become(chosen._view(), writable=True, scalar=False)
        del array._origin, pending[id(array)]
    return own is not None


def parts_of(array: Resident) -> list[Any]:
    """All of `x` and the mask, or nothing if the array is settled."""
    return [own.whole, own.mask.values] if (own := _masked(array)) else []


def _mask_for(array: Any, key: Any) -> _Mask | None:
    is_mask = type(key) is type(array) and key._dtype == BOOL and key.ndim and array.size
    if not is_mask or key.shape != array.shape[: key.ndim] or key._graph is not array._graph:
        return None
    if key._storage.is_exposed or array._dtype not in array._graph.device.dtypes:
        return None
    unchanged = key._graph.unchanged()
    if (mask := unchanged.get(key._storage)) is None or mask.layout != key._view()[1:]:
        mask = _Mask(key)
        key._graph.unchanged()[key._storage] = mask
    return mask  # type: ignore[no-any-return]


def select(array: Any, key: Any) -> Any:
    """`array[key]`, or None if that is not by one mask."""
    return (mask := _mask_for(array, key)) and _new(array.copy(), mask)


def assign(array: Any, key: Any, value: Any) -> bool:
    """Whether `array[key] = value` could be done here."""
    own = _masked(value)
    if own is None or own.mask is not _mask_for(array, key) or own.whole.shape != array.shape:
        return False
    with operands.as_named():
        chosen = own.whole.astype(array.dtype, copy=False)
        array[...] = np.where(own.mask.over(array), chosen, array)
    return True


def _is_elementwise(key: Any, args: Any, kwargs: Any) -> bool:
    if key is np.ndarray.astype:
        return len(args) == 2 and kwargs.keys() <= {"copy"}
    if not isinstance(key, tuple):
        return key in _ELEMENTWISE or (key is np.where and len(args) == 3)
    # An exponent that the mask leaves out must not raise.
    may_raise = key[0] is np.power and isinstance(args[1], Resident) and args[1]._dtype.kind == "i"
    is_plain = key[1] == "__call__" and key[0].nout == 1 and not key[0].signature
    return is_plain and not may_raise and "order" not in kwargs


def _reduced(function: Any, array: Any, axis: Any = None, **options: Any) -> Any:
    own = _masked(array)
    if own is None or options.keys() - {"dtype", "ddof"} or not (axis is None or axis == 0):
        return NotImplemented
    axes = None if axis is None else tuple(range(own.mask.values.ndim))
    return function(own.whole, axes, where=own.mask.over(own.whole), **options)


def _mapped(key: Any, first: _Masked, args: Any, kwargs: Any) -> Any:
    def whole_of(value: Any) -> Any:
        return own.whole if (own := _masked(value)) else value

    def suits(value: Any) -> bool:
        if (own := _masked(value)) is None:
            return np.ndim(value) <= first.later_axes
        return own.mask is first.mask and own.later_axes == first.later_axes

    out = kwargs.get("out", ())
    if type(out) is not tuple or not all(map(_masked, out)):
        return NotImplemented
    given = [*args, *out, *(x for name, x in kwargs.items() if name != "out")]
    if not all(map(suits, given)):
        return NotImplemented
    options = {name: whole_of(x) for name, x in kwargs.items()}
    options |= {"out": tuple(map(whole_of, out))} if out else {}
    function = type(args[0]).astype if key is np.ndarray.astype else key
    result = (key[0] if isinstance(key, tuple) else function)(*map(whole_of, args), **options)
    same = [x for x in given if whole_of(x) is result]
    return same[0] if same else _new(result, first.mask)


def attempt(key: Any, args: Any, kwargs: Any) -> Any:
    """The result of a call on such arrays, or NotImplemented."""
    if (first := next(filter(None, map(_masked, args)), None)) is None:
        return NotImplemented
    token = on_the_whole.set(True)
    try:
        if key in _REDUCTIONS:
            return _reduced(key, *args, **kwargs)
        return (
            _mapped(key, first, args, kwargs)
            if _is_elementwise(key, args, kwargs)
            else NotImplemented
        )
    except (BackendUnavailable, TypeError, ValueError):
        # The ordinary way falls back, or raises for itself.
        return NotImplemented
    finally:
        on_the_whole.reset(token)
