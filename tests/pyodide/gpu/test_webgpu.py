"""The webgpu backend: waiting, limits, transfers and `auto`."""

import asyncio
from contextlib import closing

import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import create_once_callable
from support import (
    assert_accurate,
    audited_stats,
    in_the_next_pause,
    layouts,
    moved,
    random,
    routed,
    routes,
)

import bridge
from bridge.core.waiting import block_on
from bridge.devices.webgpu.queue import Queue


@pytest.mark.parametrize(
    "size", [1, 3, 4, 2**16 + 1, 2**20, 2**20 + 1, 5 * 2**20 + 3, 35 * 2**20 + 1]
)
def test_bytes_come_back_exactly(gpu, size, rng):
    # The second round finds the staging buffers that the first one asked for.
    for _ in range(3):
        source, frame = random(rng, size + 1, "u1")[1:], np.full(size + 8, 7, "u1")
        with closing(Queue(gpu)) as queue, moved() as change:
            block_on(queue.read([(queue.upload(source), 0, frame[3:-5])]))
        assert np.array_equal(frame, np.pad(source, (3, 5), constant_values=7))
        assert (change["bytes_uploaded"], change["bytes_downloaded"]) == (size, size)


def test_dense_operands_travel_once_with_no_copy_on_the_heap(gpu, rng):
    a, b = random(rng, (3, 70, 50)), random(rng, (90, 50)).T
    with routed("webgpu"), moved() as change:
        result = a @ b
    assert change == {
        "live_shares": 0,
        "gpu_bytes_live": 0,
        "bytes_uploaded": a.nbytes + b.nbytes,
        "bytes_downloaded": result.nbytes,
        "bytes_copied": 0,
    }


def test_buffers_are_reused(gpu):
    a = np.ones((50, 50), "f4")
    with routed("webgpu"):
        a @ a
        idle = gpu.js.pool.idleBytes
        assert all((a @ a == 50).all() for _ in range(5))
    assert gpu.js.pool.idleBytes == idle > 0


@pytest.mark.slow
def test_a_matrix_larger_than_a_default_binding(adopt):
    assert adopt().limits.maxStorageBufferBindingSize == 128 * 2**20
    with routed("webgpu"), moved() as change:
        assert (np.ones((1, 768), "f4") @ np.ones((50257, 768), "f4").T == 768).all()
    assert change["bytes_copied"] == 0


def test_more_workgroups_than_one_dimension_holds(gpu):
    count = bridge.wgsl_kernel("y[i] += i;", inputs=(), outputs={"y": "u4"}, workgroup_size=1)
    assert np.array_equal(count(shape=70_000).numpy(), np.arange(70_000))


@pytest.mark.parametrize(
    "shapes",
    [[(70, 90), (90, 50)], [(5, 30, 40), (5, 40, 30)], [(3000,), (3000,)], [(90, 2), (2, 90)]],
)
def test_tiling_along_every_axis(gpu, shapes, rng, monkeypatch):
    monkeypatch.setattr(gpu, "max_bytes", 4096)
    a, b = (layouts(random(rng, shape)) for shape in shapes)
    for left, right in zip(a.values(), reversed(b.values()), strict=True):
        with routed("webgpu"):
            result = left @ right
        assert_accurate(result, np.matmul, left, right, depth=left.shape[-1])


def _from_javascript(how, function):
    callers = {
        "runPython": "(f) => pyodide.runPython('f()', {globals: pyodide.toPy({f})})",
        "click": """(f) => {
            const target = globalThis.document?.createElement('button') ?? new EventTarget();
            target.addEventListener('click', () => f());
            target.dispatchEvent(new Event('click'));
        }""",
        "nested": "(f) => f()",
    }
    run_js(callers[how])(create_once_callable(function))


@pytest.mark.parametrize("backend", ["auto", "webgpu"])
@pytest.mark.parametrize("how", ["runPython", "click", "nested"])
def test_a_caller_that_cannot_wait_gets_the_cpu_kernel(gpu, how, backend):
    a, results = np.ones((300, 300), "f4"), []
    with bridge.install(backend), bridge.profile() as seen:
        _from_javascript(how, lambda: results.append(a @ a))
    assert (results[0] == 300).all()
    assert routes(seen) == [("simd", "cannot-wait")]
    assert "synchronously" in seen.calls[0].detail


async def test_suspend_false_never_pauses(gpu):
    a, calls = np.ones((60, 60), "f4"), []
    in_the_next_pause(lambda: calls.append(1))
    with bridge.install("webgpu", suspend=False), bridge.profile() as seen:
        assert (a @ a == 60).all()
    assert not calls
    assert routes(seen) == [("simd", "cannot-wait")]


