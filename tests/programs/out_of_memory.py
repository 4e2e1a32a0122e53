"""Fills the GPU, then uses it. A software one takes the machine's memory, so cap the process's."""

import numpy as np
from pyodide.code import run_js

import bridge
from bridge.core.pausing import can_block
from bridge.core.waiting import wait_for
from bridge.routing import scopes

# Allocates until the device refuses, and returns what frees it all. It leaves under 512 MiB, which
# the process needs for itself.
exhaust = run_js("""async (device) => {
    const held = [];
    do {
        device.pushErrorScope("out-of-memory");
        held.push(device.createBuffer({size: 2 ** 28, usage: 0x80}));
    } while (!(await device.popErrorScope()));
    held[0].destroy();
    device.queue.submit([]);
    await device.queue.onSubmittedWorkDone();
    return () => held.forEach((buffer) => buffer.destroy());
}""")


async def transparent_product(a, b):
    """What `a @ b` does under `install("webgpu")`, even without JSPI."""
    with bridge.install("webgpu"), bridge.profile() as seen:
        router = scopes.router()
        steps = router.carry_out(router.decide("matmul", (a, b), {}, True), True)
        result = a @ b if can_block() else await wait_for(steps)
    assert (result == a.shape[1]).all()
    return seen.calls[0].backend, seen.calls[0].reason


await bridge.ready()
matrix, vector = np.ones((5 * 2**14, 2**11), "f4"), np.ones(2**11, "f4")
assert await transparent_product(matrix[:99], vector) == ("webgpu", "requested")
small = bridge.to_gpu(vector[:1])
assert await (small + 1).read() == 2

free = await exhaust(small._graph.device.js.device)
assert await transparent_product(matrix, vector) == ("simd", "gpu-out-of-memory")
large = np.broadcast_to(small, 5 * 2**25) + 1
try:
    await large[-1].read()
except MemoryError as error:
    print(str(error).splitlines()[0])
del large
free()

assert await small.read() == 1
assert await transparent_product(matrix[:99], vector) == ("webgpu", "requested")
assert bridge.stats()["gpu_bytes_live"] <= 256
print("recovered on", bridge.info().adapter["vendor"])
