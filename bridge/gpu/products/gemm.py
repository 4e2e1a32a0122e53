"""Queues the shaders for a product of stacks of matrices that are on the GPU."""

import functools
import math
from typing import TYPE_CHECKING

from bridge.gpu.products.schedule import THIN, TILES, Schedule, Tile
from bridge.gpu.shader import THREADS, Dispatch, Kernel, constants, shader
from bridge.gpu.uniforms import struct
from bridge.gpu.view import View, allocate

if TYPE_CHECKING:
    from bridge.gpu.device import Gpu

# As many as fit the uniform of shaders/products/product.wgsl.
MAX_BATCH_AXES = 12
# The page cannot draw during a dispatch, so longer work is cut into several.
_MAX_DISPATCH_SECONDS = 4e-3


def _kernel(*shaders: str, cell: str = "f32", digits: bool = False, **values: int | bool) -> Kernel:
    types = f"alias Cell = {cell};\nalias Sum = {'i32' if digits else 'f32'};\n"
    declared = constants(DIGITS=digits, **values)
    parts = [shader(f"products/{name}") for name in ("product", *shaders)]
    return Kernel("\n".join([types + declared, *parts]))


@functools.cache
def _thin_kernel(digits: bool) -> Kernel:
    return _kernel("product_elements", "gemv", cell="u32" if digits else "f32", digits=digits)


@functools.cache
def _merging_kernel() -> Kernel:
    return _kernel("product_merge")


@functools.cache
def _tiled_kernel(
    tile: Tile, along_depth: tuple[bool, bool], digits: bool, unrolled: bool, room: int
) -> Kernel:
    loader = ["product_elements", "gemm_load_elements"]
    return _kernel(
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
) -> dict[Tile | None, Kernel]:
    """The kernels for one layout at every size, each with the others as its companions."""
    kernels: dict[Tile | None, Kernel] = {None: _thin_kernel(digits)}
    for tile in tiles:
        if not (digits and tile.loads_pairs):
            kernels[tile] = _tiled_kernel(tile, along_depth, digits, unrolled, room)
    companions = (*kernels.values(), _merging_kernel())
    return {tile: Kernel(kernel.source, companions) for tile, kernel in kernels.items()}


def _kernels_for(
    gpu: "Gpu", tiles: tuple[Tile, ...], a: View, b: View, digits: bool
) -> dict[Tile | None, Kernel]:
    room = gpu.limits["maxComputeWorkgroupStorageSize"]
    return _family(tiles, _along_depth(a, b), digits, not gpu.software, room)


def _has_adjacent_terms(b: View) -> bool:
    down, across = map(abs, b.strides[-2:])
    return down == 1 if b.shape[-1] == 1 else down < across


def _along_depth(a: View, b: View) -> tuple[bool, bool]:
    return abs(a.strides[-1]) <= abs(a.strides[-2]), abs(b.strides[-2]) < abs(b.strides[-1])


def _is_aligned(view: View) -> bool:
    """Whether shaders/products/gemm_load_pairs.wgsl can read it."""
    *batch, down, across = view.strides
    pitch = down * across if min(down, across) == 1 else -1
    return pitch >= 2 and not math.gcd(pitch, view.offset, *batch, *view.shape[-2:]) % 2


