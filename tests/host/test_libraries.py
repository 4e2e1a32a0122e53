"""The shared suites on TF.js and ONNX Runtime Web, and one device for all."""

import pytest

slow = pytest.mark.slow
ON_THE_CPU = ["tfjs:cpu", "tfjs:wasm", "onnx:wasm"]
ON_THE_GPU = ["tfjs:webgl", "tfjs:webgpu", "onnx:webgpu"]
OTHER_BUNDLE = [pytest.param(f"onnx:{place}/webgpu", marks=slow) for place in ("wasm", "webgpu")]


@pytest.mark.parametrize("library", [*ON_THE_CPU, *ON_THE_GPU, *OTHER_BUNDLE])
def test_the_backend_table(chromium, library, summarise):
    selection = ["--library", library, "-k", library.split(":")[0]]
    output = chromium().launch("pytest", "-q", "tests/pyodide/test_backend_table.py", *selection)
    summarise(output.splitlines()[-1])


@slow
def test_numpys_own_tests_on_the_other_backends(chromium, summarise):
    browser = chromium(packages=["pytest", "hypothesis"])
    others = ["tfjs:cpu", *ON_THE_GPU, "onnx:webgpu/webgpu"]
    summarise(*browser.launch("tests/programs/numpy_suite.py", *others).splitlines())


@pytest.mark.parametrize("bundle", ["", pytest.param("webgpu", marks=slow)])
@pytest.mark.parametrize("first", ["bridge", "tfjs", "onnx"])
def test_one_device_whoever_starts_first(chromium, first, bundle):
    assert "one upload" in chromium().launch("tests/programs/shared_device.py", first, bundle)


def test_without_jspi(chromium):
    result = chromium(jspi=False, worker=True).run_async("""
        import js, numpy as np, bridge
        from bridge.adapters import onnx, tfjs, _onnx_graph
        from tests import libraries
        await libraries.use("tfjs:webgpu"), await libraries.use("onnx:webgpu")
        a = np.ones((1, 40, 40), "f4")
        model = await onnx.InferenceSession.create(_onnx_graph.matmul("float32"), ["webgpu"])
        results = [
            (await model.arun(None, {"a": a, "b": a}))[0],
            await tfjs.wrap(js.tf.matMul).acall(a, a),
            *[await bridge.aio.matmul(a, a, backend=name) for name in ("tfjs", "onnx")],
        ]
        [np.unique(result).tolist() for result in results]
    """)
    assert result == [[40]] * 4
