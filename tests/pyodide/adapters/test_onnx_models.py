"""`InferenceSession` on the kinds of model and argument that Python's onnxruntime takes."""

import asyncio

import js
import numpy as np
import pytest
from pyodide.code import run_js
from support import assert_flat, spied

import bridge
from bridge.adapters import onnx
from bridge.adapters._onnx.graph import single_node
from tests import onnx_models as models
from tests.onnx_models import THREE, W, attribute, graph, node, tensor

X = np.float32([1, 2, 3])
CAPTURE = {"enableGraphCapture": True}
either_side = pytest.mark.parametrize("make", [np.asarray, bridge.to_gpu], ids=["cpu", "gpu"])


def first(model, **feed):
    return model.run(None, feed)[0].tolist()


def url_of(data):
    return run_js("(bytes) => URL.createObjectURL(new Blob([Uint8Array.from(bytes)]))")(list(data))


def test_strings_arrive_whole_or_are_refused(provider):
    source = single_node("Identity", {"x": ("string", "n")}, {"y": ("string", "n")})
    model = onnx.InferenceSession(source, [provider])
    texts = ["", " é😀 ", "a\ufeff" * 20, "\uffff\n", ""]
    for kind in (str, object, "T"):
        assert first(model, x=np.array(texts, kind)) == texts
    assert first(model, x=[text.encode() for text in texts]) == texts
    assert first(model, x=np.array([b"up", "é".encode()])) == ["up", "é"]
    assert first(model, x=[]) == []
    assert first(model, x=["a", 1.5, None]) == ["a", "1.5", "None"]
    assert first(model, x=["\ufeff" + "a" * 13]) == ["\ufeff" + "a" * 13]
    for value, error, cause in [
        (np.array(["up\0down"]), ValueError, "NUL"),
        (["up\0"], ValueError, "NUL"),
        ([b"up\0"], ValueError, "NUL"),
        (["\ud83d"], ValueError, "UTF-8"),
        (["\ud83d" + chr(0xDE00)], ValueError, "UTF-8"),
        (["\ufeff" + "a" * 14], ValueError, "FEFF"),
        ([b"\xff"], ValueError, "UTF-8"),
        (["a", {1}], TypeError, "takes strings"),
        (bridge.to_gpu(X), TypeError, "GPUArray"),
        (np.ma.array(["a"], mask=[True]), TypeError, "MaskedArray"),
    ]:
        with pytest.raises(error, match=f"input 'x'.*{cause}"):
            model.run(None, {"x": value})


async def test_external_data_is_found_or_given(provider, tmp_path):
    source, data = models.add_weights("model.onnx_data"), tmp_path / "model.onnx_data"
    (tmp_path / "model.onnx").write_bytes(source)
    data.write_bytes(W.tobytes())
    for path in (tmp_path / "model.onnx", f"{tmp_path}/model.onnx"):
        assert first(onnx.InferenceSession(path, [provider]), x=X) == [11, 22, 33]
    for given in (W.tobytes(), memoryview(W), data, str(data), url_of(W.tobytes())):
        external = {"model.onnx_data": given}
        model = await onnx.InferenceSession.create(source, [provider], external_data=external)
        assert first(model, x=bridge.to_gpu(X)) == [11, 22, 33]
    other = {"./model.onnx_data": (2 * W).tobytes()}
    assert first(onnx.InferenceSession(path, [provider], external_data=other), x=X) == [21, 42, 63]
    own = {"externalData": [{"path": "model.onnx_data", "data": url_of(W.tobytes())}]}
    assert first(onnx.InferenceSession(source, [provider], options=own), x=X) == [11, 22, 33]


def test_external_data_of_subgraphs_and_constants(provider, tmp_path):
    source, files = models.scattered()
    (tmp_path / "sub").mkdir()
    for name, data in {"model.onnx": source, **files}.items():
        (tmp_path / name).write_bytes(data)
    for origin, given in ((tmp_path / "model.onnx", None), (source, files)):
        model = onnx.InferenceSession(origin, [provider], external_data=given)
        assert first(model, x=X, c=True) == [1111, 2222, 3333]
        assert first(model, x=X, c=False) == [10111, 20222, 30333]
        assert first(model, x=X, c=True, w=0 * W) == [1101, 2202, 3303]
    with pytest.raises(ValueError, match=r"20 bytes.*if\.bin"):
        onnx.InferenceSession(source, external_data=files | {"sub/if.bin": bytes(20)})


