"""Transfers to and from a hardware GPU, against WebGPU's plain calls and the usual TF.js recipe."""

from contextlib import closing

import js
import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync, to_js
from racing import check_product, installed, operands

from bridge.core.waiting import block_on
from bridge.devices.webgpu.queue import Queue
from tests import libraries

plain = run_js("""(device, address, size) => {
    const {STORAGE, COPY_SRC, COPY_DST, MAP_READ} = GPUBufferUsage;
    const buffer = device.createBuffer({size, usage: STORAGE | COPY_SRC | COPY_DST});
    const staging = device.createBuffer({size, usage: MAP_READ | COPY_DST});
    const heap = () => new Uint8Array(pyodide._module.HEAPU8.buffer, address, size);
    return {
        upload() {
            device.queue.writeBuffer(buffer, 0, heap());
            return device.queue.onSubmittedWorkDone();
        },
        async download() {
            const encoder = device.createCommandEncoder();
            encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
            device.queue.submit([encoder.finish()]);
            await staging.mapAsync(GPUMapMode.READ);
            heap().set(new Uint8Array(staging.getMappedRange()));
            staging.unmap();
        },
    };
}""")


def test_64_mib(race, target, gpu):
    source = np.arange(2**24, dtype="u4")
    other, back, word = source.copy(), np.empty_like(source), np.empty(1, "u4")
    calls = plain(gpu.js.device, other.ctypes.data, other.nbytes)
    with closing(Queue(gpu)) as queue:

        def upload():
            block_on(queue.read([(queue.upload(source), source.nbytes - 4, word)]))

        stored = queue.upload(source)
        up = race({"writeBuffer": lambda: run_sync(calls.upload()), "bridge": upload}, "upload")
        down = race(
            {
                "mapAsync": lambda: run_sync(calls.download()),
                "bridge": lambda: block_on(queue.read([(stored, 0, back)])),
            },
            "download",
        )
    assert word == source[-1]
    assert np.array_equal(back, source)
    assert np.array_equal(other, source)
    target("upload, speed over one writeBuffer", up["writeBuffer"] / up["bridge"], 3)
    target("download, speed over one readback", down["mapAsync"] / down["bridge"], least=1.4)


@pytest.mark.usefixtures("gpu")
def test_ndarray_to_ndarray_at_2048(race, target):
    run_sync(libraries.use("tfjs:webgpu"))
    (a, b), tf = operands((2048, 2048), (2048, 2048)), js.tf

    def usual_recipe():
        tensors = [tf.tensor(to_js(x.ravel()), to_js(x.shape)) for x in (a, b)]
        product = tf.dot(*tensors)
        result = np.asarray(run_sync(product.data()).to_py()).reshape(len(a), -1)
        for tensor in (*tensors, product):
            tensor.dispose()
        return result

    ours = installed("webgpu", lambda: a @ b)
    with ours.within():
        check_product(a @ b, a, b)
    check_product(usual_recipe(), a, b)
    times = race({"TF.js": usual_recipe, "bridge": ours})
    target("speed over the usual TF.js recipe", times["TF.js"] / times["bridge"], 4)
