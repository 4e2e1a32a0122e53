"""Python's operators. As ndarray's do, they give way to an operand that claims precedence."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bridge.array import picking

_ARITHMETIC = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "matmul": np.matmul,
    "truediv": np.divide, "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power,
    "lshift": np.left_shift, "rshift": np.right_shift,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip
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

    @property
    @abstractmethod
    def _is_scalar(self) -> bool: ...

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
    compute, ufunc = getattr(NDArrayOperatorsMixin, name), _ARITHMETIC.get(name.strip("_"))

    def operator(self: Any, other: Any) -> Any:
        kind = type(other)
        if ufunc and (kind is type(self) or kind is float or kind is int):
            # NumPy would come to the same, but more slowly.
            return self.__array_ufunc__(ufunc, "__call__", self, other)
        if kind is not type(self) and (self._ranks_below(other) or _is_overridden(mirror, other)):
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
    setattr(Operators, _name, _forward(_name, _mirror))
for _name in _ARITHMETIC:
    setattr(Operators, f"__i{_name}__", _in_place(f"__i{_name}__"))
