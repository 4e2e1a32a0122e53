"""exp, log, sin and their kin, against NumPy's validation sets and against exact values."""

import decimal
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits, awkward, layouts, on_our_loops

import bridge

decimal.setcontext(decimal.Context(prec=50, Emax=10**6, Emin=-(10**6), traps=[]))
LN2, LN10 = Decimal(2).ln(), Decimal(10).ln()


def by_series(first, ratio):
    total = term = first
    for n in range(1, 60):
        term *= ratio(n)
        total += term
    return total


def pi_to_400_digits():
    """By Machin's formula."""
    with decimal.localcontext(prec=400):
        parts = [
            sum((-1) ** k / ((2 * k + 1) * Decimal(x) ** (2 * k + 1)) for k in range(290))
            for x in (5, 239)
        ]
        return 16 * parts[0] - 4 * parts[1]


PI = pi_to_400_digits()


def sine(x, quarter_turns=0):
    with decimal.localcontext(prec=400):
        turns, rest = divmod(x + quarter_turns * PI / 2, PI)
        rest = min(rest, (PI - abs(rest)).copy_sign(rest), key=abs) * (-1 if turns % 2 else 1)
    return by_series(+rest, lambda n: -rest * rest / (2 * n * (2 * n + 1)))


def expm1(x):
    return by_series(+x, lambda n: x / (n + 1)) if abs(x) < 1 else x.exp() - 1


def arctan(x):
    """Halving the angle shortens the series."""
    if abs(x) > 0.1:
        return 2 * arctan(x / (1 + (1 + x * x).sqrt()))
    return by_series(+x, lambda n: -x * x * (2 * n - 1) / (2 * n + 1))


def log1p(x):
    return (1 + x).ln() if abs(x) > 1e-20 else x - x * x / 2


def arcsinh(x):
    return log1p(abs(x) + x * x / (1 + (1 + x * x).sqrt())).copy_sign(x)


EXACT = {
    "exp": Decimal.exp,
    "exp2": lambda x: (x * LN2).exp(),
    "expm1": expm1,
    "tanh": lambda x: expm1(2 * x) / (expm1(2 * x) + 2) if abs(x) < 99 else Decimal(1).copy_sign(x),
    "log": Decimal.ln,
    "log2": lambda x: x.ln() / LN2,
    "log10": lambda x: x.ln() / LN10,
    "log1p": log1p,
    "sin": sine,
    "cos": lambda x: sine(x, 1),
    "tan": lambda x: sine(x) / sine(x, 1) if abs(x) > 1e-20 else x,
    "arcsin": lambda x: 2 * arctan(x / (1 + (1 - x * x).sqrt())),
    "arccos": lambda x: 2 * arctan(((1 - x) / (1 + x)).sqrt()),
    "arctan": arctan,
    "sinh": lambda x: (expm1(x) - expm1(-x)) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "arcsinh": arcsinh,
    "arccosh": lambda x: (x + (x * x - 1).sqrt()).ln(),
    "arctanh": lambda x: (log1p(x) - log1p(-x)) / 2,
    "cbrt": lambda x: (abs(x) ** (Decimal(1) / 3)).copy_sign(x),
}
DOMAINS = {
    **dict.fromkeys(["log", "log2", "log10"], (0, np.inf)),
    **dict.fromkeys(["arcsin", "arccos", "arctanh"], (-1, 1)),
    "log1p": (-1, np.inf),
    "arccosh": (1, np.inf),
}
pytestmark = pytest.mark.parametrize("dtype", ["f4", "f8"])


def any_bits(rng, count, dtype):
    values = rng.integers(0, 256, count * np.dtype(dtype).itemsize, "u1").view(dtype)
    return values[np.isfinite(values) & (values != 0)]


def arguments(rng, dtype, count):
    """Over the whole range, and close to where each function changes its method or has a zero."""
    spans = [rng.uniform(-size, size, count) for size in (1e-3, 1, 4, 40, 110, 760, 1100, 2e6)]
    near = [1 + rng.normal(0, 1e-3, count), rng.integers(-99, 99, count) * np.pi / 2]
    tiny = np.finfo(dtype).tiny * rng.uniform(-2, 2, count)
    return np.concatenate([*spans, *near, tiny, any_bits(rng, count, dtype)]).astype(dtype)


