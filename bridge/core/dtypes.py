"""Type names, and facts about dtypes that several packages share."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

NDArray = np.ndarray[Any, np.dtype[Any]]
DType = np.dtype[Any]
Shape = tuple[int, ...]
Function = TypeVar("Function", bound=Callable[..., Any])

BOOL = np.dtype(np.bool_)
FLOAT16 = np.dtype(np.float16)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX64 = np.dtype(np.complex64)
COMPLEX128 = np.dtype(np.complex128)
INT32 = np.dtype(np.int32)
UINT32 = np.dtype(np.uint32)
INT64 = np.dtype(np.int64)
UINT64 = np.dtype(np.uint64)


def accumulator_of(dtype: DType) -> DType:
    """The dtype in which a product of this dtype is summed."""
    return FLOAT32 if dtype == FLOAT16 else dtype


def real_of(dtype: DType) -> DType:
    """That of a complex dtype's parts. Any other is its own."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype
