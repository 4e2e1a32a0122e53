"""Makes a routine's shader for a dtype, and its dispatches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bridge.core.dtypes import FLOAT64, DType, real_of
from bridge.devices.webgpu.kernels.elements import ELEMENTS, Formula, basics
from bridge.devices.webgpu.kernels.formulas import formula_for
from bridge.devices.webgpu.kernels.tracing import traced
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph.views import Storage


def function(name: str, formula: Formula, given: Sequence[DType], result: DType) -> list[str]:
    """The formula under the name that a shader calls it by, after its helpers."""
    names, element = [f"x{i}" for i in range(len(given))], ELEMENTS[result]
    declared = ", ".join(f"{x}: {ELEMENTS[y].type}" for x, y in zip(names, given, strict=True))
    value = element.narrow.format(formula.template.format(*names))
    return [*formula.helpers, f"fn {name}({declared}) -> {element.type} {{ return {value}; }}"]


def of_python(
    name: str, own: Callable[..., Any], given: Sequence[DType], result: DType
) -> list[str]:
    return function(name, traced(name, own, given, result, formula_for), given, result)


def of_ufuncs(dtype: DType, **ufuncs: np.ufunc) -> list[str]:
    """Those, and the type `Number`."""
    parts = [f"alias Number = {ELEMENTS[dtype].type};"]
    for name, ufunc in ufuncs.items():
        parts += function(name, formula_for(ufunc, dtype, dtype), [dtype] * ufunc.nin, dtype)
    return parts


def steps_of(dtype: DType, *ufuncs: np.ufunc) -> int:
    return sum(formula_for(ufunc, dtype, dtype).steps for ufunc in ufuncs)


def assembled(declared: Iterable[str], names: Iterable[str], reads: int, writes: int) -> Shader:
    own = (shader(f"routines/{name}") for name in names)
    return Shader("\n".join([basics(), *dict.fromkeys(declared), *own]), reads, writes)


def dispatch(
    name: str,
    code: Shader,
    storages: Sequence[Storage],
    threads: int,
    seconds: float,
    dtype: DType,
    /,
    **parameters: Any,
) -> Dispatch:
    """`seconds` are for each thread, and `name` is that of the shader with the parameters."""
    words = struct(f"routines/{name}").pack(first_group=0, **parameters)
    bound = storages[: code.reads], storages[code.reads :]
    is_costly = real_of(dtype) == FLOAT64
    return Dispatch(
        code,
        words,
        -(-threads // THREADS),
        seconds,
        *bound,
        name,
        units=threads,
        in_float64=is_costly,
    )
