"""NumPy's shuffle swaps views of an Array's rows, and so would duplicate them.

Only a compiled function can take an array's length and then assign to it, within one instruction
of its caller.
"""

import sys
from types import CodeType

_measured_at: list[object] = [None]


def _place(depth: int) -> tuple[CodeType, int] | None:
    try:
        frame = sys._getframe(depth + 2)
    except ValueError:
        return None
    return frame.f_code, frame.f_lasti


def note_length() -> None:
    """From `__len__`, for an array with rows."""
    _measured_at[0] = _place(1)


def check(depth: int = 0) -> None:
    """Before one row is assigned to another. `depth` counts our own frames between."""
    if (place := _place(depth)) and place == _measured_at[0]:
        raise TypeError(
            "NumPy's shuffle cannot swap the rows of an Array or a GPUArray. Use that of "
            "bridge.numpy.random or bridge.random, or x[...] = x[rng.permutation(len(x))]."
        )
