"""float64 on the GPU: NumPy's bits, or else within 4 ulp of the exact value."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from support import assert_same_bits, awkward, check_resident, random, resident

import bridge
from bridge.devices.webgpu.kernels import doubles, formulas

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]

ROUNDED = """exp exp2 expm1 log log2 log10 log1p sinh cosh tanh arcsinh arccosh arctanh cbrt power
float_power logaddexp logaddexp2 hypot sin cos tan arcsin arccos arctan arctan2""".split()
EXACT = sorted(doubles.TEMPLATES.keys() - {*ROUNDED, "fraction", "exponent", "ldexp"})
# NumPy's builds differ on which of two zeros these give.
EXTREMES = {"maximum", "minimum", "fmax", "fmin"}
LIMITS = np.finfo("f8")


def pairs(rng, count):
    """Special values with each other, any bits, near neighbours, ties, and moderate numbers."""
    edges = [0, np.inf, np.nan, LIMITS.max, LIMITS.tiny, LIMITS.smallest_subnormal, LIMITS.tiny / 3]
    plain = [1, 1 + LIMITS.eps, 1 - LIMITS.epsneg, 0.5, 1.5, 2, 2.5, 3, 8, 709.9, 710.4, 745, 1024]
    values = np.array([*edges, *plain, 2**52 + 1, 2**51 + 0.5, 2**53 + 2, 1e-20, 1e20, np.pi / 2])
    special = np.reshape(np.meshgrid(*[np.concatenate([values, -values])] * 2), (2, -1))
    anywhere = rng.integers(0, 2**64, (2, count), "u8").view("f8")
    near = (anywhere[0].view("i8") + (random(rng, count, "i8") >> rng.integers(5, 64, count))).view(
        "f8"
    )
    short = np.ldexp(rng.integers(-(2**27), 2**27, (2, count)), rng.integers(-60, 30, (2, count)))
    tiny = np.ldexp(
        random(rng, (2, count), "f8"), rng.integers(-30, 30, (2, count)) - [[1040], [0]]
    )
    moderate = random(rng, (2, count), "f8") * 10 ** rng.uniform(-2, 2.5, (2, count))
    neighbours = [anywhere[0], near * rng.choice([-1, 1], count)]
    return np.concatenate([special, anywhere, neighbours, short, tiny, moderate], 1)


def on_gpu(function, *arrays):
    with resident():
        result = function(*map(bridge.to_gpu, arrays))
    return result.numpy()


def assert_near(result, expected):
    """NumPy's own value may be a unit off, so this allows three."""
    np.testing.assert_array_max_ulp(result, expected, 3)


def log_of_sum(x, y, base):
    with localcontext(prec=400):
        return float((base ** Decimal(x) + base ** Decimal(y)).ln() / base.ln())


def test_every_function_of_float32_is_there():
    assert {name for name, kind in formulas.OPERATIONS if kind == "f"} <= doubles.TEMPLATES.keys()


@pytest.mark.parametrize("name", EXACT)
def test_numpys_bits(name, rng):
    ufunc = getattr(np, name)
    given = pairs(rng, 20_000)[: ufunc.nin]
    result, expected = on_gpu(ufunc, *given), ufunc(*given)
    assert_same_bits(*((result + 0, expected + 0) if name in EXTREMES else (result, expected)))


def test_roots_and_quotients_that_are_nearly_exact(rng):
    x, y = np.ldexp(rng.integers(1, 2**26, (2, 20_000)), rng.integers(-200, 200, (2, 20_000)))
    for toward in (0, None, np.inf):
        square, product = (z if toward is None else np.nextafter(z, toward) for z in (x * x, x * y))
        assert_same_bits(on_gpu(np.sqrt, square), np.sqrt(square))
        assert_same_bits(on_gpu(np.divide, product, y), product / y)


def test_taking_floats_apart(rng):
    x = pairs(rng, 500)[0]
    twos = random(rng, x.size, "i4") >> rng.integers(0, 32, x.size, "i4")
    check_resident(lambda x, n: (np.ldexp(x, n), *np.modf(x), np.round(x, 3)), x, twos)
    check_resident(np.frexp, x[np.isfinite(x)])


