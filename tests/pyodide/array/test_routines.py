"""`np.fft` and `np.linalg` on the GPU."""

import numpy as np
import pytest
from support import (
    assert_matches,
    assert_same_bits,
    called_from_javascript,
    check_resident,
    layouts,
    outcome_of,
    random,
    resident,
)

import bridge

pytestmark = pytest.mark.usefixtures("gpu")


def check_transform(function, x):
    """Against long double, in the root of the mean square."""
    expected, exact = function(x), function(x.astype(np.result_type(x.dtype, "g")))
    with resident():
        result = function(bridge.to_gpu(x))
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    error, size = (np.sqrt((abs(y) ** 2).sum()) for y in (result.numpy() - exact, exact))
    assert error <= 4 * np.finfo(expected.dtype).eps * size


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 8, 15, 61, 64, 67, 134, 360, 1000, 1009, 2048])
def test_any_length(length, dtype, rng):
    x = random(rng, (2, length), dtype)
    for function in (np.fft.fft, np.fft.ifft, lambda x: np.fft.irfft(x, length)):
        check_transform(function, x)
    check_transform(np.fft.rfft, x.real)


TRANSFORMS = """fft(z, 5, 0); ifft(z, 9, 1, "ortho"); fft(x, norm="forward")
ifft(z, norm="forward"); fftn(x)
rfft(x, 7, 0); irfft(z); irfft(z, 7, 1); irfft(z, 20, 0, "ortho"); irfft(x); hfft(z); hfft(z, 9, 0)
ihfft(x, norm="forward"); fft2(z); ifft2(z, (3, 8)); rfft2(x); irfft2(z); irfft2(z, (5, 7))
ifftn(z, (-1, 4), (2, 0)); rfftn(x, axes=(2, 0)); irfftn(z, norm="ortho"); fftn(z, axes=(1, 1))
fft(z.T[::-1]); fft(z[:0]); fft(z[..., :0], 3); fftshift(z); ifftshift(x, 1); fftshift(x, (0, -1))
rfftn(x, axes=(1, 1)); fft(z, out=z); rfft2(x, out=z[..., :4])"""


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("source", TRANSFORMS.replace("\n", "; ").split("; "))
def test_the_arguments_of_transforms(source, dtype, rng):
    z, eps = random(rng, (4, 5, 6), dtype), np.finfo(dtype).eps
    function = eval(f"lambda z, x: (np.fft.{source}, z)")
    check_resident(function, z, z.imag.copy(), rtol=8 * eps, atol=80 * eps)


@pytest.mark.parametrize("dtype", ["?", "i2", "i8", "f2"])
def test_transforms_of_other_dtypes(dtype):
    x = (np.arange(12) % 5).astype(dtype)
    check_resident(
        lambda x: (np.fft.fft(x), np.fft.rfft(x), np.fft.irfft(x)), x, rtol=2e-3, atol=2e-3
    )


def test_the_ends_of_a_real_spectrum_are_real(rng):
    for length in (6, 134):
        assert not np.fft.rfft(bridge.to_gpu(random(rng, length))).imag.numpy()[[0, -1]].any()


BAD = """fft.fft(x, 0); fft.fft(x, axis=2); fft.fft(x, norm="x"); fft.rfft(x * 1j)
fft.fft(x[:, :0]); fft.fft(x, 2.0)
fft.irfft(x[:, :1]); fft.fft(x[0, 0]); fft.fftn(x, (2,), (0, 1)); fft.hfft(x, norm="x")
linalg.inv(x); linalg.det(x[0]); linalg.cholesky(x); linalg.inv(x[:, :2].astype("f2"))
linalg.solve(x[:, :2], x[0]); linalg.solve(x[:, :2], x.T); linalg.inv(x[:, :2])
linalg.solve(x[:, :2], x); linalg.cholesky(-x[:, :2]); linalg.cholesky(x[:, :2])"""


@pytest.mark.parametrize("source", BAD.replace("\n", "; ").split("; "))
def test_numpys_errors(source):
    function, x = eval(f"lambda x: np.{source}"), np.ones((2, 3))
    (expected, message), _ = outcome_of(lambda: function(x))
    for _ in range(2):
        with bridge.profile() as seen, pytest.raises(expected) as caught:
            function(bridge.to_gpu(x))
        assert "fallback" not in [call.reason for call in seen.calls]
        assert expected is not np.linalg.LinAlgError or str(caught.value) == message


