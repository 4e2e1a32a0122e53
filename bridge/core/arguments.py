"""Checks of arguments that several public functions take."""

import operator
from typing import Any

import numpy as np

from bridge.core.dtypes import DType, Shape


def as_integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}.") from None


def as_integers(given: Any, name: str) -> Shape:
    try:
        return tuple(map(operator.index, given if np.iterable(given) else [given]))
    except TypeError:
        raise TypeError(f"{name} must be made of integers, not {given!r}.") from None


def as_shape(shape: Any, name: str = "shape") -> Shape:
    """It may be too large for any array; whoever allocates says so."""
    sizes = as_integers(shape, name)
    if min(sizes, default=0) < 0:
        raise ValueError(f"{name} must have no negative size, but is {shape!r}.")
    return sizes


def as_dtype(dtype: Any, name: str = "dtype") -> DType:
    try:
        kind: DType = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise TypeError(f'{name} must be a dtype such as "float32", not {dtype!r}.') from None
    return kind
