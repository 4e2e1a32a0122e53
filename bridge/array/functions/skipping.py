"""The reductions that skip NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.array import Array
from bridge.array.dispatch import NeedsCpu, implements
from bridge.array.functions.creation import provided


def _register(name: str, of_floats: Callable[..., Any], may_warn: bool = True) -> None:
    plain = getattr(np, name)

    @implements(getattr(np, f"nan{name}"))
    def skipping(a: Any, axis: Any = None, *later: Any, **options: Any) -> Any:
        if len(later) == 1 and not name.endswith(("min", "max")):
            options["dtype"], later = later[0], ()
        is_inexact = np.dtype(options.get("dtype")).kind in "fc"
        if not isinstance(a, Array) or later or (a.dtype.kind in "fc" and not is_inexact):
            raise NeedsCpu("its arguments are unusual")
        if may_warn:
            operands.leave_to_numpy(a._graph, "it warns of a slice that is all NaN")
        options["axis"] = axis
        return of_floats(plain, a, options) if a.dtype.kind in "fc" else plain(a, **options)


def _replacing_by(neutral: int) -> Callable[..., Any]:
    return lambda plain, a, options: plain(np.where(np.isnan(a), neutral, a), **options)


def _by_mask(plain: Any, a: Any, options: dict[str, Any]) -> Any:
    counts = ~np.isnan(a) & options.get("where", True)
    ddof = options.get("ddof", options.get("correction", 0))
    if not ddof:
        return plain(a, **options | {"where": counts})
    if options.get("out") is not None:
        raise NeedsCpu("it takes no out= beside ddof")
    is_short = counts.sum(options["axis"], keepdims=options.get("keepdims", False)) <= ddof
    return np.where(is_short, np.nan, plain(a, **options | {"where": counts}))[()]


def _extreme(limit: float, is_position: bool) -> Callable[..., Any]:
    def of_floats(plain: Any, a: Any, options: dict[str, Any]) -> Any:
        if a.dtype.kind == "c" or options.keys() - {"axis", "keepdims"}:
            raise NeedsCpu("its arguments are unusual")
        found, is_void = (
            plain(np.where(np.isnan(a), limit, a), **options),
            np.isnan(a).all(**options),
        )
        if is_position:
            return provided(~is_void, "All-NaN slice encountered", found)[()]
        return np.where(is_void, np.nan, found)[()]

    return of_floats


for _name, _neutral in {"sum": 0, "cumsum": 0, "prod": 1, "cumprod": 1}.items():
    _register(_name, _replacing_by(_neutral), may_warn=False)
for _name in ("mean", "var", "std"):
    _register(_name, _by_mask)
for _name, _limit in {"min": np.inf, "max": -np.inf}.items():
    _register(_name, _extreme(_limit, is_position=False))
    _register(f"arg{_name}", _extreme(_limit, is_position=True))
