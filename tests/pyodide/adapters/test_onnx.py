"""ONNX Runtime Web, from both bundles: routing, tensors and `InferenceSession`."""

import asyncio

import js
import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync
from support import (
    assert_flat,
    called_from_javascript,
    grow_heap,
    layouts,
    moved,
    new_device,
    random,
    routed,
    routes,
    spied,
)

import bridge
from bridge.adapters import onnx
from bridge.adapters._onnx.graph import single_node
from examples.transformers import assets


def unary(operator, kind="float32", shape="n", result=None):
    return single_node(operator, {"x": (kind, shape)}, {"y": (result or kind, shape)})


ADD = single_node("Add", {"x": ("float32", "n"), "y": ("float32", "n")}, {"z": ("float32", "n")})


async def test_before_use():
    line = r"from bridge.adapters import onnx; await onnx.use\(ort\)"
    for call in (lambda: bridge.install("onnx"), lambda: onnx.InferenceSession(ADD)):
        with pytest.raises(bridge.BackendUnavailable, match=line):
            call()
    with pytest.raises(TypeError, match="or its URL"):
        await onnx.use(3)
    with pytest.raises(bridge.BackendUnavailable, match=r"missing\.mjs"):
        await onnx.use(f"{js.site}/missing.mjs")


def test_wasm_products_keep_special_values_and_wrap_integers(ort):
    special = np.array([[np.nan, 1, 0], [np.inf, 1, 0], [1e-40, 0, 0]], "f4")
    whole = np.array([[4097, 2**30], [3, -(2**31)]])
    with routed("onnx"):
        results = special @ np.eye(3, dtype="f4"), whole @ whole
    assert np.array_equal(results[0], special @ np.eye(3, dtype="f4"), equal_nan=True)
    assert np.array_equal(results[1], whole @ whole)


def test_a_caller_that_cannot_wait(ort):
    a, model = np.ones((40, 40), "f4"), onnx.InferenceSession(unary("Neg"))
    with bridge.install("onnx", min_flops=0), bridge.profile() as seen:
        assert (called_from_javascript(lambda: a @ a) == 40).all()
    assert routes(seen) == [("simd", "cannot-wait")]
    with pytest.raises(bridge.BackendUnavailable, match="arun"):
        called_from_javascript(lambda: model.run(None, {"x": a[0]}))
    with pytest.raises(bridge.BackendUnavailable, match="create"):
        called_from_javascript(lambda: onnx.InferenceSession(ADD))


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefd"])
def test_tensors_keep_their_values(ort, dtype, rng):
    array = random(rng, (3, 5), dtype)
    variants = [*layouts(array).values(), bridge.to_gpu(array), array.astype(f">{dtype}")]
    for variant in [*variants, array[0, 0], array[:0]]:
        tensor = onnx.to_tensor(variant)
        for device in ("cpu", "gpu"):
            back = onnx.from_tensor(tensor, device=device)
            assert (back.dtype, back.shape) == (array.dtype, variant.shape)
            assert np.array_equal(np.asarray(back), np.asarray(variant))
        tensor.dispose()


@pytest.mark.parametrize("make", [np.asarray, bridge.to_gpu], ids=["ndarray", "GPUArray"])
async def test_a_tensor_has_the_values_of_its_moment(ort, make):
    array = make(np.arange(3, dtype="f4"))
    with moved() as change:
        tensor = onnx.to_tensor(array)
    assert (change["bytes_copied"], change["bytes_downloaded"]) == (12, 0)
    array[1:] = -1
    grow_heap()
    assert (await onnx.read(tensor)).tolist() == list(await tensor.getData()) == [0, 1, 2]


