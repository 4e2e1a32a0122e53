"""Runs the suites of tests/pyodide, and NumPy's own, in Chromium."""

import pytest

from tests.suites import ON_EACH_DEVICE, SUITES, WITH_SCIPY
from tools.server import ROOT

quick, slow, elsewhere = pytest.mark.quick, pytest.mark.slow, pytest.mark.elsewhere
# The suites of one line share a Pyodide, and so its kernels. Those that register a library, fill
# the heap or count all live memory have one to themselves.
EVERYDAY = [
    "array_behaviour array_protocols writes ecosystem user_wgsl random",
    "array_accuracy fusion array_dtypes",
    "float64 complex",
    "routines masks",
    "composed autograd",
    "convolve elementwise reductions sort transcendental vector_products linalg sparse_linalg",
    "integers casts short_rows indexing fft draws",
    "semantics einsum differential",
    "webgpu gpu_float64",
    "pausing threads",
    "onnx onnx_models",
    "tfjs",
    "faults",
    "jit caching",
    "wasm_kernels bridge_numpy",
    "install families fast_paths estimates ipython third_party benchmark",
    "js_kernel sharing",
    "pictures other_data gpu_js_kernel",
    "docs",
]
SLOW = [
    "array_operations array_functions",
    "program_properties array_properties",
    "gpu_kernels",
    "pacing",
    "soak",
]
QUICK = "array_behaviour fast_paths install linalg semantics transcendental js_kernel"
# Each such product is 17 of float32.
FLOAT64_ON_THE_GPU = "webgpu and f8"


@pytest.mark.parametrize("names", EVERYDAY)
def test_page(suites, summarise, names):
    if "onnx" not in names:
        return suites(names, "-m", "not slow")
    # ORT's native WebGPU provider can hang; see docs/support.md. Any other failure counts at once.
    try:
        return suites(names, "-m", "not slow", on="--timeout=120")
    except AssertionError as failure:
        if "Silent for" not in str(failure):
            raise
    summarise("The first run hung, and was repeated.")
    return suites(names, "-m", "not slow", on="--timeout=300")


def test_the_suites_of_arrays_on_the_heap(suites):
    suites(ON_EACH_DEVICE, "--device=wasm")


def test_the_backend_table(suites):
    suites("backend_table", "-k", f"not ({FLOAT64_ON_THE_GPU})")


def test_every_suite_is_run():
    assert sorted(" ".join([*EVERYDAY, *SLOW, WITH_SCIPY, "backend_table"]).split()) == sorted(
        SUITES
    )


@quick
@elsewhere
def test_a_suite_from_each_area(suites):
    suites(QUICK)


@slow
@pytest.mark.parametrize("names", SLOW)
def test_long_suites(suites, names):
    suites(names)


@slow
@pytest.mark.parametrize(
    "name", [x for x in " ".join(EVERYDAY).split() if "mark.slow" in (ROOT / SUITES[x]).read_text()]
)
def test_the_long_tests_of_other_suites(suites, name):
    suites(name, "-m", "slow")


@slow
def test_the_backend_table_in_float64_on_the_gpu(suites):
    suites("backend_table", "-k", FLOAT64_ON_THE_GPU)


@pytest.mark.parametrize(
    "names",
    [
        pytest.param("webgpu user_wgsl", marks=slow),
        pytest.param("gpu_kernels gpu_float64", marks=elsewhere),
        pytest.param("array_behaviour array_operations", marks=elsewhere),
    ],
)
def test_on_a_device_with_default_limits(suites, names):
    suites(names, "--default-limits", "-m", "not slow")


@pytest.mark.parametrize(
    "names",
    [
        pytest.param("pausing install js_kernel sharing", marks=slow),
        pytest.param("threads pictures", marks=elsewhere),
    ],
)
def test_worker(suites, names):
    suites(names, on="--worker")


def test_a_build_that_does_not_compile_gives_way_to_the_plain_one(chromium):
    status = chromium().run("""
        import bridge
        with open(bridge.__path__[0] + "/native/relaxed.wasm", "r+b") as module:
            module.truncate(50_000)
        bridge.info().backends["simd"]
    """)
    assert status == "ready, with plain SIMD"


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


@slow
@pytest.mark.parametrize(
    "arguments",
    [
        "products simd",
        "products webgpu/float32",
        pytest.param("products tfjs:wasm onnx:wasm tfjs:cpu", marks=elsewhere),
        "loops simd",
        "linalg simd",
        "others simd",
    ],
)
def test_numpys_own_tests(inside, arguments, summarise):
    program = "--packages=pytest,hypothesis", "tests/programs/numpy_suite.py"
    summarise(*inside(*program, *arguments.split()).splitlines())
