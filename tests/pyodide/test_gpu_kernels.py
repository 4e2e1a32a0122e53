"""Every GPU kernel for float32, whichever a device's measurements would choose."""

import itertools

import numpy as np
import pytest
from support import assert_accurate, random, routed, spied

import bridge
from bridge.gpu import calibration, device, gemm
from bridge.gpu.schedule import PAIRS_TILE, SMALL_TILE, TILES, Scheduler, Speed

HOPELESS = Speed(1e-4, 1e-6, 1e-5)


@pytest.fixture
def schedules(gpu, monkeypatch):
    """`schedules(speeds)` replaces the device's own, and gives a list of what is then chosen."""

    def impose(speeds):
        scheduler, chosen = Scheduler(speeds), []
        choose = scheduler.choose
        scheduler.choose = lambda *args: chosen.append(choose(*args)) or chosen[-1]
        monkeypatch.setattr(gpu, "scheduler", scheduler)
        return chosen

    return impose


def check(rng, batch, m, k, n, orders="CC"):
    a, b = random(rng, (*batch, m, k)), random(rng, (*batch, k, n))
    a, b = (x if order == "C" else x.mT.copy().mT for x, order in zip((a, b), orders, strict=True))
    with routed("webgpu"):
        result = a @ b
    assert_accurate(result, np.matmul, a, b, depth=k)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("tile", TILES, ids=str)
def test_around_the_edges_of_each_tile(schedules, tile, orders, rng):
    chosen = schedules({SMALL_TILE: HOPELESS, tile: Speed(1e-9, 1e-9, 1e-9)})
    for nudge in (-2, 0, 2) if tile.loads_pairs else (-2, -1, 0, 1, 2):
        rows, cols = (side * (1 + tile.loads_pairs) for side in tile[:2])
        check(rng, (2,), rows + nudge, 32 + nudge, cols - nudge, orders)
    assert {(schedule.tile, schedule.parts) for schedule in chosen} == {(tile, 1)}


def test_pairs_are_loaded_only_where_they_are_aligned(schedules, rng):
    chosen = schedules({SMALL_TILE: HOPELESS, PAIRS_TILE: Speed(1e-9, 1e-9, 1e-9)})
    host = random(rng, (2, 134, 260))
    resident = bridge.to_gpu(host)
    for index, aligned in [
        (np.s_[:, 3:133, 2:10], True),
        (np.s_[::-1, :128, :8], True),
        (np.s_[:, :126, :8], False),
        (np.s_[:, :128, 1:9], False),
        (np.s_[:, :129, :7], False),
        (np.s_[:, :128, :16:2], False),
        (np.s_[:, 127::-1, :8], False),
    ]:
        result = (resident[index] @ resident[index].mT).numpy()
        assert chosen[-1].tile.loads_pairs == aligned
        assert_accurate(result, np.matmul, host[index], host[index].mT, depth=8)


@pytest.mark.parametrize("orders", ["CC", "FF"])
@pytest.mark.parametrize("shape", [(9, 1000, 70), (8, 516, 12), (1, 3001, 5), (70, 2999, 3)])
def test_a_deep_product_is_split(schedules, shape, orders, rng):
    chosen = schedules({tile: Speed(0, 1e-9, 1e-5) for tile in TILES[:1]})
    check(rng, (3,), *shape, orders)
    assert chosen[-1].parts > 1


@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
def test_the_matrix_vector_kernel(schedules, orders, rng):
    chosen = schedules({SMALL_TILE: Speed(1e-9, 1e-9, 1e-9)})
    for thin, k, wide in itertools.product((1, 3, 4), (1, 9, 65, 257), (1, 5, 33)):
        check(rng, (2,), thin, k, wide, orders)
        check(rng, (), wide, k, thin, orders)
    assert {schedule.tile for schedule in chosen} == {None}


def test_long_work_is_cut_into_several_submits(schedules, rng):
    schedules({SMALL_TILE: Speed(gemm._MAX_DISPATCH_SECONDS / 2, 0, 0)})
    check(rng, (), 70, 9, 70)
    with spied() as seen:
        check(rng, (3,), 130, 9, 130)
    assert seen["submits"] >= seen["dispatches"] == 14


@pytest.mark.parametrize("timestamps", [True, False])
async def test_calibration_measures_every_tile(gpu, adopt, timestamps, monkeypatch, rng):
    if not timestamps:
        adopt()
        gpu = device.require()
    assert gpu.js.device.features.has("timestamp-query") == timestamps
    for name in ("scheduler", "link"):
        monkeypatch.setattr(gpu, name, getattr(gpu, name))
    for name, size in {"_SIDE": 128, "_DEEP": 64, "_ALONE": 64, "TILES": TILES[:2]}.items():
        monkeypatch.setattr(calibration, name, size)
    await calibration.calibrate(gpu)
    assert gpu.scheduler.tiles == TILES[:2]
    assert all(0 < speed.busy < 1 for speed in gpu.scheduler.speeds.values())
    check(rng, (), 68, 300, 72)
