"""A product of ndarrays on the GPU, cut into tiles where it exceeds the device's limits."""

import itertools
import math
from collections.abc import Hashable, Iterator

import numpy as np

from bridge.core.backends import Declined
from bridge.core.counters import counted
from bridge.core.dtypes import FLOAT32, Array, Shape
from bridge.core.waiting import Steps
from bridge.gpu import device
from bridge.gpu.gemm import MAX_BATCH_AXES, Matrices, plan_gemm
from bridge.gpu.job import Job
from bridge.products.float_range import require_ordinary
from bridge.products.normal_form import Product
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


class _Buffers:
    """The tiles of one stack, each in one buffer however many dispatches use it."""

    def __init__(self, job: Job, stack: Array, is_output: bool) -> None:
        self._job, self._stack, self._is_output = job, stack, is_output
        self._known: dict[Hashable, tuple[int, Matrices]] = {}
        self.dense: list[Array] = []
        self.views: list[Array] = []

    def at(self, index: Index) -> tuple[int, Matrices]:
        key = tuple(part.start for part in index)
        if key not in self._known:
            view = self._stack[index]
            if self._is_output:
                dense = view if is_dense(view) else np.empty_like(view)
                number = self._job.buffer(dense.nbytes, target=dense)
            else:
                dense = densified(view, FLOAT32)
                number = self._job.buffer(dense.nbytes, source=dense)
            self.dense.append(dense)
            self.views.append(view)
            strides = tuple(stride // FLOAT32.itemsize for stride in dense.strides)
            self._known[key] = number, Matrices(dense.shape, strides)
        return self._known[key]


def multiply(product: Product) -> Steps[None]:
    gpu = device.current()
    if gpu is None:
        raise Declined(*device.absence())
    if len(product.geometry.batch) > MAX_BATCH_AXES:
        raise Declined(
            "size", f"The GPU kernel takes {MAX_BATCH_AXES} separate batch axes at most."
        )
    job = Job(gpu)
    try:
        stacks = as_stacks(product)
        a, b = _Buffers(job, stacks.a, False), _Buffers(job, stacks.b, False)
        out = _Buffers(job, stacks.out, True)
        for a_index, b_index, out_index in _tiles(stacks, gpu.max_bytes // FLOAT32.itemsize):
            (i, left), (j, right), (k, result) = a.at(a_index), b.at(b_index), out.at(out_index)
            job.dispatch(plan_gemm(left, right, result, a_index[-1].start > 0), i, j, k)
    except MemoryError:
        raise Declined(
            "out-of-memory", "The heap has no room for the GPU's dense copies."
        ) from None
    require_ordinary(a.dense, b.dense, product.geometry.k)
    yield from job.run()
    for view, dense in zip(out.views, out.dense, strict=True):
        if dense is not view:
            view[...] = counted(dense)
    stacks.deliver()