def test_external_data_that_is_missing_or_out_of_bounds(ort, tmp_path):
    source, path = models.add_weights("w.bin"), tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    path.write_bytes(source)
    for origin, given in [
        (path, None),
        (source, None),
        (url_of(source), None),
        (source, {"w.bin": tmp_path / "absent"}),
        (source, {"w.bin": f"{js.site}/absent"}),
    ]:
        with pytest.raises(FileNotFoundError, match=r"external data 'w\.bin'"):
            onnx.InferenceSession(origin, external_data=given)
    with pytest.raises(ValueError, match=r"w\.bin"):
        onnx.InferenceSession(source, external_data={"w.bin": b"short"})
    with pytest.raises(ValueError, match=r"external_data has \['v\.bin'\]"):
        onnx.InferenceSession(source, external_data={"w.bin": W.tobytes(), "v.bin": b""})
    (tmp_path / "w.bin").write_bytes(W.tobytes())
    (path.parent / "w.bin").symlink_to(tmp_path / "w.bin")
    for location in ("../w.bin", "a/../../w.bin", "..\\w.bin", f"{tmp_path}/w.bin", "w.bin"):
        path.write_bytes(models.add_weights(location))
        with pytest.raises(ValueError, match=r"w\.bin'.*the model's folder"):
            onnx.InferenceSession(path)
    path.rename(tmp_path / "blob")
    path.symlink_to(tmp_path / "blob")
    assert first(onnx.InferenceSession(path), x=X) == [11, 22, 33]


def test_a_damaged_model_is_still_reported_as_such(ort):
    source = models.add_weights(None)
    for damaged in (
        b"",
        b"\xff" * 99,
        bytes(99),
        b"<html>",
        source[:30],
        source[:9] + b"\xff" * 99,
    ):
        with pytest.raises(ValueError, match="damaged"):
            onnx.InferenceSession(damaged, options={"logSeverityLevel": 4})


def chain():
    nodes = [node("Add", "x w", "a"), node("Neg", "a", "y"), node("Mul", "a a", "z")]
    free = ("float32", "n")
    weights = [tensor("w", np.float32([10]))]
    return models.model(graph(nodes, {"x": free}, {"y": free, "z": free}, weights))


@either_side
async def test_graph_capture_gives_each_run_its_own_result(provider, make):
    model = onnx.InferenceSession(chain(), [provider], options=CAPTURE)
    inputs = [X * step for step in range(6)] + [np.arange(5, dtype="f4"), X[:0], X]
    results = [model.run(["y"], {"x": make(x)}) for x in inputs[:3]]
    results += await asyncio.gather(*(model.arun(None, {"x": make(x)}) for x in inputs[3:]))
    for x, result in zip(inputs, results, strict=True):
        assert np.array_equal(np.asarray(result[0]), -x - 10)
    assert results[4][1].tolist() == [196, 324, 484]


def test_captured_sessions_and_others_take_turns(ort):
    sessions = [onnx.InferenceSession(chain(), ["webgpu"], options=x) for x in (CAPTURE, None) * 2]
    inputs = [bridge.to_gpu(X) * step for step in range(16)]
    results = [sessions[step % 4].run(None, {"x": x}) for step, x in enumerate(inputs)]
    sessions.clear()
    for step, (y, z) in enumerate(results):
        assert np.array_equal([y.numpy(), z.numpy()], [-step * X - 10, (step * X + 10) ** 2])


def test_graph_capture_replays_and_keeps_nothing(ort):
    model = onnx.InferenceSession(chain(), ["webgpu"], options=CAPTURE)
    first(model, x=X)
    count = run_js("""() => {
        const {prototype} = GPUDevice, {createBindGroup} = prototype;
        let groups = 0;
        prototype.createBindGroup = function (descriptor) {
            groups++;
            return createBindGroup.call(this, descriptor);
        };
        return () => Object.assign(prototype, {createBindGroup}) && groups;
    }""")()
    with spied() as seen:
        result = first(model, x=2 * X)
    assert (count(), seen["dispatches"], result) == (0, 3, [-12, -14, -16])
    assert_flat(lambda: first(model, x=X), 40)


@either_side
def test_graph_capture_of_what_a_replay_would_miss(ort, make):
    def load(nodes, inputs, output):
        source = models.model(graph(nodes, inputs, {"y": output}))
        return onnx.InferenceSession(source, ["webgpu"], options=CAPTURE)

    flatten = [node("Neg", "x", "a"), node("Flatten", "a", "y")]
    copying = load(flatten, {"x": THREE}, ("float32", [3, 1]))
    same = load([node("Identity", "x", "y")], {"x": THREE}, THREE)
    labelled = load([node("Neg", "x", "y")], {"x": THREE, "label": ("string", [])}, THREE)
    inputs = {"x": THREE, "s": ("int64", [2])}
    expanding = load([node("Expand", "x s", "y")], inputs, ("float32", "mn"))
    for step in (1, 2, 3):
        x = make(X * step)
        assert first(copying, x=x) == (-step * X[:, None]).tolist()
        assert first(labelled, x=x, label="a") == (-step * X).tolist()
        assert first(same, x=x) == (step * X).tolist()
        assert first(expanding, x=x, s=[step, 3]) == [(step * X).tolist()] * step


