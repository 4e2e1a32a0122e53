"""np.fft is as accurate as NumPy's, at any length and in any layout."""

import itertools
from functools import partial

import numpy as np
import pytest
from support import assert_like_stock, check_like_stock, layouts, on_our_loops, random

LOOPS = {"fft": "fft.fft", "ifft": "fft.fft", "rfft": "fft.rfft", "irfft": "fft.irfft"}
each_transform = pytest.mark.parametrize("name", LOOPS)
each_precision = pytest.mark.parametrize("precision", "fd")


def signal(rng, shape, name, precision):
    return random(rng, shape, precision if name == "rfft" else precision.upper())


def check_close(name, x, **options):
    call = partial(getattr(np.fft, name), x, **options)
    result, expected = on_our_loops(LOOPS[name], call), call()
    assert_like_stock(result, expected)
    assert abs(result - expected).max() <= 20 * np.finfo(result.dtype).eps * abs(expected).max()


@each_transform
@each_precision
def test_every_length(name, precision, rng):
    for n in [*range(2, 40), 97, *range(255, 275), 1000, 1024, 2 * 1009, 3**7, 4099, 20_000]:
        for rows in (1, 5):
            check_close(name, signal(rng, (rows, n), name, precision), n=n, norm="ortho")


@each_transform
@each_precision
def test_layouts_axes_padding_and_norms(name, precision, rng):
    for view in layouts(signal(rng, (3, 10, 7), name, precision)).values():
        for axis, n in itertools.product(range(3), [None, 4, 5, 33]):
            check_close(name, view, axis=axis, n=n)
    for view in layouts(signal(rng, 600, name, precision)).values():
        for n, norm in itertools.product([300, 1001, 1200, 2048], [None, "forward"]):
            check_close(name, view, n=n, norm=norm)


@each_transform
@each_precision
@pytest.mark.parametrize("shape", [(1, 1024), (1, 1155), (1, 509), (9, 360)])
def test_the_error_is_within_twice_numpys(name, precision, shape, rng):
    x, transform = signal(rng, shape, name, precision), partial(getattr(np.fft, name), n=shape[1])
    exact = transform(x.astype(np.result_type(x, "g")))
    results = on_our_loops(LOOPS[name], transform, x), transform(x)
    ours, numpys = (np.linalg.norm((result - exact).astype("D")) for result in results)
    assert ours <= 2 * numpys


@pytest.mark.parametrize("order", [1, -1])
def test_all_within_one_installation(order, rng):
    x = rng.standard_normal((4, 30))

    def transforms():
        return np.concatenate([getattr(np.fft, name)(x).ravel() for name in [*LOOPS][::order] * 2])

    np.testing.assert_allclose(on_our_loops("fft.fft", transforms), transforms(), atol=1e-12)


@pytest.mark.parametrize("shape", [(3, 12), (1000,)])
def test_in_place(shape, rng):
    x = random(rng, shape, "D")
    expected = np.fft.fft(x)
    assert on_our_loops("fft.fft", np.fft.fft, x, out=x) is x
    np.testing.assert_allclose(x, expected, atol=1e-12)


@each_transform
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_values_that_are_not_finite_spread_as_in_numpy(name, odd, rng):
    for shape in [(1000,), (3, 16)]:
        x = signal(rng, shape, name, "d")
        x.flat[4] = odd
        transform = getattr(np.fft, name)
        result, expected = on_our_loops(LOOPS[name], transform, x), transform(x)
        np.testing.assert_allclose(result.view("d"), expected.view("d"), atol=1e-12)


def test_what_numpy_keeps_or_refuses():
    for x, n in [
        ([1.0], None),
        ([], 4),
        ([1, 2], 0),
        (np.ones((0, 4)), None),
        (np.ones(4, "g"), 4),
    ]:
        for name in LOOPS:
            check_like_stock(partial(getattr(np.fft, name), x, n))
