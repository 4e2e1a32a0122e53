"""The array API standard of 2024.12, for GPUArrays.

NumPy's own functions follow the standard and hand GPUArrays over to us, so most names are NumPy's.
"""

from numpy import (
    abs, acos, acosh, add, all, any, argmax, argmin, asin, asinh, atan, atan2, atanh, bitwise_and,
    bitwise_invert, bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, bool,
    broadcast_to, can_cast, ceil, complex64, complex128, concat, conj, copysign, cos, cosh,
    count_nonzero, diff, divide, e, empty_like, equal, exp, expm1, flip, float32, float64, floor,
    floor_divide, full_like, greater, greater_equal, hypot, imag, inf, int8, int16, int32, int64,
    isdtype, isfinite, isinf, isnan, less, less_equal, linalg, log, log1p, log2, log10, logaddexp,
    logical_and, logical_not, logical_or, logical_xor, matmul, matrix_transpose, max, maximum, mean,
    min, minimum, moveaxis, multiply, nan, negative, newaxis, nextafter, nonzero, not_equal,
    ones_like, permute_dims, pi, positive, pow, prod, real, reciprocal, remainder, repeat,
    result_type, roll, round, searchsorted, sign, signbit, sin, sinh, sqrt, square, squeeze, stack,
    std, subtract, sum, take, tan, tanh, tensordot, tile, tril, triu, trunc, uint8, uint16, uint32,
    uint64, unique_all, unique_counts, unique_inverse, var, vecdot, where, zeros_like,
)  # fmt: skip

from bridge.array_api import fft
from bridge.array_api._adapted import (
    argsort, astype, broadcast_arrays, clip, cumulative_prod, cumulative_sum, expand_dims, finfo,
    iinfo, reshape, sort, take_along_axis, unique_values, unstack,
)  # fmt: skip
from bridge.array_api._creation import (
    __array_namespace_info__, arange, asarray, empty, eye, from_dlpack, full, linspace, meshgrid,
    ones, zeros,
)  # fmt: skip

__array_api_version__ = "2024.12"
