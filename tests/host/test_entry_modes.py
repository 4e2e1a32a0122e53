"""The ways that a page can enter Python, and runtimes that lack something."""

import pytest

SETUP = """
import numpy as np, bridge
def run(backend, size=300):
    a = np.ones((size, size), "f4")
    with bridge.install(backend), bridge.profile() as seen:
        assert (a @ a == size).all()
    return [seen.calls[0].backend, seen.calls[0].reason]
"""
AWAITED = """
a = np.ones((50, 50), "f4")
with bridge.profile() as seen:
    assert (await bridge.aio.matmul(a, a, backend="webgpu") == 50).all()
seen.calls[0].backend
"""


@pytest.mark.parametrize("worker", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_synchronous_and_asynchronous_entry(chromium, worker):
    browser = chromium(worker=worker)
    browser.run(SETUP)
    assert browser.run("run('webgpu')") == ["simd", "cannot-wait"]
    assert browser.run_async("run('auto')") == ["simd", "gpu-not-started"]
    assert browser.run_async("run('auto', 2048)") == ["simd", "software-gpu"]
    assert browser.run_async("run('webgpu')") == ["webgpu", "requested"]
    assert browser.run("bridge.info().jspi") is True


@pytest.mark.parametrize("worker", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_without_jspi(chromium, worker):
    browser = chromium(worker=worker, jspi=False)
    browser.run(SETUP)
    assert browser.run("bridge.info().jspi") is False
    assert browser.run_async("run('webgpu')") == ["simd", "cannot-wait"]
    assert browser.run_async(AWAITED) == "webgpu"
    with pytest.raises(browser.JavascriptException, match=r"BackendUnavailable.*no JSPI"):
        browser.run_async("bridge.matmul(a, a, backend='webgpu')")


def test_gpu_arrays_without_jspi(chromium):
    browser = chromium(jspi=False)
    browser.run(SETUP)
    with pytest.raises(browser.JavascriptException, match=r"await bridge\.ready\(\)"):
        browser.run_async("bridge.to_gpu([1, 2])")
    browser.run_async("await bridge.ready(); None")
    browser.run("g = bridge.to_gpu(np.eye(3, dtype='f4')); g[0] += 1; total = (g @ g)[[0]].sum()")
    assert browser.run_async("repr(total)") == "GPUArray(shape=(), dtype=float32)"
    with pytest.raises(browser.JavascriptException, match=r"no JSPI.*await x\.read\(\)"):
        browser.run_async("float(total)")
    assert browser.run_async("float(await total.read())") == 10


def test_without_an_adapter(chromium):
    browser = chromium(gpu="none")
    browser.run(SETUP)
    assert "no WebGPU adapter" in browser.run_async("(await bridge.ready()).backends['webgpu']")
    assert browser.run_async("run('webgpu')") == ["simd", "no-gpu"]
