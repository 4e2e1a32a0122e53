"""Runs suites of tests/pyodide in Node."""

import pytest

from tests.suites import SUITES
from tools import run

pytestmark = pytest.mark.elsewhere


def test_the_simd_table():
    assert run.main(["--node", "pytest", "-q", SUITES["backend_table"], "-k", "simd"]) == 0


def test_sharing():
    assert run.main(["--node", "pytest", "-q", SUITES["sharing"]]) == 0


def test_fused_arrays():
    paths = SUITES["wasm_kernels"], SUITES["bridge_numpy"]
    assert run.main(["--node", "pytest", "-q", *paths, "--device=wasm"]) == 0