@pytest.mark.parametrize("name", ROUNDED)
def test_within_four_ulp(name, rng):
    ufunc = getattr(np, name)
    given = pairs(rng, 400)[: ufunc.nin]
    result, expected = on_gpu(ufunc, *given), ufunc(*given)
    is_right = (result == expected) | (np.isnan(result) & np.isnan(expected))
    is_right |= abs(result - expected) <= 3 * np.spacing(abs(expected))
    is_right &= (np.signbit(result) == np.signbit(expected)) | np.isnan(expected)
    if "logaddexp" in name:
        # NumPy's own error shows where the greater argument and the logarithm nearly cancel.
        for i in np.flatnonzero(~is_right):
            exact = log_of_sum(*given[:, i], Decimal(2) if name[-1] == "2" else Decimal(1).exp())
            is_right[i] = abs(result[i] - exact) <= np.spacing(
                max(abs(given[:, i].max()), abs(exact))
            )
    if name == "arccosh":
        # Pyodide's gives numbers for some that are far below 1.
        is_right |= np.isnan(result) & (given[0] < 1)
    assert np.transpose([*given, result, expected])[~is_right][:5].tolist() == []


def test_powers_over_the_whole_range(rng):
    count = 3000
    near_one = 1 + rng.uniform(-1, 1, count) * 10 ** rng.uniform(-15, 0, count)
    x = np.concatenate([near_one, rng.uniform(0.5, 2, count), 2 ** rng.uniform(-1074, 1023, count)])
    y = rng.uniform(-1074, 1023, x.size) / np.log2(x)
    assert_near(on_gpu(np.power, x, y), x**y)


def test_angles_near_a_multiple_of_a_right_one(rng):
    x = np.array([6381956970095103 * 2.0**797, *(rng.integers(1, 2**30, 500) * (np.pi / 2))])
    for ufunc in (np.sin, np.cos, np.tan):
        assert_near(on_gpu(ufunc, x), ufunc(x))


def test_results_that_float64_can_hold_are_exact():
    twos, tens, whole = np.arange(-1074.0, 1024), np.arange(23.0), np.arange(1.0, 2000)
    for ufunc, given, expected in [
        (np.log2, [2**twos], twos),
        (np.exp2, [twos], 2**twos),
        (np.power, [np.full_like(twos, 2), twos], 2**twos),
        (np.log10, [10**tens], tens),
        (np.cbrt, [whole**3], whole),
        (np.power, [whole, np.full_like(whole, 4)], whole * whole * whole * whole),
        (np.power, [np.full_like(tens, 10), tens], [float(10**n) for n in range(23)]),
        (np.hypot, [3 * whole, 4 * whole], 5 * whole),
    ]:
        np.testing.assert_array_equal(on_gpu(ufunc, *given), expected, ufunc.__name__)


def test_a_chain_fuses_and_keeps_numpys_bits(rng):
    def program(x, y):
        return np.where(x > y, np.sqrt(abs(x)) * 0.1 + y, (x + y) - x) / 3

    x, y = awkward(rng, (2, 5000), "f8")
    fast = bridge.jit(program)
    assert_same_bits(on_gpu(fast, x, y), program(x, y))
    assert str(fast).count(" = ") == 1


@pytest.mark.parametrize("dtype", ["f8", "i8", "u8", "c8", "c16"])
def test_reductions_scans_scatters_and_products(dtype, rng):
    def program(x, index):
        totals = np.zeros_like(x[0])
        np.add.at(totals, index, x[1])
        extremes = x.max(0), x.argmin(1), np.maximum.accumulate(x, 1)
        products = x[:, :3].prod(1), x[:2].cumprod(0), x @ x.T, x @ x[0], np.vdot(x, x)
        return x.sum(), x.sum(0), x.cumsum(1), x.mean(1), x.std(0), totals, *extremes, *products

    x = random(rng, (6, 700), dtype)
    eps = np.finfo(np.result_type(dtype, 1.0)).eps
    check_resident(program, x, rng.integers(0, 9, 700), rtol=50 * eps, atol=500 * eps)


def test_special_values_in_reductions(rng):
    odd = rng.choice([0, np.inf, -np.inf, np.nan], (200, 37))
    x = np.where(rng.random(odd.shape) < 0.03, odd, 1)
    names = ["sum", "prod", "max", "argmax", "cumsum", "cumprod"]
    check_resident(lambda x: [getattr(x, name)(1) for name in names], x)
    spread = np.repeat([2.0**-60, 2.0**120, 2.0**-60], 16)
    for x in (np.arange(1000.0), np.tile([2.0**1000, 2.0**-1000], 500), spread):
        check_resident(lambda x: (x.cumprod(), x.prod()), x)


def test_a_profile_shows_what_float64_costs():
    x = bridge.to_gpu(np.ones(1000, "f4"))
    with bridge.profile() as narrow:
        (x / 8).numpy()
    with bridge.profile() as wide:
        (x / np.sqrt(64)).numpy()
    assert narrow.calls == []
    assert [(x.op, x.backend, x.reason) for x in wide.calls] == [
        ("cast+divide", "webgpu", "float64")
    ]
    assert wide.calls[0].seconds > 0 and "slower than float32" in str(wide)
