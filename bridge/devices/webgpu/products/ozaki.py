"""float64 products on a GPU that has no float64, by exact integer slices (the Ozaki scheme).

Each row of A and column of B is scaled by a power of two and cut into signed 8-bit digits. Their
products are summed exactly, and rounded once. The only other error is that of leaving out the
products of late digits, and it is checked against |A|·|B| for every element.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bridge.core.dtypes import FLOAT32, FLOAT64, INT32, UINT32, Shape
from bridge.core.waiting import Steps
from bridge.devices.webgpu.products import gemm
from bridge.devices.webgpu.products.schedule import MAX_FLOAT64_DEPTH
from bridge.devices.webgpu.queue import Queue
from bridge.devices.webgpu.shader import THREADS, Dispatch, Shader, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph.device import Unsuited
from bridge.graph.views import Storage, View

# Fewer slices would keep the bound for some data, but not NumPy's typical error.
_MIN_SLICES, _MAX_SLICES = 8, 12
# The largest of the scheme's buffers holds this much for each element of the result.
BYTES_PER_RESULT = 16
# float32 sums this many products of digits exactly, and int32 this many such sums.
_EXACT_TERMS, _EXACT_SUMS = 1024, 127
# A smaller result has its depth split, to keep the GPU busy.
_BUSY_ELEMENTS = 2**21
# A larger one is summed in bands of rows. Allocating all its totals at once would hold up the page.
_BAND_ELEMENTS = 2**24


class _Sliced(NamedTuple):
    """A stack's rows, as shaders/float64/ozaki_slice.wgsl writes them: four digits a word."""

    words: list[View]
    magnitudes: View
    exponents: View


class Survey(NamedTuple):
    # How many digits are not zero throughout.
    a_digits: int
    b_digits: int
    least_scale_complement: int
    has_non_finite: int


@functools.cache
def _shader(name: str, reads: int, writes: int) -> Shader:
    return Shader(shader("float64/wide") + shader(f"float64/ozaki_{name}"), reads, writes)


