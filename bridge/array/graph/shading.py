"""Writes a group's shader, and packs its parameters for shaders/arrays/strided.wgsl."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from bridge.array.graph import layouts
from bridge.array.graph.elements import ELEMENTS
from bridge.array.graph.group import Group, Stage
from bridge.array.graph.primitives import (
    MAX_INPUTS,
    MAX_SCALARS,
    Apply,
    Check,
    Load,
    Lookup,
    Map,
    Position,
    Scalar,
    Scatter,
    Term,
)
from bridge.core.dtypes import Shape
from bridge.gpu.device import Gpu
from bridge.gpu.shader import THREADS, Dispatch, Fault, Kernel, constants, shader
from bridge.gpu.uniforms import struct

_T = TypeVar("_T")
_ALWAYS = "strided", "elements", "specials", "operations", "powers"
# What an operation with a shader of its own costs, against a plain one.
_LONG_STEP = 8
_OFFSETS = [f"at.{half}.{part}" for half in ("near", "far") for part in "xyzw"]
_SCALARS = [f"p.fused.scalars[{number // 4}][{number % 4}]" for number in range(MAX_SCALARS)]


class _Axes(NamedTuple):
    """Those of one stage."""

    words: list[int]
    outer_rank: int
    inner_rank: int
    outer_count: int
    inner_count: int
    rows_are_adjacent: bool


@functools.lru_cache(maxsize=4096)
def _axes(shape: Shape, arrays: tuple[Shape, ...], outer: Shape, inner: Shape) -> _Axes:
    pack = struct("arrays/strided", "Axis").pack
    rows, terms = (layouts.merged_axes(shape, arrays, chosen) for chosen in (outer, inner))
    words = [word for size, steps in rows + terms for word in pack(size=size, strides=steps)]
    count, length = (math.prod(size for size, _ in axes) for axes in (rows, terms))
    return _Axes(
        words, len(rows), len(terms), count, length, layouts.rows_are_adjacent(rows, terms)
    )


@functools.lru_cache(maxsize=512)
def _kernel(generated: str, shaders: tuple[str, ...], inputs: range, writes: int) -> Kernel:
    bindings = [f"@group(0) @binding({x}) var<storage, read> input{x}: array<u32>;" for x in inputs]
    fixed = [shader(f"arrays/{name}") for name in (*_ALWAYS, *shaders)]
    source = "\n".join([generated, constants(OUTPUT=inputs.stop), *bindings, *fixed])
    return Kernel(source, inputs.stop - 1, writes)


class Shading:
    """`dispatch` runs the group on the buffers in `reads`, and writes the group's own.

    If the group has a product, it is that product's epilogue. The operands are then bound first.
    """

    def __init__(self, group: Group, gpu: Gpu) -> None:
        self._gpu, self._seconds = gpu, 0.0
        self._group, self._first_input = group, 1 if group.product is None else 3
        self.reads: list[int] = []
        self.reads_its_target = False
        self._names: dict[str, None] = {}
        self._helpers: dict[str, None] = {}
        self._words: list[int] = []
        self._faults: list[Fault] = []
        self._stages: list[int] = []
        self._axes: list[_Axes] = []
        bodies = [self._body(number, stage) for number, stage in enumerate(group.stages)]
        self.dispatch = self._dispatch(bodies)

    @property
    def label(self) -> str:
        reductions = [x.reduce.combine.name + ".reduce" for x in self._group.stages if x.reduce]
        names = ["matmul"] * (self._group.product is not None) + reductions[::-1]
        return "+".join(filter(None, [*names, *self._names])) or "copy"

    def _body(self, number: int, stage: Stage) -> str:
        self._stage = stage
        self._lines: list[str] = []
        self._known: dict[Term, str] = {}
        self._strided: list[Load | Position] = []
        value, *placing = map(self._name, stage.terms)
        self._pack(stage)
        steps = [_LONG_STEP if x.formula.helper else 1 for x in self._known if isinstance(x, Apply)]
        accesses = 1 + sum(isinstance(x, Load | Lookup) for x in self._known)
        self._seconds += math.prod(stage.shape) * self._gpu.scheduler.seconds_for(
            accesses, sum(steps)
        )
        if stage.reduce is not None:
            return f"case {number}u: {{ {' '.join(self._lines)} return bitcast<u32>({value}); }}"
        word = ELEMENTS[self._group.target.dtype].store.format(value)
        place = f"at.far.w + {placing[0]}, {placing[1]}" if placing else "at.far.w, true"
        return "\n  ".join([*self._lines, f"return Result({word}, {place});"])

    def _name(self, term: Term) -> str:
        if isinstance(term, Load) and term in self._stage.values:
            term = self._stage.values[term]
        name = self._known.get(term)
        if name is None:
            value = self._value(term)
            name = self._known[term] = f"v{len(self._lines)}"
            self._lines.append(f"let {name} = {value};")
        return name

    def _value(self, term: Term) -> str:
        if isinstance(term, Check):
            return f"flagged({self._name(term.args[0])}, {_place_in(self._faults, term.fault)}u)"
        element = ELEMENTS[term.dtype]
        if isinstance(term, Apply):
            args = [self._name(arg) for arg in term.args]
            self._names[term.formula.name] = self._helpers[term.formula.helper] = None
            return element.narrow.format(term.formula.template.format(*args))
        if isinstance(term, Scalar):
            return element.from_word.format(_SCALARS[_place_in(self._words, term.word)])
        if isinstance(term, Lookup):
            offset = self._name(term.args[0])
        elif term in self._stage.values:
            return self._name(term)
        else:
            offset = _OFFSETS[_place_in(self._strided, term)]
        if isinstance(term, Position):
            return element.from_word.format(offset)
        if (slot := self._group.slot_of[term.source]) == self._group.slot:
            self.reads_its_target = True
            return element.load.format("output", offset)
        return element.load.format(
            f"input{self._first_input + _place_in(self.reads, slot)}", offset
        )

    def _pack(self, stage: Stage) -> None:
        group, nowhere = self._group, (0,) * len(stage.shape)
        rank, unused = len(group.stages[0].shape), MAX_INPUTS - len(self._strided)
        output = (nowhere, 0) if stage.reduce else (group.target.strides, group.target.offset)
        places = [*((x.strides, x.offset) for x in self._strided), *[(nowhere, 0)] * unused, output]
        outer = group.order or [axis for axis in range(rank) if axis not in group.row]
        inner = range(rank, len(stage.shape)) if stage.reduce else group.row
        axes = _axes(stage.shape, tuple(x for x, _ in places), tuple(outer), tuple(inner))
        self._stages += struct("arrays/strided", "Stage").pack(
            first_axis=sum(x.outer_rank + x.inner_rank for x in self._axes),
            outer_rank=axes.outer_rank,
            inner_rank=axes.inner_rank,
            inner_count=axes.inner_count,
            identity=stage.reduce.identity if stage.reduce else 0,
            start=[offset for _, offset in places],
        )
        self._axes.append(axes)

    def _functions(self, bodies: Sequence[str]) -> list[str]:
        functions = [f"fn result_at(at: Offsets) -> Result {{\n  {bodies[0]}\n}}"]
        combining = []
        for number, stage in enumerate(self._group.stages):
            if stage.reduce is not None:
                x, y = (ELEMENTS[stage.reduce.dtype].from_word.format(name) for name in "xy")
                both = stage.reduce.combine.template.format(x, y)
                combining.append(f"case {number}u: {{ return bitcast<u32>({both}); }}")
        for head, cases in [
            ("term_at(number: u32, at: Offsets)", bodies[1:]),
            ("combined(number: u32, x: u32, y: u32)", combining),
        ]:
            if cases:
                listed = "\n  ".join([*cases, "default: { return 0u; }"])
                functions.append(f"fn {head} -> u32 {{ switch number {{\n  {listed}\n}} }}")
        return functions

    def _dispatch(self, bodies: Sequence[str]) -> Dispatch:
        group, root, count = self._group, self._group.root.operation, self._axes[0].outer_count
        main = "epilogue" if group.product else "rows" if len(bodies) > 1 else "elementwise"
        per_word, lanes, is_adjacent = 4 // group.target.dtype.itemsize, 1, False
        is_dense = isinstance(root, Map) and root.fills
        packs = (
            main == "elementwise"
            and is_dense
            and group.target.strides == layouts.in_order(group.stages[0].shape)
        )
        put = "put_words" if per_word == 1 or packs else "put_lanes"
        if isinstance(root, Scatter) and root.keeps_greatest:
            put = "put_greatest"
        if main == "rows":
            longest = max(self._axes[1:], key=lambda axes: axes.inner_count)
            is_adjacent, terms = longest.rows_are_adjacent, -(-longest.inner_count // group.parts)
            lanes = layouts.lanes_for(
                count * group.parts, terms, is_adjacent, self._gpu.busy_threads
            )
        per_thread = per_word if packs else 1
        declared = constants(BITS=32 // per_word, PER_THREAD=per_thread, STAGES=len(bodies) - 1)
        kernel = _kernel(
            "\n".join([*self._helpers, declared, *self._functions(bodies)]),
            (main, put, *["faults"] * bool(self._faults)),
            range(self._first_input, self._first_input + len(self.reads)),
            1 + bool(self._faults),
        )
        uniform = struct("arrays/strided", "Fused")
        parameters = uniform.pack(
            first_group=0, count=count, flag=0, zero=0, lanes=lanes, lanes_adjacent=is_adjacent,
            parts=group.parts, scalars=(), stages=self._stages,
            axes=[x for axes in self._axes for x in axes.words],
        )  # fmt: skip
        return Dispatch(
            kernel,
            parameters,
            -(-count // (THREADS * per_thread // lanes)) * group.parts,
            self._seconds,
            scalars=tuple(enumerate(self._words, uniform.place_of("scalars"))),
            faults=tuple(self._faults),
            flag_place=uniform.place_of("flag"),
        )


def _place_in(listed: list[_T], item: _T) -> int:
    """It is added if it is new."""
    if item not in listed:
        listed.append(item)
    return listed.index(item)
