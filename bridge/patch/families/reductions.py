"""The hooks for argmax and argmin. Sums and extremes are loops of the ufuncs in elementwise.py."""

import functools

import numpy as np

from bridge.patch import sites
from bridge.patch.families import casts
from bridge.patch.hooks import Row
from bridge.routing.policy import Family


def _probe(name: str, dtype: str) -> object:
    return getattr(np.array([1, 2, 2, 0, 0] * 8, dtype), name)()


@functools.cache
def _finders(name: str) -> list[Row]:
    return [
        Row(
            f"{name} loops",
            Family.REDUCTIONS,
            sites.finder(name, dtype),
            f"{name} {dtype}",
            functools.partial(_probe, name, dtype),
            op=name,
            needs=name,
            module="loops",
        )
        for dtype in "bBhHiIlLqQfd"
    ]


def _entry(name: str) -> Row:
    return Row(
        name,
        Family.REDUCTIONS,
        sites.method(lambda: getattr(np.ndarray, name)),
        "array method",
        functools.partial(_probe, name, "f"),
        compares=False,
        waker=casts.waker(name, functools.partial(_finders, name)),
    )


ROWS = [_entry("argmax"), _entry("argmin")]
