"""Random numbers that are drawn on the GPU."""

import functools
import operator
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.caching import cached
from bridge.array.exchange import to_gpu
from bridge.array.gpu_array import GPUArray
from bridge.core.arguments import as_dtype, as_shape
from bridge.core.dtypes import FLOAT32, INT64, UINT32, UINT64, DType, Function, Shape
from bridge.graph import layouts, nodes
from bridge.graph.nodes import Fault, Op, Value
from bridge.graph.views import check_fits

__all__ = ["Generator", "default_rng"]


def _shape_for(size: Any, *parameters: Any) -> Shape:
    own = np.broadcast_shapes(*map(np.shape, parameters))
    shape = own if size is None else as_shape(size, "size")
    if nodes.common_shape([own, shape]) != shape:
        raise ValueError(f"Parameters of the shape {own} do not fit the size {shape}.")
    return shape


def _float_dtype(dtype: Any) -> DType:
    if (kind := as_dtype(dtype)) not in (np.float32, np.float64):
        raise TypeError(f"Random floats are float32 or float64, not {kind}.")
    return kind


def _cached(method: Function) -> Function:
    """A generator's state is an array and a number, so those become the arguments."""

    @cached
    def draw(draws: GPUArray, key: int, /, *args: Any, **kwargs: Any) -> Any:
        generator = object.__new__(Generator)
        generator._draws, generator._key = draws, key
        return method(generator, *args, **kwargs)

    return functools.wraps(method)(
        lambda x, /, *args, **kwargs: draw(x._draws, x._key, *args, **kwargs)
    )  # type: ignore[return-value]


class Generator:
    """As NumPy's, but its draws are GPUArrays of float32 and int32. `default_rng` makes one."""

    def __init__(self, seed: Any = None) -> None:
        entropy = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        self._key = int(entropy.generate_state(1, np.uint64).view(INT64)[0])
        self._draws = to_gpu(np.zeros((), UINT64))

    def _bits(self, shape: Shape) -> Value:
        check_fits(self._draws._graph.device.max_bytes, FLOAT32, shape)
        np.add(self._draws, 1, out=self._draws)  # type: ignore[call-overload]
        elements = nodes.positions(UINT32, shape, layouts.in_order(shape))
        key = nodes.constant(UINT64, self._key)
        return nodes.operate(Op.PHILOX, elements, self._draws._view(), key, dtype=UINT64)

    def _array(self, node: Value, size: Any) -> GPUArray:
        return GPUArray._of_node(self._draws._graph, node, scalar=size is None)

    def _node(self, value: Any, dtype: DType) -> Value:
        graph = operands.graph_of([self._draws, value])
        return operands.node_of(
            graph, value if isinstance(value, GPUArray) else np.asarray(value), dtype
        )

    def _requiring(self, holds: Any, node: Value, message: str) -> Value:
        """Parameters that are on the GPU are checked there."""
        if not isinstance(holds, GPUArray):
            if not np.all(holds):
                raise ValueError(message)
            return node
        fails = nodes.operate(np.logical_not, holds._view())
        return nodes.same(node, nodes.checked(fails, Fault("value", message)))

    def _drawn(self, opcode: Op, shape: Shape) -> Value:
        return nodes.operate(opcode, self._bits(shape), dtype=FLOAT32)

    def _scaled(self, opcode: Op, start: Any, scale: Any, size: Any) -> Value:
        drawn = self._drawn(opcode, _shape_for(size, start, scale))
        scaled = nodes.operate(np.multiply, drawn, self._node(scale, FLOAT32))
        return nodes.operate(np.add, scaled, self._node(start, FLOAT32))

    @_cached
    def random(self, size: Any = None, dtype: Any = np.float32) -> GPUArray:
        """Multiples of 2⁻²⁴, from 0 to below 1."""
        kind, drawn = _float_dtype(dtype), self._drawn(Op.UNIFORM, _shape_for(size))
        return self._array(nodes.cast(drawn, kind), size)

    @_cached
    def standard_normal(self, size: Any = None, dtype: Any = np.float32) -> GPUArray:
        kind, drawn = _float_dtype(dtype), self._drawn(Op.NORMAL, _shape_for(size))
        return self._array(nodes.cast(drawn, kind), size)

    @_cached
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> GPUArray:
        holds = ~np.less(_as_float32(scale), 0)
        node = self._requiring(holds, self._scaled(Op.NORMAL, loc, scale, size), "scale < 0")
        return self._array(node, size)

    @_cached
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> GPUArray:
        """From `low` to below `high`, once both are rounded to float32."""
        low, high = _as_float32(low), _as_float32(high)
        span = np.subtract(high, low)
        drawn = self._scaled(Op.UNIFORM, low, span, size)
        # That sum can round up to `high`.
        node = nodes.operate(np.minimum, drawn, self._node(np.nextafter(high, low), FLOAT32))
        return self._array(
            self._requiring(
                np.isfinite(span) & (span >= 0), node, "high - low must be finite, and 0 or more"
            ),
            size,
        )

    @_cached
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int32,
        endpoint: bool = False,
    ) -> GPUArray:
        """From a range of 2³² numbers at most."""
        if (kind := as_dtype(dtype)).kind not in "iu":
            raise TypeError(f"Random integers cannot be {kind}.")
        bounds = (0, low) if high is None else (low, high)
        if any(np.result_type(operands.stand_in(x)).kind not in "biu" for x in bounds):
            raise TypeError(f"The bounds must be integers of 64 bits at most, not {bounds}.")
        first, end = (
            x.astype(INT64) if isinstance(x, GPUArray) else np.asarray(x, INT64) for x in bounds
        )
        span, limits = end - first + bool(endpoint), np.iinfo(kind)
        drawn = nodes.operate(
            Op.BELOW, self._bits(_shape_for(size, span)), self._node(span, UINT32), dtype=UINT32
        )
        wide = INT64 if kind.itemsize == 8 else UINT32
        node = nodes.cast(
            nodes.operate(np.add, nodes.cast(drawn, wide), self._node(first, wide)), kind
        )
        node = self._requiring(span > 0, node, "low >= high")
        fits = (span <= 2**32) & (first >= limits.min) & (first + (span - 1) <= limits.max)
        return self._array(
            self._requiring(fits, node, f"The range is beyond {kind}, or has over 2³² numbers."),
            size,
        )

    @_cached
    def permutation(self, x: Any, axis: int = 0) -> GPUArray:
        """Of `np.arange(x)` for an integer, and otherwise of an array along `axis`."""
        result: Any
        if np.ndim(x):
            result = to_gpu(x).take(self.permutation(np.shape(x)[axis]), axis)
        else:
            result = self._array(self._bits((max(operator.index(x), 0),)), x).argsort()
        return result  # type: ignore[no-any-return]

    def shuffle(self, x: GPUArray, axis: int = 0) -> None:
        if not isinstance(x, GPUArray) or not x.ndim:
            raise TypeError(f"shuffle takes a GPUArray with axes, not {type(x).__name__}.")
        x[...] = self.permutation(x, axis)


def _as_float32(value: Any) -> Any:
    return (
        value.astype(FLOAT32, copy=False)
        if isinstance(value, GPUArray)
        else np.asarray(value, FLOAT32)
    )


def default_rng(seed: Any = None) -> Generator:
    """`seed` is as for NumPy. It repeats its stream, which is not NumPy's."""
    return seed if isinstance(seed, Generator) else Generator(seed)
