"""The self-test on each kind of host, with what is missing there and why."""

import json
import resource
import subprocess
import sys

import pytest

from tools import run

slow, elsewhere = pytest.mark.slow, pytest.mark.elsewhere
CHECKS = ["hooks", "cpu_products", "sharing", "threads", "gpu_products", "gpu_arrays"]


@pytest.mark.parametrize(
    ("flags", "working", "route", "cause"),
    [
        (["--csp"], 2, ["simd", "no-gpu"], "lacks 'unsafe-eval'"),
        (["--node"], 4, ["simd", "no-gpu"], "no navigator.gpu"),
        pytest.param(["--worker", "--no-jspi"], 6, ["simd", "cannot-wait"], None, marks=elsewhere),
        pytest.param(["--node-webgpu"], 6, None, None, marks=slow),
        pytest.param(["--webkit"], 4, ["simd", "no-gpu"], "no navigator.gpu", marks=slow),
        pytest.param(["--firefox"], 6, ["webgpu", "requested"], None, marks=elsewhere),
        pytest.param(["--firefox", "--worker"], 6, ["webgpu", "requested"], None, marks=elsewhere),
        pytest.param(
            ["--firefox", "--gpu", "none"], 4, ["simd", "no-gpu"], "no nav", marks=elsewhere
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_the_self_test(capfd, flags, working, route, cause):
    assert run.main([*flags, "--precompiled", "tests/programs/any_host.py"]) == 0
    seen = json.loads(capfd.readouterr().out.splitlines()[-1])
    assert [seen[check] for check in CHECKS[:working]] == ["ok"] * working
    assert all(seen[x].startswith("unavailable") and cause in seen[x] for x in CHECKS[working:])
    # Whether Node has JSPI depends on its version.
    assert seen["route"] in (
        [route] if route else [["simd", "cannot-wait"], ["webgpu", "requested"]]
    )
    assert ("unsafe-eval" in seen["info"]) == (flags == ["--csp"])


@pytest.mark.parametrize(
    "names",
    [
        pytest.param("array_accuracy fusion float64 gpu_float64", marks=slow),
        pytest.param("complex routines", marks=elsewhere),
        pytest.param("install user_wgsl differential gpu_js_kernel pictures", marks=elsewhere),
    ],
)
def test_in_firefox_on_lavapipe(suites, names):
    """Its compiler regroups arithmetic, which SwiftShader's does not."""
    suites(names, on="--firefox")


@slow
@pytest.mark.parametrize(
    ("names", "on"),
    [
        ("convolve elementwise reductions sort transcendental vector_products", ""),
        ("linalg sparse_linalg backend_table semantics einsum install families", ""),
        ("integers casts short_rows indexing fft draws", ""),
        ("js_kernel sharing other_data", "--worker"),
        ("threads", ""),
        ("wasm_kernels bridge_numpy", ""),
    ],
)
def test_in_webkit(suites, summarise, names, on):
    """Safari's engine. Here it has plain SIMD only, and neither JSPI nor WebGPU."""
    try:
        return suites(names, on=f"--webkit {on}")
    except AssertionError as failure:
        # Its interpreter now and then crashes while Pyodide starts. Any later failure counts.
        if not str(failure).lstrip().startswith("The tab crashed."):
            raise
    summarise("WebKit crashed before the first test, and was started again.")
    return suites(names, on=f"--webkit {on}")


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_the_gpu_runs_out_of_memory():
    """In Node, since a browser's GPU process dies when its own allocator fails."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))

    command = [
        sys.executable,
        "-m",
        "tools.run",
        "--node-webgpu",
    ]
    command.append("tests/programs/out_of_memory.py")
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)
    assert "The GPU ran out of memory" in result.stdout, result.stderr
    assert "recovered" in result.stdout, result.stderr
