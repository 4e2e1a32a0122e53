"""Turns an expression into one shader and its parameters."""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence

from bridge.array.graph.elements import ELEMENTS
from bridge.array.graph.expression import Node
from bridge.core.dtypes import DType, Shape
from bridge.gpu.queue import Storage
from bridge.gpu.shader import Kernel, constants, shader
from bridge.gpu.uniforms import struct

# What shaders/arrays/strided.wgsl has room for. Any device can bind seven inputs and an output.
MAX_INPUTS, MAX_SCALARS = 7, 24
_OFFSETS = [f"at.{half}.{part}" for half in ("near", "far") for part in "xyzw"]
_SCALARS = [f"p.scalars[{number // 4}][{number % 4}]" for number in range(MAX_SCALARS)]

# An axis's size, and its stride in each input and then in the output.
Axis = tuple[int, list[int]]


class TooLarge(Exception):
    """The expression has more inputs or scalars than one dispatch can take."""


class Fused:
    """The WGSL for a node's value, over `shape`, with everything that it reads."""

    def __init__(self, root: Node, shape: Shape) -> None:
        self.dtype, self.shape = root.dtype, shape
        self.storages: list[Storage] = []
        self.inlined: list[Node] = []
        self._lines: list[str] = []
        self._helpers: dict[str, None] = {}
        self._names: dict[Hashable, str] = {}
        self._scalars: list[int] = []
        self._starts: list[int] = []
        self._strides: list[Shape] = []
        self._lines.append(f"return {self._name(root)};")
        if len(self.storages) > MAX_INPUTS:
            raise TooLarge

    def _name(self, node: Node) -> str:
        key = node if node.args or node.view is None else node.view
        name = self._names.get(key)
        if name is None:
            value = self._value(node)
            name = self._names[key] = f"v{len(self._lines)}"
            self._lines.append(f"let {name} = {value};")
        return name

    def _value(self, node: Node) -> str:
        element, view = ELEMENTS[node.dtype], node.view
        if node.template:
            self.inlined.append(node)
            self._helpers[node.helper] = None
            return element.narrow.format(node.template.format(*map(self._name, node.args)))
        if node.word is not None:
            if len(self._scalars) == MAX_SCALARS:
                raise TooLarge
            self._scalars.append(node.word)
            return element.from_word.format(_SCALARS[len(self._scalars) - 1])
        if view is None:
            return element.from_word.format(self._offset(node.shape, node.strides or (), 0))
        if node.args:
            offset = self._name(node.args[0])
        else:
            offset = self._offset(view.shape, view.strides, view.offset)
        self.storages.append(view.storage)
        return element.load.format(f"input{len(self.storages)}", offset)

    def _offset(self, shape: Shape, strides: Shape, start: int) -> str:
        if len(self._starts) == MAX_INPUTS:
            raise TooLarge
        own = [step if size != 1 else 0 for size, step in zip(shape, strides, strict=True)]
        self._strides.append((*[0] * (len(self.shape) - len(shape)), *own))
        self._starts.append(start)
        return _OFFSETS[len(self._starts) - 1]

    def axes(self, chosen: Iterable[int], output: Shape | None = None) -> list[Axis]:
        """Innermost first, with neighbours joined where all arrays step through both evenly."""
        unused = [0] * (MAX_INPUTS - len(self._strides))
        merged: list[Axis] = []
        for axis in reversed(list(chosen)):
            size = self.shape[axis]
            if size == 1:
                continue
            steps = [*(x[axis] for x in self._strides), *unused, output[axis] if output else 0]
            if merged and steps == [merged[-1][0] * step for step in merged[-1][1]]:
                merged[-1] = (merged[-1][0] * size, merged[-1][1])
            else:
                merged.append((size, steps))
        return merged or [(1, [0] * (MAX_INPUTS + 1))]

    def parameters(
        self,
        axes: list[Axis],
        output_start: int,
        inner: Sequence[Axis] = (),
        lanes: int = 0,
        lanes_adjacent: bool = False,
        parts: int = 0,
        identity: int = 0,
    ) -> list[int]:
        """For shaders/arrays/strided.wgsl. Only a reduction needs more than the first two."""
        axis = struct("arrays/strided", "Axis").pack
        return struct("arrays/strided").pack(
            count=count_of(axes), rank=len(axes),
            inner_count=count_of(inner), inner_rank=len(inner),
            lanes=lanes, lanes_adjacent=lanes_adjacent, parts=parts, identity=identity,
            start=[*self._starts, *[0] * (MAX_INPUTS - len(self._starts)), output_start],
            scalars=self._scalars,
            axes=[x for size, steps in (*axes, *inner) for x in axis(size=size, strides=steps)],
        )  # fmt: skip

    def kernel(self, template: str, combine: str = "") -> Kernel:
        """Set in shaders/arrays/<template>.wgsl."""
        body, helpers = "\n  ".join(self._lines), "".join(self._helpers)
        return _kernel(template, self.dtype, len(self.storages), body, helpers, combine)


def count_of(axes: Sequence[Axis]) -> int:
    return math.prod(size for size, _ in axes)


@functools.cache
def _kernel(
    template: str, dtype: DType, inputs: int, body: str, helpers: str, combine: str
) -> Kernel:
    element = ELEMENTS[dtype]
    parts = [
        helpers,
        constants(OUTPUT=inputs + 1, BITS=8 * dtype.itemsize),
        f"alias Value = {element.type};",
        *(
            f"@group(0) @binding({number}) var<storage, read> input{number}: array<u32>;"
            for number in range(1, inputs + 1)
        ),
        f"fn value_at(at: Offsets) -> Value {{\n  {body}\n}}",
        f"fn stored(value: Value) -> u32 {{ return {element.store.format('value')}; }}",
    ]
    if combine:
        joined = combine.format("a", "b")
        parts.append(f"fn combine(a: Value, b: Value) -> Value {{ return {joined}; }}")
    parts += [shader(f"arrays/{name}") for name in ("strided", "elements", "operations", template)]
    return Kernel("\n".join(parts))
