"""Memory, start-up time and the wheel's size."""

import json
import statistics
import tracemalloc

import js
import numpy as np
from pyodide.code import run_js
from pyodide.ffi import run_sync
from racing import operands

import bridge
from bridge.core import native


def test_memory_beyond_the_result(target):
    a, b = operands((1500, 1500), (1500, 1500))
    calls = [
        (np.matmul, a, b),
        (np.matmul, a.astype("f8"), b.T),
        (np.dot, a[::-1, ::2], b[::2]),
        (np.matmul, a.astype("f2"), b.astype("f2")),
        (np.matmul, a.astype("c8")[:500], b),
        (np.einsum, "ijk,ljk->li", a.reshape(-1, 30, 50), b.reshape(-1, 30, 50)),
        (np.inner, a.astype("i4"), b.astype("i2")),
    ]
    extras = []
    with bridge.install("simd", strict=True):
        for function, *arguments in calls:
            tracemalloc.start()
            result = function(*arguments)
            extras.append(tracemalloc.get_traced_memory()[1] - result.nbytes)
            tracemalloc.stop()
    target(
        "MiB, the workspace included", (max(extras) + len(native.load()._workspace)) / 2**20, most=8
    )


# Each sample is a new interpreter, which has NumPy loaded and our files compiled.
start_ups = run_js("""async () => {
    const { boot } = await import(`${site}/page/boot.js`);
    const outer = pyodide, times = [];
    for (let round = 0; round < 5; round++) {
        const fresh = await boot({});
        times.push(fresh.runPython(`
            import compileall, importlib.util, time, numpy
            (folder,) = importlib.util.find_spec("bridge").submodule_search_locations
            compileall.compile_dir(folder, quiet=1)
            started = time.perf_counter()
            import bridge
            bridge.install()
            time.perf_counter() - started`));
    }
    globalThis.pyodide = outer;
    return JSON.stringify(times);
}""")


def test_import_and_install(target):
    target("ms", 1e3 * statistics.median(json.loads(run_sync(start_ups()))), most=100)


def test_wheel(target):
    lock = json.loads(run_sync(run_sync(js.fetch(f"{js.site}/pyodide-lock.json")).text()))
    wheel = run_sync(
        js.fetch(f"{js.site}/{lock['packages']['pyodide-tensor-bridge']['file_name']}")
    )
    target("KiB", run_sync(wheel.arrayBuffer()).byteLength / 1024, most=2e6 / 1024)
