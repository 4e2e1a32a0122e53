"""The dispatches for a product of stacks of matrices that are on the GPU."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.products.schedule import THIN, TILES, Schedule, Tile
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, constants, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph.views import Storage, View

# As many as fit the uniform of shaders/products/product.wgsl.
MAX_BATCH_AXES = 12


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


def _build(*shaders: str, cell: str = "f32", **values: int | bool) -> _Build:
    parts = [shader(f"products/{name}") for name in ("product", *shaders)]
    return _Build("\n".join([f"alias Cell = {cell};", constants(**values), *parts]))


@functools.cache
def _merging_build() -> _Build:
    return _build("product_merge")


def _tiled_build(tile: Tile, along_depth: tuple[bool, bool], unrolled: bool, room: int) -> _Build:
    loader = ["product_elements", "gemm_load_elements"]
    return _build(
        "gemm",
        *(["gemm_load_pairs"] if tile.loads_pairs else loader),
        cell="vec2f" if tile.loads_pairs else "f32",
        UNROLLED=unrolled,
        PADDED=tile.workgroup_bytes(spare_quads=sum(along_depth)) <= room,
        TILE_ROWS=tile.rows,
        TILE_COLS=tile.cols,
        A_ALONG_DEPTH=along_depth[0],
        B_ALONG_DEPTH=along_depth[1],
    )


@functools.cache
def _family(
    tiles: tuple[Tile, ...], along_depth: tuple[bool, bool], unrolled: bool, room: int
) -> dict[Tile | None, _Build]:
    """The kernels for one layout at every size. Each has all as its companions."""
    builds: dict[Tile | None, _Build] = {None: _build("product_elements", "gemv")}
    builds |= {tile: _tiled_build(tile, along_depth, unrolled, room) for tile in tiles}
    companions = tuple(build.plain() for build in (*builds.values(), _merging_build()))
    return {tile: _Build(build.source, companions) for tile, build in builds.items()}


def _builds_for(gpu: Gpu, tiles: tuple[Tile, ...], a: View, b: View) -> dict[Tile | None, _Build]:
    room = gpu.limits["maxComputeWorkgroupStorageSize"]
    along_depth = abs(a.strides[-1]) <= abs(a.strides[-2]), abs(b.strides[-2]) < abs(b.strides[-1])
    return _family(tiles, along_depth, not gpu.software, room)


def _has_adjacent_terms(b: View) -> bool:
    down, across = map(abs, b.strides[-2:])
    return down == 1 if b.shape[-1] == 1 else down < across


def _is_aligned(stack: View) -> bool:
    """Whether shaders/products/gemm_load_pairs.wgsl can read it."""
    *batch, down, across = stack.strides
    pitch = down * across if min(down, across) == 1 else -1
    return pitch >= 2 and not any(x % 2 for x in (pitch, stack.offset, *batch, *stack.shape[-2:]))


def _in_one_part(c: View) -> View:
    return c.arranged((*c.shape[:-2], 1, *c.shape[-2:]), (*c.strides[:-2], 0, *c.strides[-2:]))


def _pass(
    build: _Build,
    schedule: Schedule,
    stacks: Sequence[View],
    accumulate: bool = False,
    epilogue: Dispatch | None = None,
) -> Dispatch:
    """C has an axis for the parts, before its last two."""
    a, b, c = stacks
    *batch, _, m, n = c.shape
    axes = [(size, a.strides[i], b.strides[i], c.strides[i]) for i, size in enumerate(batch)]
    uniform = struct("products/product")
    parameters = uniform.pack(
        first_group=0, rows=m, cols=n, depth=a.shape[-1], matrices=math.prod(batch),
        span=schedule.span, parts=schedule.parts, lanes=schedule.lanes, accumulate=accumulate,
        a_offset=a.offset, a_row=a.strides[-2], a_depth=a.strides[-1],
        b_offset=b.offset, b_col=b.strides[-1], b_depth=b.strides[-2],
        b_along_depth=_has_adjacent_terms(b),
        c_offset=c.offset, c_row=c.strides[-2], c_col=c.strides[-1], c_part=c.strides[-3],
        batch_rank=len(batch), batch=[word for axis in reversed(axes) for word in axis],
        fused=epilogue.parameters if epilogue else (),
    )  # fmt: skip
    reads, work = (a.storage, b.storage), (parameters, schedule.workgroups)
    if not epilogue:
        return Dispatch(build.plain(), *work, schedule.seconds, reads, [c.storage], "matmul")
    return Dispatch(
        build.followed_by(epilogue.shader), *work,
        schedule.seconds + epilogue.seconds * epilogue.units,
        (*reads, *epilogue.reads), epilogue.writes, epilogue.label, epilogue.replaces,
        tuple((place + uniform.place_of("fused"), word) for place, word in epilogue.scalars),
    )  # fmt: skip


def plan(gpu: Gpu, a: View, b: View, c: View) -> tuple[_Build, Schedule, list[View]]:
    """The stacks come back with the thin side first."""
    if c.shape[-1] <= THIN and c.shape[-1] < c.shape[-2]:
        a, b, c = b.transposed(), a.transposed(), c.transposed()
    sizes = math.prod(a.shape[:-2]), *a.shape[-2:], b.shape[-1]
    aligned = _is_aligned(a) and _is_aligned(b)
    schedule = gpu.scheduler.choose(sizes, _has_adjacent_terms(b), aligned)
    build = _builds_for(gpu, gpu.scheduler.tiles, a, b)[schedule.tile]
    return build, schedule, [a, b, c]


def passes(
    gpu: Gpu, a: View, b: View, c: View, accumulate: bool = False, epilogue: Dispatch | None = None
) -> list[Dispatch]:
    """For c = a @ b, or c += a @ b, of float32 stacks that share their batch axes.

    An `epilogue` is handed each sum in the place of c; see shaders/arrays/epilogue.wgsl.
    """
    build, schedule, (a, b, c) = plan(gpu, a, b, c)
    if schedule.parts == 1:
        return [_pass(build, schedule, (a, b, _in_one_part(c)), accumulate, epilogue=epilogue)]
    shape = (*c.shape[:-2], schedule.parts, *c.shape[-2:])
    parts = View.dense(Storage(None, 4 * math.prod(shape)), c.dtype, shape)
    stand_in = parts.arranged((*shape[:-3], 1, schedule.parts), parts.strides[:-1])
    seconds = gpu.scheduler.seconds_for(parts.size, 0)
    merging = Schedule(None, 0, schedule.parts, 1, -(-c.size // THREADS), seconds)
    merged = stand_in, stand_in, _in_one_part(c)
    return [
        _pass(build, schedule, (a, b, parts)),
        _pass(_merging_build(), merging, merged, accumulate, epilogue=epilogue),
    ]


def on_tile(gpu: Gpu, tile: Tile, a: View, b: View, c: View) -> Dispatch:
    """For measuring: unsplit, with this tile, whose multiples the sizes must be."""
    schedule = Schedule(tile, 0, a.shape[-1], 1, c.size // (tile.rows * tile.cols), 0.0)
    return _pass(_builds_for(gpu, TILES, a, b)[tile], schedule, (a, b, _in_one_part(c)))
