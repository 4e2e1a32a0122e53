"""vecdot, matvec, vecmat and vdot."""

import itertools

import numpy as np
import pytest
from support import assert_accurate, assert_like_stock, layouts, random, routes

import bridge

SHAPES = {
    "vecdot": [((9000,), (9000,)), ((9, 999), (9, 999)), ((130, 70), (70,)), ((70,), (130, 70))],
    "matvec": [((130, 70), (70,)), ((3, 50, 70), (3, 70)), ((50, 70), (9, 70)), ((3000, 3), (3,))],
    "vecmat": [((70,), (70, 130)), ((9, 70), (70, 50)), ((3, 70), (3, 70, 50)), ((3,), (3, 3000))],
    "vdot": [((9000,), (9000,)), ((130, 70), (70, 130))],
}


@pytest.mark.parametrize("dtype", "ifdFD")
@pytest.mark.parametrize("name", SHAPES)
def test_within_the_bound(name, dtype, rng):
    function = getattr(np, name)
    for shapes in SHAPES[name]:
        for a, b in itertools.product(*(layouts(random(rng, x, dtype)).values() for x in shapes)):
            with bridge.install("simd"), bridge.profile() as seen:
                result = function(a, b)
            assert [call[:3] + call[4:6] for call in seen.calls] == [
                (name, "simd", "inner-loop", shapes, dtype)
            ]
            assert_like_stock(result, function(a, b))
            assert_accurate(result, function, a, b, depth=a.size if name == "vdot" else a.shape[-1])


def test_the_options_that_are_for_matrix_products_leave_these_alone():
    a = np.ones(9000)
    with (
        bridge.install("webgpu", strict=True, verify=True, min_flops=1e9),
        bridge.profile() as seen,
    ):
        assert np.vecdot(a, a) == np.vdot(a.astype("i8"), a) == np.vdot([9000], 1) == 9000
    assert routes(seen) == [("simd", "inner-loop"), *[("numpy", "own-loop")] * 2]
    with bridge.install("numpy"), bridge.profile() as seen:
        assert np.vecdot(a, a, out=np.empty(())) == 9000
    assert routes(seen) == [("numpy", "requested")]


def test_errors_are_numpys():
    a = np.ones(9000)
    for function in (np.vdot, np.vecdot):
        with pytest.raises(ValueError) as expected:
            function(a, a[1:])
        with bridge.install(), pytest.raises(ValueError) as found:
            function(a, a[1:])
        assert str(found.value) == str(expected.value)
