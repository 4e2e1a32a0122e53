"""GPUArray's floats: NaN and infinities, units in the last place, and running totals."""

import itertools

import numpy as np
import pytest
from support import check_resident, random, resident

import bridge
from bridge.devices.webgpu.kernels.formulas import OPERATIONS

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]

UFUNCS = sorted({name for name, kind in OPERATIONS if kind == "f"} - {"float_power", "ldexp"})
SOURCES = [
    *(f"np.{name}({'x, y' if getattr(np, name).nin == 2 else 'x'})" for name in UFUNCS),
    *(f"np.logical_{name}(x, y)" for name in ("and", "or", "xor")),
    "np.logical_not(x)",
    "x ** -1",
    "x ** 0.5",
    "x ** 2",
    "x.astype(bool)",
    "np.clip(x, y, 2)",
    "np.round(x, 1)",
    "np.modf(x)[0]",
    "np.frexp(x)[0]",
    # C leaves the exponent of NaN and Inf open.
    "np.frexp(x)[1] * np.isfinite(x)",
    "np.ldexp(x, np.frexp(y)[1] * np.isfinite(y))",
    "np.ldexp(x, np.where(y < 0, np.int32(-(2**31)), np.int32(2**31 - 1)))",
]
FUNCTIONS = {
    name or source: eval(f"lambda x, y: {source}")
    for name, source in itertools.zip_longest(UFUNCS, SOURCES)
}
# The units in the last place that each may be off. The others give NumPy's bits.
ULP = {
    **dict.fromkeys(["exp", "exp2", "log", "log2", "log10", "log1p", "power", "cbrt", "hypot"], 2),
    **dict.fromkeys(["expm1", "sinh", "cosh", "tanh", "sin", "cos", "logaddexp", "logaddexp2"], 4),
    **dict.fromkeys(["tan", "arcsin", "arccos", "arctan", "arctan2"], 5),
    **dict.fromkeys(["arcsinh", "arccosh", "arctanh"], 4),
    **dict.fromkeys(["deg2rad", "radians", "rad2deg", "degrees"], 2),
}
# These end in the device's own + or ×, which may take a subnormal for 0.
FLUSHING = {
    *("add", "subtract", "multiply", "remainder", "floor_divide"),
    *("degrees", "rad2deg", "logaddexp", "logaddexp2"),
}
# NumPy's builds differ on which of two zeros these give.
EXTREMES = {"maximum", "minimum", "fmax", "fmin", "np.clip(x, y, 2)"}


def side_by_side(x, y):
    """Each of the functions, a row each. Choosing among them lets many share a kernel."""
    rows, gx, gy = [], bridge.to_gpu(x), bridge.to_gpu(y)
    functions = list(FUNCTIONS.values())
    for first in range(0, len(functions), 10):
        some = functions[first : first + 10]
        row, chosen = bridge.to_gpu(np.arange(len(some), dtype="i4")[:, None]), gx
        with resident():
            for number, function in enumerate(some):
                assert function(gx, gy).dtype == function(x[:0], y[:0]).dtype
                chosen = np.where(row == number, function(gx, gy).astype(x.dtype), chosen)
        rows += list(chosen.numpy())
    return dict(zip(FUNCTIONS, rows, strict=True))


def ulp_between(result, exact):
    limits = np.finfo(result.dtype)
    unit = np.maximum(2.0 ** (np.frexp(exact)[1] - 1 - limits.nmant), limits.smallest_subnormal)
    return abs(result - exact) / np.where(exact == 0, limits.smallest_subnormal, unit)


def faults_of(name, result, x, y):
    """Where the result is not NumPy's, within its allowance."""
    expected, tiny = FUNCTIONS[name](x, y).astype(x.dtype), np.finfo("f4").tiny
    is_right = (result == expected) | (np.isnan(result) & np.isnan(expected))
    if name in ULP:
        exact = FUNCTIONS[name](x.astype("f8"), y.astype("f8"))
        allowed = ULP[name] if x.dtype == "f4" else 1
        is_near = ulp_between(result, exact) <= allowed
        if "logaddexp" in name:
            # These add a positive number to one that may be negative.
            larger = np.maximum(abs(np.maximum(x, y)), abs(expected))
            is_near |= abs(result - expected) <= 2 * allowed * np.spacing(larger)
        is_right |= is_near & np.isfinite(expected)
    is_right |= abs(result.astype("f8") - expected) < tiny * (abs(expected) < tiny)
    if name not in EXTREMES:
        is_right &= (np.signbit(result) == np.signbit(expected)) | np.isnan(expected)
    if name in FLUSHING:
        is_right |= abs(result.astype("f8") - expected) <= tiny
        is_right |= ((x != 0) & (abs(x) < tiny)) | ((y != 0) & (abs(y) < tiny))
    return [
        f"{name} of {x[i]!s}, {y[i]!s}: {result[i]!s}, not {expected[i]!s}"
        for i in np.flatnonzero(~is_right)[:3]
    ]


