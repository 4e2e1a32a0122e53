"""What keeps a page drawing: memory comes and goes a little at a time. bench_frames.py times it."""

import asyncio
import contextlib

import numpy as np
import pytest
from pyodide.code import run_js
from support import assert_accurate, moved, random, routed, spied

import bridge
from bridge.gpu import heap_product

MIB = 2**20

_watch = run_js("""() => {
    const steps = [{created: 0, destroyed: 0}];
    const originals = [
        [GPUDevice, "createBuffer", (_, {size}) => { steps.at(-1).created += size; }],
        [GPUBuffer, "destroy", ({size}) => { steps.at(-1).destroyed += size; }],
        [GPUQueue, "submit", () => steps.push({created: 0, destroyed: 0})],
    ].map(([{prototype}, method, note]) => {
        const original = prototype[method];
        prototype[method] = function (...args) {
            note(this, ...args);
            return original.apply(this, args);
        };
        return () => { prototype[method] = original; };
    });
    return () => { originals.forEach((restore) => restore()); return steps; };
}""")


@contextlib.contextmanager
def between_submits():
    """A dict that holds, afterwards, the MiB created and destroyed before each submit."""
    stop, seen = _watch(), {}
    try:
        yield seen
    finally:
        steps = stop().to_py()[:-1]
        for name in ("created", "destroyed"):
            seen[name] = [step[name] // MIB for step in steps]


@pytest.fixture
def large(gpu):
    """Makes a new array of 96 MiB."""
    ones = np.broadcast_to(bridge.to_gpu(np.float32(1)), 24 * MIB)
    assert ones[:9].copy()[-1] == 1
    bridge.gpu_pool.clear()
    yield ones.copy
    bridge.gpu_pool.clear()


async def until_reclaimed(gpu):
    gpu.resident.flush()
    while gpu.js.pool.reclaimer.working:
        await asyncio.sleep(0.01)


def test_allocations_are_spread_over_submits(large):
    with between_submits() as seen:
        assert [large() for _ in range(6)][-1][-1] == 1
    assert sum(seen["created"]) == 6 * 96
    assert max(seen["created"]) <= 2 * 96


async def test_frees_are_spread_over_submits(gpu, large, monkeypatch):
    arrays = [large() for _ in range(5)]
    assert arrays[-1][-1] == 1
    monkeypatch.setattr(bridge.gpu_pool, "limit", 0)
    with between_submits() as seen:
        del arrays
        await until_reclaimed(gpu)
    assert sum(seen["destroyed"]) == 5 * 96
    assert max(seen["destroyed"]) <= 2 * 96


def test_a_loop_that_outgrows_the_pool_keeps_its_buffers(gpu, large, monkeypatch):
    monkeypatch.setattr(bridge.gpu_pool, "limit", 0)
    with between_submits() as seen:
        for _ in range(4):
            large()
            gpu.resident.flush(now=True)
    assert (sum(seen["created"]), sum(seen["destroyed"])) == (96, 0)


def test_a_loop_that_never_yields_piles_up_no_buffers(gpu, monkeypatch):
    monkeypatch.setattr(bridge.gpu_pool, "limit", 0)
    with between_submits() as seen:
        for size in range(1, 9):
            bridge.to_gpu(np.ones(size * MIB, "u1"))
            gpu.resident.flush(now=True)
    assert sum(seen["created"]) - sum(seen["destroyed"]) <= 8


def test_a_large_float64_result_is_made_in_tiles(gpu, rng, monkeypatch):
    a, b = random(rng, (40, 20), "f8"), random(rng, (20, 32), "f8")
    with routed("webgpu"), spied() as whole:
        expected = a @ b
    monkeypatch.setattr(heap_product, "_MAX_TOTALS_BYTES", 16 * 20 * 32)
    with routed("webgpu"), spied() as tiled, moved() as change:
        result = a @ b
    assert tiled["dispatches"] == 2 * whole["dispatches"]
    # Each tile also sends four words, for its survey.
    assert (change["bytes_uploaded"], change["bytes_copied"]) == (a.nbytes + b.nbytes + 32, 0)
    assert np.array_equal(result, expected)
    assert_accurate(result, np.matmul, a, b, depth=20)
