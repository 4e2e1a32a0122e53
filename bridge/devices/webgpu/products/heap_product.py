"""A product of ndarrays on the GPU, cut into tiles where it exceeds the device's limits."""

import itertools
import math
from collections.abc import Hashable, Iterator
from contextlib import closing

import numpy as np

from bridge.core.backends import Declined
from bridge.core.counters import counted
from bridge.core.dtypes import FLOAT64, DType, NDArray, Shape
from bridge.core.waiting import Steps
from bridge.devices.webgpu import gpus, lowering
from bridge.devices.webgpu.products import gemm, ozaki
from bridge.devices.webgpu.products.float_range import require_ordinary
from bridge.devices.webgpu.queue import Queue
from bridge.graph.nodes import operate
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import Storage, View
from bridge.products.normal_form import A, C, Product
from bridge.products.stacks import Stacks, as_stacks, densified, is_dense

Index = tuple[slice, ...]


def _tile_sizes(stacks: Stacks, max_bytes: int) -> list[int]:
    """Sizes for (*batch, rows, cols, depth) at which every tile fits one buffer."""
    sizes, is_double = [*stacks.out.shape, stacks.a.shape[-1]], stacks.out.dtype == FLOAT64
    arrays = (stacks.a, stacks.b, stacks.out)
    # float64 parts of a sum could not be added on the GPU.
    uncut = len(sizes) - 1 if is_double else None
    for array, axes in zip(arrays, _axes_of_each(len(sizes)), strict=True):
        while math.prod(sizes[axis] for axis in axes) * stacks.out.itemsize > min(max_bytes, 2**31):
            # Cutting across the outermost axis leaves tiles that need no copy.
            divisible = [i for i, axis in enumerate(axes) if sizes[axis] > 1 and axis != uncut]
            if not divisible:
                raise Declined("size", "One float64 row is too long for this GPU's buffers.")
            axis = axes[max(divisible, key=lambda i: abs(array.strides[i]))]
            sizes[axis] = -(-sizes[axis] // 2)
    return sizes


def _axes_of_each(count: int) -> tuple[Shape, Shape, Shape]:
    *batch, rows, cols, depth = range(count)
    return (*batch, rows, depth), (*batch, depth, cols), (*batch, rows, cols)


def _tiles(stacks: Stacks, max_bytes: int) -> Iterator[list[Index]]:
    """For each tile, its index into a, b and out."""
    whole = [*stacks.out.shape, stacks.a.shape[-1]]
    cuts = [
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(whole, _tile_sizes(stacks, max_bytes), strict=True)
    ]
    for tile in itertools.product(*cuts):
        yield [tuple(tile[axis] for axis in axes) for axes in _axes_of_each(len(whole))]


class _Tile:
    """Part of a stack, and the same values in one block of the heap."""

    def __init__(self, stack: NDArray, index: Index, dtype: DType, is_output: bool) -> None:
        self.part = part = stack[index]
        self.index = index
        if is_output:
            self.dense = part if is_dense(part) else np.empty_like(part)
        else:
            self.dense = densified(part, dtype)
        self._is_output = is_output
        self._view: View | None = None

    def on(self, queue: Queue) -> View:
        """One buffer, however many dispatches use it."""
        if self._view is None:
            dense = self.dense
            storage = Storage(None, dense.nbytes) if self._is_output else queue.upload(dense)
            self._view = View.lying_like(storage, dense)
        return self._view


class _Tiling:
    """`steps` lists the tiles of a, b and out for each dispatch, and whether it accumulates."""

    def __init__(self, stacks: Stacks, max_bytes: int) -> None:
        known: list[dict[Hashable, _Tile]] = [{}, {}, {}]
        self.steps: list[tuple[list[_Tile], bool]] = []
        for indices in _tiles(stacks, max_bytes):
            keys = [tuple(part.start for part in index) for index in indices]
            for operand, stack in enumerate((stacks.a, stacks.b, stacks.out)):
                if keys[operand] not in known[operand]:
                    tile = _Tile(stack, indices[operand], stacks.out.dtype, operand == C)
                    known[operand][keys[operand]] = tile
            tiles = [among[key] for among, key in zip(known, keys, strict=True)]
            self.steps.append((tiles, keys[A][-1] > 0))
        self.a, self.b, self.out = (list(tiles.values()) for tiles in known)

    def results(self, queue: Queue) -> list[tuple[Storage, int, NDArray]]:
        return [(tile.on(queue).storage, 0, tile.dense) for tile in self.out]


def _in_float32(queue: Queue, tiling: _Tiling, depth: int) -> Steps[None]:
    for (a, b, out), accumulate in tiling.steps:
        queue.run(*gemm.passes(queue.gpu, a.on(queue), b.on(queue), out.on(queue), accumulate))
    operands = [tile.dense for tile in tiling.a], [tile.dense for tile in tiling.b]
    yield from queue.read(tiling.results(queue), lambda: require_ordinary(*operands, depth))


def _as_reduction(a: View, b: View, out: View) -> Operation:
    shape = (*out.shape, a.shape[-1])
    left = a.arranged(shape, (*a.strides[:2], 0, a.strides[2]))
    right = b.arranged(shape, (b.strides[0], 0, b.strides[2], b.strides[1]))
    return Operation(Kind.REDUCE, shape, (operate(np.multiply, left, right),), (out,), np.add)


def _in_float64(queue: Queue, tiling: _Tiling) -> Steps[None]:
    for a, b, out in ([tile.on(queue) for tile in tiles] for tiles, _ in tiling.steps):
        count, m, k = a.shape
        if ozaki.suits(count, m, k, b.shape[-1]):
            queue.run(*ozaki.passes(queue.gpu, a, b, out))
        else:
            reduction = _as_reduction(a, b, out)
            queue.run(*lowering.dispatches_for(queue.gpu, [reduction], [out.storage]))
    yield from queue.read(tiling.results(queue))


def multiply(product: Product) -> Steps[None]:
    gpu, geometry = gpus.current(), product.geometry
    if gpu is None:
        raise Declined(*gpus.absence())
    try:
        flat = geometry.dtype == FLOAT64 or len(geometry.batch) > gemm.MAX_BATCH_AXES
        stacks = as_stacks(product, flat)
        tiling = _Tiling(stacks, gpu.max_bytes)
    except MemoryError:
        raise Declined(
            "out-of-memory", "The heap has no room for the GPU's dense copies."
        ) from None
    # A queue of its own keeps this product's failures apart from those of GPUArrays.
    with closing(Queue(gpu, private=True)) as queue:
        if geometry.dtype == FLOAT64:
            yield from _in_float64(queue, tiling)
        else:
            yield from _in_float32(queue, tiling, geometry.k)
    for tile in tiling.out:
        if tile.dense is not tile.part:
            tile.part[...] = counted(tile.dense)
    stacks.deliver()
