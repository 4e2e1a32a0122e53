"""Python's operators. As ndarray's do, they give way to an operand that claims precedence."""

import operator as builtin
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bridge.array import picking
from bridge.array.caching import Manner, cached
from bridge.array.dispatch import NeedsCpu

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()
# What Python tries on the right operand in the place of each.
_MIRRORED = {f"__{name}__": f"__r{name}__" for name in (*_ARITHMETIC, "divmod")} | {
    f"__{name}__": f"__{mirror}__"
    for name, mirror in zip("lt le gt ge eq ne".split(), "gt ge lt le eq ne".split(), strict=True)
}
_REFLECTED = {f"__r{name}__": f"__{name}__" for name in (*_ARITHMETIC, "divmod")}
# NumPy's own figure for a scalar, and for an object that has no `__array_priority__`.
_SCALAR_PRIORITY = -1e6
_POWER_TAKES_ROOTS = np.signbit(np.power([-0.0], 0.5)).item()


class Operators(NDArrayOperatorsMixin):
    """The mixin already gives way to `__array_ufunc__ = None`."""

    __slots__ = ()

    _is_scalar: bool

    def _ranks_below(self, other: Any) -> bool:
        if hasattr(type(other), "__array_ufunc__") or isinstance(other, np.generic):
            return False
        priority = getattr(other, "__array_priority__", None)
        own = _SCALAR_PRIORITY if self._is_scalar else 0
        return isinstance(priority, int | float | np.number) and bool(priority > own)


def _is_overridden(mirror: str, other: Any) -> bool:
    """Python lets a subclass of ndarray go first, which makes `a * matrix` a matrix product."""
    return isinstance(other, np.ndarray) and (
        getattr(type(other), mirror) is not getattr(np.ndarray, mirror)
    )


def _forward(name: str, mirror: str) -> Callable[[Operators, Any], Any]:
    compute = getattr(NDArrayOperatorsMixin, name)

    def operator(self: Any, other: Any) -> Any:
        if self._ranks_below(other) or _is_overridden(mirror, other):
            return NotImplemented
        return compute(self, other)

    return operator


def _in_place(name: str) -> Callable[[Operators, Any], Any]:
    write = getattr(NDArrayOperatorsMixin, name)

    def operator(self: Any, other: Any) -> Any:
        if self._is_scalar or self._ranks_below(other):
            return NotImplemented
        if picking.origin_of(self):
            picking.write_back(self, lambda copy: write(copy, other))
            return self
        return write(self, other)

    return operator


def _by_power(general: Callable[[Any, Any], Any], in_place: bool) -> Callable[[Any, Any], Any]:
    """ndarray's `**` has other ufuncs for a few exponents, and which depends on its release."""

    def operator(self: Any, other: Any) -> Any:
        if self._on_heap and not isinstance(other, Operators):
            if other.__class__ is int and self._dtype.kind in "fc" and other == 2:
                return np.square(self, out=self if in_place else None)
            if self._dtype.kind == "f" and other.__class__ is float and not _POWER_TAKES_ROOTS:
                if other == 0.5:
                    return np.sqrt(self, out=self if in_place else None)
            elif self._dtype.kind in "bc":
                raise NeedsCpu("NumPy has its own way with such powers")
        return general(self, other)

    return operator


def _define(name: str, function: Callable[..., Any]) -> None:
    if name in ("__pow__", "__ipow__"):
        function = _by_power(function, name == "__ipow__")
    # Python's own operator gives a subclass of ndarray its turn.
    plain = name if name in _MIRRORED else _REFLECTED.get(name)
    own = (
        divmod
        if plain == "__divmod__"
        else getattr(builtin if plain else np.ndarray, plain or name)
    )
    setattr(Operators, name, cached(function, own, Manner.MIRRORED * (name in _REFLECTED)))


for _name, _mirror in _MIRRORED.items():
    _define(_name, _forward(_name, _mirror))
for _name in _ARITHMETIC:
    _define(f"__i{_name}__", _in_place(f"__i{_name}__"))
for _name in ("neg", "pos", "abs", "invert", "rdivmod", *(f"r{name}" for name in _ARITHMETIC)):
    _define(f"__{_name}__", getattr(NDArrayOperatorsMixin, f"__{_name}__"))
