"""The suites of the hooks and of the caches, on the Python and the NumPy of each Pyodide."""

import os
import subprocess
import sys

import pytest

from tests.suites import SUITES
from tools.server import ROOT

pytestmark = pytest.mark.elsewhere
OURS = """install families fast_paths einsum semantics differential elementwise transcendental
reductions sort convolve vector_products linalg caching jit integers casts short_rows indexing fft
draws wasm_kernels bridge_numpy""".split()
PROGRAMS = {
    **{name: ["pytest", "-q", SUITES[name]] for name in OURS},
    "backend_table": ["pytest", "-q", SUITES["backend_table"], "-k", "simd"],
    **{
        f"numpy's {area}": ["tests/programs/numpy_suite.py", area, "simd"]
        for area in ("products", "loops", "linalg", "others")
    },
}


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("release", ["pyodide-0.29", "pyodide"])
def test_suite(release, program, summarise):
    command = [
        sys.executable,
        "-m",
        "tools.run",
        "--packages=pytest,hypothesis",
        *PROGRAMS[program],
    ]
    env = os.environ | {"PYODIDE_DIST": str(ROOT / "build" / "older" / release)}
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    summarise(result.stdout.splitlines()[-1])