def _queue(
    kernel: Kernel,
    schedule: Schedule,
    stacks: tuple[View, View, View],
    accumulate: bool,
    digits: tuple[int, int] = (0, 0),
) -> None:
    """C has an axis for the parts, before its last two."""
    a, b, c = stacks
    *batch, _, m, n = c.shape
    axes = [(size, a.strides[i], b.strides[i], c.strides[i]) for i, size in enumerate(batch)]
    parameters = functools.partial(
        struct("products/product").pack,
        a_digit=digits[0], b_digit=digits[1],
        rows=m, cols=n, depth=a.shape[-1], matrices=math.prod(batch),
        span=schedule.span, parts=schedule.parts, lanes=schedule.lanes, accumulate=accumulate,
        a_offset=a.offset, a_row=a.strides[-2], a_depth=a.strides[-1],
        b_offset=b.offset, b_col=b.strides[-1], b_depth=b.strides[-2],
        b_along_depth=_has_adjacent_terms(b),
        c_offset=c.offset, c_row=c.strides[-2], c_col=c.strides[-1], c_part=c.strides[-3],
        batch_rank=len(batch), batch=[word for axis in reversed(axes) for word in axis],
    )  # fmt: skip
    total, pieces = schedule.workgroups, math.ceil(schedule.seconds / _MAX_DISPATCH_SECONDS)
    step = -(-total // max(pieces, 1))
    for first in range(0, total, step):
        end = min(first + step, total)
        seconds = schedule.seconds * (end - first) / total
        dispatch = Dispatch(
            kernel, parameters(first_group=first, end_group=end), end - first, seconds
        )
        c.storage.queue.run(dispatch, (a.storage, b.storage), (c.storage,))


def _in_one_part(c: View) -> View:
    return c.arranged((*c.shape[:-2], 1, *c.shape[-2:]), (*c.strides[:-2], 0, *c.strides[-2:]))


def _merge(parts: View, c: View, accumulate: bool) -> None:
    *batch, count, _, _ = parts.shape
    stand_in = parts.arranged((*batch, 1, count), parts.strides[:-1])
    schedule = Schedule(None, 0, count, 1, -(-c.size // THREADS), 0.0)
    _queue(_merging_kernel(), schedule, (stand_in, stand_in, _in_one_part(c)), accumulate)


def _thin_side_first(a: View, b: View, c: View) -> tuple[View, View, View]:
    m, n = c.shape[-2:]
    return (b.transposed(), a.transposed(), c.transposed()) if n <= THIN and n < m else (a, b, c)


def _plan(a: View, b: View, span: int = 0) -> tuple[Kernel, Schedule]:
    gpu = a.storage.queue.gpu
    sizes = math.prod(a.shape[:-2]), *a.shape[-2:], b.shape[-1]
    aligned = not span and _is_aligned(a) and _is_aligned(b)
    schedule = gpu.scheduler.choose(sizes, _has_adjacent_terms(b), aligned, span)
    return _kernels_for(gpu, gpu.scheduler.tiles, a, b, bool(span))[schedule.tile], schedule


def multiply(a: View, b: View, c: View, accumulate: bool = False) -> None:
    """c = a @ b, or c += a @ b, for float32 stacks that share their batch axes."""
    a, b, c = _thin_side_first(a, b, c)
    kernel, schedule = _plan(a, b)
    if schedule.parts == 1:
        _queue(kernel, schedule, (a, b, _in_one_part(c)), accumulate)
        return
    parts = allocate(c.storage.queue, c.dtype, (*c.shape[:-2], schedule.parts, *c.shape[-2:]))
    _queue(kernel, schedule, (a, b, parts), False)
    _merge(parts, c, accumulate)


def multiply_digits(
    a: View, b: View, sums: View, digits: tuple[int, int], span: int, accumulate: bool
) -> None:
    """The same for one signed byte of each word, into int32 `sums` for each `span` of the depth."""
    first, second, sums = _thin_side_first(a, b, sums)
    kernel, schedule = _plan(first, second, span)
    _queue(
        kernel, schedule, (first, second, sums), accumulate, digits if first is a else digits[::-1]
    )


def multiply_on(tile: Tile, a: View, b: View, c: View, repeats: int) -> None:
    """For measuring: unsplit, with this tile, whose multiples the sizes must be."""
    schedule = Schedule(tile, 0, a.shape[-1], 1, c.size // (tile.rows * tile.cols), 0.0)
    kernel = _kernels_for(c.storage.queue.gpu, TILES, a, b, False)[tile]
    for _ in range(repeats):
        _queue(kernel, schedule, (a, b, _in_one_part(c)), False)