async def test_bad_tensors(ort):
    with pytest.raises(TypeError, match="complex64"):
        onnx.to_tensor(np.ones(1, "c8"))
    tensor = onnx.to_tensor([1])
    tensor.dispose()
    with pytest.raises(ValueError, match="disposed"):
        onnx.from_tensor(tensor)
    foreign = run_js("""(ort, device) => ort.Tensor.fromGpuBuffer(
        device.createBuffer({size: 16, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC}),
        {dataType: "float32", dims: [4]})""")(ort, await new_device())
    for device in ("cpu", "gpu"):
        with pytest.raises(ValueError, match="another device"):
            np.asarray(onnx.from_tensor(foreign, device=device))


def test_a_model_from_bytes_a_path_or_a_url(ort, tmp_path):
    path = tmp_path / "add.onnx"
    path.write_bytes(ADD)
    url = run_js("(view) => URL.createObjectURL(new Blob([view.data.slice()]))")(
        bridge.share(ADD).js
    )
    for source in (ADD, bytearray(ADD), path, str(path), url):
        model = onnx.InferenceSession(source, ["CPUExecutionProvider"])
        assert model.run(["z", "z"], {"x": [1, 2], "y": [3, 4]})[1].tolist() == [4, 6]
    assert model.get_inputs()[1] == onnx.NodeArg("y", "tensor(float)", ["n"])
    assert [output.name for output in model.get_outputs()] == ["z"]
    assert model.get_providers() == ["CPUExecutionProvider"]


def test_errors_name_their_cause(provider, tmp_path):
    damaged = tmp_path / "damaged.onnx"
    damaged.write_bytes(ADD[:-20])
    with pytest.raises(ValueError, match=r"damaged\.onnx' is damaged"):
        onnx.InferenceSession(damaged, [provider])
    for missing in (f"{js.site}/absent.onnx", "absent.onnx", tmp_path / "absent.onnx"):
        with pytest.raises(FileNotFoundError, match=r"absent\.onnx"):
            onnx.InferenceSession(missing, [provider])
    with pytest.raises(bridge.BackendUnavailable, match="CUDA"):
        onnx.InferenceSession(ADD, ["CUDAExecutionProvider"])
    with pytest.warns(UserWarning, match="CUDA"):
        model = onnx.InferenceSession(ADD, ["CUDAExecutionProvider", provider])
    x = np.ones(3, "f4")
    for names, feed, error, message in [
        (None, {"x": x}, ValueError, r"\['y'\].*missing"),
        (None, {"x": x, "y": x, "w": x}, ValueError, "no input 'w'"),
        (["q"], {"x": x, "y": x}, ValueError, "no output 'q'"),
        (None, {"x": x, "y": x[None]}, ValueError, r"'y' must have the shape \['n'\], not \[1, 3"),
        (None, {"x": x, "y": np.full(3, 0.1)}, ValueError, "'y' must be float32.*0.1"),
        (None, {"x": x, "y": x[:2]}, bridge.BridgeError, r"'x': \[3\], 'y': \[2\]"),
        ("z", {"x": x, "y": x}, TypeError, "list of output names"),
    ]:
        with pytest.raises(error, match=message):
            model.run(names, feed)
    assert model.run(None, {"x": x, "y": x})[0].tolist() == [2, 2, 2]
    model.release()
    with pytest.raises(ValueError, match="released"):
        model.run(None, {"x": x, "y": x})


def test_integers_widen_and_never_lose_data(provider):
    wide = onnx.InferenceSession(unary("Identity", "int64", (1, "n")), [provider])
    for ids in (np.array([[101, 102]]), bridge.to_gpu(np.array([[101, 102]]))):
        (result,) = wide.run(None, {"x": ids})
        assert (result.dtype, result.tolist()) == ("i8", [[101, 102]])
    narrow = onnx.InferenceSession(unary("Identity", "int32"), [provider])
    with pytest.raises(ValueError, match=str(2**32 + 1)):
        narrow.run(None, {"x": np.array([2**32 + 1], "i8")})


def test_outputs_that_a_gpu_cannot_hold(provider):
    for kind, values in (("float64", [0.1, 2]), ("string", ["é", "b"])):
        model = onnx.InferenceSession(unary("Identity", kind), [provider])
        assert model.run(None, {"x": np.array(values)})[0].tolist() == values


