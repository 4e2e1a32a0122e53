"""Runs the suites of tests/pyodide, and NumPy's own, in Chromium."""

import pytest

from tests.suites import SUITES

QUICK = "array_behaviour fast_paths install js_kernel linalg semantics transcendental".split()


def elsewhere(*values):
    return [pytest.param(value, marks=pytest.mark.elsewhere) for value in values]


@pytest.mark.parametrize(
    "suite", [pytest.param(x, marks=[pytest.mark.quick] * (x in QUICK)) for x in sorted(SUITES)]
)
def test_page(chromium, suite, summarise):
    summarise(chromium().launch("pytest", "-q", SUITES[suite]).splitlines()[-1])


@pytest.mark.parametrize(
    "suite",
    [
        "webgpu",
        "user_wgsl",
        *elsewhere("gpu_kernels", "gpu_float64", "array_behaviour", "array_operations"),
    ],
)
def test_on_a_device_with_default_limits(chromium, suite, summarise):
    output = chromium().launch("pytest", "-q", "--default-limits", SUITES[suite])
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize("suite", ["sharing", "install", "js_kernel", *elsewhere("threads")])
def test_worker(chromium, suite, summarise):
    output = chromium(worker=True).launch("pytest", "-q", SUITES[suite])
    summarise(output.splitlines()[-1])


@pytest.mark.parametrize("suite", ["transcendental", *elsewhere("backend_table", "linalg")])
def test_the_plain_simd_build(chromium, suite, summarise):
    """A damaged relaxed build fails to compile, as the real one does without relaxed SIMD."""
    browser = chromium()
    status = browser.run("""
        import bridge
        with open(bridge.__path__[0] + "/native/relaxed.wasm", "r+b") as module:
            module.truncate(50_000)
        bridge.info().backends["simd"]
    """)
    assert status == "ready, with plain SIMD"
    selection = ["-k", "simd"] * (suite == "backend_table")
    summarise(browser.launch("pytest", "-q", SUITES[suite], *selection).splitlines()[-1])


def test_linalg_without_its_module(chromium):
    outcome = chromium().run("""
        import os, warnings, numpy as np, bridge
        os.remove(bridge.__path__[0] + "/native/linalg.wasm")
        with bridge.install(), warnings.catch_warnings(record=True) as issued:
            live = bridge.info().hooks["linalg.inv"]
            results = [np.linalg.inv(2 * np.eye(side)).trace() for side in (2, 100, 100)]
        [live, *map(float, results), *(str(x.message)[:20] for x in issued)]
    """)
    assert outcome == ["live", 1, 50, 50, "np.linalg stays slow"]


@pytest.mark.parametrize(
    "arguments",
    [
        "products simd",
        "products webgpu/float32",
        *elsewhere("products tfjs:wasm onnx:wasm tfjs:cpu"),
        "loops simd",
        "linalg simd",
    ],
)
def test_numpys_own_tests(chromium, arguments, summarise):
    browser = chromium(packages=["pytest", "hypothesis"])
    summarise(*browser.launch("tests/programs/numpy_suite.py", *arguments.split()).splitlines())
