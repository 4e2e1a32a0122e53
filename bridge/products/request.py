"""Reads the arguments of NumPy's product functions into one kind of request."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bridge.core.dtypes import DType, NDArray
from bridge.products import subscripts
from bridge.products.contraction import Malformed

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


class Unusual(Exception):
    """A valid-looking call that only NumPy can make. The argument says what is unusual."""


class Foreign(Exception):
    """Not a product of ours: another type overrides the function, or einsum has one operand."""


class Request(NamedTuple):
    op: str
    # As given, for their subclasses; and as plain arrays.
    given: Sequence[Any]
    operands: tuple[NDArray, ...]
    out: Any = None
    # einsum's subscripts, or tensordot's axes.
    spec: Any = None
    options: tuple[tuple[str, Hashable], ...] = ()


_SCALARS = (np.generic, bool, int, float, complex)
_NDARRAY_UFUNC = np.ndarray.__array_ufunc__
_NDARRAY_FUNCTION = np.ndarray.__array_function__


def overrides_ufuncs(value: Any) -> bool:
    return getattr(type(value), "__array_ufunc__", _NDARRAY_UFUNC) is not _NDARRAY_UFUNC


def overrides_functions(value: Any) -> bool:
    return getattr(type(value), "__array_function__", _NDARRAY_FUNCTION) is not _NDARRAY_FUNCTION


def _plain(value: Any) -> NDArray:
    if type(value) is np.ndarray:
        return value
    if not isinstance(value, (np.ndarray, list, tuple, *_SCALARS)):
        raise Unusual(f"an operand is a {type(value).__name__}, not an array")
    try:
        return np.asarray(value)
    except (ValueError, TypeError):
        raise Malformed from None


def _request(
    op: str,
    given: Sequence[Any],
    out: Any = None,
    spec: Any = None,
    options: Keywords | None = None,
) -> Request:
    if out is not None and not (isinstance(out, np.ndarray) and out.flags.writeable):
        raise Malformed
    operands = tuple(map(_plain, given))
    if not options:
        return Request(op, given, operands, out, spec)
    return Request(op, given, operands, out, spec, tuple(map(_option, options.items())))


def _option(item: tuple[str, Any]) -> tuple[str, Hashable]:
    name, value = item
    if name == "dtype" and value is not None:
        try:
            dtype: DType = np.dtype(value)
        except (TypeError, ValueError):
            raise Malformed from None
        # NumPy's DType classes pass for the object dtype here.
        if dtype.kind == "O" or not dtype.isnative:
            raise Unusual("dtype= is not a plain numeric dtype")
        return name, dtype.char
    if name == "optimize" and isinstance(value, list | tuple):
        return name, tuple(tuple(step) if isinstance(step, list) else step for step in value)
    if value is None or isinstance(value, str | bool):
        return name, value
    raise Unusual(f"{name}= is given as a {type(value).__name__}")


def _bind(names: tuple[str, ...], args: Arguments, kwargs: Keywords) -> Keywords:
    bound = dict(zip(names, args, strict=False))
    if len(args) > len(names) or any(name in bound or name not in names for name in kwargs):
        raise Malformed
    bound |= kwargs
    if "a" not in bound or "b" not in bound:
        raise Malformed
    return bound


def read_dot(args: Arguments, kwargs: Keywords) -> Request:
    if len(args) == 2 and not kwargs:
        request = _request("dot", args)
    else:
        bound = _bind(("a", "b", "out"), args, kwargs)
        request = _request("dot", (bound["a"], bound["b"]), bound.get("out"))
    return _unless_scaling(request)


def read_inner(args: Arguments, kwargs: Keywords) -> Request:
    if len(args) != 2 or kwargs:
        raise Malformed
    return _unless_scaling(_request("inner", args))


def _unless_scaling(request: Request) -> Request:
    # With a scalar, NumPy calls `multiply`, whose signed zeros and warnings are its own.
    if not all(operand.ndim for operand in request.operands):
        raise Foreign
    return request


def read_tensordot(args: Arguments, kwargs: Keywords) -> Request:
    bound = _bind(("a", "b", "axes"), args, kwargs)
    return _request("tensordot", (bound["a"], bound["b"]), spec=read_axes(bound.get("axes", 2)))


def read_axes(axes: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """tensordot's summed axes, for each operand."""
    try:
        if np.iterable(axes):
            left, right = (_as_axes(side) for side in axes)
        else:
            left, right = tuple(range(-axes, 0)), tuple(range(axes))
    except (TypeError, ValueError):
        raise Malformed from None
    return left, right


def _as_axes(side: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, side if hasattr(side, "__len__") else [side]))


def read_matmul(args: Arguments, kwargs: Keywords) -> Request:
    if len(args) == 2 and not kwargs and type(args[0]) is type(args[1]) is np.ndarray:
        return Request("matmul", args, args)
    if not 2 <= len(args) <= 3 or (len(args) == 3 and "out" in kwargs):
        raise Malformed
    options = dict(kwargs)
    out = args[2] if len(args) == 3 else options.pop("out", None)
    if isinstance(out, tuple) and len(out) == 1 and len(args) == 2:
        (out,) = out
    if any(map(overrides_ufuncs, (*args[:2], out))):
        raise Foreign
    if out is Ellipsis:
        raise Unusual("out=... is given")
    for value in (*args[:2], out):
        wrap = getattr(type(value), "__array_wrap__", None)
        if isinstance(value, np.ndarray) and wrap is not np.ndarray.__array_wrap__:
            raise Unusual(f"{type(value).__name__} has its own __array_wrap__")
    if "axes" in options and _are_last_axes(options["axes"], args[0], args[1]):
        del options["axes"]
    if unknown := options.keys() - {"dtype", "order", "casting", "subok"}:
        raise Unusual(f"{min(unknown)}= is given")
    return _request("matmul", args[:2], out, options=options)


def _are_last_axes(axes: Any, a: Any, b: Any) -> bool:
    """Whether `axes` only spells out the default, as `@=` does."""
    left, right = _plain(a).ndim, _plain(b).ndim
    last = [(-2, -1) if left > 1 else (-1,), (-2, -1)]
    try:
        return type(axes) is list and right > 1 and axes == [*last, last[0]]
    except ValueError:
        raise Malformed from None


def read_einsum(args: Arguments, kwargs: Keywords) -> Request:
    spec, given = subscripts.split_arguments(args)
    if len(given) < 2:
        raise Foreign
    options = dict(kwargs)
    out = options.pop("out", None)
    if options.keys() - {"dtype", "order", "casting", "optimize"}:
        raise Malformed
    return _request("einsum", given, out, spec, options)


def read_vector_product(args: Arguments, kwargs: Keywords) -> Request:
    if any(map(overrides_ufuncs, args)):
        raise Foreign
    raise Unusual("it is a product of vectors")


READERS: dict[str, Callable[[Arguments, Keywords], Request]] = {
    "matmul": read_matmul,
    "dot": read_dot,
    "inner": read_inner,
    "tensordot": read_tensordot,
    "einsum": read_einsum,
    **dict.fromkeys(("vecdot", "matvec", "vecmat", "vdot"), read_vector_product),
}
