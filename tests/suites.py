"""The suites that run inside Pyodide, by name."""

from tools.server import ROOT

SUITES = {
    path.stem.removeprefix("test_"): path.relative_to(ROOT).as_posix()
    for path in (ROOT / "tests" / "pyodide").rglob("test_*.py")
}
# These take `--device`.
ON_EACH_DEVICE = """array_behaviour array_protocols writes array_operations array_functions
array_properties program_properties composed autograd"""
# These need a distribution of tools/scipy_wheels.py.
WITH_SCIPY = "blas filters scipy_fft scipy_family scipy_arrays"
