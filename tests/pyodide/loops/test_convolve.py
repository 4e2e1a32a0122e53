"""convolve and correlate."""

import functools
import itertools

import numpy as np
import pytest
from support import assert_accurate, assert_like_stock, layouts, on_our_loops, random

import bridge

MODES = ["valid", "same", "full"]
pytestmark = pytest.mark.parametrize("name", ["convolve", "correlate"])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtypes", ["ff", "dd", "FF", "DD", "ii", "fd", "Ff", "fD", "hf"])
def test_within_the_bound(name, mode, dtypes, rng):
    function = functools.partial(getattr(np, name), mode=mode)
    for lengths in [(9000, 32), (9001, 33), (64, 3000), (65, 3000), (800, 400), (4200, 4160)]:
        a, v = (random(rng, n, dtype) for n, dtype in zip(lengths, dtypes, strict=True))
        result = on_our_loops(name, function, a, v)
        assert_like_stock(result, function(a, v))
        assert_accurate(result, function, a, v, depth=min(lengths))


def test_layouts_lists_and_byte_order(name, rng):
    function = getattr(np, name)
    a, v = (rng.integers(-9, 9, n).astype("f8") for n in (5000, 40))
    for x, y in itertools.product(
        [*layouts(a).values(), a.tolist(), a.astype(">f8")], [v, v[::-1]]
    ):
        np.testing.assert_array_equal(on_our_loops(name, function, x, y), function(x, y))


@pytest.mark.parametrize("mode", MODES)
def test_nan_and_inf_spread_as_in_numpy(name, mode, rng):
    for operand, value in itertools.product((0, 1), (np.nan, np.inf)):
        pair = [rng.integers(1, 9, n).astype("f4") for n in (5000, 40)]
        pair[operand][3] = value
        with bridge.install():
            result = getattr(np, name)(*pair, mode)
        np.testing.assert_array_equal(result, getattr(np, name)(*pair, mode))


def test_numpy_keeps_what_we_have_no_kernel_for(name):
    function, a = getattr(np, name), np.ones(6000, "i8")
    with bridge.install(), bridge.profile() as seen:
        assert (
            function(a, a[:99], "valid")[0] == function(a.astype(object), a[:99], "valid")[0] == 99
        )
        assert function(a[:9] / 1, a[:9], "valid") == 9
        with pytest.raises(ValueError, match="mode"):
            function(a / 1, a, "bogus")
    assert name not in seen.loops
