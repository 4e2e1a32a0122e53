"""Whole programs on a hardware GPU, under `jit` and eagerly. Every step ends with a read."""

import contextlib
import operator

import guarded
import js
import numpy as np
import peers
import programs
import pytest
from by_hand import Network
from pyodide.ffi import run_sync, to_js
from racing import Contender, installed, operands

import bridge
from examples.transformers import assets
from tests import libraries

pytestmark = pytest.mark.usefixtures("gpu")
# Each contender is slow for its first few steps after another's turn.
SAMPLE_SECONDS = 0.2


def contenders(program):
    on_cpu, eager, compiled = (program(place) for place in (np.asarray, *[bridge.to_gpu] * 2))
    fast = bridge.jit(compiled.step)
    calls = {
        "simd": lambda: on_cpu.step(on_cpu.argument),
        "eager": lambda: eager.step(eager.argument).numpy(),
        "jit": lambda: fast(compiled.argument).numpy(),
    }
    with bridge.install("simd"):
        for _ in range(4):
            expected, *results = (call() for call in calls.values())
            np.testing.assert_allclose(results, [expected] * 2, rtol=2e-3, atol=2e-3)
    return calls | {"simd": installed("simd", calls["simd"])}


def report(target, times):
    for name, seconds in times.items():
        target(f"{name}, ms", 1e3 * seconds)


def test_decoder(race, target):
    run_sync(libraries.use("tfjs:webgpu"))
    code, sizes = peers.code("peer_programs"), to_js(programs.DECODER_SIZES)
    others = {
        "TF.js": code.tfjsDecoder(js.tf, sizes),
        "jax-js": run_sync(code.jaxDecoder(peers.jax_js(), sizes)),
    }
    steps = {name: lambda peer=peer: run_sync(peer.step()) for name, peer in others.items()}
    assert all(np.isfinite(bridge.from_js(step())).all() for step in steps.values())
    times = race(contenders(programs.Decoder) | steps, rounds=9, seconds=SAMPLE_SECONDS)
    for peer in others.values():
        peer.dispose()
    report(target, times)
    target("jit, speed over the faster peer", min(map(times.get, others)) / times["jit"], least=3)
    target("eager, speed over TF.js", times["TF.js"] / times["eager"], least=1)


@pytest.mark.parametrize("program", [programs.Training, programs.Stencil])
def test_in_place(race, target, program):
    times = race(contenders(program), rounds=9, seconds=SAMPLE_SECONDS)
    report(target, times)
    target("jit, speed over simd", times["simd"] / times["jit"], least=12)


def test_convolutional_network(race, target):
    rng, rate = np.random.default_rng(0), np.float32(1e-3)
    batch = rng.random((256, 28, 28), "f4"), rng.integers(10, size=256)
    on_cpu, resident = Network(28, (32, 64), rng, np.asarray), list(map(bridge.to_gpu, batch))
    fast = bridge.jit(Network(28, (32, 64), bridge.random.default_rng(0), bridge.to_gpu).step)
    run_sync(libraries.use("tfjs:webgpu"))
    peer = peers.code("peer_programs").tfjsNetwork(js.tf, 256, 28, 32, 64)
    calls = {"jit": lambda: fast(*resident, rate).item(), "TF.js": lambda: run_sync(peer.step())[0]}
    simd = installed("simd", lambda: on_cpu.step(*batch, rate), rounds=3)
    times = race(calls | {"simd": simd}, rounds=9, seconds=SAMPLE_SECONDS)
    assert all(0 < call() < np.log(10) for call in calls.values())
    peer.dispose()
    report(target, times)
    target("speed over simd", times["simd"] / times["jit"], least=15)
    target("speed over TF.js", times["TF.js"] / times["jit"], least=1)


def test_smollm2(race, target):
    weights = run_sync(assets.fetch_weights("smollm2"))

    def generating(place):
        return guarded.generating({name: place(x) for name, x in weights.items()})

    times = race(
        {
            "jit": generating(bridge.to_gpu),
            "simd, float16": installed("simd", generating(np.asarray)),
            "simd, float32": installed("simd", generating(lambda x: x.astype("f4"))),
        },
        rounds=9,
        seconds=SAMPLE_SECONDS,
    )
    for name, seconds in times.items():
        target(f"{name}, tokens a second", 1 / seconds)
    ours = times.pop("jit")
    target("speed over simd", min(times.values()) / ours, least=6)


@pytest.mark.parametrize(
    ("operation", "most"),
    [(operator.add, 25), (operator.matmul, 25), (lambda a, b: a.sum(-1), 40)],
    ids=["add", "product", "sum"],
)
def test_queueing(race, target, gpu, operation, most):
    """Until WebGPU has the work. The results are kept, so that none of it can be left out."""
    a, b = map(bridge.to_gpu, operands((64, 64), (64, 64)))
    results = []

    def queue():
        results[:] = [operation(a, b) for _ in range(480)]
        gpu.graph.flush(now=True)

    @contextlib.contextmanager
    def on_an_idle_gpu():
        yield
        results[-1].numpy()

    times = race({"bridge": Contender(queue, on_an_idle_gpu, repeats=480)}, seconds=0)
    target("µs", 1e6 * times["bridge"], most=most)
