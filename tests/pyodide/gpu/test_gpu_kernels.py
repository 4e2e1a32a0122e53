"""Every GPU kernel for float32, whichever a device's measurements would choose."""

import itertools

import numpy as np
import pytest
from pyodide.code import run_js
from support import assert_accurate, random, routed, spied

import bridge
from bridge.core.waiting import wait_for
from bridge.devices.webgpu import calibration, gpus
from bridge.devices.webgpu.products.schedule import PAIRS_TILE, SMALL_TILE, TILES, Scheduler, Speed

HOPELESS = Speed(1e-4, 1e-6, 1e-5)


@pytest.fixture
def schedules(schedule_by):
    """`schedules(speeds)` replaces the device's own, and gives a list of what is then chosen."""

    def impose(speeds):
        scheduler, chosen = Scheduler(speeds), []
        choose = scheduler.choose
        scheduler.choose = lambda *args: chosen.append(choose(*args)) or chosen[-1]
        schedule_by(scheduler)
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
    schedules({SMALL_TILE: Speed(2e-3, 0, 0)})
    check(rng, (), 70, 9, 70)
    with spied() as seen:
        check(rng, (3,), 130, 9, 130)
    assert seen["submits"] >= seen["dispatches"] == 14


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(2, 2, 2), (1, 9, 1), (5, 3, 7), (9, 40, 2)])
def test_small_matrices_share_workgroups_on_either_route(schedules, shape, dtype, rng):
    chosen, (m, k, n) = schedules({SMALL_TILE: Speed(1e-9, 1e-9, 1e-9)}), shape
    a, b = random(rng, (301, m, k), dtype), random(rng, (301, k, n), dtype)
    assert_accurate(bridge.matmul(a, b, backend="webgpu"), np.matmul, a, b, depth=k)
    of_ndarrays, chosen[:] = set(chosen), []
    assert_accurate(bridge.to_gpu(a) @ bridge.to_gpu(b), np.matmul, a, b, depth=k)
    # A resident float32 matrix-vector product is a reduction.
    assert set(chosen) == (set() if (m, dtype) == (1, "f4") else of_ndarrays)
    assert all(schedule.tile is None and schedule.workgroups < len(a) / 3 for schedule in chosen)


@pytest.fixture
def calibrate(monkeypatch):
    """Measures the device in use, on products that a software GPU can finish."""
    for name, size in {"_SIDE": 128, "_DEEP": 64, "_ALONE": 64}.items():
        monkeypatch.setattr(calibration, name, size)

    async def measure():
        gpu = gpus.require()
        for name in ("scheduler", "link"):
            monkeypatch.setattr(gpu, name, getattr(gpu, name))
        await wait_for(calibration.calibrate(gpu))
        assert gpu.scheduler.tiles == TILES, gpu.unmeasured
        return gpu.scheduler.speeds

    return measure


async def test_calibration_on_a_device_with_default_limits(adopt, calibrate, rng):
    own = adopt()
    assert own.limits.maxComputeWorkgroupStorageSize == 16384
    assert not own.features.has("timestamp-query")
    assert all(0 < speed.busy < 1 for speed in (await calibrate()).values())
    check(rng, (), 68, 300, 72)


# WebGPU allows any of these differences, in nanoseconds. The GPU still does the real work.
_distort_timestamps = run_js("""(formula) => {
    const original = GPUBuffer.prototype.getMappedRange;
    const distort = new Function("taken", `return ${formula}`);
    GPUBuffer.prototype.getMappedRange = function (...args) {
        const range = original.apply(this, args);
        if (this.size !== 16) return range;
        const [begin, end] = new BigInt64Array(range);
        return BigInt64Array.of(begin, begin + distort(end - begin)).buffer;
    };
    return () => { GPUBuffer.prototype.getMappedRange = original; };
}""")


@pytest.mark.parametrize(
    "formula", ["taken", "0n", "-taken", "1n", "taken / 10n ** 9n * 10n ** 9n"]
)
async def test_calibration_believes_only_credible_timestamps(gpu, calibrate, formula, monkeypatch):
    runs, believed = [], calibration._believed
    monkeypatch.setattr(calibration, "_believed", lambda *x: runs.append(x) or believed(*x))
    restore = _distort_timestamps(formula)
    try:
        speeds = await calibrate()
    finally:
        restore()
    assert all(0 < speed.busy < 1 for speed in speeds.values())
    assert all(believed(wall, stamped)[0] >= wall - 0.005 for wall, stamped in runs)
    stamps_counted = any(believed(wall, stamped)[0] < wall for wall, stamped in runs)
    assert stamps_counted <= (formula == "taken")


@pytest.mark.parametrize("stamped", [0, -1, 1e-9, 0.1, 1e9])
def test_timestamps_cannot_make_a_run_long(stamped):
    for wall in (1e-3, 5e-3, 0.05):
        taken, wanted = calibration._believed(wall, stamped)
        assert (taken, wanted) == (wall, calibration._WALL_SECONDS)
    assert calibration._believed(3e-3, 2e-3)[0] == 2e-3
