"""The elementwise loops whose results are NumPy's to the bit."""

import itertools
import warnings
from functools import partial

import numpy as np
import pytest
from support import assert_same_bits, awkward, check_like_stock, layouts, on_our_loops

import bridge

UNARY = (
    "negative absolute square reciprocal sqrt floor ceil trunc rint isnan isinf isfinite".split()
)
ARITHMETIC = "add subtract multiply divide maximum minimum".split()
BINARY = ARITHMETIC + "less less_equal greater greater_equal equal not_equal".split()
# NumPy keeps these for long rows with gaps.
PLAIN = "negative absolute square floor ceil trunc rint add subtract multiply".split()
LENGTHS = [1, 2, 3, 4, 7, 15, 16, 17, 31, 33, 63, 64, 70, 4096, 4099, 9001]
pytestmark = pytest.mark.parametrize("dtype", ["f4", "f8"])


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_every_length_and_layout(name, dtype, rng):
    ufunc = getattr(np, name)
    for shape in [*LENGTHS, (5, 37), (37, 3)]:
        given = [layouts(awkward(rng, shape, dtype)).values() for _ in range(ufunc.nin)]
        for operands in itertools.product(*given):
            is_ours = name not in PLAIN or all(x.flags.c_contiguous for x in operands)
            check_like_stock(partial(ufunc, *operands), name if is_ours else None)


@pytest.mark.parametrize("name", BINARY)
def test_scalars_broadcasting_and_casts(name, dtype, rng):
    ufunc, x = getattr(np, name), awkward(rng, (40, 50), dtype)
    others = [0.0, -0.0, 3, np.nan, np.inf, x[0], x[:, :1], x[0, 0], np.ones(50, "f2"), x > 0]
    for other in others:
        for operands in ((x, other), (other, x)):
            assert_same_bits(on_our_loops(name, ufunc, *operands), ufunc(*operands))


@pytest.mark.parametrize("name", [*ARITHMETIC, "less"])
@pytest.mark.parametrize("length", [5, 100])
def test_outputs_that_overlap_the_inputs(name, dtype, length, rng):
    ufunc, start = getattr(np, name), awkward(rng, 2 * length + 3, dtype, share=0.02)
    places = [slice(at, at + length) for at in (0, 1, 3)]
    places += [slice(0, 2 * length, 2), slice(length, 0, -1)]

    def run(a, b, out):
        x = start.copy()
        ufunc(x[a], x[b], out=x[out], casting="unsafe")
        ufunc(x[a], 2, out=x[out], where=start[b] > 0, casting="unsafe")
        return x

    for case in itertools.product(places, repeat=3):
        assert_same_bits(on_our_loops(name, run, *case), run(*case))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_the_other_methods_of_a_ufunc(name, dtype, rng):
    ufunc = getattr(np, name)

    def at(x):
        ufunc.at(x := x.copy(), [0, 0, 1], 2)
        return x

    methods = [ufunc.reduce, ufunc.accumulate, at, lambda x: ufunc.outer(x[:2], x)]
    methods += [lambda x: ufunc.reduceat(x, [0, 1, 2]), lambda x: ufunc.accumulate(x, -1)]
    for shape, method in itertools.product([3, 9, 200, (30, 40), (40, 2)], methods):
        for x in layouts(awkward(rng, shape, dtype, share=0.01)).values():
            with bridge.install():
                result = method(x)
            assert_same_bits(result, method(x))


@pytest.mark.parametrize("length", [1, 9, 100])
def test_clip(dtype, length, rng):
    x, low, high = awkward(rng, (3, length), dtype, share=0.6)
    numbers = [0.0, -0.0, 1.0, -np.inf]
    for bounds in itertools.product([*numbers, low], [*numbers, high]):
        for view in layouts(x).values():
            assert_same_bits(on_our_loops("clip", np.clip, view, *bounds), np.clip(view, *bounds))
    with bridge.install():
        assert np.isnan(np.clip(x, np.nan, 1)).all()


@pytest.mark.parametrize("name", ["remainder", "fmod", "floor_divide"])
def test_division_with_a_remainder(name, dtype, rng):
    ufunc, y = getattr(np, name), awkward(rng, 20_000, dtype)
    with np.errstate(all="ignore"):
        multiples = y * np.rint(
            rng.standard_normal(y.size) * 2 ** rng.uniform(0, 30, y.size)
        ).astype(dtype)
        nearly = [np.nextafter(multiples, np.array(side, dtype)) for side in (-np.inf, np.inf)]
        for x in (awkward(rng, y.size, dtype), 1e4 * y[::-1], multiples, *nearly):
            for divisor in (y, 0.1, -3):
                assert_same_bits(on_our_loops(name, ufunc, x, divisor), ufunc(x, divisor))


@pytest.mark.parametrize("name", "negative conjugate square add subtract multiply divide".split())
def test_complex_arithmetic(name, dtype, rng):
    ufunc = getattr(np, name)
    x, y = awkward(rng, (2, 5002), dtype).view(np.result_type(dtype, 1j))
    for operands in [(x, y), (x, y[0]), (2j, y), (x, 0)][: 4 if ufunc.nin == 2 else 1]:
        operands = operands[: ufunc.nin]
        result, expected = on_our_loops(name, ufunc, *operands), ufunc(*operands)
        assert_same_bits(result.view(dtype), expected.view(dtype))


def test_the_warnings_are_numpys(dtype):
    x = np.array([0, -1, np.inf, np.finfo(dtype).max, np.nan] * 9, dtype)

    def issued():
        with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
            warnings.simplefilter("always")
            np.log(x), np.exp(x), np.sqrt(x), 1 / x, x * x, x - x, x**-1.5, np.sin(x), x.sum()
            x % 0, x // x, x % x, np.arcsin(x), np.cosh(x), (x + 0j) / 0, np.exp(x + 0j)
        return [str(warning.message) for warning in caught]

    assert on_our_loops("log", issued) == issued()
