"""What NumPy would return: dtype, memory order, subclass and warnings.

These rules are intricate and vary by release, so NumPy is asked. It runs the same call on the
operands' first few entries along each axis, which have the real dtypes and strides.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native
from bridge.core.backends import OVERFLOWED, UNDERFLOWED
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.errors import warn_caller
from bridge.products.contraction import Contraction, Malformed
from bridge.products.request import Request, Unusual


class Outcome(NamedTuple):
    dtype: DType
    # The result's axes from the outermost in memory to the innermost.
    axis_order: tuple[int, ...]
    # Whether the result is a NumPy scalar, and not a 0-d array.
    scalar: bool
    warnings: tuple[Warning, ...] = ()


def call_numpy(request: Request, operands: list[NDArray], **keywords: Any) -> Any:
    """The request's own function, on stock NumPy, with other operands and keywords."""
    function = getattr(np, request.op)
    if request.op == "einsum":
        if isinstance(keywords.get("optimize"), tuple):
            keywords["optimize"] = list(keywords["optimize"])
        return native.stock(function, request.spec, *operands, **keywords)
    if request.op == "tensordot":
        return native.stock(function, *operands, request.spec)
    return native.stock(function, *operands, **keywords)


def _corners(request: Request, keep_size_order: bool) -> list[NDArray]:
    # Under `optimize`, NumPy lays out its intermediates by which axes are the longer ones.
    sizes = sorted({size for x in request.operands for size in x.shape if size > 1})
    clipped = {size: 2 + rank * keep_size_order for rank, size in enumerate(sizes)}
    corners = []
    for x in request.operands:
        corner = x[(*(slice(clipped.get(size)) for size in x.shape), ...)]
        corners.append(corner.copy("K") if x.flags.forc else corner)
    return corners


def _rehearse(request: Request, **keywords: Any) -> Any:
    corners = _corners(request, bool(keywords.get("optimize")))
    try:
        with np.errstate(all="ignore"):
            return call_numpy(request, corners, **keywords)
    except (TypeError, ValueError, IndexError, KeyError):
        raise Malformed from None


def _of_dot(request: Request, shape: Shape) -> Outcome:
    a, b = request.operands
    dtype, out = np.result_type(a.dtype, b.dtype), request.out
    if out is not None and not (out.dtype == dtype and out.shape == shape and out.flags.carray):
        raise Malformed
    issued: list[warnings.WarningMessage] = []
    if request.op == "dot" and a.ndim > 1 and b.ndim > 2:  # deprecated in NumPy 2.6
        with warnings.catch_warnings(record=True) as issued:
            warnings.simplefilter("always")
            _rehearse(request)
    messages = tuple(w.message for w in issued if isinstance(w.message, Warning))
    return Outcome(
        dtype, tuple(range(len(shape))), not shape and request.op != "tensordot", messages
    )


def find_outcome(request: Request, contraction: Contraction, path: Any) -> Outcome:
    """`path` replaces `optimize`, so that the rehearsal takes the real call's steps."""
    shape, out, options = contraction.shape, request.out, dict(request.options)
    dtypes = [x.dtype for x in (*request.operands, *([] if out is None else [out]))]
    if any(dtype.kind not in "biufc" or dtype.metadata is not None for dtype in dtypes):
        raise Unusual("an operand's dtype is not a plain numeric one")
    if request.op not in ("matmul", "einsum"):
        return _of_dot(request, shape)
    asked = np.dtype(str(options["dtype"])) if options.get("dtype") else None
    if asked is not None and asked.kind != "c" and any(dtype.kind == "c" for dtype in dtypes):
        raise Unusual("dtype= drops an imaginary part")
    if path is not None:
        options["optimize"] = path
    rehearsed = _rehearse(request, **options)
    sample = np.asarray(rehearsed)
    dtype = sample.dtype
    if out is not None:
        if out.shape != shape:
            raise Unusual("out= does not have the product's shape")
        if request.op == "einsum" and path is None:
            # einsum sums into `out`, so that takes part in the promotion.
            dtype = np.result_type(dtype, out.dtype) if asked is None else dtype
            if dtype != out.dtype.newbyteorder("="):
                raise Unusual("einsum sums into an out= of another dtype")
        if dtype.kind == "c" and out.dtype.kind != "c":
            raise Unusual("out= drops an imaginary part")
        _rehearse(request, **options, out=np.empty(sample.shape, out.dtype))
    order = sorted(range(sample.ndim), key=lambda axis: -abs(sample.strides[axis]))
    return Outcome(dtype, tuple(order), isinstance(rehearsed, np.generic))


def _prototype(request: Request) -> Any:
    """The operand whose subclass the result takes, or None for a plain array."""
    a, b = request.given[:2]
    if type(a) is type(b) is np.ndarray or request.op in ("einsum", "tensordot"):
        return None
    if not dict(request.options).get("subok", True):
        return None
    arrays = [x if isinstance(x, np.ndarray) else request.operands[0] for x in (a, b)]
    if request.op == "matmul":
        # For a ufunc, a subclass wins a tie with a plain array.
        arrays.sort(key=lambda x: type(x) is np.ndarray)
    chosen = max(arrays, key=lambda x: x.__array_priority__)
    return None if type(chosen) is np.ndarray else chosen


def present(request: Request, outcome: Outcome, result: NDArray) -> Any:
    """`result` as the type that NumPy returns."""
    if request.out is not None:
        return request.out[()] if request.op == "dot" and not result.ndim else request.out
    prototype = _prototype(request)
    if prototype is None:
        return result[()] if outcome.scalar else result
    if request.op == "matmul":
        return np.ndarray.__array_wrap__(prototype, result, None, not result.ndim)
    wrapped = np.ndarray.__array_wrap__(prototype, result)
    return wrapped if wrapped.ndim else result[()]


def report_rounding(op: str, flags: int) -> None:
    """Have NumPy handle a float16 overflow or underflow as `np.errstate` says."""
    if op == "einsum":
        return
    factors = [x for flag, x in ((OVERFLOWED, 1e3), (UNDERFLOWED, 1e-5)) if flags & flag]
    diagonal = np.diag(np.array(factors, np.float16))
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        native.stock(np.matmul if op == "matmul" else np.dot, diagonal, diagonal)
    for warning in issued:
        if isinstance(warning.message, Warning):
            warn_caller(warning.message)
