"""The loops of integers and bools are NumPy's to the bit, with its errors and warnings."""

import itertools
from functools import partial

import numpy as np
import pytest
from support import awkward, check_like_stock, layouts

UNARY = "negative square invert logical_not".split()
BINARY = """add subtract multiply maximum minimum bitwise_and bitwise_or bitwise_xor less less_equal
    greater greater_equal equal not_equal""".split()
each_dtype = pytest.mark.parametrize("dtype", "bBhHiIlLqQ")


@each_dtype
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_arithmetic(name, dtype, rng):
    ufunc = getattr(np, name)
    for length in (5, 64, 131, 40_003):
        x, y = awkward(rng, (2, length), dtype)
        for operands in [(x, y), (x, y[0]), (x[0], y)][: 3 if ufunc.nin == 2 else 1]:
            check_like_stock(partial(ufunc, *operands[: ufunc.nin]), name)
    for view in layouts(awkward(rng, (3, 70), dtype)).values():
        for other in (view, 3, -1, 300, 2**70):
            check_like_stock(partial(ufunc, *(view, other)[: ufunc.nin]))


@each_dtype
def test_clip_abs_and_shifts(dtype, rng):
    x, low, high = awkward(rng, (3, 999), dtype)
    for bounds in [(3, 99), (99, 3), (low, high), (low[0], high[0])]:
        check_like_stock(partial(np.clip, x, *bounds), "clip")
    check_like_stock(partial(abs, x), "absolute" if dtype.islower() else None)
    bits = 8 * x.itemsize
    for name, count in itertools.product(["left_shift", "right_shift"], [0, 3, bits - 1, bits, -1]):
        check_like_stock(partial(getattr(np, name), x, count), name if 0 <= count < bits else None)
    check_like_stock(lambda: x >> (low & 7))


@each_dtype
@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_division_by_a_number(name, dtype, rng):
    x, limits = awkward(rng, 4999, dtype), np.iinfo(dtype)
    near_powers = [2**bit + step for bit in range(limits.bits) for step in (-1, 0, 1)]
    for divisor in {*near_powers, limits.max, limits.min, 7, 10, -1, -7, *x[:9].tolist()}:
        loop = name if 2 <= divisor <= limits.max else None
        check_like_stock(partial(getattr(np, name), x, divisor), loop)


@each_dtype
@pytest.mark.parametrize("name", ["sum", "max", "min", "argmax", "argmin", "any", "all", "mean"])
def test_reductions(name, dtype, rng):
    loop = {"sum": "add.reduce", "max": "maximum.reduce", "argmin": "argmin"}.get(name)
    for length, share in itertools.product([5, 33, 100, 4100, 20_001], [0, 0.5]):
        check_like_stock(getattr(awkward(rng, length, dtype, share), name), loop)
    for view, axis in itertools.product(layouts(awkward(rng, (70, 9), dtype)).values(), [0, 1]):
        check_like_stock(partial(getattr(view, name), axis))


@each_dtype
def test_outputs_that_overlap_the_inputs(dtype, rng):
    start = awkward(rng, 403, dtype)

    def run(ufunc, a, out):
        x = start.copy()
        ufunc(x[a : a + 400], 3, out=x[out : out + 400], casting="unsafe")
        return np.append(x, ufunc.accumulate(x) if ufunc is np.add else [])

    for case in itertools.product([np.add, np.floor_divide, np.less], [0, 1, 3], [0, 1, 3]):
        check_like_stock(partial(run, *case))


@pytest.mark.parametrize(
    "name",
    """logical_and logical_or logical_xor logical_not invert bitwise_and bitwise_or bitwise_xor add
    multiply maximum minimum equal not_equal""".split(),
)
def test_bools_of_any_byte(name, rng):
    ufunc, (x, y) = getattr(np, name), rng.choice(np.uint8([0, 0, 1, 2, 255]), (2, 999)).view(bool)
    for other in (y, np.True_, np.False_):
        check_like_stock(lambda: ufunc(*(x, other)[: ufunc.nin]).view("u1"), name)  # noqa: B023


@pytest.mark.parametrize("length", [16, 17, 128, 150, 300])
def test_any_and_all_find_one_element_anywhere(length):
    rows = np.eye(length + 1, length, dtype=bool)
    check_like_stock(lambda: [bool(row.any()) for row in rows], "logical_or.reduce")
    check_like_stock(lambda: [bool(row.all()) for row in ~rows], "logical_and.reduce")
    check_like_stock(np.eye(40, dtype=bool).sum, "add.reduce")
