"""The simd backend on one core: against stock NumPy, other libraries and the core's own limits."""

import ctypes
from functools import partial
from pathlib import Path

import js
import numpy as np
import peers
import pytest
from pyodide.ffi import run_sync
from racing import Contender, check_product, installed, operands

import bridge
from examples.transformers import assets, gpt2

ROUNDS_OF_FMA = 2_000_000


@pytest.fixture(scope="module")
def limits():
    response = run_sync(js.fetch(f"{js.site}/assets/limits.wasm"))
    path = Path("/tmp/limits.wasm")
    path.write_bytes(run_sync(response.arrayBuffer()).to_bytes())
    return ctypes.CDLL(str(path))


def ours(a, b):
    check_product(bridge.matmul(a, b, backend="simd"), a, b)
    return installed("simd", partial(np.matmul, a, b))


def stock(a, b):
    return Contender(partial(np.matmul, a, b), warm=lambda: a[..., :4, :] @ b, rounds=3)


@pytest.mark.parametrize("n", [1000, 1024])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_square(race, target, limits, dtype, n):
    a, b = operands((n, n), (n, n), dtype=dtype)
    fma = partial(limits.multiply_add, ROUNDS_OF_FMA, ctypes.c_float(0.5))
    with peers.contenders("wasm", a, b, names=["ORT"] if dtype == "f8" else None) as others:
        times = race({"bridge": ours(a, b), **others, "stock": stock(a, b), "FMA limit": fma})
    seconds, slow, limit = (times.pop(name) for name in ("bridge", "stock", "FMA limit"))
    rate, is_single = 2 * n**3 / seconds, dtype == "f4"
    target("GFLOP/s", rate / 1e9)
    target("speed over stock", slow / seconds, least=10 if is_single else 5)
    best = min(times, key=times.get)
    target(f"speed over {best}", times[best] / seconds, least=1.4 if is_single else 1.6)
    peak = 96 * ROUNDS_OF_FMA / limit / (1 if is_single else 2)
    target("share of the FMA limit", rate / peak, 0.85 if is_single else None)


@pytest.mark.parametrize(
    "shape", ["333×517×129", "32×768×3072", "1×768×3072", "4096×384×384", "12544×147×64"]
)
def test_shapes_of_real_models(race, target, shape):
    m, k, n = map(int, shape.split("×"))
    a, b = operands((m, k), (k, n))
    with peers.contenders("wasm", a, b) as others:
        times = race({"bridge": ours(a, b), **others, "stock": stock(a, b)}, rounds=7)
    seconds, slow = times.pop("bridge"), times.pop("stock")
    target("speed over stock", slow / seconds)
    target(f"speed over {min(times, key=times.get)}", min(times.values()) / seconds)


@pytest.mark.parametrize("shape", [(768, 3072), (50257, 768)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_matrix_vector(race, target, limits, dtype, shape):
    matrix, left, right = operands(shape, (1, shape[0]), (shape[1], 1), dtype=dtype)
    block = ctypes.c_void_p(matrix.ctypes.data), matrix.nbytes
    streams = {
        name: partial(limits[f"stream_{name}"], *block) for name in ("in_order", "in_eighths")
    }
    times = race({"x @ W": ours(left, matrix), "W @ x": ours(matrix, right), **streams})
    for name, least in [("x @ W", 0.8), ("W @ x", 0.7)]:
        share = min(map(times.get, streams)) / times[name]
        target(f"{name}, share of streaming speed", share, least)


def test_distilgpt2(race, target):
    weights, prompt = run_sync(assets.fetch_weights("gpt2")), list(range(1000, 1032))
    with bridge.install("simd"):
        caches = [gpt2.forward(weights, prompt, [], x)[1] for x in (8.0, np.sqrt(64))]
    for case, arguments, least in [
        ("32-token prompt", (prompt, []), 18),
        ("one more token", ([11], caches[0]), 4),
        ("one more token in float64", ([11], caches[1], np.sqrt(64)), 8),
    ]:
        forward = partial(gpt2.forward, weights, *arguments)
        expected = forward()[0]
        with bridge.install("simd"):
            np.testing.assert_allclose(forward()[0], expected, atol=2e-3)
        slow = Contender(forward, warm=int, rounds=3 if case.startswith("32") else 9)
        times = race({"bridge": installed("simd", forward), "stock": slow}, case, rounds=9)
        target(f"{case}, speed over stock", times["stock"] / times["bridge"], least=least)


@pytest.mark.parametrize("shape", [(1, 12, 32, 64), (1, 12, 128, 64), (8, 12, 128, 32)], ids=str)
def test_einsum_for_attention(race, target, shape):
    query, key = operands(shape, shape)
    einsum = partial(np.einsum, "bhqd,bhkd->bhqk", query, key)
    with bridge.install("simd"):
        check_product(einsum(), query, key.mT)
    times = race({"matmul": ours(query, key.mT), "einsum": installed("simd", einsum)})
    target("time over matmul's", times["einsum"] / times["matmul"], most=1.1)
