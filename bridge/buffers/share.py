"""`share`: lends an array's memory to JavaScript."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from bridge.buffers import viewing
from bridge.buffers.loans import Loan, end_loan, loan_numbers, loans
from bridge.buffers.stand_in import StandIn, viewable_copy
from bridge.core import counters, javascript, native
from bridge.core.dtypes import NDArray
from bridge.core.errors import CopyRequired


class _ViewLayer(NamedTuple):
    address: Callable[[object], int]
    make_view: Callable[[int, int, str], Any]
    invalidate: Callable[[Any], object]


@functools.cache
def _view_layer() -> _ViewLayer:
    views = javascript.module("sharing/view")
    from pyodide.ffi import create_proxy

    views.onRelease(create_proxy(end_loan))
    counters.gauges["bytes_copied"] = views.copiedBytes
    return _ViewLayer(native.load().address, views.makeView, views.invalidate)


class Share:
    """An array on loan to JavaScript, until it is released or both sides have dropped it.

    copied: whether JavaScript sees a copy rather than the array's own memory.
    """

    __slots__ = ("_description", "_number", "_start", "_view", "copied")

    def __init__(
        self, array: NDArray, copied: bool, readonly: bool, stand_in: StandIn | None = None
    ) -> None:
        self._view: Any = None
        self._number = next(loan_numbers)
        self.copied = copied
        strides = None if array.flags.c_contiguous else array.strides
        lead, span, self._description = viewing.describe(
            array.dtype, array.shape, strides, readonly
        )
        self._start = _view_layer().address(array) - lead
        loans[self._number] = Loan(array, self._start, self._start + span, stand_in)

    @property
    def js(self) -> Any:
        """The `TensorView` of bridge.d.ts, to pass to JavaScript."""
        if self._view is None:
            self._view = _view_layer().make_view(self._number, self._start, self._description)
            if self._number not in loans:
                _view_layer().invalidate(self._view)
        return self._view

    @property
    def _address(self) -> int:
        if self._number not in loans:
            raise ValueError("This share was released, so its array may be gone.")
        return self._start

    def release(self) -> None:
        """End the loan, and write back a copy's changes. From now on `js.data` throws."""
        if self._number in loans:
            if self._view is not None:
                _view_layer().invalidate(self._view)
            end_loan(self._number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __del__(self) -> None:
        # Once JavaScript has the view, only its collector knows when that side lets go.
        if self._view is None:
            end_loan(self._number)

    def __reduce__(self) -> str:
        raise TypeError("A share cannot be copied or pickled. Share the array again instead.")

    def __repr__(self) -> str:
        loan = loans.get(self._number)
        state = "released" if loan is None else f"{loan.array.dtype} {loan.array.shape}"
        return f"<Share {state}{', copied' if self.copied else ''}>"


def share(
    obj: Any, *, copy: bool | None = None, strided: bool = False, writable: bool = False
) -> Share:
    """Give JavaScript a view of any buffer's memory, as `.js`.

    copy: None copies only if a view is impossible, True always does, False raises `CopyRequired`.
        Unless it is True, JavaScript's changes to a copy are written back at the release.
    strided: give the memory as it lies, with `strides` and `offset`, instead of in C order.
    writable: raise rather than let JavaScript's writes be lost or break a read-only array.
    """
    array = viewing.as_array(obj)
    viewing.check_dtype(array.dtype)
    readonly = not array.flags.writeable
    if writable and readonly:
        raise ValueError("The array is read-only, so JavaScript may not write to it.")
    obstacle = "copy=True was given" if copy else viewing.why_not_viewable(array, strided)
    if obstacle is None:
        # A view of our own, so that setting the user's `shape` or `dtype` changes nothing.
        return Share(array[...], False, readonly)
    if copy:
        if writable:
            raise CopyRequired(
                f"The array must be copied since {obstacle}, so writes would be lost."
            )
        return Share(viewable_copy(array), True, readonly)
    if copy is not None:
        raise CopyRequired(f"The array must be copied since {obstacle}, but copy=False was given.")
    stand_in = StandIn(array, off_heap=False)
    return Share(stand_in.array, True, readonly, stand_in)


def share_off_heap(array: NDArray, copy: bool | None) -> tuple[Share, Any]:
    """Lend a copy in an ArrayBuffer of its own, which outlasts growth and the release."""
    viewing.check_dtype(array.dtype)
    move_off_heap = javascript.module("sharing/view").View.moveOffHeap
    if copy:
        lent = share(array, copy=bool(viewing.why_not_viewable(array, strided=False)))
        return lent, move_off_heap(lent.js)
    stand_in = StandIn(array, off_heap=True)
    lent = Share(stand_in.array, True, not array.flags.writeable, stand_in)
    stand_in.buffer = move_off_heap(lent.js)
    return lent, stand_in.buffer
