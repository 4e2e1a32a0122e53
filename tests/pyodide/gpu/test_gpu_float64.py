"""float64 on the GPU, against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from support import (
    assert_accurate,
    called_from_javascript,
    random,
    routed,
    routes,
)

import bridge
from bridge.devices.webgpu.products import ozaki

exactly = np.vectorize(Fraction, [object])


def assert_within_bound(result, a, b):
    left, right = exactly(a.astype(float)), exactly(b.astype(float))
    exact, scale, depth = left @ right, abs(left) @ abs(right), a.shape[-1]
    bound = ((depth + 2) * scale + abs(exact)) / 2**52 + Fraction(depth, 2**1074)
    assert (abs(exactly(result) - exact) <= bound).all()


def on_ndarrays(a, b):
    with routed("webgpu"), np.errstate(all="ignore"):
        return a @ b


def on_gpu_arrays(a, b):
    with bridge.profile() as seen:
        result = bridge.to_gpu(a) @ bridge.to_gpu(b)
    assert set(routes(seen)) - {("webgpu", "float64")} == {("webgpu", "resident")}
    return result.numpy()


@pytest.fixture(params=["by residues", "term by term"])
def scheme(request, gpu, monkeypatch):
    """Products of any size take the one way."""
    monkeypatch.setattr(ozaki, "_MIN_SIDE", 1 if request.param == "by residues" else 2**30)
    monkeypatch.setattr(ozaki, "_MIN_TERMS", 1)
    gpu.graph.forget()
    yield request.param
    gpu.graph.forget()


@pytest.fixture(params=[on_ndarrays, on_gpu_arrays])
def product(request, scheme):
    return request.param


def scaled(rng, shape, axis, reach):
    exponents = np.expand_dims(rng.integers(-reach, reach, shape[1 - axis]), axis)
    return np.ldexp(rng.standard_normal(shape), exponents)


def sparse(rng, shape):
    return rng.standard_normal(shape) * (rng.random(shape) < 0.1)


OPERANDS = {
    "Gaussian": lambda rng: (random(rng, (13, 70), "f8"), random(rng, (70, 11), "f8")),
    "outer": lambda rng: (random(rng, (40, 1), "f8"), random(rng, (1, 40), "f8")),
    "shallow": lambda rng: (random(rng, (40, 2), "f8"), random(rng, (2, 40), "f8")),
    "deep": lambda rng: (random(rng, (2, 2051), "f8"), random(rng, (2051, 3), "f8")),
    "sparse": lambda rng: (sparse(rng, (20, 40)), sparse(rng, (40, 20))),
    "rows of any scale": lambda rng: (scaled(rng, (9, 30), 1, 500), scaled(rng, (30, 9), 0, 500)),
    "mixed scales in a row": lambda rng: (scaled(rng, (9, 30), 0, 12), scaled(rng, (30, 9), 1, 12)),
    "with float32": lambda rng: (random(rng, (9, 30), "f8"), random(rng, (30, 9), "f4")),
    "subnormal": lambda rng: (random(rng, (9, 30), "f8") * 1e-310, random(rng, (30, 9), "f8")),
    "zeros": lambda rng: (np.zeros((9, 30)), random(rng, (30, 9), "f8")),
    "largest sums": lambda rng: (np.full((5, 3000), -2 + 2**-52), np.full((3000, 5), 256 / 255)),
}


@pytest.mark.parametrize("kind", OPERANDS)
def test_the_bound_holds_for_every_element(product, kind, rng):
    a, b = OPERANDS[kind](rng)
    assert_within_bound(product(a, b), a, b)


def test_the_identity_changes_nothing(product, rng):
    a = random(rng, (70, 70), "f8")
    a[0, 0] = 2.0**-20
    assert np.array_equal(product(a[:9], np.eye(70)), a[:9])
    assert np.array_equal(product(np.eye(70), a), a)


@pytest.mark.parametrize("scheme", ["by residues"], indirect=True)
def test_exact_sums_are_rounded_to_nearest_even(product):
    tails = np.array([0, 1, 2, 3, -1, 1 + 2**-8, 1 - 2**-8]) * 2.0**-53
    a = np.stack([np.ones(7), tails], 1)
    a = np.concatenate([a, -a, a * 2.0**1023, a * 2.0**-1000])
    b = np.array([[1, 2, 2.0**-60], [1, 2, 2.0**-60]])
    with np.errstate(over="ignore"):
        expected = (a[:, :1] + a[:, 1:]) * b[0]
    assert np.array_equal(product(a, b)[:, :2], expected[:, :2])
    assert np.array_equal(product(a[21:22], b), expected[21:22])


def test_in_tiles_and_a_few_moduli_at_a_time(product, rng, monkeypatch):
    monkeypatch.setattr(ozaki, "_MAX_BYTES", 2**13)
    a, b = random(rng, (3, 21, 40), "f8"), random(rng, (3, 23, 40), "f8").mT
    assert_within_bound(product(a[:, ::-1], b), a[:, ::-1], b)


def test_the_size_picks_the_scheme(gpu, rng):
    for shape, label in [((128, 128), "matmul"), ((128,), "add.reduce+multiply")]:
        a, b = random(rng, (64, 128), "f8"), random(rng, shape, "f8")
        with bridge.profile() as seen:
            result = (bridge.to_gpu(a) @ b).numpy()
        assert {call.op for call in seen.calls if call.reason == "float64"} == {label}
        assert_accurate(result, np.matmul, a, b, depth=128)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_products(scheme, dtype, rng):
    a, b = random(rng, (2, 9, 30), dtype), random(rng, (7, 30), dtype).T
    assert_accurate(on_gpu_arrays(a, b), np.matmul, a, b, depth=30)
    assert_accurate(on_gpu_arrays(a.real, b), np.matmul, a.real, b, depth=30)


def test_past_the_devices_limits(gpu, rng, monkeypatch):
    monkeypatch.setattr(gpu, "max_bytes", 4096)
    a, b = random(rng, (2, 30, 20), "f8"), random(rng, (2, 20, 11), "f8")
    assert_accurate(on_ndarrays(a, b), np.matmul, a, b, depth=20)


def test_einsum_of_gpu_arrays(rng):
    a, b = random(rng, (3, 4, 5), "f8"), random(rng, (5, 3), "f8")
    for spec, given in [("bik,kb->ib", (a, b)), ("bik->k", (a,)), ("bik,kc,kc->b", (a, b, b))]:
        with bridge.profile() as seen:
            result = np.einsum(spec, *map(bridge.to_gpu, given))
        assert routes(seen) == [("webgpu", "resident")]
        np.testing.assert_allclose(result.numpy(), np.einsum(spec, *given), atol=1e-13)


@pytest.mark.parametrize("value", [1e-30, 1e-300, np.inf, np.nan])
def test_what_residues_cannot_hold_is_repaired(product, value):
    a, b = np.array([[1, 0, value], [2, 0, 3]])[:, ::2], np.eye(2, dtype="f4")
    with np.errstate(all="ignore"):
        assert np.array_equal(product(a, b), a @ b, equal_nan=True)


def test_a_resident_product_does_not_wait(scheme):
    resident = bridge.to_gpu(2 * np.eye(3))
    assert called_from_javascript(lambda: resident @ resident).tolist() == (4 * np.eye(3)).tolist()
