"""Runs the suites of tests/pyodide, and NumPy's own, in Chromium."""

import pytest

from tools.server import ROOT

SUITES = {path.name for path in (ROOT / "tests" / "pyodide").glob("test_*.py")}
LONG = {
    f"test_{name}.py"
    for name in (
        "array_operations array_properties benchmark gpu_kernels pacing soak third_party"
    ).split()
}


def slowly(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.mark.parametrize("suite", [*sorted(SUITES - LONG), *slowly(*sorted(LONG))])
def test_page(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", "-m", "not slow", f"tests/pyodide/{suite}")
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize(
    "suite",
    [
        "webgpu",
        "user_wgsl",
        *slowly("gpu_kernels", "gpu_float64", "array_behaviour", "array_operations"),
    ],
)
def test_on_a_device_with_default_limits(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", "--default-limits", f"tests/pyodide/test_{suite}.py")
    summarise(output.splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "suite", ["test_backend_table.py", "test_tfjs.py", "test_onnx.py", "test_onnx_models.py"]
)
def test_page_at_length(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", "-m", "slow", f"tests/pyodide/{suite}")
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize(
    "suite", ["test_sharing.py", *slowly("test_install.py", "test_js_kernel.py")]
)
def test_worker(chromium, suite, summarise):
    output = chromium(worker=True).launch("pytest", "-q", f"tests/pyodide/{suite}")
    summarise(output.splitlines()[-1])


@pytest.mark.slow
def test_the_plain_simd_build(chromium, summarise):
    """A damaged relaxed build fails to compile, as the real one does without relaxed SIMD."""
    browser = chromium()
    status = browser.run("""
        import bridge
        with open(bridge.__path__[0] + "/native/relaxed.wasm", "r+b") as module:
            module.truncate(50_000)
        bridge.info().backends["simd"]
    """)
    assert status == "ready, with plain SIMD"
    output = browser.launch("pytest", "-q", "tests/pyodide/test_backend_table.py", "-k", "simd")
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize(
    "backends",
    ["simd", *slowly("webgpu/float32", "tfjs:wasm onnx:wasm tfjs:cpu")],
)
def test_numpys_own_tests(chromium, backends, summarise):
    browser = chromium(packages=["pytest", "hypothesis"])
    summarise(*browser.launch("tests/programs/numpy_suite.py", *backends.split()).splitlines())
