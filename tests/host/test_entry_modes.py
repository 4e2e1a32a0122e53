"""The ways that a page can enter Python, and runtimes that lack something."""

import json

import pytest

ALSO_IN_A_WORKER = [False, pytest.param(True, marks=pytest.mark.slow)]
SETUP = """
import numpy as np, bridge
def run(backend, size=300, **options):
    a = np.ones((size, size), "f4")
    with bridge.install(backend, **options), bridge.profile() as seen:
        assert (a @ a == size).all()
    return [seen.calls[0].backend, seen.calls[0].reason]
"""
AWAITED = """
a = np.ones((50, 50), "f4")
with bridge.profile() as seen:
    assert (await bridge.aio.matmul(a, a, backend="webgpu") == 50).all()
seen.calls[0].backend
"""
AWAITED_ON_GPU_ARRAYS = """
with bridge.profile() as seen:
    for host in (np.eye(2) * 3, np.eye(2) * np.nan, np.eye(2, dtype="g")):
        g = bridge.to_gpu(host)
        for name, first in [("matmul", ()), ("dot", ()), ("tensordot", ()), ("einsum", ("ij,kj",))]:
            result = await getattr(bridge.aio, name)(*first, g, g)
            expected = getattr(np, name)(*first, host, host)
            np.testing.assert_array_equal(await result.read(), expected)
[call.reason for call in seen.calls if call.reason != "float64"]
"""
# xeus-python has a `pyodide` with a few names in `ffi`, and nothing else of it.
ON_A_STAND_IN = """
import sys, types
import numpy as np
real = {name: sys.modules.pop(name) for name in [*sys.modules] if name.split(".")[0] == "pyodide"}
real["pyodide_js"] = __import__("pyodide_js")
stand_in = types.ModuleType("pyodide")
stand_in.ffi = types.ModuleType("pyodide.ffi")
sys.modules.update({"pyodide": stand_in, "pyodide.ffi": stand_in.ffi, "pyodide_js": None})
try:
    import bridge
    with bridge.install(), bridge.profile() as seen:
        assert (np.ones((300, 300)) @ np.ones((300, 300)) == 300).all()
        report = [seen.calls[0].backend, bridge.info().backends["webgpu"], bridge.info().sharing]
finally:
    sys.modules.update(real)
report
"""


@pytest.mark.parametrize("worker", [False, True])
def test_synchronous_and_asynchronous_entry(chromium, worker):
    browser = chromium(worker=worker)
    browser.run(SETUP)
    assert browser.run("bridge.info().backends['webgpu']").startswith("not started: ")
    assert browser.run("run('webgpu')") == ["simd", "cannot-wait"]
    assert browser.run_async("run('auto')") == [
        "simd",
        "gpu-not-started" if worker else "cannot-wait",
    ]
    assert browser.run_async("run('auto', 2048, suspend=True)")[1] == "software-gpu"
    assert browser.run_async("run('webgpu')") == ["webgpu", "requested"]
    assert browser.run("bridge.info().jspi") is True


@pytest.mark.parametrize("worker", ALSO_IN_A_WORKER)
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
    assert browser.run_async(AWAITED_ON_GPU_ARRAYS) == ["resident"] * 8 + ["fallback"] * 4


def test_without_an_adapter(chromium):
    browser = chromium(gpu="none")
    browser.run(SETUP)
    assert "no WebGPU adapter" in browser.run_async("(await bridge.ready()).backends['webgpu']")
    assert browser.run_async("run('webgpu')") == ["simd", "no-gpu"]


def test_on_a_host_with_only_a_stand_in_for_pyodide(chromium):
    backend, *missing = chromium().run(ON_A_STAND_IN)
    assert backend == "simd"
    assert all(x.startswith("unavailable") and "not Pyodide" in x for x in missing)


ON_THREADS = """
a = np.ones((300, 300), "f4")
with bridge.profile() as seen:
    assert (await bridge.aio.matmul(a, a, backend="threads") == 300).all()
[seen.calls[0].backend, bridge.info().backends["threads"]]
"""


@pytest.mark.parametrize("worker", ALSO_IN_A_WORKER)
def test_threads_need_neither_jspi_nor_isolation(chromium, worker):
    browser = chromium(worker=worker, jspi=False)
    browser.run(SETUP)
    assert browser.run("import js; js.crossOriginIsolated") is False
    assert browser.run_async("run('threads')") == ["simd", "cannot-wait"]
    backend, status = browser.run_async(ON_THREADS)
    assert (backend, " 0 of " in status, "workers started" in status) == ("threads", False, True)


def test_a_page_that_forbids_workers(chromium):
    browser = chromium()
    browser.run_js("""
        const policy = {httpEquiv: "Content-Security-Policy", content: "worker-src 'none'"};
        document.head.append(Object.assign(document.createElement("meta"), policy));
    """)
    browser.run(SETUP)
    assert browser.run_async("run('threads')") == ["simd", "no-threads"]
    assert "Content-Security-Policy" in browser.run("bridge.info().backends['threads']")
    backend, detail = browser.run_async("""
        with bridge.install(suspend=True), bridge.profile() as seen:
            np.ones((999, 999)) @ np.ones((999, 999))
        [seen.calls[0].backend, seen.calls[0].detail]
    """)
    assert (backend, "Content-Security-Policy" in detail) == ("simd", True)


WORKER_WITH_LISTENERS = """
const { boot } = await import("%s/page/boot.js");
const heard = [];
const listener = (name) => ({ data }) => heard.push([name, data, pyodide.runPython("is_within")]);
self.onmessage = listener("onmessage");
await boot({});
pyodide.runPython("import bridge");
const [added, removed] = [listener("added"), listener("removed")];
for (const each of [added, removed]) self.addEventListener("message", each);
self.removeEventListener("message", removed);
await pyodide.runPythonAsync(`
    import asyncio, js, numpy as np
    a, is_within = np.ones((500, 500), "f4"), True
    js.postMessage("started")
    with bridge.install("threads", strict=True):
        for _ in range(20):
            a @ a
    is_within = False
`);
while (heard.length < 4) await new Promise((resolve) => setTimeout(resolve, 5));
postMessage(heard);
"""


def test_a_workers_messages_wait_for_the_end_of_a_pause(chromium):
    browser = chromium(bare=True)
    heard = browser.run_js(
        f"const source = {json.dumps(WORKER_WITH_LISTENERS % browser.base_url)};"
        """
        const url = URL.createObjectURL(new Blob([source], {type: "text/javascript"}));
        const worker = new Worker(url, {type: "module"});
        return await new Promise((resolve, reject) => {
            worker.onerror = (event) => reject(new Error(event.message));
            worker.onmessage = ({data}) =>
                data === "started" ? [1, 2].forEach((x) => worker.postMessage(x)) : resolve(data);
        });
        """,
        pyodide_checks=False,
    )
    assert heard == [[name, data, False] for data in (1, 2) for name in ("onmessage", "added")]
