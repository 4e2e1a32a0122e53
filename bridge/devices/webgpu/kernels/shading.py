"""Writes a kernel's shader, and packs its parameters for shaders/arrays/strided.wgsl."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from bridge.core.dtypes import DType
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels import limits
from bridge.devices.webgpu.kernels.elements import (
    ELEMENTS,
    Formula,
    basics,
    extended,
    words_of,
    words_type,
)
from bridge.devices.webgpu.kernels.formulas import formula_for
from bridge.devices.webgpu.products.schedule import STEPS_PER_ACCESS
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, constants, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph import layouts
from bridge.graph.building import identity_of
from bridge.graph.kernels import Kernel, Stage
from bridge.graph.nodes import Fault, Node, Op, Value
from bridge.graph.operations import Kind
from bridge.graph.views import Storage, View

_T = TypeVar("_T")
_OFFSETS = [f"at.{half}.{part}" for half in ("near", "far") for part in "xyzw"]
_UNLABELLED = Op.FIRST, Op.BITCAST


class _Axes(NamedTuple):
    """Those of one stage."""

    outer: list[layouts.Axis]
    inner: list[layouts.Axis]
    inner_count: int


@functools.lru_cache(maxsize=512)
def _shader(generated: str, shaders: tuple[str, ...], inputs: range, writes: int) -> Shader:
    bindings = [f"@group(0) @binding({x}) var<storage, read> input{x}: array<u32>;" for x in inputs]
    fixed = [basics(), *(shader(f"arrays/{name}") for name in ("strided", *shaders))]
    source = "\n".join([generated, constants(OUTPUT=inputs.stop), *bindings, *fixed])
    return Shader(source, inputs.stop - 1, writes)


def _place_in(listed: list[_T], item: _T) -> int:
    """It is added if it is new."""
    if item not in listed:
        listed.append(item)
    return listed.index(item)


class Shading:
    """If the kernel has a product, `dispatch` is its epilogue. Its operands are bound first."""

    def __init__(self, kernel: Kernel, gpu: Gpu) -> None:
        self._kernel, self._gpu, self._first_input = kernel, gpu, 3 if kernel.product else 1
        self._reads: list[Storage] = []
        self._labels: dict[str, None] = {}
        self._helpers: dict[str, None] = {}
        self._words: list[int] = []
        self._faults: list[Fault] = []
        self._stages: list[int] = []
        self._combining: list[str] = []
        self._axes: list[_Axes] = []
        self._units = 0
        self._widest = max([4, *(x.values[0].dtype.itemsize for x in kernel.stages[1:])])
        bodies = [self._body(number, stage) for number, stage in enumerate(kernel.stages)]
        self.dispatch = self._dispatch(bodies)

    def _label(self) -> str:
        reductions = [f"{x.combine.__name__}.reduce" for x in self._kernel.stages if x.combine]
        names = ["matmul"] * bool(self._kernel.product) + reductions[::-1]
        return "+".join([*names, *self._labels]) or "copy"

    def _body(self, number: int, stage: Stage) -> str:
        self._views: list[View] = []
        # Each expression's name, and each value's.
        self._lines: dict[str, str] = {}
        self._names: dict[int, str] = {}
        self._cost = STEPS_PER_ACCESS * (1 + len(stage.views) + len(stage.gathered))
        value, *placing = map(self._name, stage.values)
        if stage.combine:
            self._combining.append(self._case(number, self._combined(stage), stage))
        self._pack(stage)
        self._units += math.prod(stage.shape) * self._cost
        lines = [f"let {name} = {text};" for text, name in self._lines.items()]
        if stage.combine:
            return self._case(number, value, stage, " ".join(lines))
        word = ELEMENTS[self._kernel.target.dtype].store.format(value)
        place = f"at.far.w + {placing[0]}, {placing[1]}" if placing else "at.far.w, true"
        return "\n  ".join([*lines, f"return Result({word}, {place});"])

    def _case(self, number: int, value: str, stage: Stage, lines: str = "") -> str:
        """Totals of all stages have the type of the widest."""
        dtype = stage.values[0].dtype
        words = [
            ELEMENTS[dtype].store.format(value),
            *["0u"] * ((self._widest - dtype.itemsize) // 4),
        ]
        return f"case {number}u: {{ {lines} return Total({', '.join(words)}); }}"

    def _of_total(self, total: str, dtype: DType) -> str:
        words = total if self._widest == 4 else f"{total}.{'xyzw'[: dtype.itemsize // 4]}"
        return ELEMENTS[dtype].from_word.format(words)

    def _combined(self, stage: Stage) -> str:
        dtype = stage.values[0].dtype
        totals = [self._of_total(name, dtype) for name in "xy"]
        return self._applied(formula_for(stage.combine, dtype, dtype), totals)

    def _applied(self, formula: Formula, arguments: Sequence[str]) -> str:
        self._helpers |= dict.fromkeys(formula.helpers)
        self._cost += formula.steps
        return formula.template.format(*arguments)

    def _name(self, value: Value) -> str:
        if id(value) not in self._names:
            if isinstance(value, View):
                offset = _OFFSETS[_place_in(self._views, value)]
                text = self._load(value.storage, value, offset)
            else:
                text = self._compute(value, [self._name(x) for x in value.arguments])
            self._names[id(value)] = self._lines.setdefault(text, f"v{len(self._lines)}")
        return self._names[id(value)]

    def _load(self, storage: Storage | None, value: Value, at: str) -> str:
        element, size = ELEMENTS[value.dtype], value.dtype.itemsize
        if storage is None:
            return element.from_word.format(at)
        index = at if size >= 4 else f"{at} / {4 // size}u"
        if storage is self._kernel.target.storage:
            return element.load.format(f"put_before({index})", at)
        array = f"input{self._first_input + _place_in(self._reads, storage)}"
        if size <= 4:
            return element.load.format(f"{array}[{index}]", at)
        words = ", ".join(f"{array}[{size // 4}u * {at} + {x}u]" for x in range(size // 4))
        return element.load.format(f"{words_type(size)}({words})")

    def _scalar(self, word: int) -> str:
        return "p.fused.scalars[{}][{}]".format(*divmod(_place_in(self._words, word), 4))

    def _compute(self, node: Node, arguments: list[str]) -> str:
        opcode, element = node.opcode, ELEMENTS[node.dtype]
        if opcode is Op.CONSTANT:
            low = self._scalar(2 * node.detail)
            if node.dtype.itemsize == 8:
                low = f"vec2u({low}, {self._scalar(2 * node.detail + 1)})"
            return element.from_word.format(low)
        if opcode is Op.GATHER:
            return self._load(node.detail, node, *arguments)
        if opcode is Op.CHECK:
            return f"flagged({arguments[0]}, {_place_in(self._faults, node.detail)}u)"
        if opcode is Op.TOTAL:
            return element.narrow.format(self._of_total(f"totals[{node.detail}]", node.dtype))
        formula = node.detail or formula_for(opcode, node.arguments[0].dtype, node.dtype)
        if opcode not in _UNLABELLED:
            self._labels[opcode.name.lower() if isinstance(opcode, Op) else opcode.__name__] = None
        return element.narrow.format(self._applied(formula, arguments))

    def _pack(self, stage: Stage) -> None:
        kernel, shape = self._kernel, stage.shape
        rank, unused = len(kernel.stages[0].shape), [0] * (limits.MAX_INPUTS - len(self._views))
        views = [*self._views, *[kernel.target] * (not stage.combine)]

        def spread(numbers: Sequence[int]) -> list[int]:
            inputs, output = numbers[: len(self._views)], numbers[len(self._views) :]
            return [*inputs, *unused, *(output or [0])]

        rows = kernel.order or [axis for axis in range(rank) if axis not in kernel.row]
        outer, inner = (
            layouts.merged_axes(shape, [x.strides for x in views], axes)
            for axes in (rows, range(rank, len(shape)) if stage.combine else kernel.row)
        )
        outer, inner = ([(n, tuple(spread(steps))) for n, steps in x] for x in (outer, inner))
        count, dtype = math.prod(size for size, _ in inner), stage.values[0].dtype
        self._stages += struct("arrays/strided", "Stage").pack(
            first_axis=sum(len(x.outer) + len(x.inner) for x in self._axes),
            outer_rank=len(outer),
            inner_rank=len(inner),
            inner_count=count,
            identity=words_of(identity_of(stage.combine, dtype)) if stage.combine else (),
            start=spread([x.offset for x in views]),
        )
        self._axes.append(_Axes(outer, inner, count))

    def _functions(self, bodies: Sequence[str]) -> list[str]:
        functions = [
            f"fn result_at(at: Offsets) -> Result {{\n  {bodies[0]}\n}}",
            f"fn total_in(words: vec4u) -> Total {{ return words.{'xyzw'[: self._widest // 4]}; }}",
        ]
        for head, cases in [
            ("term_at(number: u32, at: Offsets)", bodies[1:]),
            ("combined(number: u32, x: Total, y: Total)", self._combining),
        ]:
            if cases:
                listed = "\n  ".join([*cases, "default: { return Total(); }"])
                functions.append(f"fn {head} -> Total {{ switch number {{\n  {listed}\n}} }}")
        return functions

    def _dispatch(self, bodies: Sequence[str]) -> Dispatch:
        kernel, root, size = self._kernel, self._kernel.root, self._kernel.target.dtype.itemsize
        count, lanes, is_adjacent = math.prod(n for n, _ in self._axes[0].outer), 1, False
        main = "epilogue" if kernel.product else "rows" if len(bodies) > 1 else "elementwise"
        is_plain = size < 4 and len(bodies) == 1 and not kernel.product and root.kind is Kind.MAP
        packs = is_plain and root.fills and kernel.target.strides == layouts.in_order(root.shape)
        put = "put_words" if size >= 4 or packs else "put_lanes"
        if root.kind is Kind.SCATTER and root.detail:
            put = "put_greatest" if root.detail is np.maximum else "put_sum"
        if len(bodies) > 1:
            longest = max(self._axes[1:], key=lambda axes: axes.inner_count)
            is_adjacent = limits.rows_are_adjacent(longest.outer, longest.inner)
            terms, threads = -(-longest.inner_count // root.parts), self._gpu.busy_threads
            # Sharing a short row saves on loads, which is not where wider totals take their time.
            is_shared = is_adjacent and (self._widest == 4 or terms > 32)
            lanes = limits.lanes_for(count * root.parts, terms, is_shared, threads)
        per_thread = 4 // size if packs else 1
        declared = constants(
            BITS=8 * min(size, 4), PER_THREAD=per_thread, STAGES=len(bodies) - 1,
            TOTAL_WORDS=self._widest // 4,
        )  # fmt: skip
        stored = f"alias Stored = {words_type(size)};\nalias Total = {words_type(self._widest)};"
        code = _shader(
            "\n".join([*self._helpers, declared, stored, *self._functions(bodies)]),
            (main, put, *["faults"] * bool(self._faults)),
            range(self._first_input, self._first_input + len(self._reads)),
            1 + bool(self._faults),
        )
        uniform, axis = struct("arrays/strided", "Fused"), struct("arrays/strided", "Axis")
        every_axis = [x for axes in self._axes for x in axes.outer + axes.inner]
        parameters = uniform.pack(
            first_group=0, count=count, flag=0, zero=0, lanes=lanes, lanes_adjacent=is_adjacent,
            parts=root.parts, scalars=(), stages=self._stages,
            axes=[word for n, steps in every_axis for word in axis.pack(size=n, strides=steps)],
        )  # fmt: skip
        return Dispatch(
            code,
            parameters,
            -(-count // (THREADS * per_thread // lanes)) * root.parts,
            self._gpu.scheduler.seconds_for(0, 1),
            self._reads,
            [kernel.target.storage],
            self._label(),
            replaces=root.fills and kernel.target.storage not in kernel.stages[0].sources,
            scalars=tuple(enumerate(self._words, uniform.place_of("scalars"))),
            faults=tuple(self._faults),
            flag_place=uniform.place_of("flag"),
            units=self._units,
            in_float64=extended()[-1] in self._helpers,
        )
