"""The elementwise functions of complex numbers on the GPU."""

import numpy as np
import pytest
from support import assert_same_bits, check_resident, random, resident, warnings_of

import bridge
from bridge.devices.webgpu.kernels.complex_maths import UFUNCS

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]

EXACT = """add subtract multiply divide square reciprocal positive negative conjugate rint isnan
isinf isfinite equal not_equal less less_equal greater greater_equal maximum minimum fmax
fmin""".split()
ROUNDED = sorted(UFUNCS.keys() - {*EXACT, "power", "float_power"})
EVERYDAY = "absolute", "exp", "sqrt", "log"


def joined(real, imaginary, dtype):
    z = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), dtype)
    z.real, z.imag = real, imaginary
    return z.ravel()


def special(dtype, *more):
    values = np.array([0, 0.5, 1, 2, np.inf, np.nan, *more])
    values = np.concatenate([values, -values])
    return joined(values[:, None], values, dtype)


def on_gpu(function, *arrays):
    with resident():
        result = function(*map(bridge.to_gpu, arrays))
    return result.numpy()


def test_every_ufunc_of_complex_numbers_is_there():
    loops = {x for x in vars(np).values() if isinstance(x, np.ufunc) and not x.signature}
    names = {x.__name__ for x in loops if any(types.startswith("D") for types in x.types)}
    assert {x for x in names if not x.startswith("logical")} == UFUNCS.keys()


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("name", EXACT)
def test_numpys_bits(name, dtype, rng):
    ufunc, odd = getattr(np, name), np.reshape(np.meshgrid(*[special(dtype)] * 2), (2, -1))
    given = np.concatenate([odd, random(rng, (2, 2000), dtype)], 1)[: ufunc.nin]
    result, expected = on_gpu(ufunc, *given), ufunc(*given)
    for part in (np.real, np.imag):
        assert_same_bits(part(result), part(expected))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(x, "c8") for x in ROUNDED]
    + [pytest.param(x, "c16", marks=[] if x in EVERYDAY else pytest.mark.slow) for x in ROUNDED],
)
def test_the_other_functions(name, dtype, rng):
    ufunc, limits = getattr(np, name), np.finfo(dtype)
    steep = np.log(limits.max)
    odd = special(dtype, limits.max / 1.2, 1e4 * limits.tiny, steep + 0.2, 1e-9, 1e20)
    scattered = random(rng, (2, 1500), "f8") * 10 ** rng.uniform(-4, 1.5, (2, 1500))
    z = np.concatenate([odd, joined(*scattered, dtype), np.exp(1j * scattered[0]).astype(dtype)])
    result, expected = on_gpu(ufunc, z), ufunc(z)
    assert result.dtype == expected.dtype
    # Each part is held to the size of the whole. NumPy's own formulas for these lose more near 0.
    parts = np.array([result.real, result.imag]), np.array([expected.real, expected.imag])
    size = np.where(np.isfinite(parts[1]), abs(parts[1]), 0).max(0)
    size = np.maximum(size, name in ("log", "log2", "log10", "log1p", "expm1"))
    is_right = abs(parts[0] - parts[1]) <= 8 * limits.eps * size + limits.tiny
    is_right |= (parts[0] == parts[1]) | (np.isnan(parts[0]) & np.isnan(parts[1]))
    # C leaves the signs of some infinities open, beside a NaN.
    is_right |= (abs(parts[0]) == abs(parts[1])) & np.isnan(expected)
    if name == "sign":
        # NumPy's goes wrong where the size overflows.
        is_right |= np.isinf(abs(z)) & np.isfinite(z) & np.isclose(result, np.sign(z / 2))
    assert np.transpose([z, result, expected])[~is_right.all(0)][:8].tolist() == []


@pytest.mark.parametrize("dtype", ["c8", pytest.param("c16", marks=pytest.mark.slow)])
def test_powers(dtype, rng):
    z, w = random(rng, (2, 500), dtype)
    z[:3], w[2:5] = 0, 0
    check_resident(lambda z: [z**n for n in (2, 3, 7, 2.0, -2)], z[3:])
    check_resident(lambda z, w: (z**w, z**0.5, z**-1.5), z, w, rtol=60 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_functions_that_are_made_of_others(dtype, rng):
    def program(z, x):
        z[x > 1] = np.nan
        z.imag[::2] += 1
        made = np.angle(z), z.round(2), np.nan_to_num(z), np.where(x > 0, z, 1j), z.astype(bool)
        return *made, x + 1j * x, np.isclose(z, z), z.astype("c8"), np.linalg.norm(x * 1j)

    z, x = random(rng, 50, dtype), random(rng, 50, "f4")
    check_resident(program, z, x, rtol=4 * np.finfo(dtype).eps)


def test_dropping_the_imaginary_part_warns_each_time():
    z = bridge.to_gpu(np.complex64([1 + 2j]))
    for _ in range(3):
        with resident():
            ((category, _, file, _),) = warnings_of(lambda: z.astype("f4"))
        assert (category, file) == (np.exceptions.ComplexWarning, __file__)
