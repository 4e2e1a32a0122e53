"""Chooses a product's kernel, and how its depth is split, from speeds measured on the device."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from bridge.devices.webgpu.shader import THREADS
from bridge.graph.symbols import power_of_two_above

# The rows that the matrix-vector kernel takes at once. It runs for that many rows or fewer, and
# for results so small that they would leave most of a tile empty.
THIN, _SMALL_RESULT = 4, 512
# With fewer terms than this for each thread, sharing a sum costs more than it saves.
_LANE_TERMS = 8
_DEPTH_STEP = 16
# The time to queue and run one more dispatch.
DISPATCH_SECONDS = 15e-6
# How many float32 products a float64 one takes; see ozaki.py.
FLOAT64_PRODUCTS = 17
# Outside the GEMM, what a step of arithmetic takes in its multiply-adds, and a load in such steps.
_STEP_COST, STEPS_PER_ACCESS = 4, 2
_SPLITS = tuple(2**power for power in range(9))


class Tile(NamedTuple):
    """One build of shaders/products/gemm.wgsl."""

    rows: int
    cols: int
    loads_pairs: bool

    def workgroup_bytes(self, spare_quads: int) -> int:
        """With no spare quads, every tile fits the 16 KiB that all devices have."""
        return _DEPTH_STEP * 4 * (self.rows + self.cols + 4 * spare_quads)


class Speed(NamedTuple):
    """A tile's seconds on a busy GPU, fixed and for each step of depth; and for a step alone."""

    fixed: float
    busy: float
    alone: float

    def seconds(self, tiles: int, depth: int) -> float:
        # Too few tiles leave a GPU idle. The norm rounds off the corner between the two limits.
        shared, single = tiles * (self.fixed + depth * self.busy), depth * self.alone
        return float((shared**3 + single**3) ** (1 / 3))


SMALL_TILE = Tile(64, 64, False)
PAIRS_TILE = Tile(128, 128, True)
TILES = (SMALL_TILE, Tile(128, 64, False), Tile(128, 128, False), PAIRS_TILE)
# Until a device has been measured, and for one in software: about 200 GFLOP/s.
UNMEASURED = {SMALL_TILE: Speed(1e-6, 4e-8, 4e-7)}


class Schedule(NamedTuple):
    # None stands for the matrix-vector kernel, whose `lanes` threads share a column.
    tile: Tile | None
    lanes: int
    span: int
    parts: int
    workgroups: int
    seconds: float


class Scheduler:
    def __init__(self, speeds: Mapping[Tile, Speed]) -> None:
        self.speeds = speeds
        self.tiles = tuple(speeds)
        self.choose = functools.lru_cache(1024)(self._choose)

    def seconds_for(self, accesses: float, steps: float) -> float:
        """Roughly, for other kernels: so many loads and stores, and steps of arithmetic."""
        multiply_add = self.speeds[SMALL_TILE].busy / (SMALL_TILE.rows * SMALL_TILE.cols)
        return (STEPS_PER_ACCESS * accesses + steps) * _STEP_COST * multiply_add

    def _choose(
        self, sizes: tuple[int, int, int, int], b_along_depth: bool = False, aligned: bool = False
    ) -> Schedule:
        """For (count, rows, depth, columns)."""
        _, m, k, n = sizes
        spans = self._spans(k)
        if m <= THIN or m * n <= _SMALL_RESULT:
            options = [self._thin(sizes, b_along_depth, span) for span in spans]
        else:
            tiles = [tile for tile in self.tiles if not tile.loads_pairs]
            options = [self._tiled(tile, sizes, span) for tile in tiles for span in spans]
            if aligned and min(m, n) >= PAIRS_TILE.rows and PAIRS_TILE in self.tiles:
                options.append(self._tiled(PAIRS_TILE, sizes, k))
        return min(options, key=lambda option: option.seconds)

    @staticmethod
    def _spans(depth: int) -> list[int]:
        spans = (-(-depth // (parts * _DEPTH_STEP)) * _DEPTH_STEP for parts in _SPLITS)
        return [span for span in spans if span >= min(depth, 64)]

    def _merging(self, outputs: int, parts: int) -> float:
        speed = self.speeds[SMALL_TILE]
        reading = speed.seconds(-(-outputs * parts // 64**2), 0) + parts * speed.alone
        return 0.0 if parts == 1 else DISPATCH_SECONDS + reading

    def _tiled(self, tile: Tile, sizes: tuple[int, int, int, int], span: int) -> Schedule:
        count, m, k, n = sizes
        parts = -(-k // span)
        groups = count * parts * -(-m // tile.rows) * -(-n // tile.cols)
        seconds = self.speeds[tile].seconds(groups, span) + self._merging(count * m * n, parts)
        return Schedule(tile, 0, span, parts, groups, seconds)

    def _thin(self, sizes: tuple[int, int, int, int], along_depth: bool, span: int) -> Schedule:
        count, m, k, n = sizes
        parts, terms, columns = -(-k // span), min(span, k), count * -(-m // THIN) * n
        lanes = max(64 if along_depth else 8, THREADS // power_of_two_above(columns))
        lanes = min(lanes, power_of_two_above(terms // _LANE_TERMS))
        groups = -(-columns * parts * lanes // THREADS)
        # One load from memory in each thread takes about as long as a tile's step of depth does.
        steps = -(-terms // lanes)
        speed = self.speeds[SMALL_TILE]
        seconds = speed._replace(alone=8 * speed.alone).seconds(groups, steps)
        seconds += self._merging(count * m * n, parts)
        return Schedule(None, lanes, span, parts, groups, seconds)
