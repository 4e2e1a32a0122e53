"""What keeps a page drawing: memory comes and goes a little at a time. bench_frames.py times it."""

import asyncio
import contextlib

import numpy as np
import pytest
from support import assert_accurate, random, routed, spied

import bridge
from bridge.core.waiting import wait_for
from bridge.devices.webgpu.products import ozaki
from bridge.devices.webgpu.products.schedule import SMALL_TILE, Scheduler, Speed
from bridge.devices.webgpu.queue import Queue

MIB = 2**20


@pytest.fixture
def large(gpu):
    """Makes a new array of 96 MiB."""
    ones = np.broadcast_to(bridge.to_gpu(np.float32(1)), 24 * MIB)
    assert ones[:9].copy()[-1] == 1
    bridge.gpu_pool.clear()
    yield ones.copy
    bridge.gpu_pool.clear()


async def until_reclaimed(gpu):
    gpu.graph.flush()
    while gpu.js.pool.reclaimer.working:
        await asyncio.sleep(0.01)


def test_allocations_are_spread_over_submits(large):
    with spied() as seen:
        arrays = [large() for _ in range(6)]
        assert arrays[-1][-1] == 1
    assert sum(seen["created"]) == 6 * 96
    assert max(seen["created"]) <= 2 * 96


def test_a_loop_that_reuses_its_memory_shares_a_submit(gpu, large, schedule_by):
    schedule_by(Scheduler({SMALL_TILE: Speed(0, 0, 0)}))
    with spied() as seen:
        for _ in range(4):
            array = large()
            gpu.graph.send()
            del array
        gpu.graph.flush(now=True)
    # Each copy has more workgroups than one dispatch takes.
    assert (seen["dispatches"], seen["submits"]) == (8, 1)


async def test_frees_are_spread_over_submits(gpu, large, monkeypatch):
    arrays = [large() for _ in range(5)]
    assert arrays[-1][-1] == 1
    monkeypatch.setattr(bridge.gpu_pool, "limit", 0)
    with spied() as seen:
        del arrays
        await until_reclaimed(gpu)
    assert sum(seen["destroyed"]) == 5 * 96
    assert max(seen["destroyed"]) <= 2 * 96


def test_a_loop_that_outgrows_the_pool_keeps_its_buffers(gpu, large, monkeypatch):
    monkeypatch.setattr(bridge.gpu_pool, "limit", 0)
    with spied() as seen:
        for _ in range(4):
            array = large()
            gpu.graph.send()
            del array
            gpu.graph.flush(now=True)
    assert (sum(seen["created"]), sum(seen["destroyed"])) == (96, 0)


def test_a_loop_that_never_yields_piles_up_no_buffers(gpu, monkeypatch):
    monkeypatch.setattr(bridge.gpu_pool, "limit", 0)
    with spied() as seen:
        for size in range(1, 9):
            bridge.to_gpu(np.ones(size * MIB, "u1"))
            gpu.graph.flush(now=True)
    assert sum(seen["created"]) - sum(seen["destroyed"]) <= 8


def test_a_large_float64_result_is_summed_in_tiles(gpu, rng, monkeypatch):
    a = random(rng, (2, 41, 20), "f8") * 2.0 ** rng.integers(-99, 99, (2, 41, 1))
    b = random(rng, (2, 20, 32), "f8")
    monkeypatch.setattr(ozaki, "_MIN_TERMS", 1)
    with routed("webgpu"), spied() as whole:
        expected = a @ b
    monkeypatch.setattr(ozaki, "_MAX_BYTES", 20 * 15 * 32)
    with routed("webgpu"), spied() as tiled:
        result = a @ b
    assert tiled["dispatches"] > 2 * whole["dispatches"]
    assert np.array_equal(result, expected)
    assert np.array_equal((bridge.to_gpu(a) @ b).numpy(), expected)
    assert_accurate(result, np.matmul, a, b, depth=20)


