"""float64 products from those of float32, by Ozaki's second scheme; see shaders/ozaki.

Rows of A and columns of B are scaled and rounded to integers of 62 bits. Their product is found
exactly, from its residues modulo sixteen small numbers, and rounded once. An element for which the
first rounding could matter, by its |A|·|B|, is worked out again term by term.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from bridge.core.dtypes import FLOAT32, Shape
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels import doubles
from bridge.devices.webgpu.kernels.elements import basics
from bridge.devices.webgpu.products import gemm
from bridge.devices.webgpu.products.schedule import FLOAT64_PRODUCTS
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph.views import Storage, View

# No two have a common factor, and their product is above 2¹²⁵.
_MODULI = 256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193
# float32 sums this many products of residues exactly.
_EXACT_TERMS = 1024
# With a shorter side, or fewer terms in all, it is quicker to go term by term.
_MIN_SIDE, _MIN_TERMS = 16, 2**20
# Beyond this, one repair would be too long for a workgroup.
_MAX_DEPTH = 2**21
# The most for each of the scheme's buffers, and what one of them holds for each element.
_MAX_BYTES, _BYTES_PER_RESULT = 2**27, 20
# Repairs are paced as if this share of the elements needed them. Usually none does.
_REPAIRED = 1 / 4
# A workgroup repairs about so many terms at most.
_REPAIRED_TERMS = 2**18
_BINDINGS = {
    "survey": (1, 1), "residues": (2, 1), "collect": (1, 1), "finish": (2, 2), "repair": (3, 1),
}  # fmt: skip


def suits(count: int, m: int, k: int, n: int) -> bool:
    return min(m, k, n) >= _MIN_SIDE and count * m * k * n >= _MIN_TERMS and k <= _MAX_DEPTH


def _table(name: str, rows: list[list[int]]) -> str:
    return f"const {name} = array({', '.join(f'vec4u{tuple(row)}' for row in rows)});"


@functools.cache
def _shader(name: str) -> Shader:
    whole = math.prod(_MODULI)
    moduli = [[x, 2**21 % x, 2**42 % x, pow(whole // x, -1, x)] for x in _MODULI]
    weights = [*(whole // x for x in _MODULI), -whole]
    parts = [
        _table("MODULI", moduli),
        _table("WEIGHTS", [[(x >> 32 * word) % 2**32 for word in range(4)] for x in weights]),
        basics(), *doubles.formula_for("add").helpers,
        shader("ozaki/shared"), shader(f"ozaki/{name}"),
    ]  # fmt: skip
    return Shader("\n".join(parts), *_BINDINGS[name])


def _even(count: int) -> int:
    return count + count % 2


class _Tile(NamedTuple):
    """Its `b` is transposed, so that both operands are stacks of lines."""

    gpu: Gpu
    a: View
    b: View
    c: View
    parts: int
    span: int

    def run(
        self, name: str, storages: list[Storage], count: int, steps: float, planes: range = range(0)
    ) -> Dispatch:
        """`steps` are those for each of `count` threads, or for each element of a repair."""
        (_, rows, depth), code = self.a.shape, _shader(name)
        run = min(max(_REPAIRED_TERMS // depth, 1), 64)
        a, b, c = ((*x.strides, x.offset) for x in (self.a, self.b, self.c))
        parameters = struct("ozaki/shared").pack(
            first_group=0, count=count, rows=rows, cols=self.b.shape[1], depth=depth,
            parts=self.parts, span=self.span, first_plane=planes.start, planes=len(planes),
            run=run, zero=0, a=a, b=b, c=c,
        )  # fmt: skip
        groups = -(-count // {"survey": 1, "repair": run}.get(name, THREADS))
        seconds = self.gpu.scheduler.seconds_for(0, count * steps)
        bound = storages[: code.reads], storages[code.reads :]
        return Dispatch(code, parameters, groups, seconds, *bound, "matmul", in_float64=True)

    def planes_for(self, lines: View, together: int) -> View:
        """Room for the residues of an operand, which lie as its own elements do."""
        (count, size, _), depth = lines.shape, self.parts * self.span
        shape = together * count, _even(size), depth
        is_along = abs(lines.strides[2]) <= abs(lines.strides[1])
        strides = (depth, 1) if is_along else (1, shape[1])
        return View(
            Storage(None, 4 * math.prod(shape)), FLOAT32, shape, (shape[1] * depth, *strides)
        )

    def in_parts(self, planes: View, count: int) -> View:
        """The first so many matrices, with the parts of the depth as one more batch axis."""
        matrix, line, along = planes.strides
        shape = count, self.parts, planes.shape[1], self.span
        return planes.arranged(shape, (matrix, self.span * along, line, along))

    def passes(self, together: int) -> Iterator[Dispatch]:
        gpu, c, count, depth = self.gpu, self.c, self.c.shape[0], self.a.shape[2]
        sides = [self._replace(a=x, c=self.planes_for(x, together)) for x in (self.a, self.b)]
        exponents = [Storage(None, 4 * math.prod(x.a.shape[:2])) for x in sides]
        for side, own in zip(sides, exponents, strict=True):
            yield side.run("survey", [side.a.storage, own], own.nbytes // 4, 16 * depth)
        sizes = self.parts, *map(_even, c.shape[1:])
        sums = Storage(None, 4 * together * count * math.prod(sizes))
        words = Storage(None, _BYTES_PER_RESULT * c.size)
        for first in range(0, FLOAT64_PRODUCTS, together):
            planes = range(first, min(first + together, FLOAT64_PRODUCTS))
            for side, own in zip(sides, exponents, strict=True):
                storages, size = [side.a.storage, own, side.c.storage], side.c.size // together
                yield side.run("residues", storages, size, 30 + 10 * len(planes), planes)
            left, right = (self.in_parts(side.c, len(planes) * count) for side in sides)
            stack = View.dense(sums, FLOAT32, (len(planes) * count, *sizes))
            for each in gemm.passes(gpu, left, right.transposed(), stack):
                yield each._replace(in_float64=True)
            yield self.run(
                "collect", [sums, words], c.size, 10 * len(planes) * (self.parts + 2), planes
            )
        yield self.run("finish", [*exponents, words, c.storage], c.size, 200)
        steps = _REPAIRED * depth * 2 * doubles.formula_for("add").steps
        yield self.run("repair", [self.a.storage, self.b.storage, words, c.storage], c.size, steps)


def _plane_bytes(sizes: Shape, parts: int, span: int) -> int:
    """Of the largest plane, for so many matrices, rows and columns."""
    count, m, n = sizes[0], *map(_even, sizes[1:])
    return 4 * count * parts * max(m * span, n * span, m * n)


def passes(gpu: Gpu, a: View, b: View, c: View) -> Iterator[Dispatch]:
    """For c = a @ b, of stacks with one batch axis."""
    parts, room = -(-a.shape[-1] // _EXACT_TERMS), min(gpu.max_bytes, _MAX_BYTES)
    span, sizes = _even(-(-a.shape[-1] // parts)), list(c.shape)
    while max(_plane_bytes((*sizes,), parts, span), _BYTES_PER_RESULT * math.prod(sizes)) > room:
        axis = 0 if sizes[0] > 1 else 1 + (sizes[2] > sizes[1])
        sizes[axis] = -(-sizes[axis] // 2)
    together = min(room // _plane_bytes((*sizes,), parts, span), FLOAT64_PRODUCTS)
    cuts = [
        [(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(c.shape, sizes, strict=True)
    ]
    for stack, rows, cols in itertools.product(*cuts):
        left, right, out = (x.along(0, *stack) for x in (a, b.transposed(), c))
        views = left.along(1, *rows), right.along(1, *cols), out.along(1, *rows).along(2, *cols)
        yield from _Tile(gpu, *views, parts, span).passes(together)
