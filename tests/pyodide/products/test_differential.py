"""Drawn calls give stock NumPy's value or its type of exception. `make fuzz` draws many more."""

from collections import Counter

import numpy as np
import pytest

import bridge
from bridge.core import native
from bridge.products.descriptor import RESULT_TYPES
from tests import drawing

CANARY, MARGIN = 0xA5, 4096


@pytest.fixture
def seeds(request):
    first, count = (request.config.getoption(name) for name in ("seed", "cases"))
    return lambda share: [(first, number) for number in range(int(count * share))]


@pytest.mark.parametrize(
    ("backend", "min_flops", "share"), [("simd", 0, 1), ("auto", 1, 0.5), ("webgpu", 0, 0.1)]
)
def test_same_value_or_same_exception(seeds, backend, min_flops, share):
    taken = Counter()
    for seed in seeds(share):
        theirs, ours, watched = (drawing.draw(seed) for _ in range(3))
        expected = drawing.outcome(theirs)
        with bridge.install(backend, min_flops=min_flops):
            # A profile changes a call's path, so both are tried.
            results = [drawing.outcome(ours)]
            with bridge.profile() as seen:
                results.append(drawing.outcome(watched))
        taken.update(call.backend for call in seen.calls)
        for call, result in zip((ours, watched), results, strict=True):
            drawing.assert_same(result, expected, (seed, call))
            arguments = zip(
                [*call.args, *call.kwargs.values()],
                [*theirs.args, *theirs.kwargs.values()],
                strict=True,
            )
            assert all(np.array_equal(x, y) for x, y in arguments if isinstance(x, np.ndarray))
    assert taken["simd" if backend == "auto" else backend] > len(seeds(share)) / 100


class Guarded:
    """Memory whose every byte is a canary until it is written."""

    def __init__(self, nbytes):
        self.bytes = np.full(nbytes + 2 * MARGIN, CANARY, "u1")

    def intact(self):
        return (self.bytes == CANARY).all()


def guarded_like(rng, shape, dtype):
    """An array with canaries around it, and between its rows or elements."""
    room = [size * step + 3 for size, step in zip(shape, rng.choice([1, 1, 2], 3), strict=True)]
    frame = Guarded(int(np.prod(room)) * dtype.itemsize)
    whole = frame.bytes[MARGIN:-MARGIN].view(dtype).reshape(room, order=drawing.pick(rng, "CF"))
    steps = [(outer - 3) // size for outer, size in zip(room, shape, strict=True)]
    return frame, whole[tuple(slice(1, -2, step) for step in steps)]


def test_the_kernels_write_nothing_out_of_bounds(seeds):
    kernels = native.load()
    size = len(kernels._workspace) - 64
    workspace, sides = Guarded(size), [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65]
    kernels.set_workspace(workspace.bytes.ctypes.data + MARGIN)
    try:
        for seed in seeds(0.3):
            rng = np.random.default_rng(seed)
            sizes = [drawing.pick(rng, sides) for _ in range(3)]
            if drawing.rarely(rng, 0.2):
                sizes = [min(x, 9) for x in sizes]
                sizes[rng.integers(3)] = drawing.pick(rng, [129, 513, 1025, 2049, 4097, 4113])
            (m, k, n), count, dtype = sizes, rng.integers(1, 3), drawing.pick(rng, RESULT_TYPES)
            shapes = (count, m, k), (count, k, n), (count, m, n)
            frames, (a, b, out) = zip(*(guarded_like(rng, x, dtype) for x in shapes), strict=True)
            a[...], b[...] = 1, np.arange(n) % 2
            bridge.matmul(a, b, out, backend="simd")
            assert (out == np.array(k * (np.arange(n) % 2), dtype)).all(), seed
            blank = np.full(dtype.itemsize, CANARY, "u1").view(dtype)
            a[...] = b[...] = out[...] = blank
            assert all(frame.intact() for frame in frames), seed
    finally:
        kernels.set_workspace((kernels.address(kernels._workspace) + 63) & ~63)
    assert (workspace.bytes[MARGIN:-MARGIN] != CANARY).any()
    workspace.bytes[MARGIN:-MARGIN] = CANARY
    assert workspace.intact()
