"""The longest gap between a page's animation frames, while Pyodide multiplies in a worker."""

import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync

start_worker = run_js("""async () => {
    const source = `
        import { boot } from "${site}/page/boot.js";
        const booted = boot({});
        onmessage = async ({data}) => (await booted).runPythonAsync(data).then(
            () => postMessage(""), (error) => postMessage(String(error)));`;
    const url = URL.createObjectURL(new Blob([source], {type: "text/javascript"}));
    const worker = new Worker(url, {type: "module"});
    const pen = document.body.appendChild(document.createElement("canvas")).getContext("2d");
    const run = async (code) => {
        let last = performance.now(), gap = 0, frames = 0, running = true;
        const draw = () => {
            gap = Math.max(gap, -last + (last = performance.now()));
            pen.fillStyle = `hsl(${frames++} 80% 50%)`;
            pen.fillRect(0, 0, 300, 150);
            if (running) requestAnimationFrame(draw);
        };
        requestAnimationFrame(draw);
        const started = performance.now();
        const error = await new Promise((resolve) => {
            worker.onmessage = ({data}) => resolve(data);
            worker.postMessage(code);
        });
        const seconds = (performance.now() - started) / 1000;
        await new Promise(requestAnimationFrame);
        running = false;
        if (error) throw new Error(error);
        return {gap, seconds};
    };
    return {run, stop: () => worker.terminate()};
}""")

SETUP = """
import asyncio, js, numpy as np, bridge
from bridge.adapters import tfjs
from tests import libraries
await bridge.ready()
a = np.ones((8192, 8192), "f4")
"""
CASES = {
    "idle": ("", "await asyncio.sleep(1)", None),
    "GPUArray": (
        "g = bridge.to_gpu(a); g[0, 0].item()",
        "assert [g @ g for _ in range(20)][-1][-1, -1] == 8192",
        50,
    ),
    "ndarray": ("", "for _ in range(3): assert bridge.matmul(a, a)[-1, -1] == 8192", 50),
    "float64 ndarray": (
        "d = np.random.default_rng(0).random(a.shape)",
        "assert np.isclose(bridge.matmul(d, d)[-1, -1], (d[-1] * d[:, -1]).sum())",
        50,
    ),
    "float64 GPUArray": (
        "h = bridge.to_gpu(d); h[0, 0].item()",
        "assert np.isclose((h @ h)[-1, -1].item(), (d[-1] * d[:, -1]).sum())",
        50,
    ),
    "new GPUArrays": ("del d, h", "assert [g.copy() for _ in range(40)][-1][-1, -1] == 1", 50),
    "TF.js": (
        "await libraries.use('tfjs:webgpu'); t = tfjs.to_tensor(a); await tfjs.read(t.sum())",
        "assert await tfjs.read([t.matMul(t) for _ in range(20)][-1].max()) == 8192",
        None,
    ),
}


@pytest.mark.usefixtures("gpu")
def test_products_at_8192(target):
    worker = run_sync(start_worker())
    try:
        run_sync(worker.run(SETUP))
        for name, (preparation, work, most) in CASES.items():
            run_sync(worker.run(f"{preparation}\nawait asyncio.sleep(0.2)"))
            seen = run_sync(worker.run(work))
            target(f"{name}, longest gap in ms, over {seen.seconds:.2f} s", seen.gap, most=most)
    finally:
        worker.stop()
