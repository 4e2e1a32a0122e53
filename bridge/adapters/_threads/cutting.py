"""Cuts a product into tiles for workers. The depth stays whole, so each sum keeps its order."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from bridge.core.dtypes import DType, NDArray
from bridge.products.descriptor import describe
from bridge.products.normal_form import Geometry

# The kernel packs each operand of a tile anew, which pays only from about these sides.
_MIN_HELD_SIDE, _MIN_STREAMED_SIDE = 64, 128
# Sides are multiples of the kernel's own tile.
_SIDE_STEP = 8
# This bounds a worker's memory, unless the sums are so long that the least sides exceed it.
_MAX_BLOCK_BYTES = 2**24
# Several tiles each let a fast core take over from a slow one.
_TILES_EACH, _MIN_TILE_FLOPS, _MAX_TILE_FLOPS = 8, 2**25, 2**30
# Sending a byte takes about as long as this many flops of float32.
_FLOPS_PER_BYTE = 6
_AXES = ("batch", "rows", "cols", "depth")


class Sizes(NamedTuple):
    matrices: int
    rows: int
    cols: int


class Cut(NamedTuple):
    """Each worker has a share of the result, which it computes tile by tile."""

    whole: Sizes
    share: Sizes
    tile: Sizes
    depth: int
    dtypes: tuple[DType, DType, DType]

    def across(self, part: Sizes) -> Sizes:
        """How many such parts span the whole, along each axis."""
        return Sizes(*(math.ceil(x / y) for x, y in zip(self.whole, part, strict=True)))

    @property
    def bytes_moved(self) -> int:
        """To and from the workers, if none takes another's tiles."""
        (matrices, rows, cols), shares = self.whole, self.across(self.share)
        a, b, c = (dtype.itemsize * matrices for dtype in self.dtypes)
        return (a * rows * shares.cols + b * cols * shares.rows) * self.depth + c * rows * cols


def _part(size: int, parts: int, step: int = 1) -> int:
    return min(size, math.ceil(size / (parts * step)) * step)


def _even_side(size: int, most: float) -> int:
    return _part(size, math.ceil(size / most), _SIDE_STEP)


