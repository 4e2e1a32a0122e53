"""A gpu.js kernel, which runs on WebGL, called with NumPy arrays."""

import numpy as np
from pyodide.code import run_js

import bridge

await run_js("import('/npm/gpu.js/dist/gpu-browser.min.js')")

make_blur = run_js("""(gpu = new GPU.GPU({ mode: "gpu" })) => {
    const blur = gpu.createKernel(function (x) {
        const i = this.thread.x;
        return (x[i] + x[i + 1] + x[i + 2]) / 3;
    }, { dynamicOutput: true, dynamicArguments: true });
    return (signal) => blur.setOutput([signal.shape[0] - 2])(signal.data);
}""")
blur = bridge.js_kernel(make_blur())

signal = np.random.default_rng(0).random(1000, np.float32)
smooth = blur(signal)
np.testing.assert_allclose(smooth, np.convolve(signal, np.ones(3) / 3, "valid"), atol=1e-6)
print(smooth.dtype, smooth.shape)
