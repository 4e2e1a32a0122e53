"""Each fault is caused for real. Afterwards answers are right, and nothing is left behind.

Running out of GPU memory is in tests/programs/out_of_memory.py.
"""

import asyncio
import gc
import itertools
import sys

import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync
from support import assert_flat, audited_stats, grow_heap, in_the_next_pause, routed, routes

import bridge
from bridge.devices.webgpu import gpus

# Destroys the device just before the next call of one of WebGPU's methods.
before_next = run_js("""(owner, method, device) => {
    const {prototype} = globalThis[owner], original = prototype[method];
    prototype[method] = function (...args) {
        prototype[method] = original;
        device.destroy();
        return original.apply(this, args);
    };
}""")
MOMENTS = [("GPUQueue", "writeBuffer"), ("GPUQueue", "submit"), ("GPUBuffer", "mapAsync")]


@pytest.fixture(autouse=True)
def _nothing_is_left():
    yield
    gc.collect()
    run_sync(asyncio.sleep(0.01))
    assert (audited_stats()["gpu_bytes_live"], audited_stats()["live_shares"]) == (0, 0)


def operand(dtype="f4"):
    return np.full((4, 40), 2, dtype)


def is_right(result):
    return result.shape == (4, 4) and (result == 160).all()


def assert_the_gpu_works():
    with routed("webgpu"):
        assert is_right(operand() @ operand().T)


@pytest.mark.parametrize("announced", [True, False])
async def test_the_device_is_lost_before_a_call(gpu, announced):
    resident, a = bridge.to_gpu(operand()), operand()
    gpu.js.device.destroy()
    if announced:
        await gpu.js.whenLost
    with bridge.install("webgpu", min_flops=0), bridge.profile() as seen:
        assert is_right(a @ a.T)
    assert routes(seen) == [("webgpu", "requested") if announced else ("simd", "device-lost")]
    for use in (resident.numpy, lambda: resident + 1, lambda: resident.buffer):
        with pytest.raises(bridge.DeviceLost):
            use()
    assert_the_gpu_works()
    assert gpus.require() is not gpu


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("moment", MOMENTS, ids=lambda moment: moment[1])
def test_the_device_is_lost_during_a_call(gpu, moment, dtype):
    a = operand(dtype)
    before_next(*moment, gpu.js.device)
    with bridge.install("webgpu", min_flops=0), bridge.profile() as seen:
        assert is_right(a @ a.T)
    assert routes(seen) == [("simd", "device-lost")]
    assert "was lost" in seen.calls[0].detail


def test_the_device_is_lost_in_the_middle_of_a_download(gpu):
    resident = bridge.to_gpu(np.ones(5 * 2**20, "f4"))
    before_next("GPUBuffer", "unmap", gpu.js.device)
    with pytest.raises(bridge.DeviceLost):
        resident.numpy()
    assert bridge.to_gpu([3]).item() == 3


async def test_there_is_no_navigator_gpu_and_later_there_is(gpu):
    gpu.js.device.destroy()
    await gpu.js.whenLost
    run_js("Object.defineProperty(navigator, 'gpu', {value: undefined, configurable: true})")
    try:
        with bridge.install("webgpu", min_flops=0), bridge.profile() as seen:
            assert is_right(operand() @ operand().T)
        with pytest.raises(bridge.BackendUnavailable, match=r"navigator\.gpu"):
            bridge.to_gpu([1])
    finally:
        run_js("delete navigator.gpu")
    assert routes(seen) == [("simd", "no-gpu")]
    await bridge.ready()
    assert_the_gpu_works()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
async def test_the_heap_grows_during_a_call(gpu, dtype):
    a, out = operand(dtype), np.zeros((4, 4), dtype)
    in_the_next_pause(grow_heap)
    with routed("webgpu"):
        assert is_right(np.matmul(a, a.T, out=out))


@pytest.mark.parametrize("turns", range(1, 4))
@pytest.mark.parametrize("dtype", ["f4", "f8"])
async def test_a_cancelled_call_writes_nothing_more(gpu, dtype, turns):
    a, out = operand(dtype), np.zeros((4, 4), dtype)
    tasks = [
        asyncio.ensure_future(bridge.aio.matmul(a, a.T, out, backend="webgpu")),
        asyncio.ensure_future(bridge.to_gpu(a).read()),
    ]
    for _ in range(turns):
        await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    out[...] = 7
    assert_the_gpu_works()
    assert (out == 7).all()
    assert turns > 1 or tasks[0].cancelled()


def interrupted(call, at):
    """Raise KeyboardInterrupt where Python would: on entering a function, here our `at`-th one."""
    entries = itertools.count()

    def trace(frame, event, argument):
        is_ours = "/bridge/" in frame.f_code.co_filename and frame.f_code.co_name != "__del__"
        if is_ours and frame.f_code.co_name != "free" and next(entries) == at:
            raise KeyboardInterrupt

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("backend", ["simd", "webgpu"])
def test_an_interrupt_at_any_point_of_a_routed_call(gpu, backend):
    a = operand()
    with bridge.install(backend, min_flops=0):
        for at in itertools.count():
            if not interrupted(lambda: np.einsum("ij,kj", a, a, order="C"), at):
                break
            with bridge.profile() as seen:
                assert is_right(a @ a.T)
            assert routes(seen) == [(backend, "requested")]
    assert at > 10
    assert (a == 2).all()