def assert_within(result, expected, ulp):
    is_ordinary = np.isfinite(expected) & np.isfinite(result)
    np.testing.assert_array_equal(result[~is_ordinary], expected[~is_ordinary])
    np.testing.assert_array_max_ulp(result[is_ordinary], expected[is_ordinary], ulp)


@pytest.mark.parametrize("name", EXACT)
def test_numpys_validation_set(name, dtype):
    path = Path(np.__file__).parent / f"_core/tests/data/umath-validation-set-{name}.csv"
    rows = [line.split(",") for line in path.read_text().splitlines()]
    rows = [row for row in rows if row[0] == f"np.{np.dtype(dtype).name}"]
    x, expected = (
        np.array([int(row[column], 16) for row in rows], f"u{dtype[1]}").view(dtype)
        for column in (1, 2)
    )
    assert len(x) > 50
    assert_within(on_our_loops(name, getattr(np, name), x), expected, int(rows[0][3]))


@pytest.mark.parametrize("name", EXACT)
def test_within_one_ulp_of_the_rounded_value(name, dtype, rng):
    x = arguments(rng, dtype, 60)
    low, high = DOMAINS.get(name, (-np.inf, np.inf))
    x = x[(low < x) & (x < high)]
    expected = np.array([float(EXACT[name](Decimal(float(value)))) for value in x]).astype(dtype)
    ulp = 2 if (name, dtype) in [("tanh", "f8"), ("sinh", "f4"), ("cosh", "f4")] else 1
    assert_within(on_our_loops(name, getattr(np, name), x), expected, ulp)


@pytest.mark.parametrize("name", EXACT)
def test_many_more_arguments_against_libm(name, dtype, rng):
    """In float64 libm is itself up to 1 ulp off, or 2 for the hyperbolic functions."""
    ufunc, x = getattr(np, name), arguments(rng, dtype, 20_000)
    ulp = 1 + (name in ("sinh", "cosh")) if dtype == "f4" else 3 if name.endswith("h") else 2
    # libm's arccosh misses that some numbers lie outside its domain.
    expected = np.where(x < DOMAINS.get(name, [-np.inf])[0], np.nan, ufunc(x.astype("f8")))
    assert_within(on_our_loops(name, ufunc, x), expected.astype(dtype), ulp)


@pytest.mark.parametrize("name", EXACT)
def test_zeros_infinities_and_nan(name, dtype):
    ufunc, x = getattr(np, name), np.array([0, -0.0, np.inf, -np.inf, np.nan, -np.nan], dtype)
    low, high = DOMAINS.get(name, (-np.inf, np.inf))
    x = np.append(x, np.array([low, low - 1, high, high + 1, low * 1e30, high * 1e30], dtype))
    assert_same_bits(on_our_loops(name, ufunc, x), ufunc(x.astype("f8")).astype(dtype))


def test_results_that_are_exact_stay_so(dtype):
    limits = np.finfo(dtype)
    whole = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    twos, tens = np.ldexp(np.ones((), dtype), whole), np.array([10**n for n in range(11)], dtype)
    small = np.arange(1, 9, dtype=dtype)
    with bridge.install():
        assert (np.exp2(whole.astype(dtype)) == twos).all()
        assert (np.log2(twos) == whole).all()
        assert np.log10(tens).tolist() == list(range(11))
        assert (np.cbrt(-(np.arange(250, dtype=dtype) ** 3)) == -np.arange(250)).all()
        assert (np.hypot(3 * small, 4 * small) == 5 * small).all()
        assert (10 ** np.arange(11, dtype=dtype) == tens).all()
        assert (2 ** whole.astype(dtype) == twos).all()
        assert ((small * small) ** 1.5 == small**3).all()
        powers = small[:, None] ** small
    assert powers.tolist() == [[x**y for y in range(1, 9)] for x in range(1, 9)]


@pytest.mark.parametrize("name", EXACT)
def test_a_result_does_not_depend_on_its_place(name, dtype, rng):
    ufunc = getattr(np, name)
    x = rng.permutation(np.append(arguments(rng, dtype, 20), awkward(rng, 60, dtype, 1)))
    with bridge.install():
        whole = ufunc(x)
        assert_same_bits(np.array([ufunc(value) for value in x]), whole)
        for view in layouts(x).values():
            np.testing.assert_array_equal(ufunc(view), whole)
            np.testing.assert_array_equal(ufunc(view[3:], out=view.copy()[3:]), whole[3:])
        np.testing.assert_array_equal(ufunc(np.broadcast_to(x[0], 40)), whole[0])
        shifted = x.copy()
        np.testing.assert_array_equal(ufunc(shifted[1:], out=shifted[:-1]), whole[1:])


