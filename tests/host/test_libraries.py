"""The shared suites on TF.js and ONNX Runtime Web, and one device for all."""

import pytest

from tests import onnx_models

elsewhere = pytest.mark.elsewhere
LIBRARIES = [f"tfjs:{place}" for place in ("cpu", "wasm", "webgl", "webgpu")]
LIBRARIES += [f"onnx:{place}{bundle}" for place in ("wasm", "webgpu") for bundle in ("", "/webgpu")]
ALWAYS = ["tfjs:wasm", "tfjs:webgpu", "onnx:wasm", "onnx:webgpu"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "library", [pytest.param(name, marks=[elsewhere] * (name not in ALWAYS)) for name in LIBRARIES]
)
def test_the_backend_table(suites, library):
    suites("backend_table", "--library", library, "-k", library.split(":")[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "bundle"),
    [
        pytest.param(first, bundle, marks=[elsewhere] * ((first, bundle) != ("bridge", "")))
        for first in ("bridge", "tfjs", "onnx")
        for bundle in ("", "webgpu")
    ],
)
def test_one_device_whoever_starts_first(inside, first, bundle):
    assert "one upload" in inside("tests/programs/shared_device.py", first, bundle)


def test_external_data_beside_a_url(chromium, site, tmp_path, monkeypatch):
    source, files = onnx_models.scattered()
    (tmp_path / "sub").mkdir()
    for name, data in {"model.onnx": source, **files}.items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.setattr(site, "folders", {"/models/": tmp_path, **site.folders})
    result = chromium(jspi=False).run_async("""
        from bridge.adapters import onnx
        from tests import libraries
        await onnx.use(libraries.ort_url())
        model = await onnx.InferenceSession.create("../models/model.onnx?from=a/b")
        (await model.arun(None, {"x": [1, 2, 3], "c": True}))[0].tolist()
    """)
    assert result == [1111, 2222, 3333]


@pytest.mark.slow
def test_without_jspi(chromium):
    result = chromium(jspi=False, worker=True).run_async("""
        import js, numpy as np, bridge
        from bridge.adapters import onnx, tfjs
        from bridge.adapters._onnx import graph
        from tests import libraries
        await libraries.use("tfjs:webgpu"), await libraries.use("onnx:webgpu")
        a = np.ones((1, 40, 40), "f4")
        model = await onnx.InferenceSession.create(graph.matmul("float32"), ["webgpu"])
        results = [
            (await model.arun(None, {"a": a, "b": a}))[0],
            await tfjs.wrap(js.tf.matMul).acall(a, a),
            *[await bridge.aio.matmul(a, a, backend=name) for name in ("tfjs", "onnx")],
        ]
        [np.unique(result).tolist() for result in results]
    """)
    assert result == [[40]] * 4
