"""Lets HIPS autograd differentiate Arrays, on their own device."""

import functools
import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

import bridge.numpy
from bridge.array import operands, trees
from bridge.array.array import Array
from bridge.array.gpu_array import GPUArray
from bridge.core.dtypes import Shape


def _keeping_arrays(name: str) -> Callable[..., Any]:
    def convert(value: Any, *args: Any, **kwargs: Any) -> Any:
        has_array = any(isinstance(x, Array) for x in trees.leaves_of(value))
        return getattr(bridge.numpy if has_array else np, name)(value, *args, **kwargs)

    return convert


class _NumPy(SimpleNamespace):
    """What autograd's own code calls, where NumPy's would download."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _space_for(plain: Any) -> Any:
    """A vector space like autograd's own, whose new arrays are on the value's device."""

    class Space(plain):  # type: ignore[misc]
        # Spaces are compared by their other attributes.
        __slots__ = ("_like",)

        def __init__(self, value: Array) -> None:
            self._like: Any = value
            self.__dict__.update(shape=value.shape, dtype=value.dtype)

        def _placed(self, host: Any) -> Any:
            return bridge.numpy.asarray(host, device=self._like.device)

        def zeros(self) -> Any:
            return np.zeros_like(self._like, self.dtype, "C")

        def ones(self) -> Any:
            return np.full_like(self._like, 1 + 1j if self.iscomplex else 1, self.dtype, "C")

        def standard_basis(self) -> Iterator[Any]:
            return map(self._placed, super().standard_basis())

        def randn(self) -> Any:
            return self._placed(super().randn())

    return Space


@functools.lru_cache(256)
def _reduced(shape: Shape, axis: Any) -> tuple[Shape, Any]:
    """The shape that keeps the axes, and the number of terms."""
    axes = normalize_axis_tuple(range(len(shape)) if axis is None else axis, len(shape))
    kept = tuple(1 if own in axes else size for own, size in enumerate(shape))
    return kept, np.intp(math.prod(shape[own] for own in axes))


@functools.cache
def use() -> None:
    """Have `autograd.grad` and its kin take Arrays. Its results for ndarrays stay as they are."""
    import autograd.numpy as anp
    from autograd.extend import VSpace, defvjp
    from autograd.numpy import numpy_boxes, numpy_vjps, numpy_vspaces, numpy_wrapper
    from autograd.tracer import getval

    real, complex_ = map(_space_for, (numpy_vspaces.ArrayVSpace, numpy_vspaces.ComplexArrayVSpace))
    for kind in (Array, GPUArray):
        numpy_boxes.ArrayBox.register(kind)
        VSpace.register(kind, lambda x: (complex_ if x.dtype.kind == "c" else real)(x))

    # autograd's own would make, and so upload, whole arrays of zeros.
    zero = np.float64(0)
    defvjp(
        anp.where,
        None,
        lambda _, mask, *choices: lambda slope: anp.where(mask, slope, zero),
        lambda _, mask, *choices: lambda slope: anp.where(mask, zero, slope),
    )
    spread_on_the_heap, parse = numpy_vjps.repeat_to_match_shape, numpy_wrapper._parse_einsum_input

    def spread(slope: Any, shape: Any, dtype: Any, axis: Any, keepdims: Any) -> Any:
        if not (shape and isinstance(value := getval(slope), Array)):
            return spread_on_the_heap(slope, shape, dtype, axis, keepdims)
        kept, count = _reduced(shape, axis)
        return anp.reshape(slope, kept) + np.zeros_like(value, dtype, "C", shape=shape), count

    describe = numpy_wrapper.metadata

    def metadata(given: Any) -> Any:
        """It is asked of every operand, and autograd's own makes four calls of NumPy."""
        if not isinstance(value := getval(given), Array):
            return describe(value)
        return value.shape, value.ndim, value.dtype, value.dtype.kind == "c"

    # These have no public way in.
    numpy_wrapper.metadata = metadata
    numpy_vjps.repeat_to_match_shape = spread
    numpy_vjps.unpermuter = lambda slope, permutation: slope[np.argsort(permutation)]
    numpy_wrapper._parse_einsum_input = lambda given: parse(
        [operands.stand_in(x) if isinstance(x, Array) else x for x in given]
    )
    numpy_wrapper._np = numpy_vjps.onp = _NumPy(
        **{x: _keeping_arrays(x) for x in ("array", "asarray")}
    )