def pairs(rng, dtype):
    """Of any two magnitudes, of like ones, and of special values."""
    x, special = arguments(rng, dtype, 3000), [*np.unique(awkward(rng, 900, dtype, 1)), 0, -0.0]
    with np.errstate(all="ignore"):
        alike = x * rng.uniform(-3, 3, x.size).astype(dtype)
    first, second = (z.ravel().astype(dtype) for z in np.meshgrid(special, special))
    return np.concatenate([x, x, first]), np.concatenate([rng.permutation(x), alike, second])


def assert_within_and_signed(result, expected, ulp):
    assert_within(result, expected, ulp)
    assert (np.signbit(result) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize("name", ["arctan2", "hypot"])
def test_functions_of_two_numbers(name, dtype, rng):
    ufunc, (x, y) = getattr(np, name), pairs(rng, dtype)
    expected = ufunc(x.astype("g"), y.astype("g")).astype(dtype)
    assert_within_and_signed(on_our_loops(name, ufunc, x, y), expected, 2)


@pytest.mark.parametrize("name", ["absolute", "exp", "sqrt"])
def test_functions_of_complex_numbers(name, dtype, rng):
    ufunc, z = getattr(np, name), np.stack(pairs(rng, dtype), 1).view(np.result_type(dtype, 1j))
    expected = ufunc(z.astype("D")).astype(ufunc(z[:0]).dtype)
    for view in layouts(z).values():
        result = on_our_loops(name, ufunc, view)
        # In float64 libm's own result is up to 1 ulp off.
        for part in (np.real, np.imag):
            assert_within_and_signed(part(result), part(expected), 2 if dtype == "f4" else 3)


def test_the_complex_exponential_is_within_two_ulp(dtype, rng):
    z = rng.uniform(-9, 9, (400, 2)).astype(dtype)
    exact = [
        [Decimal(x).exp() * sine(Decimal(y), turns) for turns in (1, 0)] for x, y in z.tolist()
    ]
    result = on_our_loops("exp", np.exp, z.view(np.result_type(dtype, 1j))).view(dtype)
    assert_within(result, np.array(exact, float).astype(dtype), 2)


EXPONENTS = [-3, -2, -1, -0.5, 0, 1 / 3, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 40, 1e9, np.inf, np.nan]


def test_power_is_within_two_ulp(dtype, rng):
    x = np.abs(arguments(rng, dtype, 5000))
    largest = np.finfo(dtype).maxexp * 1.3
    spanning = rng.uniform(-largest, largest, x.size) / np.log2(x.astype("f8"))
    for base, y in [(x, spanning), (-x, spanning.round()), (x, rng.choice(EXPONENTS, x.size))]:
        y = y.astype(dtype)
        expected = np.power(base.astype("f8"), y).astype(dtype)
        assert_within(on_our_loops("power", np.power, base, y), expected, 2)


def test_power_of_special_values(dtype, rng):
    special = np.unique(awkward(rng, 900, dtype, 1))
    x, y = (z.ravel() for z in np.meshgrid([*special, -0.0, 0, -3], [*special, *EXPONENTS]))
    x, y = x.astype(dtype), y.astype(dtype)
    result, expected = on_our_loops("power", np.power, x, y), np.power(x, y)
    assert_within_and_signed(result, expected, 2)


@pytest.mark.parametrize("exponent", EXPONENTS)
def test_one_exponent_gives_what_an_array_of_them_does(dtype, exponent, rng):
    x = arguments(rng, dtype, 100)
    with bridge.install():
        assert_same_bits(np.power(x, exponent), np.power(x, np.full_like(x, exponent)))
        assert_same_bits(np.power(2, x), np.power(np.full_like(x, 2), x))


def test_the_power_of_a_half_keeps_this_numpys_edges(dtype):
    x = np.array([-0.0, 0, -np.inf, np.inf, -4, 4, np.nan] * 20, dtype)
    expected = np.power(x, 0.5)
    with bridge.install():
        assert_same_bits(np.power(x, 0.5), expected)
