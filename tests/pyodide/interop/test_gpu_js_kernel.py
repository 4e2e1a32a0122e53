"""`gpu_device`, and `js_kernel` with device="gpu"."""

import asyncio

import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import JsException
from support import assert_flat, called_from_javascript, moved, resident

import bridge

pytestmark = pytest.mark.usefixtures("gpu")
run_js("""{
    const pipelines = new WeakMap();
    const code = `
        @group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { x[id.x] *= 2; }`;
    const sizeOf = ({shape}) => shape.reduce((x, y) => x * y, 1);
    const submit = (device, encode) => {
        const encoder = device.createCommandEncoder();
        encode(encoder);
        device.queue.submit([encoder.finish()]);
    };
    globalThis.copy = (x, out, bytes = 4 * sizeOf(x)) =>
        submit(x.device, (to) => to.copyBufferToBuffer(x.buffer, 0, out.buffer, 0, bytes));
    globalThis.double = ({device, buffer, shape}) => submit(device, (encoder) => {
        if (!pipelines.has(device)) {
            const compute = {module: device.createShaderModule({code})};
            pipelines.set(device, device.createComputePipeline({layout: "auto", compute}));
        }
        const pipeline = pipelines.get(device), pass = encoder.beginComputePass();
        const entries = [{binding: 0, resource: {buffer}}];
        pass.setPipeline(pipeline);
        const layout = pipeline.getBindGroupLayout(0);
        pass.setBindGroup(0, device.createBindGroup({layout, entries}));
        pass.dispatchWorkgroups(sizeOf({shape}));
        pass.end();
    });
    globalThis.soon = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
}""")
DOUBLED = "(x, out) => { copy(x, out); double(out); }"


def like_first(x, *rest):
    return [(x.shape, x.dtype)]


def kernel(source, **options):
    return bridge.js_kernel(source, device="gpu", **options)


def grid():
    return np.arange(6, dtype="f4").reshape(2, 3)


def test_the_device(gpu):
    assert bridge.gpu_device() == bridge.js_api().device == gpu.js.device
    assert kernel("(x) => x.device")(grid()) == bridge.gpu_device()


def test_it_runs_in_order_with_our_work_and_copies_nothing():
    x, doubled = bridge.to_gpu(grid()), kernel(DOUBLED, outputs=like_first, copy=False)

    def work():
        y = x + 1
        z = doubled(y)
        y += 100
        return doubled(z @ z.T) - 1

    with resident(), moved() as change:
        result = called_from_javascript(work)
    assert (change["bytes_copied"], change["bytes_uploaded"]) == (0, 0)
    z = 2 * (grid() + 1)
    assert (type(result), result.tolist()) == (bridge.GPUArray, (2 * z @ z.T - 1).tolist())


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "i8", "f8", "c16"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 1)])
def test_what_it_is_passed(dtype, shape):
    x = bridge.to_gpu(np.ones(shape, dtype))
    facts = kernel("({list: [x]}, n) => JSON.stringify([x.shape, x.dtype, n])")({"list": [x]}, 2)
    assert facts == f'[{list(shape)},"{x.dtype}",2]'.replace(" ", "")
    zeros = kernel("() => {}", outputs=like_first)(x)
    np.testing.assert_array_equal(zeros.numpy(), np.zeros(shape, dtype), strict=True)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[1], np.s_[:, ::2], np.s_[::-1]], ids=str)
def test_writes_land_in_any_layout(part):
    x, out, expected = bridge.to_gpu(grid()), bridge.to_gpu(0 * grid()), grid()
    kernel("(x) => double(x)")(x[part])
    expected[part] *= 2
    kernel(DOUBLED, outputs=like_first)(x[part], out=out[part])
    assert x.tolist() == expected.tolist()
    assert (out[part].tolist(), out.sum()) == ((2 * expected[part]).tolist(), 2 * x[part].sum())


def test_an_unchanged_copy_is_not_written_back():
    x = bridge.to_gpu(grid())
    kernel("(part, whole) => double(whole)")(x.T, x)
    assert x.tolist() == (2 * grid()).tolist()