def check_every_function(x, y):
    results = side_by_side(x, y)
    faults = [fault for name in results for fault in faults_of(name, results[name], x, y)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_special_values(dtype):
    limits = np.finfo(dtype)
    edges = [0, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, limits.tiny / 3]
    plain = [1, 1 + limits.eps, 1 - limits.epsneg, 0.5, 1.5, 2, 2.5, 3, 8, 11.5, 89, 104, 128, 1e4]
    values = np.array([*edges, *plain, 2**23 + 1, 2**24 + 2, 1e-20, 1e20], dtype)
    check_every_function(*map(np.ravel, np.meshgrid(*[np.concatenate([values, -values])] * 2)))


def test_every_function_over_the_whole_range(rng):
    anywhere = rng.integers(0, 2**32, (2, 1500), "u4").view("f4")
    moderate = random(rng, (2, 2500)) * 10 ** rng.uniform(-2, 2, (2, 2500))
    check_every_function(*np.concatenate([anywhere, moderate], 1, dtype="f4"))


def check_ulp(function, *arrays):
    with resident():
        result = function(*map(bridge.to_gpu, arrays))
    result, exact = result.numpy(), function(*(x.astype("f8") for x in arrays))
    is_finite = np.isfinite(exact.astype("f4"))
    np.testing.assert_array_equal(result[~is_finite], exact.astype("f4")[~is_finite])
    assert ulp_between(result, exact)[is_finite].max() <= 2


def test_exp_and_power_over_the_whole_range(rng):
    count, overflow = 100_000, np.float32(128 * np.log(2))
    edge = overflow + np.arange(-9, 9) * np.spacing(overflow)
    check_ulp(np.exp, np.concatenate([rng.uniform(-105, 90, count), edge], dtype="f4"))
    near_one = 1 + rng.uniform(-1, 1, count) * 10 ** rng.uniform(-7, 0, count)
    for bases in (near_one, rng.uniform(0.5, 2, count), 2 ** rng.uniform(-149, 128, count)):
        x = bases.astype("f4")
        check_ulp(np.power, x, (rng.uniform(-152, 130, count) / np.log2(x)).astype("f4"))
    for exponent in (3, 2.5, 7, 31, 40, -40):
        check_ulp(lambda x, y=exponent: x**y, rng.uniform(-9, 9, count).astype("f4"))


def test_powers_and_logarithms_that_float32_can_hold_are_exact():
    bases = np.arange(1, 4097) * 2.0 ** np.array([[-30], [-8], [0], [8], [30]])
    x, y = map(np.ravel, np.meshgrid(bases, np.arange(-30, 31) / 2))
    held = ((exact := x**y) == exact.astype("f4")) & (exact > 0) & np.isfinite(exact)
    check_resident(np.power, x[held].astype("f4"), y[held].astype("f4"))

    twos, tens, whole = np.arange(-149, 128), np.arange(11), np.arange(256)
    for name, argument, expected in [
        ("log2", 2.0**twos, twos),
        ("exp2", twos, 2.0**twos),
        ("log10", 10.0**tens, tens),
        ("cbrt", whole**3, whole),
    ]:
        x = argument.astype("f4")
        np.testing.assert_array_equal(side_by_side(x, x)[name], expected, name)


def test_special_values_in_reductions_scans_and_products(rng):
    odd = rng.choice([0, np.inf, -np.inf, np.nan], (200, 37))
    x = np.where(rng.random(odd.shape) < 0.03, odd, 1).astype("f4")
    names = ["sum", "prod", "max", "min", "argmax", "all", "cumsum", "cumprod"]
    check_resident(lambda x: [getattr(x, name)(1) for name in names], x)
    check_resident(lambda x: (np.maximum.accumulate(x, 1), x @ x[:20].T, x @ x[0]), x)
    check_resident(lambda x: x.std(1), x, rtol=1e-6)
    check_resident(lambda x: (x.sum(1), x.cumsum(1)), x.astype("f2"))


def test_a_product_overflows_only_where_the_whole_does():
    counting, seesaw = np.arange(1000, dtype="f4"), np.tile(np.float32([2**100, 2**-100]), 500)
    spread = np.repeat(np.float32([2**-7, 2**14, 2**-7]), 16)
    for x in (counting, seesaw, spread, np.float32([1e30, 1e30, 1e-30, 0])):
        check_resident(lambda x: (x.cumprod(), x.prod()), x)


@pytest.mark.parametrize(
    ("shape", "axis"), [((300,), 0), ((70_001,), 0), ((3, 4100, 2), 1), ((17, 5), 0), ((5, 257), 1)]
)
def test_running_totals_never_turn_back(shape, axis, rng):
    def steps_of(function, x):
        with resident():
            totals = function(bridge.to_gpu(x), axis)
        np.testing.assert_allclose(totals.numpy(), function(x, axis, "f8"), 1e-4, 1e-2)
        return np.diff(totals.numpy(), axis=axis)

    is_idle, signed = rng.random(shape) < 0.5, random(rng, shape)
    later = np.delete(np.where(is_idle, 0, signed), 0, axis)
    assert (steps_of(np.cumsum, np.where(is_idle, 0, abs(signed) ** 9 / 99)) >= 0).all()
    for function, x in [
        (np.cumsum, np.where(is_idle, 0, signed)),
        (np.cumprod, np.where(is_idle, 1, 1 + signed / 100)),
    ]:
        steps = steps_of(function, x)
        assert not steps[later == 0].any()
        assert (steps * later >= 0).all()


def test_zeros_after_tenths_leave_their_sum_as_it_is():
    x = np.pad(np.full(127, 0.1, "f4"), (0, 5000))
    with resident():
        totals = np.cumsum(bridge.to_gpu(x))
    assert len(set(totals.numpy()[126:])) == 1
