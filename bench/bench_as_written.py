"""`bridge.numpy` on a hardware GPU, against the same programs on one core under `install()`."""

import contextlib
import statistics
from functools import partial

import by_hand
import numpy as np
import peers
import pytest
from pyodide.ffi import run_sync
from racing import Contender, host_figures, installed
from swapping import with_numpy

import bridge.adapters.autograd
import bridge.numpy
from examples.digits import network

pytestmark = pytest.mark.usefixtures("gpu")
ORDINARY, LARGE = (
    [with_numpy(name, x) for x in (np, bridge.numpy)] for name in ("ordinary", "large")
)
GOALS = {
    "stencil": 20,
    "fft2 complex64": 50,
    "fft2 complex128": 15,
    "cholesky": 8,
    "solve": 8,
    "gemm": 50,
}
# A GPU is slow for its first call after another contender's turn.
SAMPLE_SECONDS = 0.2
# A transform is shorter than the round trip of a read, so a sample has this many.
TRANSFORMS = 10


@contextlib.contextmanager
def on_the_gpu():
    with bridge.install("simd"), bridge.default_device("gpu"):
        yield


def checked_on_the_gpu(call):
    with on_the_gpu(), bridge.profile() as seen:
        result = np.asarray(call().numpy())
    assert "fallback" not in [x.reason for x in seen.calls], seen
    return result


def report(target, name, times, least):
    for contender, seconds in times.items():
        target(f"{name}, {contender}, ms", 1e3 * seconds)
    target(f"{name}, speed over one core", gain := times["one core"] / times["ours"], least)
    if theirs := host_figures("cupy").get(name):
        target(f"{name}, CuPy's speed over one core", times["one core"] / theirs)
    return gain


def test_ordinary_programs(race, target):
    gains = []
    for name, sizes in LARGE[0].SIZES.items():
        plain, ours = (partial(getattr(module, name), **sizes) for module in ORDINARY)
        with bridge.install("simd"):
            assert checked_on_the_gpu(ours) == pytest.approx(plain(), rel=1e-9)
        contenders = {
            "ours": Contender(lambda ours=ours: ours().item(), on_the_gpu),
            "one core": installed("simd", plain, warm=getattr(ORDINARY[0], name), rounds=3),
        }
        gains.append(report(target, name, race(contenders, name, 5, seconds=SAMPLE_SECONDS), 1))
    target("in the geometric mean", statistics.geometric_mean(gains), 8)


@pytest.mark.parametrize("name", GOALS)
def test_one_call(race, target, name):
    with on_the_gpu():
        plain, ours = (module.CASES[name]() for module in LARGE)
        expected = plain()
    error = np.linalg.norm(checked_on_the_gpu(ours) - expected) / np.linalg.norm(expected)
    # The matrix of `solve` is random, which makes rounding errors 10⁴ or 10⁵ times as large.
    assert error < (1e6 if name == "solve" else 50) * np.finfo(expected.dtype).eps
    count = TRANSFORMS if "fft" in name else 1

    def run():
        results = [ours() for _ in range(count)]
        results[-1].ravel()[-1].item()

    contenders = {
        "ours": Contender(run, on_the_gpu, count),
        "one core": installed("simd", plain, warm=tuple, rounds=2),
    }
    if name == "fft2 complex64":
        parts = (peers.operand(np.ascontiguousarray(x)) for x in (expected.real, expected.imag))
        peer = run_sync(peers.code().jaxTransform(peers.jax_js(), *parts))
        contenders["jax-js"] = Contender(lambda: run_sync(peer.run(count)), repeats=count)
    report(target, name, times := race(contenders, rounds=7, seconds=SAMPLE_SECONDS), GOALS[name])
    if "jax-js" in times:
        first = bridge.from_js(run_sync(peer.result()))[0]
        assert first == pytest.approx(expected.real.sum(dtype=float), abs=1e-5 * expected.size)
        peer.dispose()
        target("speed over jax-js", times["jax-js"] / times["ours"], 1.5)


def test_training_through_autograd(race, target):
    bridge.adapters.autograd.use()
    rng, rate = np.random.default_rng(0), np.float32(1e-3)
    batch = [
        bridge.to_gpu(x) for x in (rng.random((256, 28, 28), "f4"), rng.integers(10, size=256))
    ]

    def stepping(module):
        step = bridge.jit(
            module.Network(28, (32, 64), bridge.random.default_rng(0), bridge.to_gpu).step
        )
        return Contender(
            lambda: step(*batch, rate).item(), partial(bridge.keep_float32, arrays=True)
        )

    contenders = {"autograd": stepping(network), "by hand": stepping(by_hand)}
    with bridge.keep_float32(arrays=True):
        for _ in range(3):
            assert contenders["autograd"].call() == pytest.approx(
                contenders["by hand"].call(), 1e-2
            )
    times = race(contenders, rounds=9, seconds=SAMPLE_SECONDS)
    for name, seconds in times.items():
        target(f"{name}, ms", 1e3 * seconds)
    target("time over that by hand", times["autograd"] / times["by hand"], most=1.5)
