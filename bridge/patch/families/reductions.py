"""The hooks for sums and extremes. A ufunc's one loop both reduces and works element by element."""

import numpy as np

from bridge.patch import sites
from bridge.patch.families.elementwise import loop_row
from bridge.patch.hooks import Row
from bridge.routing.policy import Family


def _finder(name: str, dtype: str) -> Row:
    def probe() -> object:
        return getattr(np.array([1, 2, 2, 0, 0], dtype), name)()

    site = sites.finder(name, dtype)
    return Row(name, Family.REDUCTIONS, site, f"{name} {dtype}", probe, op=name)


_BOTH = Family.ELEMENTWISE | Family.REDUCTIONS
ROWS = [
    *(loop_row("add", dtype, _BOTH) for dtype in "fd"),
    *(loop_row(name, dtype, _BOTH) for name in ("maximum", "minimum") for dtype in "ilfd"),
    *(_finder(name, dtype) for name in ("argmax", "argmin") for dtype in "ilfd"),
]
