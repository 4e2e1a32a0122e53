"""The hooks for ufuncs. Each has one at its entry, which attaches its loops at the first call."""

import functools
from typing import Any

import numpy as np

from bridge.core import native
from bridge.core.dtypes import NDArray
from bridge.patch import short_rows, sites
from bridge.patch.families import casts
from bridge.patch.hooks import Row
from bridge.patch.sites import core
from bridge.routing import costs
from bridge.routing.policy import Family

# One loop both reduces and works element by element.
_REDUCING = "add maximum minimum logical_and logical_or".split()
# Their loops give NumPy's bits, and those of the next may differ in the last.
_EXACT = """negative conjugate square reciprocal subtract multiply divide floor_divide remainder
    fmod clip floor ceil trunc rint isnan isinf isfinite less less_equal greater greater_equal equal
    not_equal invert bitwise_and bitwise_or bitwise_xor left_shift right_shift logical_not
    logical_xor""".split()
_MATHS = """exp exp2 expm1 log log2 log10 log1p power cbrt hypot sin cos tan arcsin arccos arctan
    arctan2 sinh cosh tanh arcsinh arccosh arctanh""".split()
_MODULES = {
    **dict.fromkeys([*_REDUCING, *_EXACT], ("loops",)),
    **dict.fromkeys(_MATHS, ("maths",)),
    **dict.fromkeys(["absolute", "sqrt"], ("loops", "maths")),
}
# NumPy may warn of integer divisions once for each call, and `clip` picks its zero by the strides.
_NEVER_TURNED = ("floor_divide", "remainder", "fmod", "reciprocal", "power", "clip")
_NOTHING = np.empty(0, np.intp)
_BOTH = Family.ELEMENTWISE | Family.REDUCTIONS
# From this release, NumPy copies an operand that is one short row into its buffer only once.
_REPEATS_ROWS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"


def _probe(name: str, module: str, codes: str) -> NDArray:
    """Releases of NumPy could differ in which of two zeros they pick."""
    first: Any = [0.0, -0.0, 4.0, 9.0] * 20
    second: Any = [-0.0, 0.0, 1.0, 2.0] * 20 if name in _REDUCING else 2
    if module == "maths":
        first = int(name in ("log", "log2", "log10", "arccos", "arccosh"))
    given = zip((first, second, 5), codes[:-1], strict=False)
    result: NDArray = getattr(core(), name)(*[np.array(x).astype(code) for x, code in given])
    return result


@functools.cache
def _loops(name: str) -> list[Row]:
    ufunc, rows = getattr(core(), name), {}
    for module in _MODULES[name]:
        kernels = native.kernels_of(module)
        for codes in (types.replace("->", "") for types in ufunc.types):
            if (kernel := f"{name} {codes[0]}") in kernels and len({*codes[:-1]}) == 1:
                rows[kernel] = Row(
                    f"{name} loops",
                    _BOTH if name in _REDUCING else Family.ELEMENTWISE,
                    sites.loop(lambda: ufunc, codes),
                    kernel,
                    functools.partial(_probe, name, module, codes),
                    op=name,
                    needs=name,
                    module=module,
                )
    return [*rows.values()]


def _entry(name: str) -> Row:
    ufunc = getattr(core(), name)
    return Row(
        name,
        _BOTH if name in _REDUCING else Family.ELEMENTWISE,
        sites.vectorcall(lambda: ufunc),
        "ufunc",
        lambda: ufunc(*[_NOTHING] * ufunc.nin),
        _REPEATS_ROWS,
        costs.MIN_SHORT_ROWS,
        handler=None if name in _NEVER_TURNED else functools.partial(short_rows.apply, ufunc),
        compares=False,
        waker=casts.waker(name, functools.partial(_loops, name)),
        subject=ufunc,
    )


def _method(name: str, *arguments: Any) -> Row:
    """These reach a ufunc's loops without its entry."""
    return Row(
        f"ufunc.{name}",
        _BOTH,
        sites.method(lambda: getattr(np.ufunc, name)),
        "ufunc method",
        lambda: getattr(np.add, name)(np.zeros(1), *arguments),
        compares=False,
    )


ROWS = [
    *map(_entry, _MODULES),
    _method("accumulate"),
    _method("reduceat", [0]),
    _method("outer", 0),
    _method("reduce")._replace(
        kernel="ufunc.reduce", min_size=costs.MIN_REDUCED_SHORT_ROWS, handler=short_rows.reduce
    ),
    _method("at", [0], 0)._replace(
        family=_BOTH | Family.INDEXING, kernel="ufunc.at", min_size=costs.MIN_INDEXED, op="add.at"
    ),
]
