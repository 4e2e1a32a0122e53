"""NumPy → our WGSL → TF.js → ORT → NumPy, on one device.

Arguments: who takes a device first (bridge, tfjs or onnx), and optionally ORT's bundle.
"""

import sys

import js
import numpy as np
from pyodide.code import run_js
from pyodide.ffi import run_sync

import bridge
from bridge.adapters import onnx, tfjs
from bridge.adapters._onnx.graph import single_node
from tests import libraries
from tests.pyodide.support import spied

VECTOR = "float32", "n"
ADD = single_node("Add", {"x": VECTOR, "y": VECTOR}, {"z": VECTOR})
load = run_js("(url) => import(url)")


async def start_alone(first, ort):
    """Start one of the three, and return what checks that its earlier work has survived."""
    if first == "bridge":
        earlier = bridge.to_gpu(np.ones(2000, "f4"))
        return lambda: tfjs.wrap(js.tf.sum)(earlier).item() == 2000
    if first == "tfjs":
        await js.tf.setBackend("webgpu")
        tensor = run_js("tf.ones([2000]).square()")
        return lambda: tfjs.from_tensor(tensor, device="gpu").sum().item() == 2000
    session = await run_js("""(ort, model) =>
        ort.InferenceSession.create(model.data.slice(), {executionProviders: ["webgpu"]})
    """)(ort, bridge.share(ADD).js)
    run = run_js("async (session, x) => (await session.run({x, y: x})).z")
    return lambda: onnx.from_tensor(run_sync(run(session, onnx.to_tensor(np.ones(1, "f4"))))) == 2


async def main(first, bundle=""):
    for url in libraries.tfjs_urls():
        await load(url)
    ort = await load(libraries.ort_url(bundle))
    survived = await start_alone(first, ort)
    uses = [tfjs.use(js.tf, backend="webgpu"), onnx.use(ort)]
    for use in uses if first != "onnx" or bundle else uses[::-1]:
        await use
    model = onnx.InferenceSession(ADD, ["webgpu"])
    increment = bridge.wgsl_elementwise("x + 1", "x")
    with spied() as seen:
        squared = tfjs.wrap(js.tf.square)(increment(bridge.to_gpu(np.arange(3, dtype="f4"))))
        result = model.run(None, {"x": squared, "y": squared})[0].numpy()
    assert result.tolist() == [2, 8, 18]
    assert (seen["uploads"], seen["downloads"]) == (1, 1), seen
    assert js.tf.backend().device == ort.env.webgpu.device
    assert survived()
    print(f"{first} first: one upload and one download on", bridge.info().adapter["vendor"])


run_sync(main(*sys.argv[1:]))
