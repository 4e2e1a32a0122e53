"""The hooks for conversions between dtypes, within ufuncs too. Their family is elementwise."""

import functools
from collections.abc import Callable

import numpy as np

from bridge.core import native
from bridge.patch import hooks, sites
from bridge.patch.hooks import Row
from bridge.routing.policy import Family

_CODES = {np.dtype(code).num: code for code in "?bBhHiIlLqQefdFD"}
# From this release, a cast may have to check that it changes no value.
_MAY_CHECK = np.lib.NumpyVersion(np.__version__) >= "2.4.0.dev0"


def _row(source: str, target: str) -> Row:
    values = (np.arange(80) % 7).astype(source)
    return Row(
        f"casts from {source}",
        Family.ELEMENTWISE,
        sites.cast(source, target),
        f"{source} {target}",
        lambda: values.astype(target),
        _MAY_CHECK,
        op="astype",
        needs="astype",
        module="loops",
    )


@functools.cache
def _rows_from(source: str) -> list[Row]:
    kernels, dtype = native.kernels_of("loops"), np.dtype(source)
    targets = [x for x in _CODES.values() if f"{source} {x}" in kernels and np.dtype(x) != dtype]
    return [_row(source, target) for target in targets]


def waker(name: str, loops: Callable[[], list[Row]] = list) -> Callable[[int], bool]:
    """For the hook of this name. It is given -1 for its loops, or an operand's type number."""

    def rows_for(number: int) -> list[Row]:
        if number not in _CODES:
            return loops() if number < 0 else []
        # A result that is computed in the wider dtype may be converted too.
        return _rows_from(_CODES[number]) + _rows_from("D") * (_CODES[number] in "fF")

    return lambda number: hooks.attach_later(name, lambda: rows_for(number))


ROWS = [
    Row(
        "astype",
        Family.ELEMENTWISE,
        sites.method(lambda: np.ndarray.astype),
        "array method",
        lambda: np.empty(0).astype("f"),
        compares=False,
        waker=waker("astype"),
    )
]