@pytest.mark.parametrize("options", [None, CAPTURE], ids=["plain", "captured"])
async def test_an_input_with_an_initializer_may_be_fed(provider, options):
    model = onnx.InferenceSession(models.with_defaults(), [provider], options=options)
    assert [x.name for x in model.get_inputs()] == ["x"]
    feeds = [{}, {"w": X}, {"w": bridge.to_gpu(2 * X)}, {"s": 2}, {"w": X, "s": 3}, {}]
    results = await asyncio.gather(*(model.arun(None, {"x": X, **feed}) for feed in feeds))
    expected = [X + W, 2 * X, 3 * X, 2 * (X + W), 6 * X, X + W]
    assert [y.tolist() for (y,) in results] == [y.tolist() for y in expected]
    with pytest.raises(ValueError, match=r"'w' must have the shape \[3\]"):
        first(model, x=X, w=X[:2])
    # As in onnxruntime, these are constants.
    with pytest.raises(ValueError, match="no input 'w'"):
        first(onnx.InferenceSession(models.with_defaults(version=3), [provider]), x=X, w=X)


@either_side
@pytest.mark.parametrize("zipmap", [False, True])
def test_an_output_that_is_no_tensor_is_named(provider, make, zipmap, request):
    source, x = models.classifier(zipmap), make(np.float32([[1, 2]]))
    if zipmap and "native" in request.node.name:
        with pytest.raises(ValueError, match=r"ZipMap.*default bundle"):
            onnx.InferenceSession(source, [provider])
        return
    model = onnx.InferenceSession(source, [provider])
    for names in (None, ["chances"]):
        with pytest.raises(bridge.BridgeError, match=r"\['chances'\].*\['score'\].*zipmap"):
            model.run(names, {"x": x})
        assert model.run(["score"], {"x": x})[0].tolist() == [[-1, -2]]


@either_side
def test_float16_works_or_names_the_missing_feature(provider, gpu, make):
    def cast(source, target, number):
        return node("Cast", source, target, attribute("to", "int", number))

    half = ("float16", [3])
    inside = [cast("x", "a", 10), node("Mul", "a a", "b"), cast("b", "y", 1)]
    for nodes, kind in (([node("Mul", "x x", "y")], half), (inside, THREE)):
        source = models.model(graph(nodes, {"x": kind}, {"y": kind}))
        # ORT keeps a shader that failed, and its later errors say less.
        for _ in range(2):
            model, x = onnx.InferenceSession(source, [provider]), make(X.astype(kind[0]))
            if provider == "wasm" or gpu.js.device.features.has("shader-f16"):
                assert first(model, x=x) == [1, 4, 9]
                continue
            with pytest.raises(bridge.BridgeError, match=r"float16.*'shader-f16'.*wasm"):
                model.run(None, {"x": x})
    assert (bridge.to_gpu(X) + 1).tolist() == [2, 3, 4]


def test_a_bad_argument_is_named(provider):
    source = models.add_weights(None)
    for given, error, message in [
        ({"source": 3}, TypeError, "source is a path"),
        ({"source": memoryview(source)[::2]}, ValueError, "source is a memoryview"),
        ({"options": "fast"}, TypeError, "options must be a dict"),
        ({"options": {"logId": {1}}}, TypeError, "'logId' in options"),
        ({"options": {"enableGraphCapture": 1}}, TypeError, "'enableGraphCapture' in options"),
        ({"options": {"externalData": [3]}}, TypeError, "'externalData' in options"),
        ({"options": {"logId": "a", "executionMode": 7}}, ValueError, "'executionMode' in options"),
        ({"providers": 3}, TypeError, "providers lists"),
        ({"providers": (provider, {})}, TypeError, "providers lists"),
        ({"providers": [(provider, 3)]}, TypeError, "in providers must be a dict"),
        ({"providers": [("webgpu", {"preferredLayout": "up"})]}, ValueError, "providers is not"),
        ({"external_data": b"data"}, TypeError, "external_data must be a dict"),
        ({"external_data": {3: b""}}, TypeError, "key of external_data"),
        ({"external_data": {"w": 3}}, TypeError, r"external_data\['w'\]"),
    ]:
        with pytest.raises(error, match=message):
            onnx.InferenceSession(**{"source": source, "providers": [provider], **given})
    model = onnx.InferenceSession(source, [provider])
    for names, feed, error, message in [
        (3, {"x": X}, TypeError, "output_names"),
        (None, [X], TypeError, "input_feed"),
        (None, {"x": ["a", "b", "c"]}, TypeError, "input 'x'"),
        (None, {"x": [1, [2], 3]}, ValueError, "input 'x'"),
    ]:
        with pytest.raises(error, match=message):
            model.run(names, feed)
