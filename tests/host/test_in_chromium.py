"""Runs the suites of tests/pyodide, and NumPy's own, in Chromium."""

import pytest

from tests.suites import SUITES

LONG = set(
    "array_operations array_properties benchmark gpu_kernels pacing soak third_party".split()
)


def slowly(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.mark.parametrize("suite", [*sorted(SUITES.keys() - LONG), *slowly(*sorted(LONG))])
def test_page(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", "-m", "not slow", SUITES[suite])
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
    output = chromium().launch("pytest", "-q", "--default-limits", SUITES[suite])
    summarise(output.splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["backend_table", "tfjs", "onnx", "onnx_models"])
def test_page_at_length(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", "-m", "slow", SUITES[suite])
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize("suite", ["sharing", *slowly("install", "js_kernel")])
def test_worker(chromium, suite, summarise):
    output = chromium(worker=True).launch("pytest", "-q", SUITES[suite])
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
    output = browser.launch("pytest", "-q", SUITES["backend_table"], "-k", "simd")
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize(
    "backends",
    ["simd", *slowly("webgpu/float32", "tfjs:wasm onnx:wasm tfjs:cpu")],
)
def test_numpys_own_tests(chromium, backends, summarise):
    browser = chromium(packages=["pytest", "hypothesis"])
    summarise(*browser.launch("tests/programs/numpy_suite.py", *backends.split()).splitlines())
