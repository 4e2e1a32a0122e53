"""Writes a WGSL function by running a Python one, whose arguments note what is done with them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bridge.core.dtypes import FLOAT32, INT32, DType, real_of
from bridge.devices.webgpu.kernels.complex_maths import Complex
from bridge.devices.webgpu.kernels.elements import ELEMENTS, Formula, literal
from bridge.graph.nodes import Op, Opcode

Lookup = Callable[[Opcode, DType, DType], Formula]


class _Body:
    def __init__(self, formula_for: Lookup) -> None:
        self._formula_for = formula_for
        self.lines: dict[str, str] = {}
        self.helpers: dict[str, None] = {}
        self.steps = 0

    def applied(self, opcode: Opcode, inputs: Sequence[Any], dtypes: Sequence[DType]) -> "_Real":
        """The last dtype is the result's."""
        formula, pairs = (
            self._formula_for(opcode, dtypes[0], dtypes[-1]),
            zip(inputs, dtypes, strict=False),
        )
        names = [x.name if isinstance(x, _Real) else literal(x, dtype) for x, dtype in pairs]
        text = ELEMENTS[dtypes[-1]].narrow.format(formula.template.format(*names))
        self.helpers |= dict.fromkeys(formula.helpers)
        self.steps += formula.steps * (text not in self.lines)
        return _Real(self, self.lines.setdefault(text, f"v{len(self.lines)}"), dtypes[-1])


def _dtype_among(values: Sequence[Any], otherwise: DType) -> DType:
    return next((x.dtype for x in values if isinstance(x, _Real)), otherwise)


class _Real(NDArrayOperatorsMixin):
    """Or an integer, or a bool. A number that meets one takes its dtype."""

    def __init__(self, body: _Body, name: str, dtype: DType) -> None:
        self.body, self.name, self.dtype = body, name, dtype

    def astype(self, dtype: DType) -> "_Real":
        return (
            self if dtype == self.dtype else self.body.applied(Op.CAST, [self], [self.dtype, dtype])
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> "_Real":
        given = [_dtype_among(inputs, self.dtype)] * ufunc.nin
        given[-1] = INT32 if ufunc is np.ldexp else given[-1]
        return self.body.applied(ufunc, inputs, ufunc.resolve_dtypes((*given, None)))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> "_Real":
        if function is np.zeros_like:
            return self.body.applied(Op.FIRST, [0], [self.dtype])
        dtype = _dtype_among(args[1:], INT32)
        return self.body.applied(Op.WHERE, args, [dtype] * 4)


def _parameter(body: _Body, name: str, dtype: DType) -> _Real | Complex:
    if dtype.kind != "c":
        return _Real(body, name, dtype)
    part = real_of(dtype)
    return Complex(
        *(_Real(body, f"{name}.{x}", part) for x in ("xy" if part == FLOAT32 else ["xy", "zw"]))
    )


def traced(
    name: str, function: Callable[..., Any], given: Sequence[DType], result: DType, lookup: Lookup
) -> Formula:
    """`function` gets a `Complex` for a complex argument, and may use ufuncs and `np.where`."""
    body, kind, name = _Body(lookup), ELEMENTS[result].type, f"{name}_{given[0]}_{result}"
    value = function(*(_parameter(body, f"x{i}", dtype) for i, dtype in enumerate(given)))
    parts = ", ".join(x.name for x in (value if isinstance(value, Complex) else [value]))
    declared = ", ".join(f"x{i}: {ELEMENTS[dtype].type}" for i, dtype in enumerate(given))
    lines = "".join(f"let {own} = {text}; " for text, own in body.lines.items())
    source = f"fn {name}({declared}) -> {kind} {{ {lines}return {kind}({parts}); }}"
    slots = ", ".join(f"{{{i}}}" for i in range(len(given)))
    return Formula(f"{name}({slots})", (*body.helpers, source), body.steps)
