"""A copy that JavaScript gets in place of an array, and whose changes go back to that array."""

from typing import Any

import numpy as np

from bridge.core import counters, javascript, native
from bridge.core.counters import counted
from bridge.core.dtypes import NDArray


def viewable_copy(array: NDArray) -> NDArray:
    return counted(array.astype(array.dtype.newbyteorder("="), order="C"))


def _bits(array: NDArray) -> list[NDArray]:
    """Each number that JavaScript sees as an integer, so that NaN equals itself and -0 is not 0."""
    parts = [array.real, array.imag] if array.dtype.kind == "c" else [array]
    return [part.view(f"{part.dtype.byteorder}u{part.itemsize}") for part in parts]


class StandIn:
    """Only what JavaScript changed goes back, so that other writes to the original are kept.

    That takes two copies: one for JavaScript, and one to compare it with.
    """

    def __init__(self, original: NDArray, off_heap: bool) -> None:
        self._original = original[...]
        self.array = viewable_copy(original)
        self._before = self.array if off_heap else counted(self.array.copy())
        # If `off_heap`, the ArrayBuffer that JavaScript works on instead of `array`.
        self.buffer: Any = None

    def _after(self) -> NDArray | None:
        if self.buffer is None:
            return self.array
        sources, address = javascript.module("sharing/source"), native.load().address
        if not sources.differs(self.buffer, address(self._before)):
            return None
        after = counted(np.empty_like(self._before))
        sources.examine(self.buffer).copyTo(address(after))
        return after

    def write_back(self) -> None:
        if (after := self._after()) is None:
            return
        for target, old, new in zip(
            _bits(self._original), _bits(self._before), _bits(after), strict=True
        ):
            changed = old != new
            if not (count := int(np.count_nonzero(changed))):
                continue
            if not target.flags.writeable:
                raise ValueError(
                    "JavaScript wrote to a read-only array, which is left as it was. "
                    "Pass copy=True to give it a copy of its own."
                )
            np.copyto(target, new, where=count == new.size or changed)
            counters.totals["bytes_copied"] += count * new.itemsize