def test_an_exception_from_an_operand_passes_through():
    class Broken:
        def __array__(self, *args, **kwargs):
            raise ZeroDivisionError

    a = operand()
    with routed("simd"):
        for call in (np.matmul, np.dot, np.inner, lambda *x: np.einsum("ij,jk", *x)):
            with bridge.install("simd", min_flops=0), pytest.raises(ZeroDivisionError):
                call(a, Broken())
        assert is_right(a @ a.T)


@pytest.mark.parametrize("then", [None, "simd"])
async def test_uninstall_while_a_call_is_suspended(gpu, then):
    a, during = operand(), []

    def meddle():
        bridge.uninstall()
        if then:
            bridge.install(then, min_flops=0)
        during.append(a @ a.T)

    in_the_next_pause(meddle)
    bridge.install("webgpu", min_flops=0)
    with bridge.profile() as seen:
        assert is_right(a @ a.T)
    assert is_right(during[0])
    assert [call.backend for call in seen.calls] == [*filter(None, [then]), "webgpu"]
    assert bridge.info().installed == then


def test_nested_and_repeated_installs():
    a = operand()

    def churn():
        with bridge.install("simd", min_flops=0):
            bridge.install("numpy")
            with bridge.install():
                bridge.uninstall()
            assert is_right(a @ a.T)
        assert not bridge.is_installed()

    assert_flat(churn, 100)


def test_limits_on_einsum():
    vector, matrix = np.ones(3), np.eye(3)
    with bridge.install(min_flops=0), bridge.profile() as seen:
        assert np.einsum(",".join("i" * 60), *[vector] * 60) == 3
        with pytest.raises(ValueError, match="too many operands"):
            np.einsum(",".join("i" * 200), *[vector] * 200)
        # Pair by pair, this would need an intermediate far larger than any operand.
        triangle = [np.broadcast_to(1.0, (300, 300))] * 3
        assert np.einsum("ab,bc,ca", *triangle) == 300**3
        assert np.einsum("ij,jk", matrix, matrix).trace() == 3
    assert {call.backend for call in seen.calls} == {"simd"}


@pytest.mark.parametrize("side", [24_000, 40_000, 70_000])
@pytest.mark.parametrize("backend", ["auto", "simd", "webgpu"])
def test_a_result_too_big_for_an_array_gets_numpys_error(backend, side):
    tall = np.ones((side, 2), "f4")
    for product in (np.matmul, np.dot, lambda a, b: np.einsum("ij,jk", a, b)):
        with pytest.raises(ValueError) as expected:
            product(tall, tall.T)
        with bridge.install(backend, strict=True), pytest.raises(ValueError) as raised:
            product(tall, tall.T)
        assert str(raised.value) == str(expected.value)


def test_a_result_too_large_for_the_heap_is_refused_at_once():
    tall = np.broadcast_to(np.float32(1), (30_000, 1))
    for backend in ("auto", "simd", "webgpu"):
        with bridge.install(backend), pytest.raises((MemoryError, ValueError)):
            tall @ tall.T


def test_operands_above_two_gibibytes_and_a_heap_nearly_full(gpu):
    ballast, reserve = [], np.empty(2**24, "u1")
    for size in (2**29, 2**24, 2**20):
        with pytest.raises(MemoryError):
            while True:
                ballast.append(np.empty(size, "u1"))
    high = max(ballast, key=lambda block: block.ctypes.data * (block.size >= 2**24))
    assert high.ctypes.data > 2**31
    del reserve
    for backend, dtype in itertools.product(("simd", "webgpu"), ("f4", "f8")):
        a, out = high[:4096].view(dtype)[:160].reshape(4, 40), high[4096:].view(dtype)[:16]
        a[...], out[...] = 2, 0
        with routed(backend):
            assert is_right(np.matmul(a, a.T, out=out.reshape(4, 4)))
        assert (bridge.to_gpu(a).numpy() == 2).all()
        column = np.broadcast_to(a[0, 0], (20_000, 8))
        with bridge.install(backend), pytest.raises((MemoryError, ValueError)):
            column @ column.T
    del ballast, high, a, out
    assert_the_gpu_works()


def test_text_above_two_gibibytes(gpu):
    ballast = [np.empty(2**22, "u1")]
    while ballast[-1].ctypes.data < 2**31:
        ballast.append(np.empty(2**22, "u1"))
    body = "y[i] = 7;" + " " * 2**22
    assert id(body) > 2**31
    assert bridge.js_kernel("(text) => text.trim()")(body) == "y[i] = 7;"
    assert bridge.js_kernel(f"() => 5 {body[9:]}")() == 5
    assert bridge.wgsl_kernel(body, inputs="", outputs="y")(shape=2).tolist() == [7, 7]