def test_gpu_arrays_in_and_out(provider):
    model = onnx.InferenceSession(ADD, [provider])
    arrays = [bridge.to_gpu(np.arange(size, dtype="f4")) for size in (1, 3, 5, 4, 1001, 3)]
    with spied() as seen:
        results = [model.run(None, {"x": x, "y": x[::-1] * 2})[0] for x in arrays]
    assert provider == "wasm" or (seen["uploads"], seen["downloads"]) == (0, 0)
    # ORT has reused its output buffers by now.
    for x, result in zip(arrays, results, strict=True):
        assert type(result) is bridge.GPUArray
        assert np.array_equal(result.numpy(), x.numpy() + x.numpy()[::-1] * 2)
    assert type(model.run(None, {"x": x, "y": x}, device="cpu")[0]) is np.ndarray


async def test_concurrent_runs_see_their_inputs_as_they_were(ort, provider):
    await onnx.use(ort, provider=provider)
    add, negate = await asyncio.gather(
        *(onnx.InferenceSession.create(model, [provider]) for model in (ADD, unary("Neg")))
    )
    x, g, a = np.ones(5, "f4"), bridge.to_gpu(np.ones(5, "f4")), np.ones((9, 9), "f4")

    async def overwrite():
        x[:] = g[:4] = a[:] = 0
        grow_heap()

    cancelled = asyncio.ensure_future(add.arun(None, {"x": x, "y": x}))
    asyncio.get_event_loop().call_soon(cancelled.cancel)
    *results, product, _ = await asyncio.gather(
        add.arun(None, {"x": x, "y": g}),
        negate.arun(None, {"x": x}),
        add.arun(None, {"x": x, "y": 2 * x}),
        bridge.aio.matmul(a, a, backend="onnx"),
        overwrite(),
    )
    assert [result[0].tolist() for result in results] == [[2] * 5, [-1] * 5, [3] * 5]
    assert (product == 9).all()


def test_releasing_every_session_leaves_the_device(ort):
    resident = bridge.to_gpu(np.ones(3, "f4"))
    for _ in range(2):
        model = onnx.InferenceSession(unary("Neg"), ["webgpu"])
        assert model.run(None, {"x": resident})[0].tolist() == [-1] * 3
        del model


@pytest.mark.slow
def test_nothing_leaks_over_a_thousand_calls(ort, provider, capsys):
    run_sync(onnx.use(ort, provider=provider))
    model, a = onnx.InferenceSession(ADD, [provider]), np.ones((8, 8), "f4")

    def five_calls():
        assert (a @ a)[0, 0] == 8
        assert model.run(None, {"x": a[0], "y": a[0]})[0][0] == 2
        assert onnx.from_tensor(onnx.to_tensor(a))[0, 0] == 1
        with pytest.raises(ValueError, match="cannot hold"):
            model.run(None, {"x": a[0], "y": [0.1]})
        with pytest.raises(bridge.BridgeError):
            model.run(None, {"x": a[0], "y": a[0, :3]})
        # Under pytest, Pyodide prints each error that ends a suspension.
        capsys.readouterr()

    with bridge.install("onnx", min_flops=0, strict=True):
        assert_flat(five_calls, 200)


@pytest.mark.slow
async def test_minilm_matches_native_onnxruntime(provider):
    text, expected = await assets.fetch_text(), await assets.fetch_array("minilm_hidden.npy")
    model = onnx.InferenceSession(f"{js.site}/assets/transformers/minilm.onnx", [provider])
    assert model.get_outputs()[0].shape == ["batch_size", "sequence_length", 384]
    ids = np.array(text["ids"])
    feed = {"input_ids": ids, "attention_mask": text["mask"], "token_type_ids": 0 * ids}
    (hidden,) = model.run(None, feed)
    print(f"greatest difference: {abs(hidden - expected).max():.1e}")
    np.testing.assert_allclose(hidden, expected, rtol=0, atol=1e-4)
