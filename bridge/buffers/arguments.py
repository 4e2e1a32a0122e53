"""Shapes and dtypes as callers give them. `what` names the argument in an error."""

from collections.abc import Callable
from typing import Any

from bridge.buffers import viewing
from bridge.core.arguments import as_dtype
from bridge.core.dtypes import DType, NDArray, Shape


def as_shared_dtype(given: Any, what: str) -> DType:
    dtype = as_dtype(given, what)
    viewing.check_dtype(dtype, what)
    return dtype


def allocate(
    make: Callable[[Shape, DType], NDArray], shape: Shape, dtype: DType, what: str
) -> NDArray:
    try:
        return make(shape, dtype)
    except ValueError as error:
        raise ValueError(f"{what} is {shape}, which no {dtype} array can have: {error}") from None
    except MemoryError:
        raise MemoryError(
            f"{what} is {shape}, which is more {dtype} than the heap holds."
        ) from None
