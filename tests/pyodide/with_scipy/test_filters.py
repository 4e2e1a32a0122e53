"""The correlations of scipy.ndimage and scipy.signal."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import ndimage, signal
from support import assert_like_stock, assert_same_bits, awkward, check_like_stock, layouts

import bridge
from bridge.core.native import stock
from bridge.patch.scipy import tiling

MODES = "reflect constant nearest mirror wrap grid-mirror grid-constant grid-wrap".split()
SHAPES = [(70_001,), (270, 250), (1100, 61), (2, 33_000), (22_000, 3), (150, 147, 3), (37, 45, 41)]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def drawn_image(rng, shape, dtype):
    if dtype in "fd" and rng.random() < 0.3:
        return awkward(rng, shape, dtype, 0.001)
    values = (rng.standard_normal(shape) * 90).astype(np.int64 if dtype not in "fd" else dtype)
    return pick(rng, [*layouts(values.astype(dtype)).values()])


def drawn_filter(rng, rank):
    length, axis = int(pick(rng, [2, 3, 4, 5, 9, 30, 101])), int(rng.integers(rank))
    origin = int(rng.integers(-(length // 2), (length + 1) // 2))
    weights = rng.standard_normal(length)
    weights = pick(rng, [weights, weights + weights[::-1], weights - weights[::-1]])
    box = rng.standard_normal(rng.integers(4 if rank == 1 else 2, 5, rank))
    box.flat[1] = 0
    origins = [int(rng.integers(-(x // 2), (x + 1) // 2)) for x in box.shape]
    along = {"axis": axis, "origin": origin}
    return pick(
        rng,
        [
            ("correlate1d", partial(ndimage.correlate1d, weights=weights, **along)),
            ("correlate1d", partial(ndimage.gaussian_filter, sigma=rng.uniform(0.3, 3, rank))),
            ("correlate1d", partial(ndimage.sobel, axis=axis)),
            ("uniform_filter1d", partial(ndimage.uniform_filter1d, size=length, **along)),
            ("uniform_filter1d", partial(ndimage.uniform_filter, size=length)),
            ("correlate", partial(ndimage.correlate, weights=box, origin=origins)),
            ("correlate", partial(ndimage.convolve, weights=box)),
        ],
    )


@pytest.mark.parametrize("mode", MODES)
def test_ndimage_gives_stocks_bits(request, monkeypatch, mode):
    monkeypatch.setattr(tiling, "MIN_AVERAGED_LINES", (1, 1))
    rng = np.random.default_rng([request.config.getoption("seed"), MODES.index(mode)])
    # Our `exp` would round a Gaussian's weights otherwise.
    with bridge.install(only="scipy"):
        for case in range(70):
            image = drawn_image(rng, pick(rng, SHAPES), pick(rng, "dddffBBbhHiIqQ"))
            name, function = drawn_filter(rng, image.ndim)
            output = pick(rng, [None, None, "f", "d", "B", "h"])
            call = partial(function, image, output=output, mode=mode, cval=-2.5)
            with bridge.profile() as seen:
                result = call()
            assert f"scipy.ndimage.{name}" in seen.loops, (case, call)
            assert_same_bits(result, stock(call))


@pytest.mark.parametrize(
    ("columns", "axis", "is_ours"), [(63, 0, False), (64, 0, True), (255, 1, False), (256, 1, True)]
)
def test_a_running_mean_needs_long_lines(rng, columns, axis, is_ours):
    call = partial(ndimage.uniform_filter1d, rng.standard_normal((1100, columns)), 3, axis)
    with bridge.install(), bridge.profile() as seen:
        result = call()
    assert ("scipy.ndimage.uniform_filter1d" in seen.loops) == is_ours
    assert_same_bits(result, call())


def test_an_output_that_meets_the_input(rng):
    def shifted(axis, shift):
        memory = image.copy()
        given = memory[:-1]
        ndimage.gaussian_filter1d(given, 2, axis, output=memory[1:] if shift else given)
        return memory

    image = rng.standard_normal((1201, 1100))
    for axis, shift in itertools.product((0, 1), repeat=2):
        check_like_stock(
            partial(shifted, axis, shift), None if shift else "scipy.ndimage.correlate1d"
        )


def test_other_input_ends_as_on_stock(rng):
    image, frozen = rng.standard_normal((300, 300)), np.empty((300, 300))
    frozen.flags.writeable = False
    for call in [
        lambda: ndimage.sobel(image, output=frozen),
        lambda: ndimage.sobel(image.astype("e")),
        lambda: ndimage.sobel(image.astype(">f8")),
        lambda: ndimage.sobel(image > 0),
        lambda: ndimage.sobel(image, cval="a"),
        lambda: ndimage.gaussian_filter(image * (1 + 2j), 1),
        lambda: ndimage.correlate(image, np.zeros((3, 3))),
        lambda: ndimage.correlate(image, np.ones((3, 3)), origin=5),
        lambda: ndimage.correlate(image, np.ones(5), axes=[0]),
        lambda: ndimage.uniform_filter(np.broadcast_to(image[0], image.shape)),
        lambda: signal.convolve2d(image > 0, image[:3, :3] > 0),
        lambda: signal.convolve2d(image, image[:3, :3], fillvalue=1j),
        lambda: signal.convolve2d(image.astype("B"), np.ones((3, 3), "B"), fillvalue=-1),
        lambda: signal.convolve2d(image.astype("i"), np.ones((3, 3), "i"), fillvalue=0.5),
        lambda: signal.convolve2d(image, image[:3, :3], fillvalue=[1, 2]),
        lambda: signal.convolve2d(image, image[1:, 1:], "valid"),
    ]:
        check_like_stock(call)


def drawn_numbers(rng, shape, dtype):
    parts = rng.standard_normal((2, *shape)) * 1000
    values = {"c": parts[0] + 1j * parts[1], "f": parts[0]}.get(
        np.dtype(dtype).kind, parts[0].astype(int)
    )
    return values.astype(dtype)


@pytest.mark.parametrize("dtypes", "dd ff DD FF BB hh ii qq QQ Bd fD di".split())
def test_signal(rng, dtypes):
    image, box = drawn_numbers(rng, (150, 170), dtypes[0]), drawn_numbers(rng, (4, 5), dtypes[1])
    volume, cube = (
        drawn_numbers(rng, (20, 21, 45), dtypes[0]),
        drawn_numbers(rng, (2, 3, 4), dtypes[1]),
    )
    calls = [
        ("convolve2d", partial(function, first, second, mode, boundary, 3))
        for function in (signal.convolve2d, signal.correlate2d)
        for mode, boundary in itertools.product(("full", "same", "valid"), ("fill", "wrap", "symm"))
        for first, second in [(image, box), (image.T, box[::-1].T)]
    ]
    calls += [("convolve2d", partial(signal.convolve2d, box, image[:, :90], "full", "symm"))]
    calls += [
        ("correlate", partial(function, first, second, mode, "direct"))
        for function, mode in itertools.product(
            (signal.convolve, signal.correlate), ("full", "same", "valid")
        )
        for first, second in [(image, box), (volume, cube)]
    ]
    with bridge.install():
        for name, call in calls:
            with bridge.profile() as seen:
                result = call()
            assert f"scipy.signal.{name}" in seen.loops
            assert_like_stock(result, expected := stock(call))
            if expected.dtype.kind in "fc":
                allowed = (
                    4
                    * call.args[1].size ** 0.5
                    * np.finfo(expected.dtype).eps
                    * abs(expected).max()
                )
                np.testing.assert_allclose(result, expected, 0, allowed)
            else:
                np.testing.assert_array_equal(result, expected)
