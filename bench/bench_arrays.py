"""GPUArray: a whole model, and what fusion gains."""

from functools import partial

import numpy as np
import pytest
from pyodide.ffi import run_sync
from racing import Contender, installed

import bridge
from examples.transformers import assets, layers, minilm

pytestmark = pytest.mark.usefixtures("gpu")


def test_minilm(race, target):
    weights = run_sync(assets.fetch_weights("minilm"))
    resident = {name: bridge.to_gpu(weight) for name, weight in weights.items()}
    ids, mask = np.random.default_rng(0).integers(1000, 30000, (32, 128)), np.ones((32, 128))
    on_cpu = partial(minilm.embed, weights, ids, mask)
    briefly = partial(minilm.embed, weights, ids[:1, :16], mask[:1, :16])
    results = {}

    def keep(name, call):
        return lambda: results.update({name: np.asarray(call())})

    times = race(
        {
            "GPUArray": keep("gpu", partial(minilm.embed, resident, ids, mask)),
            "simd": installed("simd", keep("simd", on_cpu), warm=briefly, rounds=3),
            "stock": Contender(keep("stock", on_cpu), warm=briefly, rounds=1),
        }
    )
    assert all((x * results["stock"]).sum(-1).min() > 0.9999 for x in results.values())
    target("speed over simd", times["simd"] / times["GPUArray"], least=20)
    target("speed over stock", times["stock"] / times["GPUArray"], least=100)


@pytest.mark.parametrize("copies", [1, 8], ids=["64 MiB", "512 MiB"])
def test_fused_gelu(race, target, gpu, copies, monkeypatch):
    # The unfused temporaries must not be slowed by allocation.
    monkeypatch.setattr(bridge.gpu_pool, "limit", 2**32)
    host = np.random.default_rng(0).standard_normal((4096, 4096), "f4")
    x = np.broadcast_to(bridge.to_gpu(host), (copies, 4096, 4096)).reshape(-1, 4096).copy()

    def stored(array):
        """An array that is alive when work is sent must be in memory."""
        gpu.graph.send()
        return array

    def unfused(x):
        cubic = stored(stored(stored(0.044715 * x) * x) * x)
        inner = stored(np.tanh(stored(0.7978845608028654 * stored(x + cubic))))
        return stored(0.5 * x) * stored(1 + inner)

    def repeated(gelu):
        np.testing.assert_allclose(gelu(x)[:9].numpy(), layers.gelu(host[:9]), atol=1e-6)

        def call():
            for _ in range(50):
                last = stored(gelu(x))
            last[0, 0].item()

        return Contender(call, repeats=50)

    times = race({"fused": repeated(layers.gelu), "unfused": repeated(unfused)}, rounds=7)
    target("speed over unfused", times["unfused"] / times["fused"], least=3)


@pytest.mark.parametrize("function", [np.cumsum, np.sort])
def test_order(race, target, function):
    host = np.random.default_rng(0).integers(-9, 10, 2**24).astype("f4")
    host = host if function is np.cumsum else np.random.default_rng(0).standard_normal(2**24, "f4")
    x = bridge.to_gpu(host)
    with bridge.install("simd"):
        np.testing.assert_array_equal(function(x).numpy(), function(host))

    def on_gpu():
        results = [function(x) for _ in range(4)]
        results[-1][-1].item()

    on_cpu = installed("simd", partial(function, host), rounds=3)
    times = race({"GPUArray": Contender(on_gpu, repeats=4), "simd": on_cpu}, rounds=7)
    target("ms", 1e3 * times["GPUArray"])
    target("speed over simd", times["simd"] / times["GPUArray"], least=20)
