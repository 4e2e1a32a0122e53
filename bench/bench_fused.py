"""`bridge.numpy` on one core, against the same programs on ndarrays under `install()`."""

import gc
import statistics
import tracemalloc
from functools import partial
from time import perf_counter as now

import numpy as np
import pytest
from ordinary_peers import TOLERANCES, peers_for
from racing import host_figures, installed
from swapping import with_numpy

import bridge.numpy
from bridge.array import caching
from bridge.devices.wasm import binary, lowering
from bridge.devices.wasm.device import GRAPH

ON_NDARRAYS, ON_ARRAYS = (with_numpy("ordinary", x) for x in (np, bridge.numpy))
LINES, FUSED_LINES = (with_numpy("lines", x) for x in (np, bridge.numpy))
NAMES = [x.__name__ for x in ON_NDARRAYS.PROGRAMS + ON_NDARRAYS.STENCILS]


@pytest.mark.parametrize(("side", "least"), [(700, 4), (150, 1.5)])
@pytest.mark.parametrize("name", ["stencil", "polynomial"])
def test_one_line(race, target, name, side, least):
    plain, fused = (getattr(module, name)(side) for module in (LINES, FUSED_LINES))
    np.testing.assert_array_equal(fused(), plain())
    times = race({"fused": fused, "install": installed("simd", plain)})
    target("speed over install()'s", times["install"] / times["fused"], least)
    if native := host_figures("native"):
        target("speed over native NumPy's", native[f"{name} {side}"] / times["fused"])


@pytest.mark.parametrize("name", ["over_rows", "over_elements", "elimination"])
def test_loops_on_small_arrays(race, target, name):
    plain, fused = (getattr(module, name) for module in (LINES, FUSED_LINES))
    assert fused() == pytest.approx(plain())
    times = race({"fused": fused, "install": installed("simd", plain)})
    target("speed over install()'s", times["install"] / times["fused"], 0.25)


@pytest.mark.parametrize("real", [np.float64, np.float32], ids=["float64", "float32"])
def test_ordinary_programs(race, target, real):
    gains, native = {}, host_figures("native")
    for name in NAMES:
        # Each program has the credit of a new page.
        caching.bind()
        plain, fused = (partial(getattr(x, name), real) for x in (ON_NDARRAYS, ON_ARRAYS))
        assert fused() == pytest.approx(plain(), rel=1e-9 if real is np.float64 else 1e-4)
        peers = peers_for(name) if real is np.float32 else {}
        for peer in peers.values():
            assert peer() == pytest.approx(plain(), rel=TOLERANCES[name])
        times = race({"fused": fused, "install()": installed("simd", plain), **peers}, name, 7)
        if native:
            times["native NumPy"] = native[name + " float32" * (real is np.float32)]
        for other in times.keys() - {"fused"}:
            gains.setdefault(other, []).append(times[other] / times["fused"])
            target(f"{name}, speed over {other}", gains[other][-1])
    for other, own in gains.items():
        least = 2 if other == "install()" else 1
        target(f"speed over {other}, in the geometric mean", statistics.geometric_mean(own), least)


def test_compiling(target, monkeypatch):
    """Twenty operations in an order that is new, which are fused first."""
    fuse, fused_at = lowering.kernels_for, []
    monkeypatch.setattr(lowering, "kernels_for", lambda *x: (fuse(*x), fused_at.append(now()))[0])
    caching.bind()
    rng, x = np.random.default_rng(0), bridge.numpy.linspace(1, 2, 1024)
    ufuncs, others = [np.add, np.subtract, np.multiply, np.divide, np.maximum], [x + 1, x * 2, 0.5]
    compiling, whole = [], []
    for _ in range(60):
        GRAPH.flush()
        y = x
        for _ in range(20):
            y = ufuncs[rng.integers(5)](y, others[rng.integers(3)])
        modules, started = binary.linked.cache_info().misses, now()
        GRAPH.flush()
        compiling.append(now() - fused_at[-1]), whole.append(now() - started)
        assert binary.linked.cache_info().misses == modules + 1
    target("ms from the fused kernel to its result", 1e3 * statistics.median(compiling), most=3)
    target("ms with the fusing", 1e3 * statistics.median(whole), most=3)


def test_memory(target):
    a, b = bridge.numpy.ones((2, 1000, 1000))
    for name, chain in {
        "a chain": lambda: np.asarray(np.tanh(a * b + 1) / (a + 2) - np.where(a > b, a, b)),
        "a sum": lambda: ((a - b) ** 2).sum(),
    }.items():
        chain()
        tracemalloc.start()
        result = chain()
        target(
            f"{name}, KiB beyond the result",
            (tracemalloc.get_traced_memory()[1] - result.nbytes) / 1024,
            most=64,
        )
        tracemalloc.stop()
    step, sizes = FUSED_LINES.stencil(50), []
    tracemalloc.start()
    for count in (100, 10_000):
        for _ in range(count):
            step()
        gc.collect()
        sizes.append((tracemalloc.get_traced_memory()[0], len(binary.alive)))
    tracemalloc.stop()
    target("KiB more after 10,000 steps", (sizes[1][0] - sizes[0][0]) / 1024, most=16)
    target("modules more", sizes[1][1] - sizes[0][1], most=0)