def on_gpu(function, *arrays):
    """Only the verdict is read."""
    before = bridge.stats()["bytes_downloaded"]
    with bridge.profile() as seen:
        result = function(*map(bridge.to_gpu, arrays))
    assert {call.backend for call in seen.calls} <= {"webgpu"}
    assert bridge.stats()["bytes_downloaded"] - before <= 1
    return result


@pytest.mark.parametrize(
    "shape", [(1, 1), (3, 3), (8, 8), (9, 9), (70, 70), (300, 2, 2), (2, 3, 17, 17)]
)
def test_real_solutions_have_numpys_bits(shape, rng):
    a, b = random(rng, shape, "f8"), random(rng, (shape[-1], 3), "f8")
    for function, given in [
        (np.linalg.solve, (a, b)),
        (np.linalg.solve, (a, b[:, 0])),
        (np.linalg.inv, (a,)),
    ]:
        assert_same_bits(on_gpu(function, *given).numpy(), function(*given))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i4"])
@pytest.mark.parametrize("shape", [(5, 5), (2, 37, 37), (0, 0), (0, 3, 3)])
def test_each_function_of_linalg(shape, dtype, rng):
    a = (4 * random(rng, shape, "f8" if dtype == "i4" else dtype)).astype(dtype)
    definite = a @ a.conj().mT + 99 * np.eye(shape[-1], dtype=dtype)
    rtol = np.finfo(np.result_type(dtype, 1.0)).eps + 1e-12
    for function, x in [
        (np.linalg.inv, a),
        (lambda a: np.linalg.solve(a, np.ones((3, 1, shape[-1], 2), dtype)), a),
        (np.linalg.det, a / 9),
        (lambda a: np.linalg.slogdet(a).sign, a),
        (lambda a: np.linalg.slogdet(a).logabsdet, a),
        (np.linalg.cholesky, np.tril(definite)),
        (lambda a: np.linalg.cholesky(a, upper=True), np.triu(definite)),
    ]:
        assert_matches(on_gpu(function, x), function(x), rtol, 1e-12)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_step_of_an_elimination_rounds_as_numpys_does(rng):
    """Here a solution is c − a·b, of numbers with ties, near neighbours, and any size."""
    count = 6000
    a, b = rng.uniform(-1, 1, (2, count)) * 2.0 ** rng.integers(-40, 1, (2, count))
    a[::2], b[::2] = (np.ldexp(rng.integers(-(2**28), 2**28, count // 2), -28) for _ in range(2))
    b[::5] *= 2.0 ** rng.integers(-1040, 1000, count // 5)
    c = a * b * rng.choice([1, -1, 1 + 2.0**-52, 1 - 2.0**-53, 0.5, 2**53, -(2**54), 3e9], count)
    c = np.where(np.isfinite(c), c, 0)
    matrices = np.tile(np.eye(2), (count, 1, 1))
    matrices[:, 1, 0] = a
    result = on_gpu(np.linalg.solve, matrices, np.stack([b, c], 1)[..., None])
    np.testing.assert_array_equal(result.numpy()[:, 1, 0], c - a * b)


def test_any_layout_and_scale(rng):
    a = random(rng, (6, 6), "f8")
    for x in layouts(a).values():
        assert_same_bits(
            np.linalg.inv(np.asarray(x, like=bridge.to_gpu(a))).numpy(), np.linalg.inv(a)
        )
    assert_matches(
        on_gpu(np.linalg.solve, a * 1e-310, a[0] * 1e-310), np.linalg.solve(a, a[0]), 1e-9
    )


def test_singular_matrices(rng):
    a = random(rng, (3, 40, 40), "f8")
    a[1, 30] = a[1, 2] = np.round(a[1, 2])
    a[2, :, 5] = 0
    check_resident(np.linalg.slogdet, a, rtol=1e-12)
    check_resident(np.linalg.det, a, rtol=1e-12)
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        np.linalg.inv(bridge.to_gpu(a))


def test_where_python_cannot_wait_the_error_comes_at_the_read():
    good, bad = bridge.to_gpu(4 * np.eye(2)), bridge.to_gpu(-np.eye(2))
    factors = called_from_javascript(lambda: [np.linalg.cholesky(x) for x in (good, bad)])
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        factors[1].numpy()
    assert factors[0].tolist() == [[2, 0], [0, 2]]


def test_linalg_keeps_float32_when_asked(rng):
    a = random(rng, (20, 20)) + 9 * np.eye(20, dtype="f4")
    with bridge.keep_float32(arrays=True), bridge.profile() as seen:
        assert_matches(np.linalg.inv(bridge.to_gpu(a)), np.linalg.inv(a), 0, 1e-6)
    assert seen.calls == []
