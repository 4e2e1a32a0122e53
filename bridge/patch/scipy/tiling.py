"""Plans a correlation for bridge/native/filters, and runs it."""

import enum
import functools
import math
from typing import NamedTuple

import numpy as np

from bridge.core import native
from bridge.core.dtypes import NDArray, Shape

# In elements: what the kernel sums at once, and the most that suits the cache.
_BLOCK, _WIDEST, _TILE_SIZE = 16, 1040, 2**17
MIN_LINE = 2 * _BLOCK
# A running mean is little work, so it needs longer lines: if it moves across them, and along them.
MIN_AVERAGED_LINES = 64, 256


class Border(enum.IntEnum):
    """What lies beyond the input, with the numbers of `scipy.ndimage`'s modes."""

    NEAREST = 0
    WRAP = 1
    REFLECT = 2
    MIRROR = 3
    CONSTANT = 4


class Terms(enum.IntEnum):
    SINGLE = 0
    SYMMETRIC = 1
    ANTISYMMETRIC = 2
    RUNNING_MEAN = 3


class Window(NamedTuple):
    """`before` is how far it starts ahead of its result's own place. The terms are summed in the
    order of `taps`, which are flat positions in it, onto `start`."""

    shape: Shape
    before: Shape
    taps: NDArray
    weights: NDArray
    terms: Terms = Terms.SINGLE
    start: float = 0
    # Whether a negative sum wraps around in an unsigned result. Else it is 0.
    wraps: bool = False


class Span(NamedTuple):
    """An axis: how many `results` it has, the input's `size`, and in bytes each one's step.

    In the buffer, a `tile` of results needs `window` - 1 more elements, which are `pitch` apart.
    """

    results: int
    size: int
    before: int
    window: int
    tile: int
    pitch: int
    step: int
    out_step: int


def _merged(spans: list[Span]) -> list[Span]:
    """Outermost first, with those that only repeat the work joined where they can be."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda x: -abs(x.step)):
        outer = merged[-1] if merged else span
        steps = span.size * span.step, span.size * span.out_step
        if merged and outer.window == span.window == 1 and steps == (outer.step, outer.out_step):
            size = merged.pop().size * span.size
            merged.append(span._replace(results=size, size=size))
        elif span.window > 1 or span.size > 1:
            merged.append(span)
    return merged


def _height(span: Span, line: Span, is_whole: bool) -> int:
    """Of a tile, along another axis than the line's."""
    if span.window > 1:
        return span.results if is_whole else min(max(_BLOCK, 3 * span.window), span.results)
    # An image's channels lie within the line.
    return span.results if abs(span.step) < abs(line.step) else 1


@functools.lru_cache(maxsize=64)
def _plan(axes: tuple[Span, ...], is_whole: bool) -> tuple[NDArray, list[int], int] | None:
    """The spans in the kernel's order, each axis's pitch, and the buffer's size.

    None if all lines are too short. If it `is_whole`, no tile ends within an axis that is filtered.
    """
    # Until it is known, a span's pitch is its axis.
    spans = _merged([span._replace(pitch=axis) for axis, span in enumerate(axes)])
    usable = [x for x in spans if x.results >= MIN_LINE]
    if not usable:
        return None
    line = usable[-1]
    outer = sorted((x for x in spans if x is not line), key=lambda x: x.window > 1)
    tiles = [_height(span, line, is_whole) for span in outer]
    rows = math.prod(tile + span.window - 1 for tile, span in zip(tiles, outer, strict=True))
    width = max(min(_TILE_SIZE // rows // _BLOCK * _BLOCK, _WIDEST), 2 * _BLOCK, 4 * line.window)
    tiles.append(line.results if is_whole and line.window > 1 else min(width, line.results))
    planned, pitches, size = list[Span](), [0] * len(axes), 1
    for span, tile in zip([line, *outer[::-1]], tiles[::-1], strict=True):
        planned.insert(0, span._replace(tile=tile, pitch=size))
        pitches[span.pitch] = size
        size *= tile + span.window - 1
    return (np.array(planned, np.int32), pitches, size) if size < 2**28 else None


def correlate(
    given: NDArray, window: Window, out: NDArray, border: Border, constant: object
) -> bool:
    """False, with nothing written, leaves it to SciPy. The weights are float64 or uint64."""
    is_in_place = given is out and sum(x > 1 for x in window.shape) == 1
    if not out.size or not given.size or (not is_in_place and np.may_share_memory(given, out)):
        return False
    blank = [0] * given.ndim
    fields = (
        out.shape,
        given.shape,
        window.before,
        window.shape,
        blank,
        blank,
        given.strides,
        out.strides,
    )
    plan = _plan(tuple(map(Span, *fields)), window.terms is Terms.RUNNING_MEAN or is_in_place)
    if plan is None:
        return False
    (spans, pitches, size), dtype = plan, window.weights.dtype
    line = Span(*spans[-1].tolist())
    if window.terms is Terms.RUNNING_MEAN and line.results < MIN_AVERAGED_LINES[line.window > 1]:
        return False
    try:
        lines = np.empty((2, line.tile + _BLOCK), dtype)
        buffer = np.zeros(size + _BLOCK, dtype)
        run = native.function_of("filters")
    except (MemoryError, ValueError, OSError):
        return False
    places = zip(np.unravel_index(window.taps, window.shape), pitches, strict=True)
    taps = np.asarray(sum(place * pitch for place, pitch in places), np.int32)
    numbers = np.array([constant, window.start], dtype)
    run(
        given,
        out,
        spans,
        taps,
        window.weights,
        numbers,
        lines,
        buffer,
        border,
        window.terms,
        window.wraps,
    )
    return True
