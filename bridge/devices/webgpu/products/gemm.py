"""The dispatches for a product of stacks of matrices that are on the GPU."""

import enum
import functools
import math
from collections.abc import Iterable
from typing import NamedTuple, Self

from bridge.core.dtypes import Shape
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.products.schedule import THIN, TILES, Schedule, Tile
from bridge.devices.webgpu.queue import Queue
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, constants, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph.views import Storage, View
from bridge.products.plan import dense_strides

# As many as fit the uniform of shaders/products/product.wgsl.
MAX_BATCH_AXES = 12


class Role(enum.IntEnum):
    """A product's buffers. `PARTS` holds the partial sums, if the depth is split."""

    A = 0
    B = 1
    C = 2
    PARTS = 3


class Stack(NamedTuple):
    """Where matrices lie in one of those buffers, in elements."""

    role: Role
    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def each_of(cls, *views: View) -> tuple[Self, Self, Self]:
        a, b, c = (cls(Role(i), x.shape, x.strides, x.offset) for i, x in enumerate(views))
        return a, b, c

    def transposed(self) -> Self:
        shape, strides = (x[:-2] + x[:-3:-1] for x in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    def in_one_part(self) -> Self:
        shape, strides = self.shape, self.strides
        return self._replace(
            shape=(*shape[:-2], 1, *shape[-2:]), strides=(*strides[:-2], 0, *strides[-2:])
        )


Stacks = tuple[Stack, Stack, Stack]


class Pass(NamedTuple):
    dispatch: Dispatch
    reads: tuple[Role, Role]
    writes: Role


class _Build(NamedTuple):
    """A kernel, but for what it does with each sum."""

    source: str
    companions: tuple[Shader, ...] = ()

    @functools.cache  # noqa: B019
    def plain(self) -> Shader:
        return Shader(self.source + shader("products/product_store"), 2, 1, self.companions)

    @functools.lru_cache(maxsize=256)  # noqa: B019
    def followed_by(self, epilogue: Shader) -> Shader:
        return epilogue._replace(source=f"{epilogue.source}\n{self.source}")


def _build(*shaders: str, cell: str = "f32", digits: bool = False, **values: int | bool) -> _Build:
    types = f"alias Cell = {cell};\nalias Sum = {'i32' if digits else 'f32'};\n"
    parts = [shader(f"products/{name}") for name in ("product", *shaders)]
    return _Build("\n".join([types + constants(DIGITS=digits, **values), *parts]))


@functools.cache
def _merging_build() -> _Build:
    return _build("product_merge")


def _tiled_build(
    tile: Tile, along_depth: tuple[bool, bool], digits: bool, unrolled: bool, room: int
) -> _Build:
    loader = ["product_elements", "gemm_load_elements"]
    return _build(
        "gemm",
        *(["gemm_load_pairs"] if tile.loads_pairs else loader),
        cell="vec2f" if tile.loads_pairs else "u32" if digits else "f32",
        digits=digits,
        UNROLLED=unrolled,
        PADDED=tile.workgroup_bytes(spare_quads=sum(along_depth)) <= room,
        TILE_ROWS=tile.rows,
        TILE_COLS=tile.cols,
        A_ALONG_DEPTH=along_depth[0],
        B_ALONG_DEPTH=along_depth[1],
    )


@functools.cache
def _family(
    tiles: tuple[Tile, ...], along_depth: tuple[bool, bool], digits: bool, unrolled: bool, room: int
) -> dict[Tile | None, _Build]:
    """The kernels for one layout at every size. Each has all as its companions."""
    thin = _build("product_elements", "gemv", cell="u32" if digits else "f32", digits=digits)
    builds: dict[Tile | None, _Build] = {None: thin}
    for tile in tiles:
        if not (digits and tile.loads_pairs):
            builds[tile] = _tiled_build(tile, along_depth, digits, unrolled, room)
    companions = tuple(build.plain() for build in (*builds.values(), _merging_build()))
    return {tile: _Build(build.source, companions) for tile, build in builds.items()}


def _builds_for(
    gpu: Gpu, tiles: tuple[Tile, ...], a: Stack, b: Stack, digits: bool
) -> dict[Tile | None, _Build]:
    room = gpu.limits["maxComputeWorkgroupStorageSize"]
    along_depth = abs(a.strides[-1]) <= abs(a.strides[-2]), abs(b.strides[-2]) < abs(b.strides[-1])
    return _family(tiles, along_depth, digits, not gpu.software, room)


def _has_adjacent_terms(b: Stack) -> bool:
    down, across = map(abs, b.strides[-2:])
    return down == 1 if b.shape[-1] == 1 else down < across


def _is_aligned(stack: Stack) -> bool:
    """Whether shaders/products/gemm_load_pairs.wgsl can read it."""
    *batch, down, across = stack.strides
    pitch = down * across if min(down, across) == 1 else -1
    return pitch >= 2 and not any(x % 2 for x in (pitch, stack.offset, *batch, *stack.shape[-2:]))


def _pass(
    build: _Build,
    schedule: Schedule,
    stacks: Stacks,
    accumulate: bool = False,
    digits: tuple[int, int] = (0, 0),
    epilogue: Dispatch | None = None,
) -> Pass:
    """C has an axis for the parts, before its last two."""
    a, b, c = stacks
    *batch, _, m, n = c.shape
    axes = [(size, a.strides[i], b.strides[i], c.strides[i]) for i, size in enumerate(batch)]
    uniform = struct("products/product")
    parameters = uniform.pack(
        first_group=0, a_digit=digits[0], b_digit=digits[1],
        rows=m, cols=n, depth=a.shape[-1], matrices=math.prod(batch),
        span=schedule.span, parts=schedule.parts, lanes=schedule.lanes, accumulate=accumulate,
        a_offset=a.offset, a_row=a.strides[-2], a_depth=a.strides[-1],
        b_offset=b.offset, b_col=b.strides[-1], b_depth=b.strides[-2],
        b_along_depth=_has_adjacent_terms(b),
        c_offset=c.offset, c_row=c.strides[-2], c_col=c.strides[-1], c_part=c.strides[-3],
        batch_rank=len(batch), batch=[word for axis in reversed(axes) for word in axis],
        fused=epilogue.parameters if epilogue else (),
    )  # fmt: skip
    dispatch = Dispatch(build.plain(), parameters, schedule.workgroups, schedule.seconds)
    if epilogue:
        shift = uniform.place_of("fused")
        dispatch = dispatch._replace(
            shader=build.followed_by(epilogue.shader),
            seconds=schedule.seconds + epilogue.seconds * epilogue.units,
            scalars=tuple((place + shift, word) for place, word in epilogue.scalars),
        )
    return Pass(dispatch, (a.role, b.role), c.role)


def _plan(gpu: Gpu, stacks: Stacks, span: int = 0) -> tuple[_Build, Schedule, Stacks]:
    """The stacks come back with the thin side first."""
    a, b, c = stacks
    if c.shape[-1] <= THIN and c.shape[-1] < c.shape[-2]:
        a, b, c = b.transposed(), a.transposed(), c.transposed()
    sizes = math.prod(a.shape[:-2]), *a.shape[-2:], b.shape[-1]
    aligned = not span and _is_aligned(a) and _is_aligned(b)
    schedule = gpu.scheduler.choose(sizes, _has_adjacent_terms(b), aligned, span)
    build = _builds_for(gpu, gpu.scheduler.tiles, a, b, bool(span))[schedule.tile]
    return build, schedule, (a, b, c)


def seconds_for(gpu: Gpu, stacks: Stacks) -> float:
    return _plan(gpu, stacks)[1].seconds


def passes(
    gpu: Gpu, stacks: Stacks, accumulate: bool = False, epilogue: Dispatch | None = None
) -> tuple[list[Pass], int]:
    """For c = a @ b, or c += a @ b, of float32 stacks that share their batch axes.

    Also returns the bytes that `Role.PARTS` needs. With an `epilogue`, the passes that would write
    C hand it each sum instead; see shaders/arrays/epilogue.wgsl.
    """
    build, schedule, (a, b, c) = _plan(gpu, stacks)
    if schedule.parts == 1:
        whole = a, b, c.in_one_part()
        return [_pass(build, schedule, whole, accumulate, epilogue=epilogue)], 0
    *batch, m, n = c.shape
    shape = (*batch, schedule.parts, m, n)
    parts = Stack(Role.PARTS, shape, dense_strides(shape, 1))
    stand_in = Stack(Role.PARTS, (*batch, 1, schedule.parts), parts.strides[:-1])
    groups, seconds = (
        -(-math.prod(c.shape) // THREADS),
        gpu.scheduler.seconds_for(math.prod(shape), 0),
    )
    merging = Schedule(None, 0, schedule.parts, 1, groups, seconds)
    merged = stand_in, stand_in, c.in_one_part()
    return [
        _pass(build, schedule, (a, b, parts)),
        _pass(_merging_build(), merging, merged, accumulate, epilogue=epilogue),
    ], 4 * math.prod(shape)


def _run(queue: Queue, listed: Iterable[Pass], *views: View, scratch_bytes: int = 0) -> None:
    storages = *(view.storage for view in views), Storage(None, scratch_bytes)
    for dispatch, reads, writes in listed:
        queue.run(dispatch, [storages[role] for role in reads], [storages[writes]])


def multiply(queue: Queue, a: View, b: View, c: View, accumulate: bool = False) -> None:
    listed, scratch_bytes = passes(queue.gpu, Stack.each_of(a, b, c), accumulate)
    _run(queue, listed, a, b, c, scratch_bytes=scratch_bytes)


def multiply_digits(
    queue: Queue, a: View, b: View, sums: View, digits: tuple[int, int], span: int, accumulate: bool
) -> None:
    """The same for one signed byte of each word, into int32 `sums` for each `span` of the depth."""
    build, schedule, stacks = _plan(queue.gpu, Stack.each_of(a, b, sums), span)
    in_order = digits if stacks[0].role == Role.A else digits[::-1]
    _run(queue, [_pass(build, schedule, stacks, accumulate, in_order)], a, b, sums)


def multiply_on(queue: Queue, tile: Tile, a: View, b: View, c: View, repeats: int) -> None:
    """For measuring: unsplit, with this tile, whose multiples the sizes must be."""
    schedule = Schedule(tile, 0, a.shape[-1], 1, c.size // (tile.rows * tile.cols), 0.0)
    left, right, out = Stack.each_of(a, b, c)
    build = _builds_for(queue.gpu, TILES, left, right, False)[tile]
    _run(queue, [_pass(build, schedule, (left, right, out.in_one_part()))] * repeats, a, b, c)
