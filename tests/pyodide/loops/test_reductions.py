"""Sums, extremes and their positions are NumPy's to the bit, along any axis."""

import itertools

import numpy as np
import pytest
from support import assert_same_bits, awkward, layouts, on_our_loops, random

import bridge

LOOPS = {"sum": "add.reduce", "max": "maximum.reduce", "min": "minimum.reduce"}
LOOPS |= {"mean": "add.reduce", "var": "add.reduce", "argmax": "argmax", "argmin": "argmin"}
CASES = [(name, dtype) for name in LOOPS for dtype in "fd"]
CASES += itertools.product(["max", "min", "argmax", "argmin"], "il")
LENGTHS = [*range(3, 40), 127, 128, 129, 136, 255, 511, 513, 1023, 1024, 1025, 1537, 8193, 70_001]


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_every_length(name, dtype, rng):
    function = getattr(np, name)
    for length in LENGTHS:
        for x in layouts(random(rng, length, dtype)).values():
            assert_same_bits(on_our_loops(LOOPS[name], function, x), function(x))


@pytest.mark.parametrize(("name", "dtype"), CASES)
@pytest.mark.parametrize("share", [0, 0.003, 0.9])
def test_every_axis_with_awkward_values(name, dtype, share, rng):
    function = getattr(np, name)
    for shape in [(1, 1), (3, 2500), (2500, 3), (5, 40, 17)]:
        axes = [None, *range(len(shape)), *[(0, -1)] * (not name.startswith("arg"))]
        for x, axis in itertools.product(layouts(awkward(rng, shape, dtype, share)).values(), axes):
            with bridge.install():
                result = function(x, axis)
            assert_same_bits(result, function(x, axis))


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("name", LOOPS)
def test_ties_and_the_signs_of_zeros(name, dtype, rng):
    function = getattr(np, name)
    for length, values in itertools.product(
        [2, 5, 8, 9, 20, 1500], [[0.0, -0.0], [-0.0], [-0.0, -1], [0.0, -0.0, 1], [1, 2, np.nan]]
    ):
        x = rng.choice(values, (30, length)).astype(dtype)
        with bridge.install():
            result = function(x, 1)
        assert_same_bits(result, function(x, 1))


def test_initial_where_and_a_wider_sum(rng):
    x = random(rng, (50, 300))
    for call in (
        lambda: x.sum(1, initial=5, where=x > -1),
        lambda: x.sum(1, dtype="f8", keepdims=True),
        lambda: x.max(1, initial=2.5, where=x < 3),
        lambda: x.min(1, initial=np.nan),
        lambda: np.nanmax(np.where(x > 2, np.nan, x), 1),
    ):
        with bridge.install():
            result = call()
        assert_same_bits(result, call())
    with bridge.install(), pytest.raises(ValueError, match="empty"):
        x[:, :0].argmax(1)
