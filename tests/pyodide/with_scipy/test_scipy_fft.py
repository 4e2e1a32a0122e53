"""Our backend of scipy.fft."""

from functools import partial

import numpy as np
import pytest
from scipy import fft, signal
from support import assert_like_stock, check_like_stock, layouts, on_our_loops

import bridge
from tests.blas_calls import numbers

ONE_AXIS = [{}, {"axis": 0, "norm": "ortho"}, {"n": 45, "axis": 1}, {"n": 20, "norm": "forward"}]
SEVERAL = [{}, {"axes": (2, 0), "norm": "ortho"}, {"s": (36, 25), "norm": "forward"}]


def check(function, x, **options):
    expected, before = function(x, **options), x.copy()
    result = on_our_loops("scipy.fft", function, x, **options)
    assert_like_stock(result, expected)
    np.testing.assert_allclose(
        result, expected, 0, 10 * np.finfo(x.dtype).eps * abs(expected).max()
    )
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("dtype", "fdFD")
@pytest.mark.parametrize("suffix", ["", "2", "n"])
def test_values_and_layouts(dtype, suffix):
    stems = (
        ["fft", "ifft", "irfft"]
        if dtype in "FD"
        else ["rfft", "fft"][: 1 + bool(suffix or dtype == "f")]
    )
    for x in layouts(numbers((33, 31, 34), dtype)).values():
        for stem in stems:
            for options in SEVERAL if suffix else ONE_AXIS:
                check(getattr(fft, stem + suffix), x, **options)


@pytest.mark.parametrize("dtype", "fdFD")
def test_one_long_signal(dtype):
    x = numbers(45_000, dtype)
    check(fft.fft, x)
    check(fft.rfft if dtype in "fd" else fft.irfft, x, n=2**16)


def test_what_is_built_on_it():
    a, b = numbers((300, 300), "d"), numbers((40, 40), "d")
    result = on_our_loops("scipy.fft", signal.fftconvolve, a, b)
    np.testing.assert_allclose(result, signal.fftconvolve(a, b), 0, 1e-11)


def test_other_calls_end_as_on_stock():
    x, long = numbers((200, 200), "D"), numbers(2**16, "D")
    long[5] = np.inf
    for call in [
        partial(fft.fft, long),
        partial(fft.rfft, x),
        partial(fft.fft, x, 0),
        partial(fft.fft, x, 2.5),
        partial(fft.fft, x, axis=2),
        partial(fft.fft, x, norm="other"),
        partial(fft.fft, x, workers=0),
        partial(fft.fft, x, plan=1),
        partial(fft.fftn, x, axes=(0, 0)),
        partial(fft.fftn, x, axes=()),
        partial(fft.fftn, x, (-1, 9)),
        partial(fft.fftn, x, (9, 9, 9)),
        partial(fft.fft2, long),
        partial(fft.dct, x.real),
        partial(fft.fft, x.real.astype("i")),
    ]:
        check_like_stock(call)


def test_a_users_backend_comes_first_and_stays():
    class Theirs:
        __ua_domain__ = "numpy.scipy.fft"

        @staticmethod
        def __ua_function__(method, args, keywords):
            return "theirs" if args[0] is x else NotImplemented

    from scipy._lib import uarray

    x = numbers((200, 200), "D")
    try:
        with bridge.install():
            fft.register_backend(Theirs)
            assert fft.fft(x) == "theirs"
        with bridge.install():
            assert fft.fft(x) == "theirs"
        assert uarray.get_state()._pickle()[0]["numpy.scipy.fft"][1] == [Theirs]
    finally:
        uarray.clear_backends("numpy.scipy.fft")
