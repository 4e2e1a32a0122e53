"""`np.add.at` and its kin, in which every entry of an index counts, and `bincount`."""

from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.indexing import is_basic_key, selection_of, value_for
from bridge.core.dtypes import FLOAT64, INT32, UINT32
from bridge.core.waiting import require_blocking
from bridge.graph import nodes


def _totals_so_far(ufunc: np.ufunc, places: Any, values: Any) -> Any:
    """For each entry along the first axis, its value combined with all earlier ones of its place.

    Sorting makes those neighbours. Unlike atomics, that gives the same bits on every run.
    """
    order = np.argsort(places)
    places, totals = places[order][(..., *[None] * (values.ndim - 1))], values[order]
    for gap in (2**power for power in range((len(order) - 1).bit_length())):
        joined = ufunc(totals[:-gap], totals[gap:])
        totals[gap:] = np.where(places[:-gap] == places[gap:], joined, totals[gap:])
    result = np.empty_like(totals)
    result[order] = totals
    return result


def _register_at(ufunc: np.ufunc, combining: np.ufunc) -> None:
    @implements((ufunc, "at"))
    def at(a: Any, key: Any, b: Any, /) -> None:
        if not isinstance(a, Array) or a._is_scalar:
            raise NeedsCpu("it writes to an array that is not on the GPU")
        operands.require_computed(a._graph, a.dtype)
        common = operands.result_type([a, operands.as_operand(b)])
        if common != a.dtype and not a.dtype.kind == common.kind == "f":
            raise NeedsCpu(f"it would compute in {common}, and store in {a.dtype}")
        a._target()
        if is_basic_key(key):
            a[key] = ufunc(a[key], np.full_like(a[key], b))
            return
        selection, graph = selection_of(a, key), a._graph
        spread = nodes.spread(value_for(a, selection.shape, b), selection.shape)
        if ufunc is np.add and a.dtype in (INT32, UINT32):
            selection.write(spread, keep=np.add)
            return
        values: Any = Array._of_node(graph, nodes.same(spread))
        if 0 in selection.shape:
            return
        front = range(len(selection.axes))
        entries: Any = np.moveaxis(values, selection.axes, front)
        places = Array._of_view(selection.places())
        totals = _totals_so_far(combining, places, entries.reshape(len(places), -1))
        totals = np.moveaxis(totals.reshape(entries.shape), front, selection.axes)
        # The last entry of each place has its whole total, and is the one that is written.
        combined = ufunc(Array._of_view(selection.gathered(spoils=False)), totals)
        selection.write(nodes.cast(combined._view(), a.dtype))


for _ufunc in (np.add, np.multiply, np.maximum, np.minimum):
    _register_at(_ufunc, _ufunc)
_register_at(np.subtract, np.add)


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    if not isinstance(x, Array):
        x = np.asarray(x, like=weights)
    if x.ndim != 1 or x.dtype.kind not in "biu" or minlength < 0:
        raise NeedsCpu("its arguments are unusual")
    dtype = INT32 if weights is None else operands.narrowed(FLOAT64)
    if weights is not None:
        operands.require_computed(x._graph, dtype)
        if np.shape(weights) != x.shape:
            raise ValueError("The weights and list don't have the same length.")
    require_blocking("bincount must read its greatest value", "Use np.add.at on zeros instead.")
    bins = x.astype(INT32)
    # What int32 cannot hold becomes −1.
    bins = np.where(bins.astype(x.dtype) == x, bins, -1)
    least, most = np.stack([bins.min(initial=0), bins.max(initial=-1)]).tolist()
    if least < 0:
        raise ValueError(f"bincount takes numbers from 0 to {2**31 - 1}.")
    counts = np.zeros_like(x, dtype, shape=max(most + 1, minlength))
    np.add.at(counts, bins, 1 if weights is None else np.asarray(weights, dtype, like=x))
    return counts
