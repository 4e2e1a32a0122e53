"""The hooks for elementwise functions of float32 and float64."""

import functools
from collections.abc import Sequence

import numpy as np

from bridge.core.dtypes import Array
from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.patch.sites import core
from bridge.routing.policy import Family

# Releases of NumPy could differ in which of two zeros they pick.
_FIRST, _SECOND = (0.0, -0.0, 4.0), (-0.0, 0.0, 1.0)
_COMPARISONS = "less less_equal greater greater_equal equal not_equal".split()
# For each ufunc, operands at which its result is exact.
_PROBES: dict[str, Sequence[object]] = {
    **dict.fromkeys("negative absolute square sqrt".split(), (_FIRST,)),
    **dict.fromkeys("exp exp2 expm1 log1p tanh sin cos".split(), ((0.0, -0.0),)),
    **dict.fromkeys("reciprocal log log2 log10".split(), ((1.0,),)),
    **dict.fromkeys(["subtract", "multiply", *_COMPARISONS], (_FIRST, _SECOND)),
    **dict.fromkeys(["divide", "power"], (_FIRST, (2.0, 5.0, 1.0))),
    "clip": (_FIRST, -0.0, 0.0),
}


def _probe(name: str, dtype: str, operands: Sequence[object]) -> Array:
    result: Array = getattr(core(), name)(*[np.array(x, dtype) for x in operands])
    return result


def loop_row(
    name: str, dtype: str, family: Family, operands: Sequence[object] = (_FIRST, _SECOND)
) -> Row:
    dtypes = dtype * len(operands) + ("?" if name in _COMPARISONS else dtype)
    site = sites.loop(lambda: getattr(core(), name), dtypes)
    probe = functools.partial(_probe, name, dtype, operands)
    return Row(name, family, site, f"{name} {dtype}", probe, op=name)


ROWS = [
    loop_row(name, dtype, Family.ELEMENTWISE, operands)
    for name, operands in _PROBES.items()
    for dtype in "fd"
]
