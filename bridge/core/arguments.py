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


def as_shape(shape: Any, name: str = "shape") -> Shape:
    """It may be too large for any array; whoever allocates says so."""
    try:
        sizes = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise TypeError(f"{name} must be made of integers, not {shape!r}.") from None
    if min(sizes, default=0) < 0:
        raise ValueError(f"{name} must have no negative size, but is {shape!r}.")
    return sizes


def as_dtype(dtype: Any, name: str = "dtype") -> DType:
    try:
        kind: DType = np.dtype(dtype)
    except TypeError:
        raise TypeError(f"{name} must be a NumPy dtype, not {dtype!r}.") from None
    return kind
