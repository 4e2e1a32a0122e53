"""Shapes and dtypes as callers give them. `what` names the argument in an error."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.buffers import layout
from bridge.core.dtypes import Array, DType, Shape


def as_integers(given: Any, what: str) -> Shape:
    try:
        return tuple(map(operator.index, given if np.iterable(given) else [given]))
    except TypeError:
        raise TypeError(f"{what} must be made of integers, not {given!r}.") from None


def as_dtype(given: Any, what: str) -> DType:
    try:
        dtype: DType = np.dtype(given)
    except (TypeError, ValueError, SyntaxError):
        raise TypeError(f'{what} must be a dtype such as "float32", not {given!r}.') from None
    layout.check_dtype(dtype, what)
    return dtype


def allocate(make: Callable[[Shape, DType], Array], shape: Shape, dtype: DType, what: str) -> Array:
    try:
        return make(shape, dtype)
    except ValueError as error:
        raise ValueError(f"{what} is {shape}, which no {dtype} array can have: {error}") from None
    except MemoryError:
        raise MemoryError(
            f"{what} is {shape}, which is more {dtype} than the heap holds."
        ) from None