@pytest.mark.parametrize("started", [True, False])
async def test_products_see_their_operands_as_they_were(gpu, started):
    if not started:
        gpu.js.device.destroy()
        await gpu.js.whenLost
    a, b, c = (np.full((600, 600), value, "f4")[:, ::-1] for value in (1, 2, 3))
    order = []

    async def product(pending):
        result = await pending
        order.append("product")
        return result

    async def overwrite():
        a[...] = b[...] = c[...] = 0
        order.append("overwrite")

    with routed("webgpu"):
        results = await asyncio.gather(
            product(bridge.aio.matmul(a[:9], b, backend="webgpu")),
            product(bridge.aio.dot(b[:9], c, backend="webgpu")),
            product(bridge.aio.einsum("i,ij,jk", a[0], b[:, :2], c[:2, :5], backend="webgpu")),
            overwrite(),
        )
    assert order[0] == "overwrite"
    assert [np.unique(result).tolist() for result in results[:3]] == [[1200], [3600], [7200]]


@pytest.mark.parametrize(
    ("x", "y", "reason"),
    [
        (np.nan, 1, "non-finite"),
        (np.inf, 0, "non-finite"),
        (1e30, 1e30, "non-finite"),
        (1e-40, 1e30, "subnormal"),
    ],
)
def test_values_that_a_gpu_may_mangle_stay_on_the_cpu(gpu, x, y, reason):
    a, b = np.zeros((9, 9), "f4"), np.zeros((9, 9), "f4")
    a[-1, -1], b[-1, -1] = x, y
    with bridge.install("webgpu", min_flops=0), bridge.profile() as seen:
        result = a @ b
    assert routes(seen) == [("simd", reason)]
    assert np.array_equal(result, a @ b, equal_nan=True)


def test_the_scan_sees_every_element():
    from bridge.core.backends import Declined
    from bridge.devices.webgpu.products.float_range import require_ordinary

    for size in (1, 23, 24, 25, 101):
        for at in range(size):
            a = np.ones(size, "f4")
            a[at] = np.nan
            with pytest.raises(Declined):
                require_ordinary([a], [np.ones(1, "f4")], 1)


def test_a_validation_error_is_caught_and_the_call_redone(adopt, monkeypatch):
    from bridge.devices.webgpu import gpus

    adopt()
    # Believing in a higher limit than the device has makes WebGPU refuse the binding.
    monkeypatch.setattr(gpus.require(), "max_bytes", 2**30)
    with bridge.install("webgpu"), bridge.profile() as seen:
        assert (np.ones(768, "f4") @ np.ones((768, 45000), "f4") == 768).all()
    assert routes(seen) == [("simd", "gpu-error")]
    assert audited_stats()["gpu_bytes_live"] == 0


async def test_ready_rejects_what_is_not_a_device(gpu):
    with pytest.raises(TypeError, match="GPUDevice"):
        await bridge.ready(run_js("({})"))
    assert (await bridge.ready()).backends["webgpu"].startswith("ready")


def test_auto_takes_a_hardware_gpu_only_for_large_products(gpu):
    large, small = np.ones((2048, 2048), "f4"), np.ones((64, 64), "f4")
    with bridge.install(threads=1, suspend=True), bridge.profile() as seen:
        for _ in range(3):
            assert (large @ large == 2048).all()
            assert (small @ small == 64).all()
    expected = ("simd", "software-gpu") if gpu.software else ("webgpu", "fastest")
    assert routes(seen) == [expected, ("simd", "fastest")] * 3


async def test_a_device_in_compatibility_mode_is_not_called_ready(gpu):
    request = run_js("""async () => {
        const adapter = await navigator.gpu.requestAdapter({featureLevel: "compatibility"});
        return adapter.requestDevice();
    }""")
    weak, a = await request(), np.ones((9, 9), "f4")
    try:
        status = (await bridge.ready(weak)).backends["webgpu"]
        assert status.startswith("unavailable")
        assert "maxComputeInvocationsPerWorkgroup is 128" in status
        with bridge.install("webgpu", min_flops=0), bridge.profile() as seen:
            assert (a @ a == 9).all()
        assert routes(seen) == [("simd", "no-gpu")]
        with pytest.raises(bridge.BackendUnavailable, match="requiredLimits"):
            bridge.to_gpu(a).sum()
    finally:
        await bridge.ready(gpu.js.device)
