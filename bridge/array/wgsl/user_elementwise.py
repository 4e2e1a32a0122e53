"""`wgsl_elementwise`: a user's WGSL expression as a broadcasting, fusing function."""

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.caching import cached
from bridge.array.dispatch import NeedsCpu
from bridge.array.exchange import current_gpu
from bridge.array.gpu_array import GPUArray
from bridge.array.wgsl import user_code
from bridge.buffers.from_js import with_own_dtypes
from bridge.core.arguments import as_dtype
from bridge.core.dtypes import FLOAT32, DType
from bridge.devices.webgpu.kernels.elements import ELEMENTS, Formula
from bridge.devices.webgpu.kernels.limits import MAX_INPUTS, MAX_SCALARS
from bridge.graph import nodes
from bridge.graph.nodes import Op
from bridge.graph.symbols import value_of

_IN_WGSL = frozenset(x for x in ELEMENTS if x.itemsize <= 4)


def _common_dtype(inputs: Sequence[Any]) -> DType:
    """NumPy's, except that scalars and integers never make it float64."""
    # Under `jit` a NumPy scalar arrives as a GPUArray, and may be of 64 bits.
    inputs = [
        x.dtype.type(0) if getattr(x, "_is_scalar", 0) and x.itemsize == 8 else x for x in inputs
    ]
    arrays = [x for x in inputs if isinstance(x, GPUArray) or operands.shape_of(x)]
    for array in arrays:
        if operands.narrowed(operands.dtype_of(array)) not in _IN_WGSL:
            raise TypeError(f"WGSL has no {operands.dtype_of(array)}. Convert it with astype().")
    scalars = [np.asarray(value_of(x)).item() for x in inputs if not any(x is y for y in arrays)]
    dtype = operands.result_type([*arrays, *scalars])
    if dtype == np.float64:
        return FLOAT32
    if dtype.kind in "iu" and dtype.itemsize < 4:
        return np.dtype(f"{dtype.kind}4")
    return _require_computed(dtype)


def _require_computed(dtype: DType) -> DType:
    if dtype not in _IN_WGSL:
        raise TypeError(f"WGSL cannot compute in {dtype}.")
    return dtype


def wgsl_elementwise(
    source: str, names: str | Sequence[str], *, dtype: Any = None
) -> Callable[..., GPUArray]:
    """Make `f(*arguments)` of a WGSL expression in the variables `names`.

    The arguments broadcast, and are converted to one dtype, which is also the result's unless
    `dtype` is given. A compile error is raised at the next read, and shows the faulty line.
    """
    variables, defined_at = user_code.read_names(names, "names"), user_code.origin()
    if not user_code.without_comments(user_code.require_text(source, "source")).strip():
        raise ValueError(f"source must be a WGSL expression, and {source!r} has none.")
    asked = None if dtype is None else _require_computed(as_dtype(dtype))
    if not variables:
        raise ValueError("wgsl_elementwise needs at least one variable.")

    @functools.cache
    def function_for(given: DType, result: DType) -> Formula:
        declared = ", ".join(f"{name}: {ELEMENTS[given].type}" for name in variables)
        returned, body = ELEMENTS[result].type, user_code.marked(source, "expression", defined_at)
        rest = f"({declared}) -> {returned} {{ return {returned}({body}); }}\n"
        name = f"user_{zlib.crc32(rest.encode()):x}"
        slots = ", ".join(f"{{{number}}}" for number in range(len(variables)))
        return Formula(f"{name}({slots})", (f"fn {name}{rest}",), 8)

    def call(*args: Any) -> GPUArray:
        if len(args) != len(variables):
            raise TypeError(f"Expected {len(variables)} arguments {variables}, not {len(args)}.")
        try:
            inputs = [operands.as_operand(with_own_dtypes(arg)) for arg in args]
        except NeedsCpu as unfit:
            raise TypeError(f"WGSL cannot take these arguments: {unfit}.") from None
        on_gpu = any(isinstance(x, GPUArray) for x in inputs)
        graph = operands.graph_of(inputs) if on_gpu else current_gpu().graph
        given = _common_dtype(inputs)
        values = [operands.node_of(graph, x, given) for x in inputs]
        scalars = sum(getattr(x, "opcode", None) is Op.CONSTANT for x in values)
        if len(values) - scalars > MAX_INPUTS or scalars > MAX_SCALARS:
            raise ValueError(
                f"wgsl_elementwise takes {MAX_INPUTS} arrays at most, and {MAX_SCALARS} scalars."
            )
        result = given if asked is None else asked
        node = nodes.operate(Op.OPAQUE, *values, dtype=result, detail=function_for(given, result))
        return GPUArray._of_node(graph, node)

    return cached(call)
