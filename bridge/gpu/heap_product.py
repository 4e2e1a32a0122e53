"""A product of ndarrays on the GPU, cut into tiles where it exceeds the device's limits."""

import itertools
import math
from collections.abc import Hashable, Iterator
from contextlib import closing

import numpy as np

from bridge.core.backends import Declined
from bridge.core.counters import counted
from bridge.core.dtypes import FLOAT32, Array, Shape
from bridge.core.waiting import Steps
from bridge.gpu import device, gemm
from bridge.gpu.queue import Queue
from bridge.gpu.view import View, allocate, upload
from bridge.products.float_range import require_ordinary
from bridge.products.normal_form import A, C, Product
from bridge.products.stacks import Stacks, as_stacks, densified, is_dense

Index = tuple[slice, ...]


def _tile_sizes(stacks: Stacks, max_elements: int) -> list[int]:
    """Sizes for (*batch, rows, cols, depth) at which every tile fits one buffer."""
    sizes = [*stacks.out.shape, stacks.a.shape[-1]]
    arrays = (stacks.a, stacks.b, stacks.out)
    for array, axes in zip(arrays, _axes_of_each(len(sizes)), strict=True):
        while math.prod(sizes[axis] for axis in axes) > max_elements:
            # Cutting across the outermost axis leaves tiles that need no copy.
            divisible = [i for i, axis in enumerate(axes) if sizes[axis] > 1]
            axis = axes[max(divisible, key=lambda i: abs(array.strides[i]))]
            sizes[axis] = -(-sizes[axis] // 2)
    return sizes


def _axes_of_each(count: int) -> tuple[Shape, Shape, Shape]:
    *batch, rows, cols, depth = range(count)
    return (*batch, rows, depth), (*batch, depth, cols), (*batch, rows, cols)


def _tiles(stacks: Stacks, max_elements: int) -> Iterator[list[Index]]:
    """For each tile, its index into a, b and out."""
    whole = [*stacks.out.shape, stacks.a.shape[-1]]
    cuts = [
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(whole, _tile_sizes(stacks, max_elements), strict=True)
    ]
    for tile in itertools.product(*cuts):
        yield [tuple(tile[axis] for axis in axes) for axes in _axes_of_each(len(whole))]


class _Tile:
    """Part of a stack, and the same values in one block of the heap."""

    def __init__(self, part: Array, is_output: bool) -> None:
        self.part = part
        if is_output:
            self.dense = part if is_dense(part) else np.empty_like(part)
        else:
            self.dense = densified(part, FLOAT32)
        self._is_output = is_output
        self._view: View | None = None

    def on(self, queue: Queue) -> View:
        """One buffer, however many dispatches use it."""
        if self._view is None:
            dense = self.dense
            if self._is_output:
                strides = tuple(stride // dense.itemsize for stride in dense.strides)
                self._view = allocate(queue, dense.dtype, dense.shape)._replace(strides=strides)
            else:
                self._view = upload(queue, dense)
        return self._view


class _Tiling:
    """`steps` lists the tiles of a, b and out for each dispatch, and whether it accumulates."""

    def __init__(self, stacks: Stacks, max_elements: int) -> None:
        known: list[dict[Hashable, _Tile]] = [{}, {}, {}]
        self.steps: list[tuple[list[_Tile], bool]] = []
        for indices in _tiles(stacks, max_elements):
            keys = [tuple(part.start for part in index) for index in indices]
            for operand, stack in enumerate((stacks.a, stacks.b, stacks.out)):
                if keys[operand] not in known[operand]:
                    known[operand][keys[operand]] = _Tile(stack[indices[operand]], operand == C)
            tiles = [among[key] for among, key in zip(known, keys, strict=True)]
            self.steps.append((tiles, keys[A][-1] > 0))
        self.a, self.b, self.out = (list(tiles.values()) for tiles in known)


def multiply(product: Product) -> Steps[None]:
    gpu = device.current()
    if gpu is None:
        raise Declined(*device.absence())
    if len(product.geometry.batch) > gemm.MAX_BATCH_AXES:
        raise Declined(
            "size", f"The GPU kernel takes {gemm.MAX_BATCH_AXES} separate batch axes at most."
        )
    try:
        stacks = as_stacks(product)
        tiling = _Tiling(stacks, min(gpu.max_bytes // FLOAT32.itemsize, 2**29))
    except MemoryError:
        raise Declined(
            "out-of-memory", "The heap has no room for the GPU's dense copies."
        ) from None
    require_ordinary([x.dense for x in tiling.a], [x.dense for x in tiling.b], product.geometry.k)
    # A queue of its own keeps this product's failures apart from those of GPUArrays.
    with closing(Queue(gpu)) as queue:
        for (a, b, out), accumulate in tiling.steps:
            gemm.multiply(a.on(queue), b.on(queue), out.on(queue), accumulate)
        yield from queue.read([(tile.on(queue).storage, 0, tile.dense) for tile in tiling.out])
    for tile in tiling.out:
        if tile.dense is not tile.part:
            tile.part[...] = counted(tile.dense)
    stacks.deliver()