@pytest.mark.parametrize("private", [False, True])
async def test_the_parts_of_a_read_share_one_window_of_staging(gpu, rng, private):
    sizes = [9 * MIB + 1, 3, 10 * MIB, 0, 5, 2 * MIB + 2]
    sources = [random(rng, size + 4, "u1") for size in sizes]
    targets = [np.empty(size, "u1") for size in sizes]
    with contextlib.closing(Queue(gpu, private=private)) as queue:
        parts = [(queue.upload(x), 4, y) for x, y in zip(sources, targets, strict=True)]
        bridge.gpu_pool.clear()
        with spied() as seen:
            await wait_for(queue.read(parts))
    assert all(np.array_equal(x[4:], y) for x, y in zip(sources, targets, strict=True))
    assert sum(seen["staged"]) <= 17
    # Only what others could overwrite meanwhile is set aside on the GPU.
    assert (sum(seen["created"]) == 0) == private


async def test_a_read_beyond_the_window_is_of_the_moment_it_starts(gpu):
    g = bridge.to_gpu(np.ones(5 * MIB, "f4"))
    g[:2] = 1
    assert g[0] == 1
    reading = asyncio.ensure_future(g.read())
    await asyncio.sleep(0)
    g[-2:] = 7
    gpu.graph.flush(now=True)
    assert (await reading == 1).all()
    assert g[-1] == 7


async def test_a_cancelled_read_fetches_no_more(gpu):
    source, target = np.ones(30 * MIB, "u1"), np.zeros(30 * MIB, "u1")
    with contextlib.closing(Queue(gpu, private=True)) as queue, spied() as seen:
        steps = queue.read([(queue.upload(source), 0, target)])
        finished = next(steps)
        steps.close()
        await finished
    assert seen["downloads"] == 16
    assert not target.any()


def test_uploads_behind_a_compiling_shader_are_bounded_and_counted(gpu):
    never_compiled = bridge.wgsl_elementwise("x + y + 0.0 * 20261229.0", "x y")
    total, host = bridge.to_gpu(np.zeros(MIB // 4, "f4")), np.ones(MIB // 4, "f4")
    bridge.gpu_pool.clear()
    before, most = bridge.stats()["gpu_bytes_live"], 0
    with spied() as seen:
        for _ in range(200):
            total = never_compiled(total, host)
            most = max(most, bridge.stats()["gpu_bytes_live"] - before)
        assert (total.numpy() == 200).all()
    assert 50 * MIB <= most <= 80 * MIB
    assert sum(seen["created"]) <= 100
    assert bridge.stats()["gpu_bytes_live"] == before


def _in_place(x):
    x += 1
    return x


@pytest.fixture
def slow_gpu(schedule_by):
    """The device as if it had been measured at 4 million multiply-adds a second."""
    schedule_by(Scheduler({SMALL_TILE: Speed(0, 1e-3, 0)}))


@pytest.mark.parametrize(
    "work",
    [
        lambda x: x @ x.T,
        lambda x: (x[:, None] - x).max(-1),
        lambda x: (x[:, None] * x).sum(),
        _in_place,
        lambda x: np.cumsum(np.tile(x, 4)),
        np.sort,
        lambda x: (x.astype("f8") @ x.T.astype("f8")).astype("i4"),
        lambda x: np.sqrt(abs(x)),
        lambda x: np.fft.ifft(np.fft.fft(x, axis=0), axis=0).real.round(),
        lambda x: np.linalg.inv(x[:, :40]),
    ],
)
def test_all_long_work_is_cut_and_paced(request, gpu, rng, work):
    x = rng.integers(-99, 99, (40, 150), "i4")

    def counted():
        with spied() as seen:
            assert np.array_equal(work(bridge.to_gpu(x)).numpy(), work(x.copy()))
        return seen

    whole = counted()
    x = x[:, 1:]
    request.getfixturevalue("slow_gpu")
    cut = counted()
    assert cut["dispatches"] >= whole["dispatches"] + 3
    assert cut["submits"] >= whole["submits"] + 2


def test_a_fault_in_the_first_piece_spoils_the_result(slow_gpu):
    index = np.zeros(9000, "i4")
    index[0] = 5
    result = bridge.to_gpu(np.ones(5, "f4"))[bridge.to_gpu(index)]
    for _ in range(2):
        with pytest.raises(IndexError):
            result.numpy()