def _shares(whole: Sizes, workers: int) -> Iterator[Sizes]:
    for across_batch in range(1, min(workers, whole.matrices) + 1):
        for across_rows in range(1, workers // across_batch + 1):
            yield Sizes(
                _part(whole.matrices, across_batch),
                _part(whole.rows, across_rows, _SIDE_STEP),
                _part(whole.cols, workers // (across_batch * across_rows), _SIDE_STEP),
            )


def _holds_a(share: Sizes) -> bool:
    """A worker holds one operand, while the other's blocks stream past.

    The kernel packs B for each tile and reads A in place, so B streams unless it is much smaller.
    """
    return share.rows <= 4 * share.cols


def _tile(whole: Sizes, share: Sizes, depth: int, itemsize: int) -> Sizes:
    flops = 2 * math.prod(share) * depth / _TILES_EACH
    terms = min(max(flops, _MIN_TILE_FLOPS), _MAX_TILE_FLOPS) / 2
    room = _MAX_BLOCK_BYTES / itemsize
    held, streamed = (share.rows, share.cols) if _holds_a(share) else (share.cols, share.rows)
    held = _even_side(held, max(room / depth, _MIN_HELD_SIDE))
    fitting = min(terms / (held * depth), room / max(held, depth))
    streamed = _even_side(streamed, max(fitting, _MIN_STREAMED_SIDE))
    rows, cols = (held, streamed) if _holds_a(share) else (streamed, held)
    if (rows, cols) != whole[1:]:
        return Sizes(1, rows, cols)
    largest_block = max(rows * cols, rows * depth, cols * depth)
    most = max(min(terms / (rows * cols * depth), room / largest_block), 1)
    return Sizes(_part(share.matrices, math.ceil(share.matrices / most)), rows, cols)


@functools.lru_cache(maxsize=256)
def cut(whole: Sizes, depth: int, dtypes: tuple[DType, DType, DType], workers: int) -> Cut:
    def cost(option: Cut) -> float:
        return 2 * math.prod(option.share) * depth + _FLOPS_PER_BYTE * option.bytes_moved

    # Of equal ones, that with the least of A to hold lets the workers begin soonest.
    shares = sorted(_shares(whole, workers), key=lambda share: share.rows)
    options = (Cut(whole, share, share, depth, dtypes) for share in shares)
    best = min(options, key=cost)
    return best._replace(tile=_tile(whole, best.share, depth, dtypes[2].itemsize))


def is_transposed(stack: NDArray) -> bool:
    """Whether neighbours in a column lie closer than those in a row."""
    return min(stack.shape[1:]) > 1 and abs(stack.strides[1]) < abs(stack.strides[2])


def _boxes(box: tuple[range, ...], part: Sizes, holds_a: bool) -> Iterator[tuple[range, ...]]:
    """In an order that changes the held operand least often."""
    batch, rows, cols = (
        [span[at : at + size] for at in range(0, len(span), size)]
        for span, size in zip(box, part, strict=True)
    )
    if holds_a:
        return itertools.product(batch, rows, cols)
    return ((i, j, k) for i, k, j in itertools.product(batch, cols, rows))


class _Stack(NamedTuple):
    """Dense matrices, one after the other. `outer` and `inner` name their axes in memory order."""

    height: int
    width: int
    outer: str
    inner: str
    itemsize: int

    def block(self, box: dict[str, range]) -> tuple[dict[str, int], dict[int, int]]:
        """A `Block` of bridge/js/threads/blocks.js, and its strides once that is gathered."""
        height, width, outer, inner, itemsize = self
        batch, lines, run = box["batch"], box[outer], box[inner]
        block = {
            "offset": ((batch.start * height + lines.start) * width + run.start) * itemsize,
            "lines": len(batch) * len(lines),
            "lineBytes": len(run) * itemsize,
            "pitch": width * itemsize,
        }
        steps = {"batch": len(lines) * len(run), outer: len(run), inner: 1}
        return block, {_AXES.index(axis): step * itemsize for axis, step in steps.items()}


def shares_of(plan: Cut, transposed: tuple[bool, ...]) -> list[list[dict[str, Any]]]:
    """Each worker's `Tile`s, for bridge/js/threads/job.js."""
    sizes = dict(zip(_AXES, (*plan.whole, plan.depth), strict=True))
    sides = [("rows", "depth"), ("depth", "cols"), ("rows", "cols")]
    sides = [(y, x) if flips else (x, y) for (x, y), flips in zip(sides, transposed, strict=True)]
    stacks = [
        _Stack(sizes[x], sizes[y], x, y, dtype.itemsize)
        for (x, y), dtype in zip(sides, plan.dtypes, strict=True)
    ]
    descriptors: dict[tuple[int, ...], list[int]] = {}

    def tile(spans: tuple[range, ...]) -> dict[str, Any]:
        box = dict(zip(_AXES, (*spans, range(plan.depth)), strict=True))
        (a, a_strides), (b, b_strides), (c, c_strides) = (stack.block(box) for stack in stacks)
        if (shape := tuple(map(len, box.values()))) not in descriptors:
            form = Geometry(plan.dtypes, (a_strides, b_strides, c_strides), dict(enumerate(shape)))
            descriptors[shape] = list(memoryview(describe(form)).cast("i"))
        flops = 2 * math.prod(shape)
        return {"descriptor": descriptors[shape], "blocks": [a, b, c], "flops": flops}

    holds_a = _holds_a(plan.share)
    shares = _boxes(tuple(map(range, plan.whole)), plan.share, holds_a)
    return [list(map(tile, _boxes(share, plan.tile, holds_a))) for share in shares]
