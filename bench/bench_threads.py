"""Products on every core: against one, against the peers' threads, and what `auto` makes of it."""

import itertools
from functools import partial

import js
import numpy as np
import peers
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync
from racing import check_product, installed, operands

import bridge
from bridge.core.backends import registry
from tests import libraries

CORES = js.navigator.hardwareConcurrency
N = 2000


def on_threads(a, b, count):
    with bridge.install(threads=count):
        check_product(bridge.matmul(a, b, backend="threads"), a, b)
    return installed("threads", partial(np.matmul, a, b), count)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scaling(race, target, dtype):
    assert not js.crossOriginIsolated
    a, b = operands((N, N), (N, N), dtype=dtype)
    alone = installed("simd", lambda: a @ b, warm=lambda: a[:99] @ b)
    for count, least in [(2, 1.5), (8, 4.5), (16, None)]:
        if count <= CORES:
            contenders = {"simd": alone._replace(rounds=3), "threads": on_threads(a, b, count)}
            times = race(contenders, f"{count} threads", rounds=3 + count // 2, seconds=0)
            target(f"{count} threads, ms", 1e3 * times["threads"])
            target(f"{count} threads, speed over one", times["simd"] / times["threads"], least)


@pytest.mark.skipif(not js.crossOriginIsolated, reason="the peers' threads need --isolated")
def test_peers(race, target):
    count = min(CORES, 8)
    claim = run_js("""(value) => {
        Object.defineProperty(navigator, "hardwareConcurrency", {value, configurable: true});
    }""")
    # TF.js starts a thread for every two cores that it is told of, and jax-js for every one.
    claim(2 * count)
    run_sync(libraries.use("tfjs:wasm"))
    claim(count)
    peers.imported(libraries.ort_url()).env.wasm.numThreads = count
    a, b = operands((N, N), (N, N))
    with peers.contenders("wasm", a, b) as others:
        assert js.tf.wasm.getThreadsCount() == count
        times = race({"bridge": on_threads(a, b, count), **others}, rounds=7, seconds=0)
    for name, seconds in times.items():
        target(f"{name}, ms", 1e3 * seconds)
    ours = times.pop("bridge")
    target(f"{count} threads, speed over the fastest", min(times.values()) / ours, least=1.1)


SHAPES = [
    *(((), side, side, side) for side in (200, 260, 330, 400, 512, 768)),
    *(((), m, 768, 3072) for m in (1, 5, 16, 64)),
    *(((count,), m, k, m) for count, m, k in ((12, 128, 64), (96, 128, 32), (9000, 16, 16))),
    ((), 64, 16384, 64),
    ((), 2048, 8, 2048),
    ((), 12544, 147, 64),
    ((), 100_000, 64, 8),
]


def test_auto_against_simd(race, target, monkeypatch):
    monkeypatch.setattr(registry["webgpu"], "dtypes", ())
    ratios = {}
    for dtype, (batch, m, k, n) in itertools.product(("f4", "f8"), SHAPES):
        a, b = operands((*batch, m, k), (*batch, k, n), dtype=dtype)
        case, product = f"{dtype} {(*batch, m, k, n)}", partial(np.matmul, a, b)
        contenders = {name: installed(name, product) for name in ("auto", "simd")}
        for rounds in (5, 25):
            times = race(contenders, case, rounds, seconds=0.01, listed=False)
            ratios[case] = times["auto"] / times["simd"]
            if ratios[case] < 1.08:
                break
    for case, ratio in ratios.items():
        target(f"{case}, time over simd's", ratio)
    target(f"worst of {len(ratios)} cases, time over simd's", max(ratios.values()), most=1.15)