def _slice(queue: Queue, stack: View, operand: int, survey: Storage) -> _Sliced:
    count, rows, depth = stack.shape
    words = [queue.allocate(UINT32, stack.shape) for _ in range(_MAX_SLICES // 4)]
    magnitudes = queue.allocate(FLOAT32, stack.shape)
    exponents = queue.allocate(UINT32, (count, rows))
    matrix_stride, row_stride, depth_stride = stack.strides
    parameters = struct("float64/ozaki_slice").pack(
        first_group=0, rows=rows, depth=depth,
        is_double=stack.dtype == FLOAT64, operand=operand, offset=stack.offset,
        matrix_stride=matrix_stride, row_stride=row_stride, depth_stride=depth_stride,
    )  # fmt: skip
    written = [*(view.storage for view in (*words, magnitudes, exponents)), survey]
    seconds = queue.gpu.scheduler.seconds_for(8 * stack.size, 60 * stack.size)
    code = _shader("slice", 1, len(written))
    queue.run(Dispatch(code, parameters, count * rows, seconds, [stack.storage], written))
    return _Sliced(words, magnitudes, exponents)


def _survey(queue: Queue, a: _Sliced, b: _Sliced, shape: Shape, storage: Storage) -> Steps[Survey]:
    scales = queue.allocate(FLOAT32, shape)
    queue.run(*gemm.passes(queue.gpu, a.magnitudes, b.magnitudes.transposed(), scales))
    parameters = struct("float64/ozaki_check").pack(first_group=0, count=scales.size)
    seconds = queue.gpu.scheduler.seconds_for(scales.size, scales.size)
    code, groups = _shader("check", 1, 1), -(-scales.size // THREADS)
    queue.run(Dispatch(code, parameters, groups, seconds, [scales.storage], [storage]))
    words = np.empty(len(Survey._fields), UINT32)
    yield from queue.read([(storage, 0, words)])
    return Survey(*words.tolist())


def _slices_needed(survey: Survey, depth: int) -> int:
    if survey.has_non_finite:
        raise Unsuited("non-finite", "An operand has NaN or Inf, which integer slices cannot hold.")
    if not survey.least_scale_complement:
        return _MIN_SLICES
    least = float((~np.uint32(survey.least_scale_complement)).view(FLOAT32))
    # Less what float32's rounding, and the floor under tiny magnitudes, may have added.
    least = least * (1 - depth * 2.0**-23) - depth * 2.0**-60
    for slices in range(_MIN_SLICES, _MAX_SLICES + 1):
        # What one term can lose, against the share of the bound that each term has.
        if (slices + 2) * 2.0 ** (-2 - 8 * slices) <= 2.0**-52 * least:
            return slices
    raise Unsuited(
        "range", "The values within a row or column span too wide a range for integer slices."
    )


def _rounds(survey: Survey, slices: int, starts: range) -> list[tuple[int, list[tuple[int, int]]]]:
    """For each weight, lists of (A's digit, start of depth) whose sums fit one int32."""
    rounds = []
    for weight in range(slices):
        digits = range(max(weight - survey.b_digits + 1, 0), min(weight + 1, survey.a_digits))
        terms = [(digit, start) for digit in digits for start in starts]
        rounds += [(weight, terms[i : i + _EXACT_SUMS]) for i in range(0, len(terms), _EXACT_SUMS)]
    # An operand of zeros has no digits, but the result must still be written.
    return rounds or [(0, [(0, 0)])]


def _sum_products(
    queue: Queue,
    a: _Sliced,
    b: _Sliced,
    whole: View,
    band: tuple[int, int],
    survey: Survey,
    slices: int,
) -> None:
    out, gpu = whole.along(1, *band), queue.gpu
    (count, m, n), depth = out.shape, a.magnitudes.shape[-1]
    spans = -(-depth // _EXACT_TERMS)
    parts = min(max(_BUSY_ELEMENTS // out.size, 1), spans)
    sums = queue.allocate(INT32, (count, parts, m, n))
    totals = queue.allocate(UINT32, (out.size, BYTES_PER_RESULT // 4))
    step = parts * _EXACT_TERMS
    rounds = _rounds(survey, slices, range(0, depth, step))
    for number, (weight, terms) in enumerate(rounds):
        # The first product overwrites the sums, so it must not be a short one that skips parts.
        terms.sort(key=lambda term: term[1])
        filled = -(-min(depth - terms[0][1], step) // _EXACT_TERMS)
        stack = View.dense(sums.storage, INT32, (count, filled, m, n))
        for position, (digit, start) in enumerate(terms):
            stop, other = min(start + step, depth), weight - digit
            left = a.words[digit // 4].along(1, *band).along(2, start, stop)
            right = b.words[other // 4].along(2, start, stop).transposed()
            digits = digit % 4, other % 4
            queue.run(gemm.of_digits(gpu, left, right, stack, digits, _EXACT_TERMS, position > 0))
        parameters = struct("float64/ozaki_sum").pack(
            first_group=0, count=out.size, rows=m, cols=n, parts=filled,
            shift=8 * (_MAX_SLICES - 1 - weight),
            is_first=number == 0, is_last=number == len(rounds) - 1,
            first_row=band[0], all_rows=whole.shape[1], offset=out.offset,
            matrix_stride=out.strides[0], row_stride=out.strides[1], col_stride=out.strides[2],
        )  # fmt: skip
        seconds = queue.gpu.scheduler.seconds_for((8 + filled) * out.size, 12 * filled * out.size)
        reads = sums.storage, a.exponents.storage, b.exponents.storage
        code, groups = _shader("sum", 3, 2), -(-out.size // THREADS)
        queue.run(Dispatch(code, parameters, groups, seconds, reads, [totals.storage, out.storage]))


def multiply(queue: Queue, a: View, b: View, out: View) -> Steps[None]:
    """out = a @ b in float64, for stacks with one batch axis, of float64 or float32.

    The operands have been read by the first yield. Raises `Unsuited` if the bound breaks.
    """
    depth = a.shape[-1]
    if depth > MAX_FLOAT64_DEPTH or out.size * BYTES_PER_RESULT > queue.gpu.max_bytes:
        raise Unsuited("size", "The float64 product is too large for this GPU's buffers.")
    storage = queue.upload(np.zeros(len(Survey._fields), UINT32))
    left, right = _slice(queue, a, 0, storage), _slice(queue, b.transposed(), 1, storage)
    survey = yield from _survey(queue, left, right, out.shape, storage)
    slices, (count, m, n) = _slices_needed(survey, depth), out.shape
    bands = -(-m // max(_BAND_ELEMENTS // (count * n), 1))
    for band in pairwise(m * number // bands for number in range(bands + 1)):
        _sum_products(queue, left, right, out, band, survey, slices)
