"""Python's operators. As ndarray's do, they give way to an operand that claims precedence."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bridge.array import picking
from bridge.array.caching import cached

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()
# What Python tries on the right operand in the place of each.
_MIRRORED = {f"__{name}__": f"__r{name}__" for name in (*_ARITHMETIC, "divmod")} | {
    f"__{name}__": f"__{mirror}__"
    for name, mirror in zip("lt le gt ge eq ne".split(), "gt ge lt le eq ne".split(), strict=True)
}
# NumPy's own figure for a scalar, and for an object that has no `__array_priority__`.
_SCALAR_PRIORITY = -1e6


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


for _name, _mirror in _MIRRORED.items():
    setattr(Operators, _name, cached(_forward(_name, _mirror)))
for _name in _ARITHMETIC:
    setattr(Operators, f"__i{_name}__", cached(_in_place(f"__i{_name}__")))
for _name in ("neg", "abs", "invert", *(f"r{name}" for name in _ARITHMETIC)):
    setattr(Operators, f"__{_name}__", cached(getattr(NDArrayOperatorsMixin, f"__{_name}__")))