def test_a_write_that_cannot_land_raises():
    x, in_place = bridge.to_gpu(grid()), kernel("(x) => double(x)")
    assert kernel(DOUBLED, outputs=like_first)(grid().T).tolist() == (2 * grid().T).tolist()
    for array in (grid(), np.broadcast_to(x, (2, 2, 3))):
        in_place(array)
        with pytest.raises(ValueError, match="left as it was"):
            x.numpy()
    for array in (grid(), x):
        kernel("(x) => double(x)", copy=True)(array)
        assert x.tolist() == array.tolist() == grid().tolist()


def test_results():
    x = bridge.to_gpu(grid())
    found = kernel("""(x) => {
        const out = {buffer: x.device.createBuffer({size: 24, usage: 0x8c}), shape: [6]};
        copy(x, out);
        return {own: {...out, dtype: "float32"}, same: x, heap: Int8Array.of(1), text: "a"};
    }""")(x)
    x += 1
    assert np.shares_memory(found["same"], x)
    del x
    assert found["own"].tolist() == [0, 1, 2, 3, 4, 5]
    assert (found["same"].sum(), found["heap"].tolist(), found["text"]) == (21, [1], "a")
    with pytest.raises(TypeError, match="needs a `dtype`"):
        kernel("({buffer, shape}) => ({buffer, shape})")(grid())


def test_a_validation_error_is_raised_and_spoils_the_outputs():
    x = bridge.to_gpu(grid())
    result = kernel("(x, out) => copy(x, out, 2 ** 20)", outputs=like_first)(x)
    for array in (result + 1, result):
        with pytest.raises(bridge.BridgeError, match=r"(?i)copy"):
            array.numpy()
    assert x.sum() == 15


async def test_a_loop_that_never_reads_hears_of_it_too():
    x, wrong = bridge.to_gpu(grid()), kernel("(x) => copy(x, x)")
    with pytest.raises(bridge.BridgeError, match="GPU reported"):
        for _ in range(10_000):
            wrong(x)
            await asyncio.sleep(0.01)
    assert x.sum() == 15


async def test_async_kernels_that_overlap():
    x = bridge.to_gpu(grid())
    late = kernel(
        "async (x, ms, bytes, out) => { copy(x, out, bytes); await soon(ms); double(out); }",
        outputs=like_first,
    )
    both = await asyncio.gather(late(x + 1, 30, 24), late(x.T, 1, 24))
    assert [y.tolist() for y in both] == [(2 * grid() + 2).tolist(), (2 * grid().T).tolist()]
    for waits in [(1, 30), (30, 1)]:
        _, spoiled = await asyncio.gather(late(x, waits[0], 24), late(x, waits[1], 2**20))
        for _ in range(2):
            with pytest.raises(bridge.BridgeError):
                spoiled.numpy()


def test_what_it_throws_leaves_no_watch_behind():
    with pytest.raises(JsException, match="mine"):
        kernel("() => { throw new Error('mine'); }")(grid())
    assert kernel(DOUBLED, outputs=like_first)(grid()).sum() == 30


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: bridge.js_kernel("() => {}", device="tpu"), ValueError, "cpu.* or .*gpu"),
        (lambda x: kernel("() => {}", copy=False)(x.T), bridge.CopyRequired, "C order"),
        (lambda x: kernel("() => {}", copy=False)(grid()), bridge.CopyRequired, "ndarray"),
        (lambda x: kernel("() => {}")(out=grid()), TypeError, "is a GPUArray"),
        (lambda x: kernel("() => {}")(out=np.broadcast_to(x, (1, 2, 3))), ValueError, "read-only"),
        (lambda x: kernel("() => {}")(np.array(["a"])), TypeError, "dtype <U1"),
        (lambda x: kernel("() => {}", outputs=lambda: [(-1, "f4")])(), ValueError, "no array"),
        (lambda x: kernel("() => {}", outputs=lambda: [(2**40, "f4")])(), MemoryError, "at most"),
    ],
)
def test_bad_input(call, error, cause):
    with pytest.raises(error, match=cause):
        call(bridge.to_gpu(grid()))


def test_an_array_of_another_device(adopt):
    x = bridge.to_gpu(grid())
    assert adopt() == bridge.gpu_device()
    with pytest.raises(ValueError, match="another device"):
        kernel("() => {}")(x)


def test_memory_stays_flat():
    x, doubled = bridge.to_gpu(grid()), kernel(DOUBLED, outputs=like_first)
    assert_flat(lambda: doubled(x.T), 200)
